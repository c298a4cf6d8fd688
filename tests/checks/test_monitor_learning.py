"""What `monitor` learns of a series, and how often it alarms on simulated sound data."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from dqgate.calendars import Calendar
from dqgate.checks.base import EarlierSummary
from dqgate.checks.monitoring.judging import judge
from support import SEED, THOROUGH

START = date(2026, 1, 5)  # a Monday


class Dataset:
    """Partitions that have only a number of rows, which varies by 2% around what is asked for."""

    def __init__(self, calendar="daily", rate=0.01):
        self.calendar = Calendar(calendar)
        self.rate = rate
        self.history = []
        self.rng = np.random.default_rng(1)
        self.day = START

    def learn(self, days, rows=lambda day: 1000):
        for _ in range(days):
            self._add(self._batch(rows(self.day)))
        return self

    def learn_until(self, day, rows=lambda day: 1000):
        while self.day < day:
            self.learn(1, rows)
        return self

    def passes(self, rows):
        return self.verdict(self._batch(rows)).passed

    def verdict(self, batch):
        return judge([*self.history[-182:], batch], self.calendar, self.rate, ())

    def deliver(self, rows, accepted=None):
        """Judges the day's batch, keeps it, and returns whether it passed."""
        batch = self._batch(rows)
        passed = self.verdict(batch).passed
        self._add(replace(batch, failed=not passed, accepted=accepted))
        return passed

    def _batch(self, rows):
        summary = {"rows": round(rows * self.rng.normal(1, 0.02)), "columns": {}}
        return EarlierSummary(summary, "", self.day)

    def _add(self, batch):
        self.history.append(batch)
        self.day = next(self.calendar.open_days(self.day + timedelta(1), date.max))


def tripled_at_month_end(day):
    return 3000 if (day + timedelta(1)).day == 1 else 1000


def test_it_learns_weekdays():
    dataset = Dataset().learn(26, lambda day: 300 if day.weekday() > 4 else 1000)
    dataset.learn(7, lambda day: 300 if day.weekday() > 4 else 1000)
    assert dataset.day.weekday() == 5
    assert (dataset.passes(300), dataset.passes(1000)) == (True, False)


def test_a_weekday_that_was_never_seen_is_expected_to_be_like_the_others():
    dataset = Dataset()
    for _ in range(5):
        dataset.day += timedelta(1)
        dataset.learn(4)
        dataset.day += timedelta(2)
    assert dataset.day.weekday() == 0
    assert (dataset.passes(1000), dataset.passes(250)) == (True, False)


def test_it_learns_a_trend():
    dataset = Dataset().learn(40, lambda day: 1000 * 1.05 ** (day - START).days)
    assert (dataset.passes(1000 * 1.05**40), dataset.passes(1000 * 1.05**32)) == (True, False)


def test_a_steep_trend_goes_on_over_a_month_end():
    dataset = Dataset().learn_until(date(2026, 2, 1), lambda day: 1000 * 1.3 ** (day - START).days)
    assert (dataset.passes(1000 * 1.3**27), dataset.passes(1000 * 1.3**26)) == (True, False)


def test_one_month_end_lets_its_level_pass_on_the_next_and_on_no_other_day():
    dataset = Dataset().learn_until(date(2026, 2, 27), tripled_at_month_end)
    assert not dataset.passes(3000)
    dataset.learn(1)
    assert [dataset.passes(rows) for rows in (1000, 3000, 9000)] == [True, True, False]


def test_after_three_month_ends_the_ordinary_level_alarms_on_one():
    dataset = Dataset().learn_until(date(2026, 4, 30), tripled_at_month_end)
    assert (dataset.passes(3000), dataset.passes(1000)) == (True, False)


@pytest.mark.parametrize(("accepted", "second"), [(None, False), ("once", True)])
def test_month_ends_that_alarm_are_learned_at_the_third_unless_accepted(accepted, second):
    dataset = Dataset().learn_until(date(2026, 1, 31))
    assert not dataset.deliver(3000, accepted)
    assert dataset.learn_until(date(2026, 2, 28)).deliver(3000) is second
    assert dataset.learn_until(date(2026, 3, 31)).deliver(3000)


def test_it_learns_the_day_after_a_holiday():
    # The exchange is closed on 19 January and 16 February 2026.
    dataset = Dataset("XNYS").learn_until(
        date(2026, 2, 13), lambda day: 2000 if day == date(2026, 1, 20) else 1000
    )
    assert not dataset.passes(2000)
    assert dataset.learn(1).day == date(2026, 2, 17)
    assert dataset.passes(2000)


def test_a_lasting_change_alarms_for_a_week_and_is_then_the_level():
    dataset = Dataset().learn(30)
    assert [dataset.deliver(500) for _ in range(9)] == [False] * 7 + [True] * 2
    assert not dataset.passes(1000)


@pytest.mark.parametrize(
    ("accepted", "at_new", "at_old"), [("once", False, True), ("new normal", True, False)]
)
def test_the_band_follows_an_accepted_alarm(accepted, at_new, at_old):
    dataset = Dataset().learn(30)
    assert not dataset.deliver(1500, accepted)
    assert (dataset.passes(1500), dataset.passes(1000)) == (at_new, at_old)


def test_a_week_of_unlike_alarms_sets_no_level():
    dataset = Dataset().learn(30)
    assert not any(dataset.deliver(rows) for rows in (9000, 10, 9000, 90_000, 1, 9000, 4000))
    assert dataset.passes(1000)


def test_one_holiday_in_the_history_does_not_let_half_of_the_rows_go():
    dataset = Dataset().learn(30, lambda day: 100 if day == date(2026, 1, 19) else 1000)
    assert (dataset.passes(1000), dataset.passes(500)) == (True, False)


def test_a_leap_within_a_sound_history_does_not_blind_it():
    dataset = Dataset().learn(15).learn(20, lambda day: 10_000)
    assert (dataset.passes(10_000), dataset.passes(7000)) == (True, False)


def test_a_weekday_that_alarms_four_weeks_in_a_row_is_learned():
    dataset = Dataset().learn(28)
    mondays = []
    for _ in range(5):
        mondays.append(dataset.deliver(2000))
        dataset.learn(6)
    assert mondays == [False] * 4 + [True]


def test_it_says_when_the_history_is_too_short_for_the_rate():
    def remark(days, rate):
        dataset = Dataset(rate=rate).learn(days)
        return dataset.verdict(replace(dataset.history[-1], as_of=dataset.day)).message

    assert "to promise 1% false alarms: 98 of 99 partitions" in remark(98, 0.01)
    assert remark(99, 0.01) == remark(19, 0.05) == ""


NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "heavy tails": lambda rng, size: rng.standard_t(3, size=size),
    "skewed": lambda rng, size: rng.lognormal(0, 0.8, size=size),
    "random walk": lambda rng, size: rng.normal(size=size).cumsum(axis=0),
}


def simulated(noise, rng, days):
    """Returns partitions with ten columns, whose means and gaps vary with this noise."""
    means, gaps = (NOISES[noise](rng, (days, 10)) for _ in range(2))
    missing = rng.binomial(5000, 1 / (1 + np.exp(2 - 0.2 * gaps)))
    usual = {"kind": "number", "zero": 0, "negative": 0, "whole": 0, "distinct": 900, "spread": 10}
    batches = []
    for day in range(days):
        columns = {
            f"c{at}": usual
            | {"missing": int(lost), "count": 5000 - int(lost)}
            | {"mean": 100 + mean, "min": 70 + mean, "max": 130 + mean}
            for at, (mean, lost) in enumerate(zip(means[day], missing[day], strict=True))
        }
        batches.append(
            EarlierSummary({"rows": 5000, "columns": columns}, "", START + timedelta(day))
        )
    return batches


@pytest.mark.long
@pytest.mark.parametrize("rate", [0.01, 0.05])
@pytest.mark.parametrize("noise", NOISES)
def test_sound_partitions_alarm_about_as_seldom_as_promised(noise, rate):
    rng = np.random.default_rng(SEED)
    alarms = []
    for _ in range(20 if THOROUGH else 2):
        batches = simulated(noise, rng, 128)
        for day in range(28, 128):
            alarms.append(not judge(batches[: day + 1], Calendar(), rate, ()).passed)
            batches[day] = replace(batches[day], failed=alarms[-1])
    print(f"{noise}, asking for {rate:.0%}: {np.mean(alarms):.1%} of {len(alarms)}")
    # The margin is three standard errors of a count at the promised rate, and half of that rate.
    assert np.mean(alarms) <= 1.5 * rate + 3 * (rate / len(alarms)) ** 0.5
