"""Holding 1,000 of 18.2 million rows, beside a `run --publish-to` that passes.

It exits 1 where a target is missed.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
from pathlib import Path

from drift import data_file
from harness import DQGATE, HERE, measure

ROWS, HELD, ROUNDS = 18_234_567, 1000, 3
MOST_RUNS, MOST_MB = 4, 500
# They break eight CRITICAL checks. A repeated key holds both of its rows.
PLANTED = {
    "duplicate_key": 100,
    "null_close": 100,
    "null_open": 100,
    "close_not_positive": 100,
    "high_below_low": 100,
    "close_outside_range": 0,
    "future_date": 100,
    "bad_currency": 150,
    "bad_symbol": 150,
}


def write_delivery(path):
    from make_eod import write

    draft = path.with_suffix(".draft")
    write(draft, ROWS, "date", "parquet", PLANTED)
    draft.rename(path)


def rows_in(folder):
    import pyarrow.parquet as pq

    return sum(pq.read_metadata(file).num_rows for file in folder.rglob("*.parquet"))


def in_another_process(function, argument):
    """Keeps this process small, since a child's peak memory starts at its parent's size."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, [argument])


def timed(file, work, expected_rows):
    with tempfile.TemporaryDirectory(dir=work) as folder:
        lake = Path(folder, "lake")
        flags = ["--suite", HERE / "suite.yaml", "--dataset", "eod", "--as-of", "2026-02-12"]
        flags += ["--store", Path(folder, "store"), "--publish-to", lake, "--hold-rows", "0.1%"]
        found = measure([DQGATE, "run", file, *flags], 600, 10_240, {0})
        assert not found["error"], found["error"]
        assert in_another_process(rows_in, lake) == expected_rows
        return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", required=True, type=Path, help="folder for the data")
    work = parser.parse_args().work.resolve()
    clean = data_file(work, ROWS)
    delivery = clean.with_name("eod-1000-bad.parquet")
    if not delivery.exists():
        in_another_process(write_delivery, delivery)

    rounds = [(timed(clean, work, ROWS), timed(delivery, work, ROWS - HELD)) for _ in range(ROUNDS)]
    passing, holding = zip(*rounds, strict=True)
    seconds = [statistics.median(run["wall_s"] for run in runs) for runs in (passing, holding)]
    megabytes = [max(run["rss_mb"] for run in runs) for runs in (passing, holding)]
    ratio = seconds[1] / seconds[0]
    print(f"| A run that passes | {seconds[0]:.1f} | {megabytes[0]:.0f} | 1.0 |")
    print(f"| Holding {HELD:,} rows | {seconds[1]:.1f} | {megabytes[1]:.0f} | {ratio:.1f} |")
    sys.exit(ratio > MOST_RUNS or megabytes[1] > MOST_MB)


if __name__ == "__main__":
    main()
