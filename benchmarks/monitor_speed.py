"""Times `monitor` on 20 columns of 18.2 million rows, beside the ten checks on the same file.

The file has the nine columns of the prices, and eleven that follow from them. For `run`, the
monitor has a full history, which `init` takes from 182 small files.
"""

import argparse
import contextlib
import shutil
import sqlite3
import statistics
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from compare import prices
from harness import DQGATE, HERE, measure
from make_eod import CHUNK
from works import LARGE

AS_OF = date(2026, 2, 12)
HISTORY = 182
MORE_COLUMNS = """
    close * 0.98 AS adjusted,
    (high + low + close) / 3 AS average,
    close - open AS change,
    round(close * volume) AS turnover,
    volume // 120 AS trades,
    CASE WHEN volume % 60 = 0 THEN round(close / 100, 2) ELSE 0 END::DOUBLE AS dividend,
    CASE WHEN volume % 20 > 0 THEN round(close - 0.01, 2) END AS bid,
    'US' || lpad((hash(symbol) % 10000000000)::VARCHAR, 10, '0') AS isin,
    'Sector ' || chr(65 + (hash(symbol) % 11)::INTEGER) AS sector,
    'Industry ' || (hash(symbol) % 140) AS industry,
    volume % 1000 = 0 AS halted
"""


def wide_prices(work):
    """Return the file of 20 columns. It is written by pyarrow, as that of nine is."""
    if not (path := work / "prices_20_columns.parquet").exists():
        narrow, _ = prices(work, LARGE)
        rows = duckdb.sql(f"SELECT *, {MORE_COLUMNS} FROM '{narrow}'").to_arrow_reader(CHUNK)
        with pq.ParquetWriter(path.with_suffix(".tmp"), rows.schema) as writer:
            for batch in rows:
                writer.write_batch(batch)
        path.with_suffix(".tmp").rename(path)
    return path


def start_project(data):
    """Start a project in this folder, whose dataset `watched` has only the monitor."""
    rows = pq.ParquetFile(data).read_row_group(0)
    for age in range(1, HISTORY + 1):
        pq.write_table(rows.slice(age * 1000, 7000), f"{AS_OF - timedelta(age)}.parquet")
    init = [DQGATE, "init", "*.parquet", "--dataset", "watched"]
    subprocess.run(init, check=True, stdout=subprocess.DEVNULL)
    Path("dq/suites/watched.yaml").write_text('suite_version: "1"\nchecks: [{name: monitor}]\n')


def stored_kilobytes():
    """Return the size of the largest summary in the ledger, and of the largest report."""

    with contextlib.closing(sqlite3.connect(".dqgate/ledger.sqlite")) as connection:
        [summary] = connection.execute("SELECT max(length(memory)) FROM dqgate_memories").fetchone()
    report = max(path.stat().st_size for path in Path(".dqgate").rglob("report.json"))
    return summary / 1000, report / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="folder for data")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    work = args.work.resolve()
    data = wide_prices(work)
    shutil.rmtree(project := work / "monitor_project", ignore_errors=True)
    project.mkdir()
    given = [data, "--as-of", str(AS_OF)]
    ten = ["--suite", HERE / "suite.yaml"]
    commands = {
        "check": ([*given, *ten], [*given, "--suite", "watched"]),
        "run": ([*given, *ten, "--dataset", "ten"], [*given, "--dataset", "watched"]),
    }
    print("| Command | Ten checks s | MB | `monitor` s | MB | Ratio |\n|---|--:|--:|--:|--:|--:|")
    with contextlib.chdir(project):
        start_project(data)
        for name, both in commands.items():
            rounds = [
                [measure([DQGATE, name, *words], 300, 8192, (0,)) for words in both]
                for _ in range(args.runs + 1)
            ][1:]
            if error := next((run["error"] for own in rounds for run in own if run["error"]), None):
                sys.exit(f"{name}: {error}")
            sides = list(zip(*rounds, strict=True))
            seconds = [statistics.median(run["wall_s"] for run in side) for side in sides]
            memory = [max(run["rss_mb"] for run in side) for side in sides]
            cells = (f"{time:.2f} | {size:.0f}" for time, size in zip(seconds, memory, strict=True))
            print(f"| `{name}` | {' | '.join(cells)} | {seconds[1] / seconds[0]:.2f} |", flush=True)
        print(
            "\nA run stores a summary of {:.1f} KB, and a report of {:.1f} KB.".format(
                *stored_kilobytes()
            )
        )


if __name__ == "__main__":
    main()
