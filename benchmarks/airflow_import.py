"""What the operator adds to parsing a DAG file. Run it in the environment that has Airflow."""

import os
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

RUNS, TARGET = 3, 0.1
DAG = """
from airflow.sdk import DAG, BaseOperator
{imports}
with DAG("parsed"):
    BaseOperator(task_id="load") >> {gate}
"""
FILES = {
    "without": DAG.format(imports="", gate="BaseOperator(task_id='gate')"),
    "with": DAG.format(
        imports="from dqgate.integrations.airflow import QualityGateOperator",
        gate="QualityGateOperator(task_id='gate', data='a.csv', suite='eod_prices')",
    ),
}
# A new process each time, with Airflow already imported, as in its DAG processor.
PARSE = """
import sys, time
from airflow.dag_processing.dagbag import DagBag
from airflow.sdk import DAG, BaseOperator
start = time.perf_counter()
bag = DagBag(sys.argv[1])
seconds = time.perf_counter() - start
assert len(bag.dags["parsed"].tasks) == 2
print(seconds)
"""


def parse_seconds(file):
    settings = {"AIRFLOW_HOME": str(file.parent), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
    printed = subprocess.check_output(
        [sys.executable, "-c", PARSE, file], env=os.environ | settings
    )
    return float(printed.splitlines()[-1])


def main():
    with TemporaryDirectory() as home:
        files = [Path(home, f"{name}_gate.py") for name in FILES]
        for file, text in zip(files, FILES.values(), strict=True):
            file.write_text(text)
        rounds = [list(map(parse_seconds, files)) for _ in range(RUNS + 1)][1:]
    plain, gated = map(statistics.median, zip(*rounds, strict=True))
    print("| With the operator, s | Without, s | Added | Target |\n|--:|--:|--:|--:|")
    print(f"| {gated:.3f} | {plain:.3f} | {gated - plain:+.3f} s | +{TARGET} s |")


if __name__ == "__main__":
    main()
