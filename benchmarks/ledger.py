"""What recording costs beside `check`, and how that grows with the ledger. Whole processes."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from sqlalchemy import insert, select

import dqgate
from dqgate.gate.ledger.tables import memories, partitions, runs

DQGATE = Path(sys.executable).with_name("dqgate")
DAY = date(2026, 2, 12)


def prices(path):
    rows = (f"S{index},{DAY},10,11,9,10.5,1000" for index in range(7_000))
    path.write_text("\n".join(["symbol,date,open,high,low,close,volume", *rows]))
    return path


def fill(store, data, size):
    """One real run, then copies of its rows on each earlier day."""
    gate = dqgate.Gate(store)
    gate.run(data, "eod_prices", dataset="eod", as_of=DAY)
    with gate._service.context.ledger.connection(write=True) as connection:
        run, partition, memory = (
            dict(connection.execute(select(table)).mappings().one())
            for table in (runs, partitions, memories)
        )
        days = {n: {"as_of": str(DAY - timedelta(n - 1))} for n in range(2, size + 1)}
        copies = [run | day | {"number": n, "gate_id": f"{n:08x}"} for n, day in days.items()]
        connection.execute(insert(runs), copies)
        copies = [partition | day | {"latest": n, "current": n} for n, day in days.items()]
        connection.execute(insert(partitions), copies)
        # The baseline has all its 7,000 names; older days, which are not read, have few.
        few = {"memory": {"[]": {"count": 1, "names": ["S0"]}}}
        connection.execute(
            insert(memories), [memory | {"run": n} | (few if n > 2 else {}) for n in days]
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    rounds = parser.parse_args().runs
    work = Path(tempfile.mkdtemp(prefix="dqgate-bench-"))
    data = prices(work / "prices.csv")
    job = [data, "--suite", "eod_prices", "--as-of", str(DAY)]
    commands = {"check": ["check", *job]}
    for size in (100, 100_000):
        fill(store := work / str(size), data, size)
        commands[f"run {size}"] = ["run", *job, "--dataset", "eod", "--store", store]
        commands[f"status {size}"] = ["status", "--store", store]
    times = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run([DQGATE, *command], check=True, stdout=subprocess.DEVNULL, cwd=work)
            times[name].append(time.perf_counter() - start)
    shutil.rmtree(work)
    median = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    print("| work | s | against | s | result | target |\n|---|--:|---|--:|--:|--:|")
    run, check = median["run 100"], median["check"]
    print(f"| `run` | {run:.2f} | `check` | {check:.2f} | {run - check:+.2f} s | +0.5 s |")
    for verb in ("run", "status"):
        large, small = median[f"{verb} 100000"], median[f"{verb} 100"]
        print(
            f"| `{verb}`, 100,000 runs | {large:.2f} | 100 runs "
            f"| {small:.2f} | {large / small:.2f} | 1.5 |"
        )


if __name__ == "__main__":
    main()
