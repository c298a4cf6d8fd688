"""`status` and `backfill`."""

import json
from collections import defaultdict

import pytest

import dqgate
from gating import SUITE, batch, project, run
from support import csv, rule, suite


def states(cli, now, *more):
    finished = cli("status", "--json", "--now", now, *more)
    return finished.code, {
        line["as_of_date"][-2:]: line["state"] for line in json.loads(finished.out)
    }


@pytest.mark.parametrize(
    ("now", "state", "code"), [("23:29", "due", 0), ("23:31", "never arrived", 1)]
)
def test_status_shows_closed_days_and_what_never_arrived(cli, ledger, now, state, code):
    gate = project(
        datasets={"eod": {"cadence": "XNYS", "due": "18:30", "timezone": "America/New_York"}}
    )
    run(gate, -1, "2026-02-12"), run(gate, 1, "2026-02-13")
    expected = {"12": "quarantined", "13": "released", "17": state} | dict.fromkeys(
        ["14", "15", "16"], "closed"
    )
    assert states(cli, f"2026-02-17T{now}Z") == (code, expected)


def test_a_weekly_dataset_that_is_due_the_next_morning(cli):
    gate = project(datasets={"eod": {"cadence": "weekly on Monday", "due": "06:00 +1d"}})
    run(gate, as_of="2026-02-02")
    expected = {"02": "released", "09": "never arrived", "16": "due"}
    assert states(cli, "2026-02-17T05:00Z") == (1, expected)


def test_a_dataset_that_has_never_run_is_missed_too(cli):
    project(datasets={"eod": {"cadence": "weekdays"}})
    assert states(cli, "2026-02-14T05:00Z") == (1, {"13": "never arrived", "14": "closed"})


def test_an_old_quarantine_stays_in_view(cli, gate):
    for day, close in (("09", 1), ("10", -1), ("11", 1), ("12", 1)):
        run(gate, close, f"2026-02-{day}")
    assert states(cli, "2026-02-13", "--last", 1) == (0, {"10": "quarantined", "12": "released"})
    assert "Did you mean 'eod'" in cli("status", "eodd").err


def test_backfill_judges_each_day_as_of_that_day(gate):
    for day in ("12", "13", "17"):
        rows = [f"S{index},2026-02-{day}" for index in range(2 if day == "13" else 4)]
        csv(" / ".join(["symbol,date", *rows]), f"in/202602{day}.csv")
    checks = suite(rule("freshness", max_age="1h"), SUITE["checks"][1], calendar="weekdays")
    runs = gate.backfill(
        "in/{as_of:%Y%m%d}.csv", checks, dataset="eod", start="2026-02-12", end="2026-02-17"
    )
    found = {day.day: made and made.report.status for day, made in runs.items()}
    assert found == {12: "PASS", 13: "WARN", 16: None, 17: "PASS"}


@pytest.mark.parametrize(
    ("settings", "close", "pattern", "code"),
    [
        ({}, 1, "in/{as_of}.csv", 0),
        ({}, -1, "in/{as_of}.csv", 1),
        ({"cadence": "weekdays"}, 1, "in/{as_of}.csv", 1),
        ({}, 1, "in/2026-02-12.csv", 2),
        ({}, 1, "out/{as_of}.csv", 3),
    ],
)
def test_the_exit_code_of_a_backfill(cli, settings, close, pattern, code):
    gate = project(datasets={"eod": {"suite": "own", **settings}})
    batch(close, name="in/2026-02-11.csv"), batch(name="in/2026-02-13.csv")
    assert (
        cli(
            "backfill", pattern, "--dataset", "eod", "--from", "2026-02-11", "--to", "2026-02-13"
        ).code
        == code
    )
    assert code > 1 or gate.require("eod", "2026-02-13")


@pytest.mark.long
def test_two_months_of_real_prices_raise_no_false_alarm(real, cli, ledger):
    header, *lines = (real / "eod/microcaps_2025.csv").read_text().splitlines()
    days = defaultdict(list)
    for line in lines:
        days[line[:10]].append(line)
    for day, rows in days.items():
        csv(" / ".join([header, *rows]), f"in/{day}.csv")
    span = "--from", min(days), "--to", max(days)
    assert (
        cli("backfill", "in/{as_of}.csv", "--dataset", "eod", "--suite", "eod_prices", *span).code
        == 0
    )
    gate = dqgate.Gate()
    assert [line.quality_status for line in gate.status()] == ["PASS"] * 42
    details = gate.show(gate.status()[-1].gate_id).report["coverage_drop"].details
    assert (details["baseline_value"], details["value"]) == (270, 267)
