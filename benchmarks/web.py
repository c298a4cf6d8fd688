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
from pathlib import Path

import duckdb

import dqgate
from dqgate.demo import build
from large_store import grow

DQGATE = Path(sys.executable).with_name("dqgate")
BAD_ROWS = 1_000_000
TOKEN = secrets.token_hex(16)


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


def addresses(folder, runs):
    """Returns each page of the demo, by its name in the table."""
    with chdir(folder):
        gate = dqgate.Gate()
        [waiver] = gate.waivers()
        outage_date = gate.show(runs["outage_last"]).report.as_of_date
    return {
        "Overview": "/",
        "Queue: quarantine": "/queue",
        "Queue: held rows": "/queue?show=held",
        "Queue: alarms": "/queue?show=alarms",
        "Queue: stale": "/queue?show=stale",
        "Runs": "/runs",
        "Runs, by check": "/runs?check=close_positive",
        "Runs, by state": "/runs?state=rejected",
        "Runs, by date": f"/runs?from={outage_date}&to={outage_date}",
        "Dataset: daily": "/datasets/prices",
        "Dataset: hourly, with parts": "/datasets/events",
        "Dataset: built on another": "/datasets/features",
        "Check": "/datasets/prices/check?name=close_positive",
        "Date": f"/datasets/events/date?when={outage_date}",
        "Run: quarantined": f"/runs/{runs['quarantined']}",
        "Run: approved": f"/runs/{runs['approved']}",
        "Bad rows": f"/runs/{runs['quarantined']}/rows",
        "Changes": f"/runs/{runs['restated']}/changes",
        "Lost values": f"/runs/{runs['lost_symbols']}/lost?check=coverage_drop",
        "Waivers": "/waivers",
        "Waiver": f"/waivers/{waiver.waiver_id}",
        "New waiver": "/waivers/new?dataset=prices",
    }


def pages(work, rounds):
    small, large = work / "demo", work / "large"
    runs = build(small).runs
    shutil.copytree(small, large)
    grow(large, runs)
    paths = addresses(small, runs)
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
