"""A replay gives the gate's verdicts, and leaves no trace."""

import json
from pathlib import Path

import pytest

import dqgate
from support import csv, rule, suite, write

# Monday to Friday: symbols, and how many of them close below zero.
WEEK = {9: (10, 0), 10: (5, 0), 11: (5, 2), 12: (5, 0), 13: (10, 0)}
CHECKS = [
    rule("close_positive"),
    rule("coverage_drop", options={"baseline": "last_passed"}, column="symbol"),
    rule("row_count", options={"severity": "WARNING"}, above=5),
    rule("volume_change"),
]


@pytest.fixture
def backtest(cli):
    for day, (symbols, bad) in WEEK.items():
        rows = (f"S{n},{-1 if n < bad else 1}" for n in range(symbols))
        csv(" / ".join(["symbol,close", *rows]), f"in/d=2026-02-{day:02}/part.csv")
    write("s.yaml", json.dumps(suite(*CHECKS)))
    return lambda *flags: cli("backtest", "in/d={as_of}/*.csv", "--suite", "s.yaml", *flags)


def test_it_agrees_with_the_gate_and_writes_nothing(backtest):
    found = json.loads(backtest("--json").out)
    assert sorted(path.name for path in Path().iterdir()) == ["in", "s.yaml"]
    week = {"dataset": "d", "start": "2026-02-09", "end": "2026-02-13"}
    runs = dqgate.Gate().backfill("in/d={as_of}/*.csv", "s.yaml", **week).values()
    assert [(day["quality_status"], day["failed_checks"]) for day in found["days"]] == [
        (run.report.status, [check.name for check in run.report.failures]) for run in runs
    ]
    assert {c["name"]: (c["alarms"], c["quiet_with"]) for c in found["checks"]} == {
        "close_positive": (1, {"tolerance": 2}),
        "coverage_drop": (3, {"max_drop": "50%"}),
        "row_count": (3, {"min": "5"}),
        "volume_change": (2, {"max_daily": "100%"}),
    }


def test_against_shows_what_a_change_would_have_changed(backtest):
    write("old.yaml", json.dumps(suite(*CHECKS[1:])))
    code, out, _ = backtest("--against", "old.yaml", "--from", "2026-02-10", "--to", "2026-02-14")
    assert code == 0
    assert "No file for 2026-02-14." in out
    assert out.endswith("1 day changed.\n  2026-02-11  WARN -> FAIL  +close_positive\n")


def test_strict_exits_1_only_where_a_verdict_changes(backtest):
    write("laxer.yaml", json.dumps(suite(*CHECKS[1:])))
    write("renamed.yaml", json.dumps(suite(CHECKS[0] | {"name": "other"}, *CHECKS[1:])))
    day = ("--from", "2026-02-11", "--to", "2026-02-11", "--strict")
    assert backtest("--against", "laxer.yaml", *day).code == 1
    code, out, _ = backtest("--against", "renamed.yaml", *day)
    assert (code, "FAIL -> FAIL  +close_positive -other" in out) == (0, True)
    code, _, err = backtest(*day)
    assert (code, "give --against" in err) == (2, True)


@pytest.mark.parametrize(
    ("pattern", "code", "words"),
    [("in/*.csv", 2, "needs {as_of}"), ("x/{as_of}.csv", 3, "no file matches")],
)
def test_a_pattern_that_names_no_day(cli, pattern, code, words):
    done = cli("backtest", pattern, "--suite", "eod_prices")
    assert (done.code, words in done.err) == (code, True)
