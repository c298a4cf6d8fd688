"""The `calendar` setting: a calendar's name, or one with the user's own corrections."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator, model_validator

from dqgate.calendars import Calendar, known_calendar
from dqgate.checks.model import Model
from dqgate.checks.params import Name, as_moment


def _as_date(value: object) -> date:
    day = as_moment(value)
    if type(day) is not date:
        raise ValueError(f"write a date such as 2024-05-20, not {value}")
    return day


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


_Dates = Annotated[
    tuple[Annotated[date, BeforeValidator(_as_date)], ...], BeforeValidator(_as_list)
]


class CorrectedCalendar(Model):
    """A calendar with the user's own closed and open days."""

    base: Annotated[Name, AfterValidator(known_calendar)] = Field(
        description="daily, weekdays, or an exchange such as XNYS."
    )
    closed: _Dates = Field((), description="Days that are closed, whatever the base says.")
    open: _Dates = Field((), description="Days that are open, whatever the base says.")

    def __str__(self) -> str:
        return f"{self.base}, with own closed and open days"

    @model_validator(mode="after")
    def _no_contradiction(self) -> Self:
        if both := set(self.closed) & set(self.open):
            raise ValueError(f"{min(both)} is both closed and open")
        return self


def _name_or_mapping(value: Any, _: Any) -> str | CorrectedCalendar:
    # Pydantic would try both forms, and report the faults of both.
    if isinstance(value, Mapping | CorrectedCalendar):
        return CorrectedCalendar.model_validate(value)
    return known_calendar(str(value))


CalendarSetting = Annotated[str | CorrectedCalendar, WrapValidator(_name_or_mapping)]


def calendar_of(setting: str | CorrectedCalendar) -> Calendar:
    """Returns the calendar that a setting describes."""
    if isinstance(setting, str):
        return Calendar(setting)
    return Calendar(setting.base, frozenset(setting.closed), frozenset(setting.open))
