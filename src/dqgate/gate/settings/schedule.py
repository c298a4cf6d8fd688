"""On which days and in which periods a dataset is expected, and by when."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import WrapValidator

from dqgate.calendars import DAY, UnknownDays, known_calendar
from dqgate.errors import UsageError
from dqgate.periods import Period, Periods, minutes_of
from dqgate.suite.calendar import CorrectedCalendar, calendar_of

_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_WEEKLY = "weekly on "
_DUE = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?: ?\+(\d{1,3})d)?")
_DUE_AFTER = re.compile(r"\+(\d{1,4}) ?([mh])")
AFTER_THE_END = "+0m"  # the default: data is due when its day or period ends


def _known_cadence(value: Any, _: Any) -> str | CorrectedCalendar:
    if isinstance(value, Mapping | CorrectedCalendar):
        return CorrectedCalendar.model_validate(value)
    text = str(value).strip()
    if minutes_of(text):
        return text.lower()
    if not text.lower().startswith("weekly"):
        return known_calendar(text)
    if text.lower().removeprefix(_WEEKLY) not in _WEEKDAYS:
        raise ValueError(f"write a weekly cadence as `weekly on Monday`, not {text!r}")
    return text.lower()


Cadence = Annotated[str | CorrectedCalendar, WrapValidator(_known_cadence)]


def known_due(text: str) -> str:
    if not (_DUE.fullmatch(text) or _DUE_AFTER.fullmatch(text)):
        raise ValueError(
            "write a time such as 18:30, 06:00 +1d for the next day, or +20m for so long after "
            f"the period's end, not {text!r}"
        )
    return text


@dataclass(frozen=True)
class Schedule:
    cadence: str | CorrectedCalendar  # a calendar, or text such as "weekly on monday" or "hourly"
    due: str  # such as "06:00 +1d" or "+20m"
    zone: ZoneInfo

    @property
    def is_weekly(self) -> bool:
        return isinstance(self.cadence, str) and self.cadence.startswith(_WEEKLY)

    @property
    def periods(self) -> Periods | None:
        """How each day is divided, where the cadence is shorter than a day."""
        minutes = minutes_of(self.cadence) if isinstance(self.cadence, str) else None
        return Periods(minutes, self.zone) if minutes else None

    def expects(self, day: date) -> bool:
        if self.periods:
            return True
        if self.is_weekly:
            return _WEEKDAYS[day.weekday()] == str(self.cadence).removeprefix(_WEEKLY)
        try:
            return calendar_of(self.cadence).is_open(day)
        except UnknownDays as error:
            raise UsageError(f"cadence: {str(error).partition(';')[0]}") from None

    def deadline(self, day: date, period: Period | None = None) -> datetime:
        """Returns when the data of this day, or of one of its periods, is due."""
        after = _DUE_AFTER.fullmatch(self.due)
        if not after:
            due = self._clock_time_due(day)
            return max(due, period.end).astimezone(self.zone) if period else due
        end = period.end if period else datetime.combine(day + DAY, time.min, self.zone)
        delay = timedelta(minutes=int(after[1]) * (60 if after[2] == "h" else 1))
        return (end.astimezone(UTC) + delay).astimezone(self.zone)

    def _clock_time_due(self, day: date) -> datetime:
        hour, minute, days_later = _DUE.findall(self.due)[0]
        due_day = day + timedelta(days=int(days_later or 0))
        return datetime.combine(due_day, time(int(hour), int(minute)), self.zone)
