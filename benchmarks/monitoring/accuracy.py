"""False alarms and caught faults of suggested suites, on the files of make_cases.py.

For each dataset, `suggest` writes a suite from the first 28 partitions, and nobody edits it or
accepts an alarm. Each later partition is then judged in turn, as it is and with its faults. An
alarm is any failed check. The history is what the gate would have: the summaries that `init`
keeps, and every later partition without a fault that was not quarantined.
"""

import argparse
import json
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from itertools import groupby
from pathlib import Path

import dqgate
from dqgate.authoring.suggest.learning import suggest
from dqgate.authoring.suggest.partitions import given
from dqgate.authoring.suggest.writing import suite_text
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.history import earlier_day, memory_key
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.run_options import NO_OPTIONS
from intervals import bootstrap, wilson

LEARNED = 28
HALVES = ["development", "held_out", "second_held_out", "third_held_out"]


class History:
    """The summaries of the partitions so far, in place of a ledger."""

    def __init__(self):
        self.partitions = []  # each with its date, its memories and the checks that failed

    def earlier(self, check, as_of):
        newest = reversed(self.partitions[-check.params.depth :])
        return [
            earlier_day(day, memories[memory_key(check)], check, as_of, check.name in failed)
            for day, memories, failed in newest
        ]


def judged(path, day, suite, history):
    """Return the report on one file, and its memories."""
    with evaluate(prepare_job(path, suite, NO_OPTIONS, as_of=day), history) as evaluation:
        return evaluation.report, evaluation.memories


def measure(folder):
    """Write the dataset's suite and results into its folder."""
    clean = sorted((folder / "clean").iterdir())
    (folder / "suite.yaml").write_text(suite_text(suggest(given(clean[:LEARNED]))))
    suite = dqgate.Suite.load(folder / "suite.yaml").model_copy(update={"causes": False})
    faults = defaultdict(list)
    for fault in json.loads((folder / "faults.json").read_text()):
        faults[fault["day"]].append(fault)
    history = History()
    results = {"clean": {}, "faulty": {}}
    for place, path in enumerate(clean):
        day = date.fromisoformat(path.stem)
        if place < LEARNED:
            history.partitions.append((day, judged(path, day, suite, None)[1], ()))
            continue
        for fault in faults[path.stem]:
            report, _ = judged(folder / fault["file"], day, suite, history)
            results["faulty"][fault["file"]] = {one.name: one.message for one in report.failures}
        report, memories = judged(path, day, suite, history)
        failed = results["clean"][path.stem] = {one.name: one.message for one in report.failures}
        if report.passed:
            history.partitions.append((day, memories, failed))
    (folder / "dqgate.json").write_text(json.dumps(results, indent=1))


def outcomes(folder):
    """Yield each judged file's group ("clean" if it has no fault), and which tools alarmed."""
    ours = json.loads((folder / "dqgate.json").read_text())
    peer = folder / "evidently.json"
    theirs = json.loads(peer.read_text()) if peer.exists() else None
    cases = [("clean", "clean", day) for day in ours["clean"]]
    faults = json.loads((folder / "faults.json").read_text())
    cases += [(fault["group"], "faulty", fault["file"]) for fault in faults]
    for group, side, name in cases:
        alarms = {
            "dqgate": bool(ours[side][name]),
            "`monitor` alone": "monitor" in ours[side][name],
        }
        if theirs:
            result = theirs[side][name]  # An error counts as an alarm.
            alarms["Evidently"] = result.get("dataset_drift", True)
            alarms["Evidently, any column"] = result.get("any_column", True)
        yield group, alarms


def counts(cases, groups, tool):
    """Return how many cases of these groups the tool alarmed on, and how many there are."""
    alarms = [by_tool[tool] for group, by_tool in cases if group in groups]
    return sum(alarms), len(alarms)


def print_tables(folders):
    by_dataset = {folder.name: list(outcomes(folder)) for folder in folders}
    every = [case for cases in by_dataset.values() for case in cases]
    tools = list(every[0][1])
    faults = [group for group in dict(every) if group != "clean"]

    def cell(groups, tool):
        hits, total = counts(every, groups, tool)
        return "{:.1%} ({:.1%} to {:.1%})".format(hits / total, *wilson(hits, total))

    print(f"| Alarms on | Files | {' | '.join(tools)} |\n|---|--:|{'--:|' * len(tools)}")
    rows = {"clean": ["clean"], "all faults": faults, **{group: [group] for group in faults}}
    for label, groups in rows.items():
        cells = " | ".join(cell(groups, tool) for tool in tools)
        print(f"| {label} | {counts(every, groups, 'dqgate')[1]} | {cells} |")
    print("\n| Dataset | Clean | Alarms | Episodes | Faults | Caught |\n|---|--:|--:|--:|--:|--:|")
    for name, cases in by_dataset.items():
        alarms, clean = counts(cases, ["clean"], "dqgate")
        caught, faulty = counts(cases, faults, "dqgate")
        # An episode is a series of alarms on neighbouring partitions.
        in_order = (by_tool["dqgate"] for group, by_tool in cases if group == "clean")
        episodes = sum(alarmed for alarmed, _ in groupby(in_order))
        print(f"| {name} | {clean} | {alarms} | {episodes} | {faulty} | {caught / faulty:.1%} |")
    for label, groups in (("False alarms", ["clean"]), ("Caught", faults)):
        low, high = bootstrap([counts(cases, groups, "dqgate") for cases in by_dataset.values()])
        print(f"\n{label}, resampling whole datasets: {low:.1%} to {high:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="as for make_cases.py")
    parser.add_argument("--half", choices=HALVES, default="development")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--print-only", action="store_true", help="use the last run's results")
    args = parser.parse_args()
    folders = sorted(path for path in (args.work / args.half).iterdir() if path.is_dir())
    if not args.print_only:
        with ProcessPoolExecutor(args.jobs) as pool:
            list(pool.map(measure, folders))
    print_tables(folders)


if __name__ == "__main__":
    main()
