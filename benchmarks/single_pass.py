"""Times the single pass against DuckDB alone, and against decoding the same columns."""

import argparse
import statistics
import sys
from pathlib import Path

from compare import prices
from harness import measure
from works import LARGE, SCRIPTS, TEN_CHECKS, dqgate_on

# Just under the least limit with which the single pass runs. DuckDB needs less on these files.
DUCKDB_ALONE = ["--memory-limit", "690MB"]


def seconds(command):
    run = measure(command, timeout=120, memory_mb=4096, good_exits=(0, 1))
    if run["error"]:
        sys.exit(f"a command did not finish: {run['error']}")
    return run["wall_s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="folder for data")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    work = args.work.resolve()
    files = {
        "Parquet, clean": prices(work, LARGE),
        "Parquet, dirty": prices(work, LARGE, state="dirty"),
        "CSV": prices(work, 3_000_000, suffix="csv"),
    }
    print("| Work | Single pass s | DuckDB alone s | Ratio | Decoding s | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    for label, (data, _) in files.items():
        commands = [
            dqgate_on(data, TEN_CHECKS),
            dqgate_on(data, [*TEN_CHECKS, *DUCKDB_ALONE]),
            [sys.executable, SCRIPTS / "floor.py", data, "pyarrow"],
        ]
        rounds = [list(map(seconds, commands)) for _ in range(args.runs + 1)][1:]
        ours, duckdb, floor = map(statistics.median, zip(*rounds, strict=True))
        figures = (ours, duckdb, ours / duckdb, floor, ours / floor)
        print(f"| {label} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
