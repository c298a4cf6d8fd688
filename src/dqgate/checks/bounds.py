"""`min`, `max`, `above` and `below`, for the check types that take them."""

import operator
from collections.abc import Iterator
from datetime import date, datetime, time, tzinfo
from decimal import Decimal
from typing import Any, Self

from pydantic import Field, model_validator

from dqgate.checks.model import Model
from dqgate.checks.params import Bound
from dqgate.columns import Column
from dqgate.sql import all_of, literal

_SIDES = {
    "min": (">=", operator.ge, "at least"),
    "above": (">", operator.gt, "above"),
    "max": ("<=", operator.le, "at most"),
    "below": ("<", operator.lt, "below"),
}


class Bounds(Model):
    min: Bound | None = Field(None, description="The lowest value that passes.")
    max: Bound | None = Field(None, description="The highest value that passes.")
    above: Bound | None = Field(None, description="Values must be higher than this.")
    below: Bound | None = Field(None, description="Values must be lower than this.")

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        given = dict(self._given())
        if not given:
            raise ValueError("give at least one of min, max, above and below")
        if len({isinstance(bound, date) for bound in given.values()}) > 1:
            raise ValueError("the bounds mix numbers and dates")
        for low in given.keys() & {"min", "above"}:
            for high in given.keys() & {"max", "below"}:
                fits = operator.le if (low, high) == ("min", "max") else operator.lt
                if not fits(_sortable(given[low]), _sortable(given[high])):
                    raise ValueError(f"no value is {self.expected()}")
        return self

    def _given(self) -> Iterator[tuple[str, Any]]:
        return ((side, bound) for side in _SIDES if (bound := getattr(self, side)) is not None)

    @property
    def are_dates(self) -> bool:
        return any(isinstance(bound, date) for _, bound in self._given())

    def expected(self) -> str:
        return " and ".join(f"{_SIDES[side][2]} {bound}" for side, bound in self._given())

    def hold_in_sql(self, column: Column) -> str:
        return all_of(
            f"{column.day if type(bound) is date else column.sql} {_SIDES[side][0]} "
            f"{literal(bound)}"
            for side, bound in self._given()
        )

    def hold(self, value: Any, zone: tzinfo | None) -> bool:
        if isinstance(value, date) != self.are_dates or isinstance(value, str):
            wanted = "date" if self.are_dates else "number"
            raise TypeError(f"the SQL must give a {wanted}, to be {self.expected()}")
        return all(_SIDES[side][1](*_alike(value, bound, zone)) for side, bound in self._given())


def _sortable(bound: Any) -> Any:
    if type(bound) is date:
        return datetime.combine(bound, time())
    return bound.replace(tzinfo=None) if isinstance(bound, datetime) else bound


def _alike(value: Any, bound: Any, zone: tzinfo | None) -> tuple[Any, Any]:
    """The two in one type, so that a value at its limit is equal to it."""
    if isinstance(bound, Decimal):
        return value, float(bound) if isinstance(value, float) else bound
    if type(bound) is date:
        return value.date() if isinstance(value, datetime) else value, bound
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment.replace(tzinfo=moment.tzinfo or zone), bound.replace(tzinfo=bound.tzinfo or zone)
