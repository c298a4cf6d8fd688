"""Which days a market is open."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from typing import TYPE_CHECKING

from dqgate.wording import closest

if TYPE_CHECKING:
    from holidays import HolidayBase

_PLAIN = ("daily", "weekdays")
DAY = timedelta(days=1)
# The library gives Taiwan's exchange the country's working Saturdays (make-up days), although it
# last traded on them in this year.
_LAST_YEAR_OF_MAKE_UP_DAYS = 2018


class UnknownDays(ValueError):
    """The calendar does not reach that far, and guessing would give a wrong verdict."""


@cache
def _exchange(name: str) -> "HolidayBase":
    import holidays

    return holidays.financial_holidays(name)


def known_calendar(name: str) -> str:
    """Returns a calendar's proper name, however it was typed. Raises ValueError if unknown."""
    if name.lower() in _PLAIN:
        return name.lower()
    from holidays.registry import EntityLoader

    exchanges = list(EntityLoader.get_financial_codes())
    if name.upper() not in exchanges:
        raise ValueError(f"unknown calendar {name!r}. {closest(name, [*_PLAIN, *exchanges])}")
    return name.upper()


@dataclass(frozen=True)
class Calendar:
    """The open days of an exchange, or `daily` or `weekdays`, with the user's corrections."""

    name: str = "daily"
    closed: frozenset[date] = frozenset()  # the user's corrections, which win over the library
    open: frozenset[date] = frozenset()

    def is_open(self, day: date) -> bool:
        """Returns whether the day is open. Raises `UnknownDays` outside the exchange's years."""
        if day in self.closed or day in self.open:
            return day in self.open
        if self.name in _PLAIN:
            return self.name == "daily" or day.weekday() < 5
        exchange = _exchange(self.name)
        if not exchange.start_year <= day.year <= exchange.end_year:
            raise UnknownDays(
                f"calendar {self.name} covers {exchange.start_year} to {exchange.end_year}, "
                f"not {day}; narrow the check with `where`, or use `calendar: weekdays`"
            )
        if not exchange.is_working_day(day):
            return False
        is_make_up_day = day in exchange.weekend_workdays
        return not is_make_up_day or day.year <= _LAST_YEAR_OF_MAKE_UP_DAYS

    def open_days(self, first: date, last: date) -> Iterator[date]:
        """Yields the open days from `first` to `last`, both included."""
        days = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
        return filter(self.is_open, days)

    def lag(self, earlier: date, later: date) -> int:
        """Returns how many open days came after `earlier`, up to and including `later`."""
        if earlier >= later:
            return 0
        return sum(1 for _ in self.open_days(earlier + DAY, later))

    def earliest_within(self, lag: int, day: date) -> date:
        """Returns the first date that lies at most `lag` open days before `day`."""
        open_days_passed = 0
        while True:
            if self.is_open(day):
                if open_days_passed >= lag:
                    return day
                open_days_passed += 1
            day -= DAY
