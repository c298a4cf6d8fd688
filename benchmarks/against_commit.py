"""Times this checkout against an earlier commit, in turns and with the same dependencies."""

import argparse
import subprocess
import sys
from pathlib import Path

from compare import prices
from harness import HERE
from race import Entrant, race
from works import LARGE, TEN_CHECKS

WORKS = {
    "clean": {"rows": LARGE},
    "dirty": {"rows": LARGE, "state": "dirty"},
    "csv": {"rows": 3_000_000, "suffix": "csv"},
    "small": {"rows": 7_000},
}


def source_at(commit, work):
    """Unpacks the commit's source, and returns its folder."""
    folder = work / "commits" / commit
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=HERE.parent)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder / "src"


def entrant(name, source, data):
    python = ["env", f"PYTHONPATH={source}", sys.executable]
    return Entrant("dqgate", name, [*python, "-m", "dqgate", "check", data, *TEN_CHECKS, "--json"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--work", type=Path, required=True, help="folder for data")
    parser.add_argument("--works", nargs="+", choices=WORKS, default=list(WORKS))
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    work, all_right = args.work.resolve(), True
    sources = {args.commit: source_at(args.commit, work), "now": HERE.parent / "src"}
    subprocess.run([sys.executable, "-m", "compileall", "-q", *sources.values()], check=True)
    print(f"| Work | {args.commit} s | MB | Now s | MB | Ratio | Counts |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for name in args.works:
        data, truth = prices(work, **WORKS[name])
        before, now = both = [entrant(label, source, data) for label, source in sources.items()]
        race(both, args.runs)
        if error := before.error or now.error:
            sys.exit(f"{name} did not finish: {error}")
        figures = " | ".join(f"{one.seconds:.2f} | {one.mb:.0f}" for one in both)
        verdict = now.verdict(truth)
        ratio = now.seconds / before.seconds
        print(f"| {name} | {figures} | {ratio:.2f} | {verdict} |", flush=True)
        all_right &= verdict == "right"
    sys.exit(0 if all_right else 1)


if __name__ == "__main__":
    main()
