"""Tells the days on which data often differs: month ends, and the day after a holiday."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

from dqgate.calendars import DAY, Calendar, UnknownDays

SpecialDay = Literal["month end", "day after a holiday"]
_WEEKEND = (5, 6)
_WEEKS_SAMPLED = 9  # of a calendar, to tell its weekends from its holidays


def special_days(days: Sequence[date], calendar: Calendar) -> list[frozenset[SpecialDay]]:
    """Returns what is special about each day of a series.

    A month ends on its last open day. If the series seldom has a Saturday or a Sunday, that day
    counts as closed. A holiday is a day that the calendar closes, other than a usual weekend.
    """
    if not days:
        return []
    usual = _open_weekdays(calendar, max(days)) - _weekend_days_lacking(days)
    present = set(days)

    def is_expected(day: date) -> bool:
        return day.weekday() in usual or day in present

    def ends_month(day: date) -> bool:
        later = day + DAY
        while later.month == day.month:
            if is_expected(later) and calendar.is_open(later):
                return False
            later += DAY
        return True

    def follows_holiday(day: date) -> bool:
        for earlier in (day - steps * DAY for steps in range(1, 8)):
            if earlier.weekday() in usual:
                return not calendar.is_open(earlier)
            if earlier in present and calendar.is_open(earlier):
                break
        return False

    found = []
    for day in days:
        kinds: set[SpecialDay] = set()
        with suppress(UnknownDays, OverflowError):  # The day is at the calendar's edge.
            if ends_month(day):
                kinds.add("month end")
            if follows_holiday(day):
                kinds.add("day after a holiday")
        found.append(frozenset(kinds))
    return found


def _open_weekdays(calendar: Calendar, last: date) -> set[int]:
    """Returns the weekdays on which the calendar was mostly open in the weeks up to a day."""
    lead = dict.fromkeys(range(7), 0)  # of its open days over its closed ones
    with suppress(UnknownDays, OverflowError):
        for day in (last - steps * DAY for steps in range(7 * _WEEKS_SAMPLED)):
            lead[day.weekday()] += 1 if calendar.is_open(day) else -1
    return {weekday for weekday in lead if lead[weekday] >= 0}


def _weekend_days_lacking(days: Sequence[date]) -> set[int]:
    """Returns which of Saturday and Sunday the series has in fewer than half of its weeks."""
    weekdays = [day.weekday() for day in set(days)]
    weeks = ((max(days) - min(days)).days + 1) // 7
    if not weeks:  # It is too short to tell one of the two from the other.
        return set() if set(weekdays) & set(_WEEKEND) else set(_WEEKEND)
    return {weekday for weekday in _WEEKEND if 2 * weekdays.count(weekday) < weeks}
