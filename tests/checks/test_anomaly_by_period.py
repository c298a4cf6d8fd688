"""`anomaly` for periods shorter than a day: through the gate, and on simulated series."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from dqgate.calendars import Calendar
from dqgate.checks.base import Context, EarlierSummary, Skip
from dqgate.checks.builtin.anomaly import Anomaly
from dqgate.checks.by_period import BatchPeriod
from dqgate.periods import Periods
from hourly import hourly
from support import rule, suite

HOURS = Periods(60, ZoneInfo("Europe/Berlin"))
MONDAY = date(2025, 3, 10)  # The clocks go forward on 30 March.


def usual_rows(period):
    """Rows jump at 9:00 on the local clock, fall back at 18:00, and halve at weekends."""
    is_open = 9 <= period.start.astimezone(HOURS.zone).hour < 18
    return (2000 if is_open else 100) * (0.5 if period.day.weekday() > 4 else 1)


def hours_of(days, first=MONDAY):
    return [period for n in range(days) for period in HOURS.of_day(first + timedelta(n))]


def verdict(check, period, value, history):
    """The check's verdict on what the ledger would give it, or None if it is skipped."""
    further = check.type_traits.further_periods(BatchPeriod(HOURS, period))
    starts = {*list(history)[-check.depth :], *further} & history.keys()
    context = Context(
        None, {}, period.day, period.end, Calendar(), as_of_time=period.start, periods=HOURS
    )
    try:
        return check.compare(value, [history[one] for one in sorted(starts, reverse=True)], context)
    except Skip:
        return None


def summary(period, value, failed=False):
    return EarlierSummary(value, "", period.day, failed=failed, as_of_time=period.start)


def alarms(periods, values, rate):
    """For each judged period, whether it raised an alarm."""
    check, history, found = Anomaly(false_alarm_rate=rate), {}, []
    for period, value in zip(periods, values, strict=True):
        result = verdict(check, period, float(value), history)
        found += [not result.passed] if result else []
        history[period.start] = summary(period, float(value), bool(result and not result.passed))
    return found


@pytest.mark.parametrize("days", [3, 21])
def test_a_value_that_is_usual_at_another_hour_is_an_anomaly(days):
    random = np.random.default_rng(1)
    history = {
        one.start: summary(one, int(random.poisson(usual_rows(one)))) for one in hours_of(days)
    }
    eight, nine = HOURS.of_day(MONDAY + timedelta(days))[8:10]
    passed = [
        verdict(Anomaly(), period, rows, history).passed
        for period in (eight, nine)
        for rows in (100, 2000)
    ]
    assert passed == [True, False, False, True]


@pytest.mark.long
def test_false_alarms_stay_below_the_stated_rate():
    random = np.random.default_rng(7)

    def counts(periods):
        return random.poisson([usual_rows(period) for period in periods])

    def with_busy_days(periods):
        busy = {day: random.lognormal(0, 0.03) for day in sorted({one.day for one in periods})}
        return [usual_rows(one) * busy[one.day] * random.lognormal(0, 0.05) for one in periods]

    first_days, weeks = [], []
    for series in (counts, with_busy_days):
        weeks += alarms(hours_of(35), series(hours_of(35)), 0.01)
        for _ in range(4):
            first_days += alarms(hours_of(10), series(hours_of(10)), 0.01)
    for name, found in {"first days": first_days, "five weeks": weeks}.items():
        print(f"{name}: {sum(found)} false alarms in {len(found):,} hours")
        assert len(found) > 900
        assert np.mean(found) <= 0.01


def test_the_gate_gives_it_the_same_local_time_across_a_clock_change():
    gate = hourly(cadence="every 1m", timezone="Europe/Berlin")
    checks = suite(rule("anomaly", sql="sum(v)"))

    def result(day, value):
        as_of = datetime.fromisoformat(f"2025-{day}T09:00")
        return gate.run([{"v": value}], checks, dataset="eod", as_of=as_of).report["anomaly"]

    result("03-26", 1000)
    result("03-27", 1001)
    assert result("03-28", 1000).message == "not enough history: 2 of 3 weekdays at 09:00"
    failed = result("03-31", 10)
    assert failed.message.endswith("after 3 partitions at 09:00")
    starts = [datetime.fromisoformat(point["date"]) for point in failed.details["trend"]]
    assert [start.astimezone(UTC).hour for start in starts] == [8, 8, 8, 7]


def test_an_hour_of_a_new_weekday_is_like_that_hour_and_a_new_hour_is_skipped():
    seen = [one for one in hours_of(28) if 1 <= one.day.weekday() <= 4]
    history = {
        one.start: summary(one, usual_rows(one) + one.day.day % 5)
        for one in seen
        if one.start.astimezone(HOURS.zone).hour != 10
    }
    nine, ten = HOURS.of_day(MONDAY + timedelta(28))[9:11]
    assert [verdict(Anomaly(), nine, rows, history).passed for rows in (2000, 500)] == [True, False]
    assert verdict(Anomaly(), ten, 2000, history) is None
