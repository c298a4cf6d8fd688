"""`prove` on the large file, beside one `check` of it. It exits 1 where a target is missed."""

import argparse
import statistics
import sys
from pathlib import Path

from drift import data_file
from harness import DQGATE, HERE, measure

MOST_CHECKS, MOST_MB = 20, 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", required=True, type=Path, help="folder for the data")
    file = data_file(parser.parse_args().work.resolve(), 18_234_567)

    def timed(command):
        arguments = [file, "--suite", HERE / "suite.yaml", "--as-of", "2026-02-12"]
        found = measure([DQGATE, command, *arguments], 600, 10_240, {0})
        assert not found["error"], found["error"]
        return found

    checks = [timed("check"), timed("check")]
    proof = timed("prove")
    checks.append(timed("check"))
    one = statistics.median(run["wall_s"] for run in checks)
    print(f"| check | {one:.2f} | {max(run['rss_mb'] for run in checks):.0f} | 1.0 |")
    print(
        f"| prove | {proof['wall_s']:.2f} | {proof['rss_mb']:.0f} | {proof['wall_s'] / one:.1f} |"
    )
    sys.exit(proof["wall_s"] > MOST_CHECKS * one or proof["rss_mb"] > MOST_MB)


if __name__ == "__main__":
    main()
