"""The review site on a large ledger against the demo's, and its memory over a million bad rows.

Each store has a real `dqgate serve` on loopback. The memory figures need Linux.
"""

import argparse
import http.client
import os
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
from sqlalchemy import delete, insert, select

import dqgate
from dqgate.gate.ledger.tables import datasets, decisions, incidents, partitions, runs

DQGATE = Path(sys.executable).with_name("dqgate")
EXAMPLES = Path(__file__).parents[1] / "examples"
DATASET, DATASETS, DAYS, BAD_ROWS = "eod_prices_us", 200, 500, 1_000_000
TOKEN = secrets.token_hex(16)


def demo(folder):
    """The week of `make demo`. Returns Thursday's run, which is left in quarantine."""
    shutil.copytree(EXAMPLES / "prices", folder / "prices")
    shutil.copy(EXAMPLES / "dqgate.yaml", folder)
    with chdir(folder):
        week = dqgate.Gate().backfill(
            "prices/{as_of}.csv", dataset=DATASET, start="2026-02-09", end="2026-02-13"
        )
    return next(run.gate_id for run in week.values() if not run)


def fill(folder):
    """Copies of the demo's runs, up to today. Of each hundred, one waits and two were approved."""
    names = [DATASET, *(f"prices_{n:03}" for n in range(1, DATASETS))]
    with (folder / "dqgate.yaml").open("a") as project:
        project.writelines(f"  {name}: {{cadence: XNYS}}\n" for name in names[1:])
    today, evidence = datetime.now(UTC).date(), folder / ".dqgate" / "runs" / DATASET
    with chdir(folder), dqgate.Gate()._service.context.ledger.connection(write=True) as connection:
        real = [dict(row) for row in connection.execute(select(runs)).mappings()]
        taken, number = {run["as_of"] for run in real}, len(real)
        rows = {table: [] for table in (runs, partitions, incidents, decisions)}
        for age in reversed(range(DAYS)):
            for position, name in enumerate(names):
                key = {"dataset": name, "part": "", "as_of": str(today - timedelta(age))}
                if name == DATASET and key["as_of"] in taken:
                    continue
                number, fate = number + 1, (age + position) % 100
                run, gate_id = real[3 if fate < 3 else age % 3], f"{number:08x}"
                state = "approved" if fate in (1, 2) else run["state"]
                own = {"number": number, "gate_id": gate_id, "state": state}
                rows[runs].append(run | key | own)
                stands = {"latest": number, "current": number if fate else None}
                rows[partitions].append(key | stands | {"published": False, "stale": False})
                at = f"{key['as_of']}T12:00:00.000000Z"
                if fate < 3:
                    times = {"opened_at": at, "closed_at": at if fate else None}
                    rows[incidents].append(key | times | {"id": gate_id})
                if fate in (1, 2):
                    said = dict.fromkeys(("by", "reason", "run_id", "dq_report_uri"), "made up")
                    rows[decisions].append(own | said | {"at": at, "new_baseline": False})
                if name == DATASET:  # its page reads the reports
                    source = evidence / run["as_of"] / run["gate_id"]
                    shutil.copytree(source, evidence / key["as_of"] / gate_id)
        connection.execute(delete(datasets))
        connection.execute(insert(datasets), [{"dataset": name} for name in names])
        for table, copies in rows.items():
            connection.execute(insert(table), copies)


@contextmanager
def served(folder):
    """Yields a function that times a page, and the server's process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, env = [DQGATE, "serve", "--port", str(port)], os.environ | {"DQGATE_TOKEN": TOKEN}

    def get(path):
        start, connection = time.perf_counter(), http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
        with connection.getresponse() as answer:
            answer.read()
        connection.close()
        assert answer.status == 200, (path, answer.status)
        return 1000 * (time.perf_counter() - start)

    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                time.sleep(0.2)
                with suppress(ConnectionError):
                    get("/style.css")
                    break
            yield get, server.pid
        finally:
            server.terminate()


def pages(work, rounds):
    small, large = work / "demo", work / "large"
    gate_id = demo(small)
    shutil.copytree(small, large)
    fill(large)
    paths = {
        "overview": "/",
        "dataset": f"/datasets/{DATASET}",
        "run": f"/runs/{gate_id}",
        "rows": f"/runs/{gate_id}/rows",
    }
    print("| page | demo, ms | 100,000 runs, ms | ratio | ratio of the first view | target |")
    print("|---|--:|--:|--:|--:|--:|")
    with ExitStack() as stack:
        servers = [stack.enter_context(served(folder))[0] for folder in (small, large)]
        for name, path in paths.items():
            first, *later = ([get(path) for get in servers] for _ in range(rounds + 1))
            few, many = map(statistics.median, zip(*later, strict=True))
            ratios = f"{many / few:.2f} | {first[1] / first[0]:.2f}"
            print(f"| {name} | {few:.1f} | {many:.1f} | {ratios} | 3 |", flush=True)


def megabytes(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def paging(work, rounds):
    (folder := work / "bad").mkdir()
    with chdir(folder):
        duckdb.sql(
            "SELECT 'S' || n AS symbol, DATE '2026-02-12' AS date, 10 AS open, 11 AS high,"
            f" 9 AS low, -1 - n / 7 AS close, n AS volume FROM range({BAD_ROWS}) AS numbers(n)"
        ).write_parquet("bad.parquet")
        run = dqgate.Gate().run("bad.parquet", "eod_prices", dataset="bad", as_of="2026-02-12")
    with served(folder) as (get, pid):
        path = f"/runs/{run.gate_id}/rows"
        first = get(path)
        print(f"\nThe first view: {first / 1000:.1f} s, peak {megabytes(pid, 'VmHWM'):.0f} MB\n")
        print("| pages | ms | server's memory, MB |\n|---|--:|--:|")
        quarter = BAD_ROWS // 50 // 4
        for start in range(1, 4 * quarter, quarter):
            numbers = range(start, start + quarter, quarter // rounds)
            checks = ("", "close_positive")
            taken = [get(f"{path}?page={n}&check={check}") for n in numbers for check in checks]
            figures = f"{statistics.median(taken):.0f} | {megabytes(pid, 'VmRSS'):.0f}"
            print(f"| {start:,} to {start + quarter - 1:,} | {figures} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=25)
    rounds = parser.parse_args().runs
    for name in [name for name in os.environ if name.startswith("DQGATE_")]:
        del os.environ[name]  # or the made-up runs could land in a real store
    with tempfile.TemporaryDirectory(prefix="dqgate-bench-") as work:
        pages(Path(work), rounds)
        paging(Path(work), rounds)


if __name__ == "__main__":
    main()
