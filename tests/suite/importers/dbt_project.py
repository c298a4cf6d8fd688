"""A dbt project on DuckDB in the working folder, and dbt's verdicts on it."""

import json
import os
import subprocess
from pathlib import Path

from support import ROOT, program, write

STATUS = {"pass": "PASS", "warn": "WARN", "fail": "FAIL", "error": "FAIL"}
ITEMS = """
SELECT *, NULL::INT AS nothing FROM (VALUES
  (1, 'a', 1), (1, 'x', 9), (1, 'x', 9), (2, 'x', NULL), (2, 'y', 2),
  (NULL, NULL, 1), (NULL, 'a', 1)
) AS t(id, kind, parent)
"""


def dbt(*arguments):
    path = program("dbt", ROOT / ".venv-dbt/bin")
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    command = [
        path,
        *arguments,
        "--profiles-dir",
        ".",
        "--no-version-check",
        "--log-level-file=none",
        "--no-populate-cache",
    ]
    done = subprocess.run(command, env=os.environ | quiet, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout


def project():
    write("dbt_project.yml", "{name: shop, profile: shop, version: '1.0'}")
    write("profiles.yml", "shop: {target: t, outputs: {t: {type: duckdb, path: shop.duckdb}}}")


def store(database, name, query):
    """A table for dbt to test, and a file of the same rows."""
    database.execute(f"CREATE OR REPLACE TABLE {name} AS {query}; COPY {name} TO '{name}.parquet'")
    write(f"models/{name}.sql", "select 1")


def dbt_verdicts():
    """dbt's status of each test, beside the test."""
    dbt("test")
    nodes = json.loads(Path("target/manifest.json").read_text())["nodes"]
    results = json.loads(Path("target/run_results.json").read_text())["results"]
    assert "error" not in [result["status"] for result in results]
    return [(nodes[result["unique_id"]], STATUS[result["status"]]) for result in results]


def status(check):
    assert check.outcome != "error", check.message
    return "PASS" if check.passed else {"CRITICAL": "FAIL", "WARNING": "WARN"}[check.severity]
