"""Short ways to write a suite, a file and a verdict."""

import os
import shutil
from pathlib import Path

import duckdb
import pytest

import dqgate

ROOT = Path(__file__).parents[1]
SEED = int(os.environ.get("SEED") or 0)  # for the property tests; 0 gives the usual examples
THOROUGH = bool(os.environ.get("THOROUGH"))  # `make thorough`: more examples of each property
DUCKDB_1 = duckdb.__version__.startswith("1.")  # the oldest that dqgate supports


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def csv(rows, name="data.csv"):
    """A CSV file from rows that are separated by ` / `."""
    return write(name, rows.replace(" / ", "\n") + "\n")


def suite(*checks, **settings):
    return {"suite_version": "1", "checks": list(checks), **settings}


def rule(kind, /, name=None, options=None, **params):
    return {"name": name or kind, "type": kind, "params": params, **(options or {})}


def judge(data, check, settings=None, **keywords):
    """The result of one check. Text is taken for the rows of a CSV file."""
    data = csv(data) if isinstance(data, str) else data
    return dqgate.check(data, suite(check, **(settings or {})), **keywords)[check["name"]]


def counts(result):
    return result.details["violations"], result.details["evaluated"]


def failures(report):
    return {check.name: check.details.get("violations") for check in report.failures}


def program(name, *folders):
    """A program's path. Without it a test skips, and in CI it fails."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found
