"""The ten checks in PostgreSQL, beside hand-written SQL and Soda. It starts its own server."""

import argparse
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

import duckdb
import psycopg

from harness import HERE, log, measure, virtualenv
from warm import beside_best_sql, data_file, dqgate_counts, median_seconds, require_truth
from works import OURS

ROWS = 2_000_000
SODA = ["soda-core==4.28.0", "soda-postgres==4.28.0"]
TABLE = """
    CREATE TABLE eod (symbol text, date date, open float8, high float8, low float8, close float8,
        volume bigint, exchange text, currency text)
"""


@contextmanager
def server():
    """On a Unix socket in a private folder. Yields a function from a database's name to its URL."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *debian]))
    if not initdb:
        sys.exit("initdb was not found; install the PostgreSQL server")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="dqgate-bench-") as folder:
        if user:
            shutil.chown(folder, user)

        def call(name, *arguments):
            command = [Path(initdb).resolve().with_name(name), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        def url(database):
            return f"postgresql://dq@{quote(folder, safe='')}:5432/{database}"

        call("initdb", "-U", "dq", "-A", "trust", "-N", "-E", "UTF8", "--locale=C.UTF-8")
        settings = f"-h '' -k {folder} -p 5432 -F -c shared_buffers=1GB"
        call("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", settings)
        try:
            with psycopg.connect(url("postgres")) as connection:
                if connection.execute("SHOW data_directory").fetchone() != (f"{folder}/data",):
                    sys.exit("the server that answered is not the one that was started")
            yield url
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


def load(url, file):
    """The URL of a new database whose table `eod` holds the file's rows."""
    with psycopg.connect(url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {file.stem}")
    with (
        tempfile.TemporaryDirectory() as folder,
        psycopg.connect(url(file.stem), autocommit=True) as connection,
    ):
        duckdb.read_parquet(str(file)).write_csv(f"{folder}/eod.csv", header=False)
        connection.execute(TABLE)
        with (
            connection.cursor().copy("COPY eod FROM STDIN (FORMAT csv)") as copy,
            Path(folder, "eod.csv").open("rb") as rows,
        ):
            shutil.copyfileobj(rows, copy)
        connection.execute("VACUUM (FREEZE, ANALYZE) eod")
    return url(file.stem)


def whole_processes(commands, truth, runs):
    """Median seconds and peak MB of each, after one round that is not counted."""
    found = {name: [] for name in commands}
    for turn in range(runs + 1):
        for name, command in commands.items():
            run = measure(command, 120, 10_240, (0, 1) if name == "dqgate" else (0,))
            if run["error"]:
                sys.exit(f"{name} did not finish: {run['error']}")
            require_truth(name, run["counts"], truth)
            log(f"round {turn}: {name}: {run['wall_s']:.2f} s")
            found[name] += [run] if turn else []
    seconds = {name: statistics.median(r["wall_s"] for r in rs) for name, rs in found.items()}
    return seconds, {name: max(r["rss_mb"] for r in rs) for name, rs in found.items()}


def main():
    import postgres_sql

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", required=True, type=Path, help="folder for virtualenvs and data")
    parser.add_argument(
        "--state", nargs="+", choices=["clean", "dirty"], default=["clean", "dirty"]
    )
    parser.add_argument("--runs", type=int, default=3)
    variants = list(postgres_sql.QUERIES)
    parser.add_argument("--sql", nargs="+", choices=variants, default=variants[1:])
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so the server is stopped too
    soda = virtualenv(args.work.resolve(), "soda-postgres", SODA)

    def ours(database):
        return [database if part == "{data}" else part for part in OURS] + ["--table", "eod"]

    print("| work | dqgate s | best SQL | its s | ratio | Soda s | ratio | MB | MB at a tenth |")
    print("|---|--:|---|--:|--:|--:|--:|--:|--:|")
    for state in args.state:
        file, truth = data_file(args.work, ROWS, state)
        tenth, tenth_truth = data_file(args.work, ROWS // 10, state)
        with server() as url:
            large, small = load(url, file), load(url, tenth)
            commands = {
                "dqgate": ours(large),
                "soda": [soda, HERE / "peers/soda_postgres_scan.py", large],
            }
            calls = {"dqgate": partial(dqgate_counts, large)}
            for variant in args.sql:
                commands[variant] = [sys.executable, postgres_sql.__file__, large, variant]
                calls[variant] = partial(postgres_sql.count, large, variant)
            _, tenth_mb = whole_processes({"dqgate": ours(small)}, tenth_truth, args.runs)
            seconds, mb = whole_processes(commands, truth, args.runs)
            print(
                f"| {state}, whole process | {beside_best_sql(seconds)} | {seconds['soda']:.2f} "
                f"| {seconds['dqgate'] / seconds['soda']:.2f} "
                f"| {mb['dqgate']:.0f} | {tenth_mb['dqgate']:.0f} |"
            )
            warm = median_seconds(calls, truth, args.runs)
            print(f"| {state}, warm process | {beside_best_sql(warm)} | | | | |", flush=True)


if __name__ == "__main__":
    main()
