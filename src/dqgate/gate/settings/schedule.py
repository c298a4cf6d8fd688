"""On which days a dataset is expected, and by when."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import WrapValidator

from dqgate.calendars import UnknownDays, known_calendar
from dqgate.errors import UsageError
from dqgate.suite.calendar import CorrectedCalendar, calendar_of

_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_WEEKLY = "weekly on "
_DUE = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?: ?\+(\d{1,3})d)?")


def _known_cadence(value: Any, _: Any) -> str | CorrectedCalendar:
    if isinstance(value, Mapping | CorrectedCalendar):
        return CorrectedCalendar.model_validate(value)
    text = str(value).strip()
    if not text.lower().startswith("weekly"):
        return known_calendar(text)
    if text.lower().removeprefix(_WEEKLY) not in _WEEKDAYS:
        raise ValueError(f"write a weekly cadence as `weekly on Monday`, not {text!r}")
    return text.lower()


Cadence = Annotated[str | CorrectedCalendar, WrapValidator(_known_cadence)]


def known_due(text: str) -> str:
    if not _DUE.fullmatch(text):
        raise ValueError(f"write a time such as 18:30, or 06:00 +1d for the next day, not {text!r}")
    return text


@dataclass(frozen=True)
class Schedule:
    cadence: str | CorrectedCalendar  # a calendar, or text such as "weekly on monday"
    due: str  # such as "06:00 +1d"
    zone: ZoneInfo

    @property
    def is_weekly(self) -> bool:
        return isinstance(self.cadence, str) and self.cadence.startswith(_WEEKLY)

    def expects(self, day: date) -> bool:
        if self.is_weekly:
            return _WEEKDAYS[day.weekday()] == str(self.cadence).removeprefix(_WEEKLY)
        try:
            return calendar_of(self.cadence).is_open(day)
        except UnknownDays as error:
            raise UsageError(f"cadence: {str(error).partition(';')[0]}") from None

    def deadline(self, day: date) -> datetime:
        """Returns when the data of this day is due."""
        hour, minute, days_later = _DUE.findall(self.due)[0]
        due_day = day + timedelta(days=int(days_later or 0))
        return datetime.combine(due_day, time(int(hour), int(minute)), self.zone)
