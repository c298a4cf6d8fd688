"""Divides the days of a time zone into periods, for partitions that are shorter than a day."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from dqgate.errors import UsageError

_MINUTES_IN_A_DAY = 24 * 60
_EVERY = re.compile(r"every +(\d{1,4}) ?(m|min|minutes?|h|hours?)")


def minutes_of(cadence: str) -> int | None:
    """Returns the length of a cadence such as `hourly` or `every 15m`, or None for any other.

    Raises `ValueError` for a length that does not divide a day.
    """
    text = cadence.strip().lower()
    if text in ("hourly", "every hour"):
        return 60
    if not text.startswith("every"):
        return None
    found = _EVERY.fullmatch(text)
    if not found:
        raise ValueError(f"write a cadence such as `every 15m` or `every 6h`, not {cadence!r}")
    minutes = int(found[1]) * (60 if found[2].startswith("h") else 1)
    if not 0 < minutes < _MINUTES_IN_A_DAY or _MINUTES_IN_A_DAY % minutes:
        raise ValueError(f"{cadence!r} does not divide a day into two or more equal periods")
    return minutes


def utc_text(moment: datetime) -> str:
    """Returns a time as contracts and reports write it, such as 2026-02-12T08:00:00Z."""
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def short_utc_text(moment: datetime) -> str:
    """Returns a period's start as people read it and `--as-of` takes it: 2026-02-12T08:00Z."""
    return moment.astimezone(UTC).isoformat(timespec="minutes").replace("+00:00", "Z")


def when_text(as_of_date: str | None, as_of_time: str | None) -> str | None:
    """Returns a document's date, or its period's start if it has one, as `--as-of` takes it."""
    return short_utc_text(datetime.fromisoformat(as_of_time)) if as_of_time else as_of_date


@dataclass(frozen=True, order=True)
class Period:
    """A part of a day."""

    day: date  # in the dataset's time zone
    start: datetime  # in UTC
    end: datetime  # the start of the next period


@dataclass(frozen=True)
class Periods:
    """The periods of one length in one time zone. They follow its clock, from each midnight."""

    minutes: int
    zone: ZoneInfo

    def of_day(self, day: date) -> tuple[Period, ...]:
        """Returns a day's periods, oldest first. A change of the clock adds or removes some."""
        try:
            return _periods_of(self, day)
        except OverflowError:
            raise UsageError(f"{day} is too early or too late to be divided into periods") from None

    def holding(self, moment: datetime, flag: str = "--as-of") -> Period:
        """Returns the period that holds a time, which is in this zone unless it has an offset.

        Raises `UsageError` for a clock time that does not exist, or that exists twice.
        """
        try:
            instant = self._instant(moment, flag)
            periods = self.of_day(instant.astimezone(self.zone).date())
        except OverflowError:
            raise UsageError(f"{flag} {moment} is too early or too late") from None
        return periods[bisect_right(periods, instant, key=lambda period: period.start) - 1]

    def _instant(self, moment: datetime, flag: str) -> datetime:
        if moment.tzinfo:
            return moment.astimezone(UTC)
        first = moment.replace(tzinfo=self.zone, fold=0)
        second = moment.replace(tzinfo=self.zone, fold=1)
        if first.utcoffset() == second.utcoffset():
            return first.astimezone(UTC)
        written = f"{flag} {moment.isoformat(timespec='minutes')}"
        if first.astimezone(UTC) > second.astimezone(UTC):
            raise UsageError(f"{written} does not exist in {self.zone}: the clocks skip it")
        choices = " or ".join(one.isoformat(timespec="minutes") for one in (first, second))
        raise UsageError(f"{written} occurs twice in {self.zone}; write {choices}")


@lru_cache(maxsize=64)
def _periods_of(periods: Periods, day: date) -> tuple[Period, ...]:
    midnight = datetime.combine(day, time.min, periods.zone)
    end_of_day = (midnight + timedelta(days=1)).astimezone(UTC)
    starts = set()
    for minutes in range(0, _MINUTES_IN_A_DAY, periods.minutes):
        clock_time = midnight + timedelta(minutes=minutes)
        first = clock_time.astimezone(UTC)
        second = clock_time.replace(fold=1).astimezone(UTC)
        starts.add(first)
        # Where the clocks go back, the repeated time has periods of its own if they fit into it.
        # A longer period only grows.
        if second - first >= timedelta(minutes=periods.minutes):
            starts.add(second)
    ordered = sorted(start for start in starts if start < end_of_day)
    ends = [*ordered[1:], end_of_day]
    return tuple(Period(day, start, end) for start, end in zip(ordered, ends, strict=False))
