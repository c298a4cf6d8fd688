"""`status` with a year of hours in 20 datasets, beside `status` on the demo's store."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from sqlalchemy import insert, select

import dqgate
from dqgate.gate.ledger.tables import datasets, partitions, runs
from dqgate.gate.partition import as_of_text

DQGATE = Path(sys.executable).with_name("dqgate")
EXAMPLES = Path(__file__).parents[1] / "examples"
NAMES = [f"events_{index:02}" for index in range(20)]
HOURS = 365 * 24
# The last hour of a day, so that all dates in view are full.
NEWEST = datetime(2026, 2, 13, 23, tzinfo=UTC)
NOW = "2026-02-14T00:30Z"


def fill_demo(folder):
    """The demo's week: five days of one dataset, of which one was quarantined and approved."""
    shutil.copytree(EXAMPLES / "prices", folder / "prices")
    shutil.copy(EXAMPLES / "dqgate.yaml", folder)
    with chdir(folder):
        gate = dqgate.Gate()
        for day in range(9, 14):
            as_of = f"2026-02-{day:02}"
            run = gate.run(f"prices/{as_of}.csv", dataset="eod_prices_us", as_of=as_of)
            if not run.may_flow:
                gate.approve(run.gate_id, "It is right", by="risk-desk")


def fill_hours(folder):
    """One real run, then copies of its rows for each other hour and dataset."""
    folder.mkdir()
    settings = {name: {"cadence": "hourly"} for name in NAMES}
    (folder / "dqgate.yaml").write_text(json.dumps({"datasets": settings}))
    suite = {"suite_version": "1", "checks": [{"name": "ok", "type": "close_positive"}]}
    with chdir(folder):
        gate = dqgate.Gate()
        gate.run([{"close": 1}], suite, dataset=NAMES[0], as_of=NEWEST)
    with gate._service.context.ledger.connection(write=True) as connection:
        run, partition = (
            dict(connection.execute(select(table)).mappings().one()) for table in (runs, partitions)
        )
        connection.execute(insert(datasets), [{"dataset": name} for name in NAMES[1:]])
        numbers = count(2)
        # As in real use, the datasets take turns, so one's runs lie scattered among the others'.
        for hours_back in reversed(range(HOURS)):
            start = NEWEST - timedelta(hours=hours_back)
            keys = {
                next(numbers): {"dataset": name, "as_of": as_of_text(start.date(), start)}
                for name in (NAMES if hours_back else NAMES[1:])
            }
            copies = [run | key | {"number": n, "gate_id": f"{n:08x}"} for n, key in keys.items()]
            connection.execute(insert(runs), copies)
            copies = [partition | key | {"latest": n, "current": n} for n, key in keys.items()]
            connection.execute(insert(partitions), copies)


def seconds(folder, *flags):
    start = time.perf_counter()
    command = [DQGATE, "status", "--now", NOW, *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    rounds = parser.parse_args().runs
    for name in ("DQGATE_STORE", "DQGATE_LEDGER"):
        os.environ.pop(name, None)
    commands = {"`status`": [], "`status --json`": ["--json"]}
    times = {(name, store): [] for name in commands for store in ("hours", "demo")}
    with tempfile.TemporaryDirectory(prefix="dqgate-bench-") as scratch:
        work = Path(scratch)
        fill_demo(work / "demo")
        fill_hours(work / "hours")
        for _ in range(rounds + 1):
            for (name, store), taken in times.items():
                taken.append(seconds(work / store, *commands[name]))
    print(f"| work | {len(NAMES) * HOURS:,} runs, s | demo, s | ratio | target |")
    print("|---|--:|--:|--:|--:|")
    for name in commands:
        large, small = (statistics.median(times[name, store][1:]) for store in ("hours", "demo"))
        print(f"| {name} | {large:.2f} | {small:.2f} | {large / small:.2f} | 2 |")


if __name__ == "__main__":
    main()
