"""What checks need to know of a batch that is of a period shorter than a day."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from dqgate.calendars import DAY
from dqgate.periods import Period, Periods, short_utc_text

_MINUTE = timedelta(minutes=1)


def chart_date(day: date | None, start: datetime | None) -> date | str | None:
    """Returns the `date` of a point in a check's `trend`, which for a period is its start."""
    return short_utc_text(start) if start else day


class TimeRange(NamedTuple):
    """The times from `start` up to, and without, `end`."""

    start: datetime
    end: datetime

    def on_the_clock(self, zone: tzinfo) -> "TimeRange":
        """Returns what a clock in the zone shows meanwhile, as times without an offset.

        Where the clocks go back, the first minute need not be the earliest that they show.
        """
        steps = range((self.end - self.start) // _MINUTE)
        shown = [(self.start + n * _MINUTE).astimezone(zone).replace(tzinfo=None) for n in steps]
        return TimeRange(min(shown).replace(fold=0), max(shown) + _MINUTE)


@dataclass(frozen=True)
class BatchPeriod:
    """A batch's period among those of its dataset. An earlier one is named by its start in UTC."""

    periods: Periods
    own: Period

    @classmethod
    def of(cls, periods: Periods | None, start: datetime | None) -> "BatchPeriod | None":
        """Returns None for a batch of a whole day."""
        return cls(periods, periods.holding(start)) if periods and start else None

    @property
    def times(self) -> TimeRange:
        return TimeRange(self.own.start, self.own.end)

    def clock(self, start: datetime) -> datetime:
        """Returns a time as the dataset's clock shows it, without an offset."""
        return start.astimezone(self.periods.zone).replace(tzinfo=None, fold=0)

    def has_same_clock_time(self, start: datetime) -> bool:
        return self.clock(start).time() == self.clock(self.own.start).time()

    def length_of(self, start: datetime) -> timedelta:
        """Returns how long a period lasts. A change of the clock can stretch or shorten one."""
        zone = self.periods.zone
        if (start - DAY).astimezone(zone).utcoffset() == (start + DAY).astimezone(zone).utcoffset():
            return timedelta(minutes=self.periods.minutes)
        period = self.periods.holding(start)
        return period.end - period.start

    def has_usual_length(self, start: datetime) -> bool:
        return self.length_of(start) == timedelta(minutes=self.periods.minutes)

    def same_time_on_days_before(self, days: int) -> Iterator[datetime]:
        """Yields the period at this clock time on each earlier day that has one, newest first."""
        own_clock = self.clock(self.own.start)
        for back in range(1, min(days, (own_clock.date() - date.min).days - 2) + 1):
            clock = own_clock - back * DAY
            start = clock.replace(tzinfo=self.periods.zone).astimezone(UTC)
            if self.clock(start) == clock:  # The clocks skip this time on one day of the year.
                yield start
