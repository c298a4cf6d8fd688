"""A batch's date and period, by which other partitions of the same time are found."""

from dataclasses import dataclass
from datetime import date, datetime

from dqgate.periods import Period, Periods


@dataclass(frozen=True)
class BatchTime:
    """The date of a batch, and the start of its period if it has one."""

    day: date
    start: datetime | None = None
    periods: Periods | None = None  # how its dataset divides a day

    @property
    def period(self) -> Period | None:
        return self.periods.holding(self.start) if self.periods and self.start else None
