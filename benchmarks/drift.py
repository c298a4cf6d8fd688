"""Drift on five columns of the large file, beside the ten-check suite on the same file."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from compare import dataset
from harness import DQGATE, HERE, measure

COLUMNS = ["open", "high", "low", "close", "volume"]


def data_file(work, rows):
    options = argparse.Namespace(work=work, rows=rows, order="date", dirty=False, format="parquet")
    return dataset(options)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", required=True, type=Path, help="folder for the data")
    work = parser.parse_args().work.resolve()
    large, small = data_file(work, 18_234_567), data_file(work, 182_345)
    with tempfile.TemporaryDirectory() as folder:
        checks = [
            {"name": name, "type": "distribution_drift", "params": {"column": name}}
            for name in COLUMNS
        ]
        (suite := Path(folder, "drift.yaml")).write_text(
            json.dumps({"suite_version": "1", "checks": checks})
        )

        def timed(*arguments):
            found = measure([DQGATE, *arguments, "--store", f"{folder}/store"], 600, 10_240, {0})
            assert not found["error"], found["error"]
            return found

        for name, file in {"small": small, "large": large}.items():
            timed("run", file, "--suite", suite, "--dataset", name, "--as-of", "2026-02-11")
            [stored] = Path(folder).glob(f"store/runs/{name}/**/measures.json")
            print(f"stored for {file.name}: {stored.stat().st_size:,} bytes")
        common = "check", large, "--as-of", "2026-02-12", "--suite"
        works = {
            "ten checks": (*common, HERE / "suite.yaml"),
            "drift, from the ledger": (*common, suite, "--dataset", "large"),
            "drift, from --baseline": (*common, suite, "--baseline", large),
        }
        rounds = [{name: timed(*command) for name, command in works.items()} for _ in range(5)]
    seconds = {name: statistics.median(r[name]["wall_s"] for r in rounds) for name in works}
    for name, taken in seconds.items():
        memory = max(one[name]["rss_mb"] for one in rounds)
        print(f"| {name} | {taken:.2f} | {memory:.0f} | {taken / seconds['ten checks']:.2f} |")


if __name__ == "__main__":
    main()
