"""Times `verify` and a small `check` against an earlier commit, as whole processes and in turns."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from against_commit import source_at
from compare import prices
from harness import HERE, measure
from works import TEN_CHECKS

PARTITION = ["--dataset", "eod", "--as-of", "2026-02-12"]


def dqgate(source, *arguments):
    return ["env", f"PYTHONPATH={source}", sys.executable, "-m", "dqgate", *arguments]


def commands(source, data, folder):
    """Publishes the data to a store of this source's own, and returns the commands to time."""
    store = ["--store", folder / "store"]
    run = ["run", data, *TEN_CHECKS, "--dataset", "eod", "--publish-to", folder / "published"]
    contract = json.loads(subprocess.check_output(dqgate(source, *run, *store, "--json")))
    return {
        "verify --dataset": dqgate(source, "verify", *PARTITION, *store),
        "verify CONTRACT": dqgate(source, "verify", contract["contract_uri"], *store),
        "check": dqgate(source, "check", data, *TEN_CHECKS),
    }


def timed(command):
    run = measure(command, timeout=60, memory_mb=1024, good_exits=(0,))
    if run["error"]:
        sys.exit(f"a command did not finish: {run['error']}")
    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--work", type=Path, required=True, help="folder for data")
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()
    work = args.work.resolve()
    sources = [source_at(args.commit, work), HERE.parent / "src"]
    subprocess.run([sys.executable, "-m", "compileall", "-q", *sources], check=True)
    data, _ = prices(work, rows=7_000)
    print(f"| Command | {args.commit} s | Now s | Ratio | {args.commit} CPU s | Now | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(dir=work) as folder:
        both = [commands(one, data, Path(folder, str(n))) for n, one in enumerate(sources)]
        for name in both[0]:
            turns = [[timed(own[name]) for own in both] for _ in range(args.runs)]
            cells = []
            for clock in ("wall_s", "cpu_s"):
                before, now = (statistics.median(turn[n][clock] for turn in turns) for n in (0, 1))
                cells += [f"{figure:.2f}" for figure in (before, now, now / before)]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
