"""The band of `anomaly`, through the gate and on long simulated series."""

import json
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest

import dqgate
from dqgate.statistics import bands
from support import rule, suite

MONDAY = date(2026, 1, 5)
STEADY = [100, 101, 99, 100, 102, 98, 100, 101, 99, 100, 100, 101]


def replay(values, sql="sum(v)", **settings):
    gate, checks = dqgate.Gate(), suite(rule("anomaly", sql=sql), **settings)
    days = values if isinstance(values, dict) else dict(zip(every_day(), values, strict=False))
    return {
        day: gate.run([{"v": v}], checks, dataset="d", as_of=day).report["anomaly"]
        for day, v in days.items()
    }


def every_day():
    return (MONDAY + timedelta(days) for days in range(10_000))


def alarms(values, rate=0.001):
    """The check's steps without the ledger: for each judged day, whether it raised an alarm."""
    points, found = [], []
    for day, value in zip(every_day(), values, strict=False):
        recent, alarmed = bands.since_new_normal(points[-91:]), False
        if sum(not point.alarmed for point in recent) >= bands.FEWEST:
            band = bands.expected_bands(recent, day, rate)[-1]
            found.append(alarmed := not band.low <= value <= band.high)
        points.append(bands.Point(day, value, alarmed))
    return found


@pytest.mark.long
def test_an_outlier_is_not_in_its_own_baseline_nor_in_the_next():
    results = list(replay([*STEADY, 1000, 1000, 100]).values())
    assert [r.outcome for r in results[9:]] == [
        "skipped",
        *["passed"] * 2,
        "failed",
        "failed",
        "passed",
    ]
    assert results[9].message == "not enough history: 9 of 10 partitions"
    assert results[12].message.startswith("sum(v) is 1,000; expected about 100")
    day = MONDAY + timedelta(12)
    assert replay({day: 1000})[day].outcome == "failed"


@pytest.mark.long
def test_closed_days_are_neither_judged_nor_learned_from():
    values = [100 + day % 3 if day % 7 < 5 else 0 for day in range(20)]
    results = list(replay([*values[:-2], 0, 0], calendar="weekdays").values())
    assert [r.outcome for r in results[-3:]] == ["passed", "failed", "skipped"]


def test_null_is_an_anomaly():
    assert "is NULL" in list(replay([*STEADY, None]).values())[-1].message


def test_the_band_follows_trend_and_weekday():
    level = [(1000 + 10 * day) * (0.5 if day % 7 > 4 else 1) for day in range(48)]
    series = level * np.random.default_rng(1).normal(1, 0.01, 48)
    assert not any(alarms(series)[-20:])
    assert alarms([*series[:-1], 1470])[-1]  # a weekday's level on a Saturday


def test_a_lasting_shift_becomes_the_new_normal():
    assert (
        alarms(STEADY * 2 + [2 * value for value in STEADY * 2])[14:] == [True] * 14 + [False] * 10
    )


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.01, 0.05])
@pytest.mark.parametrize("noise", ["added", "in proportion"])
@pytest.mark.long
def test_false_alarms_stay_within_twice_the_rate(rate, noise):
    random, days, found = np.random.default_rng(3), np.arange(150), []
    for _ in range(20):
        level = 1000 * (1 + random.uniform(-0.002, 0.005) * days)
        clean = level * random.uniform(0.7, 1.2, 7)[days % 7]
        scale = 30 if noise == "added" else 0.03 * clean
        found += alarms(clean + scale * random.normal(size=len(days)), rate)
    print(f"{np.mean(found):.4f} of {len(found)} days")
    assert 0 < np.mean(found) <= 2 * rate


@pytest.mark.long
def test_the_labelled_incidents_of_the_taxi_series(real):
    totals = Counter()
    for line in (real / "history/nab/nyc_taxi.csv").read_text().splitlines()[1:]:
        totals[date.fromisoformat(line[:10])] += int(line.rpartition(",")[2])
    labels = json.loads((real / "history/nab/combined_windows.json").read_text())
    windows = [(a[:10], b[:10]) for a, b in labels["realKnownCause/nyc_taxi.csv"]]
    raised = [str(day) for day, result in replay(totals).items() if not result.passed]
    caught = sum(any(first <= day <= last for day in raised) for first, last in windows)
    outside = [day for day in raised if not any(first <= day <= last for first, last in windows)]
    print(caught, outside)
    assert (caught >= 4, len(outside) <= 4) == (True, True)


@pytest.mark.parametrize("early", [0, 10_000])
def test_a_bad_day_among_the_first_does_not_blind_the_band(early):
    assert alarms([*STEADY[:4], early, *STEADY[5:10], 5, 1000, 100]) == [True, True, False]


def test_a_busy_weekday_is_learned():
    week = [100, 101, 900, 99, 100, 102, 98]
    found = alarms(week * 9 * np.random.default_rng(2).normal(1, 0.02, 63))
    assert not any(found[-21:])


def test_a_weekday_that_changed_for_good_is_learned():
    level = [100] * 28 + [100, 100, 50, 100, 100, 100, 100] * 7
    found = alarms(level * np.random.default_rng(2).normal(1, 0.02, 77))
    assert (found[20], any(found[-7:])) == (True, False)


NEW_MONDAY = date(2026, 3, 2)


def tuesdays_to_fridays(levels=(1010,) * 4, weeks=4):
    """The weeks before `NEW_MONDAY`, with each weekday within 5 of its level."""
    days = [NEW_MONDAY - timedelta(age) for age in range(7 * weeks, 0, -1)]
    return {
        day: levels[day.weekday() - 1] + (day.day * 7) % 11 - 5
        for day in days
        if 1 <= day.weekday() <= 4
    }


def band_after(values, today=NEW_MONDAY, **marks):
    """The band of today. Each of `marks` gives one field of the points by their day."""
    points = [
        bands.Point(day, values[day], False)._replace(
            **{name: by_day[day] for name, by_day in marks.items() if day in by_day}
        )
        for day in sorted(values)
    ]
    return bands.expected_bands(points, today, 0.001)[-1]


@pytest.mark.long
def test_a_weekday_that_was_never_seen_is_expected_to_be_like_the_others():
    result = replay(tuesdays_to_fridays() | {NEW_MONDAY: 1010})[NEW_MONDAY]
    assert result.outcome == "passed", result.message
    assert 950 < result.details["low"] < result.details["high"] < 1070


def test_a_new_weekday_may_differ_as_much_as_the_others_do():
    band = band_after(tuesdays_to_fridays([900, 1000, 1100, 1000]))
    assert band.expected == pytest.approx(1000, rel=0.02)
    assert 500 < band.low < 900 and 1100 < band.high < 2000


def test_a_new_weekday_is_not_taken_for_one_that_was_seen_once():
    band = band_after(tuesdays_to_fridays() | {date(2026, 2, 14): 500})
    assert band.expected > 800 and band.low < 1010 < band.high


def test_a_weekday_that_was_seen_only_at_month_ends_is_new():
    ends = {date(2026, 1, 31): 3000, date(2026, 2, 28): 3030}
    special = dict.fromkeys(ends, frozenset({"month end"}))
    band = band_after(tuesdays_to_fridays(weeks=6) | ends, date(2026, 3, 7), special=special)
    assert band.expected == pytest.approx(1010, rel=0.02)


def test_a_new_normal_on_a_new_weekday_holds_for_the_other_weekdays():
    values = tuesdays_to_fridays() | {NEW_MONDAY: 2020}
    band = band_after(values, date(2026, 3, 3), accepted={NEW_MONDAY: "new normal"})
    assert band.expected == pytest.approx(2020, rel=0.02)


@pytest.mark.parametrize("count", [10, 11, 12, 13])
def test_the_band_of_a_constant_series_does_not_depend_on_rounding(count):
    """From 1,000 on, the least spread is a fixed share, so the band only scales with the level."""
    *days, today = (MONDAY + timedelta(n) for n in range(count + 1))
    shares = [
        bands.expected_bands([bands.Point(day, level, False) for day in days], today, 0.001)[-1].low
        / level
        for level in (1000, 2300, 2400, 77_777)
    ]
    assert shares == pytest.approx([shares[0]] * 4, rel=1e-9)
