"""What Python's dates lack: nanoseconds, and arithmetic that cannot overflow."""

from datetime import date, datetime, timedelta
from typing import Self


class NanoDatetime(datetime):
    """A `datetime` with up to 999 more nanoseconds. They count in its text and in equality."""

    nanosecond = 0

    @classmethod
    def of(cls, moment: datetime, nanosecond: int) -> Self:
        made = cls.combine(moment.date(), moment.timetz())
        made.nanosecond = nanosecond
        return made

    def isoformat(self, sep: str = "T", timespec: str = "auto") -> str:
        if timespec != "auto" or not self.nanosecond:
            return super().isoformat(sep, timespec)
        text = super().isoformat(sep, "microseconds")
        end = len("2026-02-12T10:00:00.000000")
        return f"{text[:end]}{self.nanosecond:03}{text[end:]}"

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.nanosecond == nanosecond_of(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return super().__hash__()

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return with_nanosecond, (datetime.combine(self.date(), self.timetz()), self.nanosecond)


def with_nanosecond(moment: datetime, nanosecond: int) -> datetime:
    return NanoDatetime.of(moment, nanosecond) if nanosecond else moment


def nanosecond_of(value: object) -> int:
    return int(getattr(value, "nanosecond", 0))


def shifted(day: date, days: int) -> date:
    """Returns a day that many days later, or the same day if the calendar ends before that."""
    try:
        return day + timedelta(days)
    except OverflowError:
        return day
