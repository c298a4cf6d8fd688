"""Whatever a call gives either takes effect or is reported."""

import json
from pathlib import Path

import pytest

import dqgate
from support import csv, rule, suite, write

POSITIVE = rule("range", column="v", min=0)


@pytest.fixture
def files():
    csv("k,v / 1,1 / 2,2")
    write("s.yaml", json.dumps(suite(POSITIVE)))


@pytest.mark.parametrize(
    "command",
    ["check data.csv --suite s.yaml", "drift data.csv data.csv", "profile data.csv"],
)
def test_every_report_is_written(cli, files, command):
    assert cli(*command.split(), "--report", "a.json", "--report", "b.html").code == 0
    assert json.loads(Path("a.json").read_text())
    assert "<html" in Path("b.html").read_text()


def test_check_takes_a_list_of_reports(files):
    dqgate.check("data.csv", "s.yaml", report=["a.json", Path("b.xml")])
    assert Path("a.json").exists() and Path("b.xml").exists()


@pytest.mark.parametrize(
    "flags",
    [
        "--suite eod_prices --suite s.yaml",
        "--suite s.yaml --where v<0 --where=k=1",
        "--suite s.yaml --as-of 2026-02-11 --as-of 2026-02-12",
    ],
)
def test_two_values_for_what_is_checked_are_refused(cli, files, flags):
    done = cli("check", "data.csv", *flags.split())
    assert done.code == 2
    assert "is given more than once" in done.err


def test_two_values_for_another_flag_give_a_warning(cli, files):
    done = cli("check", "data.csv", "--suite", "s.yaml", "--threads", "1", "--threads", "2")
    assert done.code == 0
    assert "--threads is given more than once" in done.err


def test_the_same_value_twice_drops_nothing(cli, files):
    done = cli("check", "data.csv", "--suite", "s.yaml", "--suite", "s.yaml", "--json", "--json")
    assert (done.code, done.err) == (0, "")
