"""Times `suggest` on 28 partitions of 100,000 rows, beside one `check` of the same files."""

import argparse
import statistics
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import measure

DQGATE = str(Path(sys.executable).with_name("dqgate"))
PARTITIONS, ROWS = 28, 100_000


def write_partitions(folder):
    rng = np.random.default_rng(1)
    symbols, close = pa.array([f"S{n:06}" for n in range(ROWS)]), rng.lognormal(3, 1, ROWS) + 1
    folder.mkdir(parents=True, exist_ok=True)
    for day in (date(2026, 1, 1) + timedelta(n) for n in range(PARTITIONS)):
        start, close = close, close * rng.lognormal(0, 0.02, ROWS)
        prices = {
            "open": start,
            "high": np.maximum(start, close) * rng.uniform(1, 1.02, ROWS),
            "low": np.minimum(start, close) * rng.uniform(0.98, 1, ROWS),
            "close": close,
        }
        columns = {"symbol": symbols, "date": pa.repeat(day, ROWS)}
        columns |= {name: values.round(2) for name, values in prices.items()}
        columns["volume"] = rng.lognormal(11, 2, ROWS).astype(int)
        pq.write_table(pa.table(columns), folder / f"{day}.parquet")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="folder for the data")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    write_partitions(folder := args.work / "partitions")
    suite, newest = args.work / "suggested.yaml", max(folder.iterdir())
    commands = {
        "`suggest`": ["suggest", folder, "--output", suite, "--force"],
        "`check` of all 28 files, `eod_prices`": ["check", folder, "--suite", "eod_prices"],
        "`check` of one file, `eod_prices`": ["check", newest, "--suite", "eod_prices"],
        "`check` of one file, the suggested suite": ["check", newest, "--suite", suite],
    }
    runs = {name: [] for name in commands}
    for _ in range(args.runs):
        for name, words in commands.items():
            runs[name].append(run := measure([DQGATE, *map(str, words)], 150, 4096, (0,)))
            if run["error"]:
                sys.exit(f"{name}: {run['error']}")
    seconds = {name: statistics.median(r["wall_s"] for r in own) for name, own in runs.items()}
    print("| Work | s | MB | `suggest` takes, times this |\n|---|--:|--:|--:|")
    for name, own in runs.items():
        memory, ratio = max(run["rss_mb"] for run in own), seconds["`suggest`"] / seconds[name]
        print(f"| {name} | {seconds[name]:.2f} | {memory:.0f} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
