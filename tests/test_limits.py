"""What is past a limit is refused, and what a run may take is held to."""

import gzip
import zipfile

import pytest

import dqgate
from dqgate.engines.duck import DuckEngine
from dqgate.engines.resources import Resources
from dqgate.sources import files, workbook
from support import csv, rule, suite, write

PRESENT = suite(rule("not_null", column="a"))


def test_the_engine_takes_what_the_environment_allows(monkeypatch):
    monkeypatch.setenv("DQGATE_THREADS", "3")
    monkeypatch.setenv("DQGATE_MEMORY_LIMIT", "300MB")
    with DuckEngine("UTC") as engine:
        assert engine.fetch("SELECT current_setting('threads')").rows == [(3,)]
        with pytest.raises(dqgate.RunError, match="--memory-limit"):
            engine.fetch("SELECT len(list(range)) FROM range(100000000)")
    assert Resources.of("2GiB", 1) == Resources(2 * 2**30, 1)


@pytest.mark.parametrize(
    "flags", [("--threads", 0), ("--memory-limit", "10MB"), ("--memory-limit", "2")]
)
def test_a_senseless_allowance_is_a_wrong_call(cli, flags):
    code, _, err = cli("check", csv("a / 1"), "--suite", "eod_prices", *flags)
    assert (code, flags[0] in err) == (2, True)


def test_gzip_that_expands_too_far_fails(monkeypatch):
    file = write("a.csv.gz", gzip.compress(b"a\n" + b"1\n" * 1_000_000))
    monkeypatch.setattr(files, "ANY_UNPACKED", 1_000_000)
    assert "expands" in dqgate.check(file, PRESENT)["readable"].message


def test_a_workbook_that_expands_too_far_fails(monkeypatch):
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2_000)
    monkeypatch.setattr(workbook, "MOST_UNPACKED", 1_000)
    assert "expands" in dqgate.check("a.xlsx", PRESENT)["readable"].message
