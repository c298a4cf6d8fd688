"""What `anomaly` learns from accepted alarms, month ends and holidays.

The series are simulated, so the level that each day should have is known.
"""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from dqgate.calendars import Calendar
from dqgate.checks.base import Context, EarlierSummary, Skip
from dqgate.checks.builtin.anomaly import Anomaly
from dqgate.periods import Periods
from dqgate.statistics.special_days import special_days

DAILY = Calendar()
FIRST = date(2026, 1, 5)  # a Monday
JANUARY, FEBRUARY, MARCH, APRIL = (date(2026, m + 1, 1) - timedelta(1) for m in range(1, 5))


def days(first, last):
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def usual(day):
    """1,000 on a weekday and 600 on a weekend day, with 2% of noise."""
    noise = np.random.default_rng(day.toordinal()).normal(1, 0.02)
    return noise * (600 if day.weekday() > 4 else 1000)


def history(last, changes=None, first=FIRST, calendar=DAILY):
    """`changes` has a day's multiple of the usual value, whether it alarmed, and its acceptance."""
    found = []
    for day in filter(calendar.is_open, days(first, last)):
        factor, failed, accepted = (changes or {}).get(day, (1, False, None))
        found.append(EarlierSummary(factor * usual(day), "", day, 0, failed, accepted=accepted))
    return found


def passes(earlier, factor, day=None, calendar=DAILY, rate=0.001):
    day = day or earlier[-1].as_of + timedelta(1)
    context = Context(None, {}, day, datetime.now(UTC), calendar)
    check = Anomaly(false_alarm_rate=rate)
    return check.compare(factor * usual(day), earlier[::-1][:91], context).passed


def test_an_alarm_accepted_once_comes_again():
    day = date(2026, 1, 27)
    earlier = history(day, {day: (2, True, "once")})
    assert (passes(earlier, 2), passes(earlier, 1)) == (False, True)


@pytest.mark.parametrize(("accepted", "is_normal"), [(None, True), ("once", False)])
def test_alarms_accepted_once_make_no_streak(accepted, is_normal):
    sale = days(date(2026, 2, 5), date(2026, 2, 20))
    earlier = history(sale[-1], dict.fromkeys(sale, (2, True, accepted)))
    assert passes(earlier, 2) is is_normal


@pytest.mark.parametrize("factor", [0.1, 0.5, 1.3, 20])
@pytest.mark.parametrize("day", [date(2026, 1, 23), date(2026, 2, 11), JANUARY])
def test_a_new_normal_holds_from_the_next_batch_and_keeps_the_weekdays(day, factor):
    earlier = history(day, {day: (factor, True, "new normal")})
    assert passes(earlier, factor)
    assert not any(passes(earlier, other) for other in (1, 0.7 * factor, 1.4 * factor))


def test_a_new_normal_lasts_and_may_be_followed_by_another():
    first, second, last = date(2026, 2, 3), date(2026, 2, 17), date(2026, 2, 24)
    changes = dict.fromkeys(days(first, last), (2, False, None))
    changes[first] = (2, True, "new normal")
    assert passes(history(last, changes), 2) and not passes(history(last, changes), 1)
    changes |= dict.fromkeys(days(second, last), (3, False, None))
    changes[second] = (3, True, "new normal")
    assert passes(history(last, changes), 3) and not passes(history(last, changes), 2)


SOUND, ALARM, ONCE = (False, None), (True, None), (True, "once")


@pytest.mark.parametrize(
    ("january", "february", "passing"),
    [
        ((1, *SOUND), (1, *SOUND), {1}),
        ((2, *SOUND), (2, *SOUND), {2}),
        ((2, *ONCE), (2, *SOUND), {2}),
        ((2, *ALARM), (2, *ALARM), {2}),
        ((1, *SOUND), (2, *ONCE), {1, 2}),  # Seen once, it may or may not come again.
        ((1, *SOUND), (2, *ALARM), {1}),
        ((0.5, *ALARM), (0.025, *ALARM), {1}),  # Two outages are no effect.
        ((0.5, *ALARM), (2, *ALARM), {1}),
        ((2, *ONCE), (1, *SOUND), {1}),
        ((0, *ONCE), (0, *SOUND), {0}),
    ],
)
def test_what_a_month_end_learns(january, february, passing):
    changes = {JANUARY: january, FEBRUARY: february}
    earlier = history(MARCH - timedelta(1), changes)
    assert {factor for factor in (0, 0.5, 1, 2, 4) if passes(earlier, factor)} == passing
    the_day_before = earlier[:-1]
    assert {factor for factor in (0, 0.5, 1, 2, 4) if passes(the_day_before, factor)} == {1}


def test_a_month_end_whose_effect_has_gone_is_learned_again():
    changes = {JANUARY: (2, *SOUND), FEBRUARY: (1, *ALARM), MARCH: (1, *ALARM)}
    earlier = history(APRIL - timedelta(1), changes)
    assert (passes(earlier, 1), passes(earlier, 2)) == (True, False)


def test_a_new_normal_on_a_month_end_is_the_level_without_its_effect():
    changes = {JANUARY: (2, *SOUND), FEBRUARY: (2, *SOUND), MARCH: (6, True, "new normal")}
    earlier = history(MARCH, changes)
    assert {factor for factor in (1, 3, 6) if passes(earlier, factor)} == {3}


def test_the_day_after_a_holiday_is_learned():
    """New York closed on 19 January, 16 February and 3 April 2026."""
    exchange = Calendar("XNYS")
    changes = dict.fromkeys([date(2026, 1, 20), date(2026, 2, 17)], (1.6, *ALARM))
    earlier = history(date(2026, 4, 2), changes, calendar=exchange)
    for day, passing in [(date(2026, 4, 6), {1.6}), (date(2026, 4, 7), {1})]:
        assert {one for one in (1, 1.6) if passes(earlier, one, day, exchange)} == passing


def test_a_monthly_series_has_no_special_day():
    ends = [date(2025 + month // 12, month % 12 + 1, 1) - timedelta(1) for month in range(1, 16)]
    earlier = [EarlierSummary(1000 + n % 3, "", day) for n, day in enumerate(ends)]
    assert passes(earlier, 1001 / usual(APRIL), APRIL) and not passes(earlier, 2, APRIL)


def test_month_ends_without_an_effect_keep_the_false_alarm_rate():
    ends = [
        date(year, month, 1) - timedelta(1) for year in range(2000, 2020) for month in range(1, 13)
    ]
    alarms = [
        not passes(history(end - timedelta(1), first=end - timedelta(91)), 1, rate=0.05)
        for end in ends
    ]
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("days_known", [5, 24])
def test_a_new_normal_in_one_hour_holds_for_the_others(days_known):
    start = datetime(2026, 1, 5, tzinfo=UTC)
    shift = (days_known - 2) * 24 + 10
    noise = np.random.default_rng(1).normal(1, 0.01, days_known * 24)

    def summary(hour):
        time = start + timedelta(hours=hour)
        value = noise[hour] * (500 + 20 * time.hour) * (2 if hour >= shift else 1)
        accepted = "new normal" if hour == shift else None
        return EarlierSummary(value, "", time.date(), 0, bool(accepted), time, accepted)

    def passing(hour):
        now = summary(hour)
        periods = Periods(60, ZoneInfo("UTC"))
        context = Context(
            None, {}, now.as_of, start, DAILY, as_of_time=now.as_of_time, periods=periods
        )
        earlier = list(map(summary, reversed(range(hour))))
        return {n for n in (0.5, 1) if Anomaly().compare(n * now.memory, earlier, context).passed}

    assert [passing(shift + later) for later in (1, 20, 24, 25)] == [{1}] * 4


def test_an_alarm_accepted_once_is_no_history():
    earlier = history(FIRST + timedelta(9), {FIRST: (2, *ONCE)})
    with pytest.raises(Skip, match="9 of 10"):
        passes(earlier, 1)


def marked(series, calendar):
    found = zip(series, special_days(series, calendar), strict=True)
    return {f"{day:%m-%d}": sorted(kind[:3] for kind in kinds) for day, kinds in found if kinds}


SPRING = days(date(2026, 3, 16), date(2026, 6, 5))
WEEKDAYS = [day for day in SPRING if day.weekday() < 5]
ENDS = {"03-31": ["mon"], "04-30": ["mon"]}


def test_special_days_follow_the_calendar_and_the_series():
    """31 May 2026 is a Sunday. New York closed on Friday 3 April and on Monday 25 May."""
    assert marked([], DAILY) == {}
    assert marked(SPRING, DAILY) == ENDS | {"05-31": ["mon"]}
    assert marked(WEEKDAYS, DAILY) == ENDS | {"05-29": ["mon"]}
    no_sundays = [day for day in SPRING if day.weekday() < 6]
    assert marked(no_sundays, DAILY) == ENDS | {"05-30": ["mon"]}
    exchange = Calendar("XNYS")
    after_holidays = {"04-06": ["day"], "05-26": ["day"], "05-29": ["mon"]}
    assert marked(list(filter(exchange.is_open, SPRING)), exchange) == ENDS | after_holidays


def test_a_weekend_is_no_holiday():
    saturday = date(2026, 4, 11)
    one_saturday = Calendar("weekdays", open=frozenset([saturday]))
    assert marked(sorted([*WEEKDAYS, saturday]), one_saturday) == ENDS | {"05-29": ["mon"]}
    fridays_and_saturdays = frozenset(day for day in SPRING if day.weekday() in (4, 5))
    from_sunday = Calendar(closed=fridays_and_saturdays)
    series = list(filter(from_sunday.is_open, SPRING))
    assert marked(series, from_sunday) == ENDS | {"05-31": ["mon"]}


def test_the_first_and_the_last_date_there_is():
    assert len(special_days([date.min], DAILY) + special_days([date.max], DAILY)) == 2
