"""Holds dqgate against its speed targets. Each ratio is from one run of compare.py."""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
DQGATE = Path(sys.executable).with_name("dqgate")
OURS = [
    DQGATE,
    "check",
    "{data}",
    "--suite",
    HERE / "suite.yaml",
    "--as-of",
    "2026-02-12",
    "--json",
]
PEERS = "great-expectations,soda,pandera,pandera-narwhals,dataframely,pointblank,cuallee"

# work, options of compare.py, the peer to beat (None: the fastest), target
TARGETS = [
    ("18,234,567 rows, clean", [], None, 0.5),
    ("18,234,567 rows, dirty", ["--dirty"], None, 0.5),
    ("7,000 rows, dirty", ["--rows", "7000", "--dirty"], "soda", 0.8),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", required=True, help="folder for virtualenvs and data")
    parser.add_argument("--only", default=PEERS, help="default: %(default)s")
    parser.add_argument("--runs", default="3")
    args = parser.parse_args()
    print("| work | dqgate s | MB | counts | peer | peer s | peer MB | ratio | target |")
    print("|---|--:|--:|---|---|--:|--:|--:|--:|")
    for work, options, rival, target in TARGETS:
        command = [sys.executable, HERE / "compare.py", "--json", "--work", args.work, *options]
        command += ["--only", rival or args.only, "--runs", args.runs]
        command += ["--ours", shlex.join(map(str, OURS))]
        table = json.loads(subprocess.check_output(command))["table"]
        ours = next(row for row in table if row["tool"] == "ours")
        if ours["error"]:
            sys.exit(f"dqgate did not finish: {ours['error']}")
        peer = next(row for row in table if row["tool"] != "ours")  # the fastest comes first
        print(
            f"| {work} | {ours['wall_s']:.2f} | {ours['rss_mb']:.0f} | {ours['counts']} "
            f"| {peer['tool']} | {peer['wall_s']:.2f} | {peer['rss_mb']:.0f} "
            f"| {ours['wall_s'] / peer['wall_s']:.2f} | {target} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
