"""Runs the same cases on the source of a commit and on the working tree, and prints what differs.

    python scripts/compare_with_commit.py REV [--cases 100] [--seed 0] [--real all]

It compares whole reports, their renderings, errors, and the rows that `dqgate rows` exports.
The exit code is 1 if anything differs. `differential/__init__.py` lists the parts.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

from differential.comparison import compare
from differential.generated_cases import generated_case
from differential.known_faults import correct_known_faults
from differential.real_cases import real_cases

ROOT = Path(__file__).resolve().parents[1]
REAL_FILES = ROOT.parent / "shared" / "real"
REAL_STEP = {"all": 1, "some": 45}  # the step through the list of real cases


def extract_source(revision: str, folder: Path) -> Path:
    """Writes the `src` folder of a commit into `folder`, and returns its path."""
    command = ["git", "archive", "--format=zip", revision, "src"]
    archive = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        files.extractall(folder)
    return folder / "src"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("revision", metavar="REV", help="the commit to compare with")
    parser.add_argument("--cases", type=int, default=100, help="how many cases to generate")
    parser.add_argument("--first", type=int, default=0, help="the number of the first of them")
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other cases")
    parser.add_argument(
        "--real",
        choices=[*REAL_STEP, "none"],
        default="all",
        help="which files of ../shared/real to check",
    )
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="a new folder for the cases and their results"
    )
    return parser.parse_args()


def run(arguments: argparse.Namespace, work: Path) -> int:
    """Prints each difference and a summary. Returns the exit code."""
    inputs = work / "inputs"
    inputs.mkdir(parents=True)
    numbers = range(arguments.first, arguments.first + arguments.cases)
    cases = [generated_case(arguments.seed, number, inputs) for number in numbers]
    if arguments.real != "none":
        if REAL_FILES.is_dir():
            cases += real_cases(REAL_FILES, inputs)[:: REAL_STEP[arguments.real]]
        else:
            print(f"The real files are skipped: there is no folder {REAL_FILES}")

    old_source = extract_source(arguments.revision, work / "commit")
    for fault in correct_known_faults(old_source):
        print(f"Corrected in {arguments.revision}: {fault}")
    # dqgate imports lazily, so without a copy an edit during the run would change what runs.
    new_source = shutil.copytree(ROOT / "src", work / "tree" / "src")
    comparison = compare(old_source, new_source, cases, inputs, work)
    for name, differences in comparison.differences.items():
        print(f"\n{name}")
        for difference in differences:
            print(f"  {difference}")

    outcomes = Counter(check["outcome"] for check in comparison.checks)
    tally = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))
    failed_types = {check["type"] for check in comparison.checks if check["outcome"] == "failed"}
    print(f"\nChecks compared: {tally}")
    print(f"Types that failed at least once: {' '.join(sorted(failed_types))}")
    print(f"{len(comparison.differences)} of {len(cases)} cases differ from {arguments.revision}")
    return 1 if comparison.differences else 0


def main() -> int:
    arguments = parse_arguments()
    if arguments.keep:
        return run(arguments, arguments.keep.resolve())
    with tempfile.TemporaryDirectory(prefix="dqgate-compare-") as folder:
        return run(arguments, Path(folder).resolve())


if __name__ == "__main__":
    sys.exit(main())
