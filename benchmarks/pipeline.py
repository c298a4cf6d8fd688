"""One `run --all` over many small datasets, against one command for each. Whole processes."""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DQGATE = Path(sys.executable).with_name("dqgate")
DAY = "2026-02-12"
TARGET = 0.2
# Each dataset has a suite and data of its own, so that no work can be done once for all of them.
SUITE = """\
suite_version: "1"
checks:
  - {{name: unique_key, params: {{key: [id]}}}}
  - {{name: not_null, params: {{column: symbol}}}}
  - {{name: range, params: {{column: price, min: 0, max: {highest}}}}}
  - {{name: row_count, params: {{min: 1}}}}
  - {{name: condition, params: {{sql: quantity >= 0 AND price > quantity - {highest}}}}}
"""


def make_project(folder, datasets, rows):
    """Writes the data, the suites and dqgate.yaml. Returns the datasets' names."""
    names = [f"table_{number}" for number in range(datasets)]
    settings = ["datasets:"]
    for number, name in enumerate(names):
        lines = (f"{row},S{row % 20},{DAY},{row + number}.5,{row}\n" for row in range(rows))
        (folder / f"{name}_{DAY}.csv").write_text(
            "id,symbol,date,price,quantity\n" + "".join(lines)
        )
        (folder / f"{name}.yaml").write_text(SUITE.format(highest=rows + number))
        settings.append(f"  {name}:\n    data: {name}_{{as_of}}.csv\n    suite: {name}.yaml")
    (folder / "dqgate.yaml").write_text("\n".join(settings) + "\n")
    return names


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(folder, selections, names):
    """Returns the wall and CPU seconds of one command for each selection, on a new store."""
    shutil.rmtree(folder / ".dqgate", ignore_errors=True)
    released = []
    start, cpu_before = time.perf_counter(), cpu_seconds()
    for selection in selections:
        command = [DQGATE, "run", *selection, "--as-of", DAY, "--json"]
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=folder)
        printed = json.loads(done.stdout)
        runs = printed.get("runs", [printed])
        released += [run["dataset_id"] for run in runs if run["state"] == "released"]
    taken = time.perf_counter() - start, cpu_seconds() - cpu_before
    if sorted(released) != sorted(names):
        sys.exit(f"{len(released)} of {len(names)} datasets were released")
    return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=50)
    parser.add_argument("--rows", type=int, default=1_000, help="in each dataset")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="dqgate-bench-") as work:
        folder = Path(work)
        names = make_project(folder, arguments.datasets, arguments.rows)
        one_by_one = [["--dataset", name] for name in names]
        measure(folder, one_by_one[:1], names[:1])  # This fills the caches of files and bytecode.
        together, apart = [], []
        for _ in range(arguments.runs):
            together.append(measure(folder, [["--all"]], names))
            apart.append(measure(folder, one_by_one, names))
    print(f"| time | `run --all` s | {len(names)} commands s | ratio | target |")
    print("|---|--:|--:|--:|--:|")
    for index, (label, target) in enumerate([("wall", TARGET), ("CPU", "")]):
        one = statistics.median(taken[index] for taken in together)
        many = statistics.median(taken[index] for taken in apart)
        print(f"| {label} | {one:.1f} | {many:.1f} | {one / many:.3f} | {target} |")


if __name__ == "__main__":
    main()
