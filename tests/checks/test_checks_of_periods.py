"""The checks of dates and of history, for a batch that is of a period shorter than a day."""

from datetime import UTC, datetime, timedelta

import pytest

import dqgate
from gating import DAY
from hourly import hourly, run_at
from support import csv, rule, suite

BERLIN = "Europe/Berlin"
VOLUME = suite(rule("volume_change"))


def judged(check, values, as_of=f"{DAY}T09:00", zone="UTC", name="data.csv", **keywords):
    """The result for an hour in Berlin, under a suite in `zone`."""
    hourly(timezone=BERLIN)
    data = csv(" / ".join(["date", *values]), name)
    checks = suite(check, timezone=zone)
    return dqgate.check(data, checks, dataset="eod", as_of=as_of, **keywords)[check["name"]]


@pytest.mark.parametrize(
    ("zone", "values", "as_of"),
    [
        ("UTC", ["07:59:59", "08:00", "08:59:59.999", "09:00"], f"{DAY}T09:00"),
        (BERLIN, ["08:59:59", "09:00", "09:59:59.999", "10:00"], f"{DAY}T09:00"),
        (BERLIN, ["07:59Z", "09:00+01:00", "03:59-05:00", "09:00Z"], f"{DAY}T09:00"),
        (BERLIN, ["01:59", "02:00", "02:59", "03:00"], "2025-10-26T02:00+02:00"),
        (BERLIN, ["01:59", "02:00", "02:59", "03:00"], "2025-10-26T02:00+01:00"),
        (BERLIN, ["02:59+02:00", "02:00+01:00", "01:59Z", "02:00Z"], "2025-10-26T02:00+01:00"),
        (BERLIN, ["00:59", "01:00", "01:59", "03:00"], "2025-03-30T01:00"),
    ],
)
def test_timestamps_must_lie_within_the_period(zone, values, as_of):
    """The first value is too early, and the last too late."""
    hourly(timezone=BERLIN)
    data = csv(" / ".join(["date", *(f"{as_of[:10]} {value}" for value in values)]))
    checks = suite(
        rule("partition_matches"),
        rule("partition_matches", "newest", rows="newest"),
        rule("partition_matches", "so_far", max_lag=0),
        rule("not_in_future"),
        timezone=zone,
    )
    report = dqgate.check(data, checks, dataset="eod", as_of=as_of)
    assert {check.name: check.details.get("violations") for check in report.failures} == {
        "partition_matches": 2,
        "newest": None,
        "so_far": 1,
        "not_in_future": 1,
    }


def test_the_newest_timestamp_may_be_all_that_is_of_the_period():
    newest = rule("partition_matches", rows="newest")
    assert judged(newest, ["2020-01-01 00:00", f"{DAY} 08:30"]).outcome == "passed"
    stale = judged(newest, [f"{DAY} 07:30"])
    assert stale.message.endswith(f"must be {DAY} 08:00 UTC until {DAY} 09:00 UTC")


def test_a_date_may_be_that_of_the_datasets_zone_or_of_the_suites():
    days = ["2026-02-10", "2026-02-11", DAY, "2026-02-13"]
    assert judged(rule("partition_matches"), days, f"{DAY}T00:00").details["violations"] == 2
    assert judged(rule("partition_matches"), days, f"{DAY}T01:00").details["violations"] == 3


@pytest.mark.parametrize(
    ("folders", "passed"),
    [
        (f"as_of_date={DAY}/as_of_time=20260211T2300Z", True),
        ("as_of_date=2026-02-11/as_of_time=2300", True),
        (f"as_of_date={DAY}/as_of_time=20260212T0000Z", False),
        ("as_of_date=2026-02-10", False),
    ],
)
def test_the_folders_must_name_the_period(folders, passed):
    result = judged(rule("partition_matches"), [DAY], f"{DAY}T00:00", name=f"{folders}/data.csv")
    assert result.passed is passed


@pytest.mark.parametrize("offset", ["+02:00", "+01:00"])
def test_local_times_are_fresh_in_both_copies_of_a_repeated_hour(offset):
    now = f"2025-10-26T02:59{offset}"
    result = judged(rule("freshness", max_age="10m"), ["2025-10-26 02:53"], now, BERLIN, now=now)
    assert (result.outcome, result.details["age_hours"]) == ("passed", 0.1)


@pytest.mark.long
def test_volume_knows_a_daily_step_and_the_same_time_a_week_ago():
    gate = hourly(cadence="every 3h", timezone=BERLIN)

    def volume(time, rows):
        return run_at(gate, time, symbols=rows, checks=VOLUME).report["volume_change"]

    # The clocks go forward within this week. Over it, the mornings shrink from 100 rows to 40.
    volume("2025-03-26T09:00", 100)
    start = datetime(2025, 3, 28, tzinfo=UTC)
    for period in range(30):  # more than the check's depth
        volume((start + timedelta(hours=3 * period)).isoformat(), 10)
    assert not volume("2025-04-01T09:00", 40).passed
    volume("2025-04-02T06:00", 10)
    assert volume("2025-04-02T09:00", 41).message.startswith(
        "down 59%: 41 rows, 100 at 2025-03-26T08:00Z"
    )
    assert volume("2025-04-02T09:00", 50).passed


def test_volume_allows_for_a_period_that_the_clock_change_shortens():
    gate = hourly(cadence="every 2h", timezone=BERLIN)
    run_at(gate, "2025-03-30T00:00", symbols=20, checks=VOLUME)
    shortened = run_at(gate, "2025-03-30T03:00", symbols=10, checks=VOLUME)
    assert shortened.report["volume_change"].details["change"] == 0


def test_a_given_baseline_is_named_by_its_folder():
    before = csv(f"date / {DAY}", f"as_of_date={DAY}/as_of_time=20260212T0700Z/data.csv")
    baseline = judged(rule("volume_change"), [DAY], baseline=before).details["baseline"]
    assert (baseline["as_of_time"], baseline["age_minutes"]) == (f"{DAY}T07:00:00Z", 60)
