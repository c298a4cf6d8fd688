"""Tells the days on which data often differs: month ends, and the day after a holiday."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

from dqgate.calendars import DAY, Calendar, UnknownDays

SpecialDay = Literal["month end", "day after a holiday"]
SPECIAL_DAYS: tuple[SpecialDay, ...] = ("month end", "day after a holiday")
_FRIDAY = 4


def special_days(days: Sequence[date], calendar: Calendar) -> list[frozenset[SpecialDay]]:
    """Returns what is special about each day of a series.

    A month ends on its last open day. If the series has no weekend day, weekends count as closed.
    A holiday is a day that the calendar closes, other than a usual weekend.
    """
    has_weekends = any(day.weekday() > _FRIDAY for day in days)

    def is_usual(day: date) -> bool:
        return has_weekends or day.weekday() <= _FRIDAY

    def ends_month(day: date) -> bool:
        later = day + DAY
        while later.month == day.month:
            if is_usual(later) and calendar.is_open(later):
                return False
            later += DAY
        return True

    def follows_holiday(day: date) -> bool:
        earlier = day - DAY
        while not is_usual(earlier):
            earlier -= DAY
        return not calendar.is_open(earlier)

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
