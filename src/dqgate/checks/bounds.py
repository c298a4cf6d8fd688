"""`min`, `max`, `above` and `below`, for the check types that take them."""

import operator
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import ROUND_FLOOR, Decimal
from typing import Any, Self

from pydantic import Field, model_validator

from dqgate import expr
from dqgate.checks.exact import SIGNS, Operand, Sign, as_double, compared
from dqgate.checks.hints import Alarms, rounded_limit
from dqgate.checks.model import Model
from dqgate.checks.moments import nanosecond_of, shifted
from dqgate.checks.params import Bound
from dqgate.columns import Column
from dqgate.expr import Expr

_EPOCH = datetime(1970, 1, 1)
_SIGN_OF: dict[str, Sign] = {"min": ">=", "above": ">", "max": "<=", "below": "<"}
_WORDS_FOR = {"min": "at least", "above": "above", "max": "at most", "below": "below"}


class Bounds(Model):
    """The four parameters, and the tests of a value against them in SQL and in Python."""

    min: Bound | None = Field(None, description="The lowest value that passes.")
    max: Bound | None = Field(None, description="The highest value that passes.")
    above: Bound | None = Field(None, description="Values must be higher than this.")
    below: Bound | None = Field(None, description="Values must be lower than this.")

    @model_validator(mode="after")
    def _require_a_passing_value(self) -> Self:
        given = dict(self._given())
        if not given:
            raise ValueError("give at least one of min, max, above and below")
        if len({isinstance(bound, date) for bound in given.values()}) > 1:
            raise ValueError("the bounds mix numbers and dates")
        for low in given.keys() & {"min", "above"}:
            for high in given.keys() & {"max", "below"}:
                fits = operator.le if (low, high) == ("min", "max") else operator.lt
                if not fits(*_sortable(given[low], given[high])):
                    raise ValueError(f"no value is {self.expected()}")
        return self

    def _given(self) -> Iterator[tuple[str, Any]]:
        return ((side, bound) for side in _SIGN_OF if (bound := getattr(self, side)) is not None)

    @property
    def are_dates(self) -> bool:
        return any(isinstance(bound, date) for _, bound in self._given())

    def expected(self) -> str:
        """Returns the bounds in words, such as "at least 0 and below 10"."""
        return " and ".join(f"{_WORDS_FOR[side]} {bound}" for side, bound in self._given())

    def hold_in_sql(self, column: Column) -> Expr:
        """Returns whether a column is within the bounds. A date is held against a value's day."""
        value = Operand.of(column)
        day = Operand(expr.day(column), "DATE")
        return expr.all_of(
            compared(day if type(bound) is date else value, _SIGN_OF[side], bound)
            for side, bound in self._given()
        )

    def hold(self, value: Any, zone: tzinfo | None) -> bool:
        """Returns whether a value is within the bounds. `zone` is for times without an offset."""
        if isinstance(value, date) != self.are_dates or isinstance(value, str):
            wanted = "date" if self.are_dates else "number"
            raise TypeError(f"the SQL must give a {wanted}, to be {self.expected()}")
        return all(_holds(value, _SIGN_OF[side], bound, zone) for side, bound in self._given())

    def values_outside(self) -> list[Decimal | date]:
        """Returns values that break each bound: one far beyond a number, and one just beyond."""
        values: list[Decimal | date] = []
        for side, bound in self._given():
            direction = -1 if side in ("min", "above") else 1
            if isinstance(bound, date):
                values.append(shifted(bound, direction))
            else:
                values.append(bound + direction * max(abs(bound), Decimal(1)))
                values.append(bound + direction)
        return values

    def why_any_count_passes(self) -> str | None:
        """Returns a reason for `prove` if no count can break the bounds."""
        has_upper_bound = self.max is not None or self.below is not None
        if self.are_dates or has_upper_bound or not self.hold(0, None):
            return None
        return f"a count is always {self.expected()}"

    def widened_for(self, alarms: Alarms) -> dict[str, str | None]:
        """Returns the changes to the bounds under which the `value` of each alarm passes."""
        values = alarms.numbers("value")
        if self.are_dates or not values:
            return {}
        changes: dict[str, str | None] = {}
        if any(bound is not None and min(values) <= bound for bound in (self.min, self.above)):
            changes |= {"min": rounded_limit(min(values), ROUND_FLOOR), "above": None}
        if any(bound is not None and max(values) >= bound for bound in (self.max, self.below)):
            changes |= {"max": rounded_limit(max(values)), "below": None}
        return changes


def _sortable(low: Any, high: Any) -> tuple[Any, Any]:
    """Returns two bounds in one type. The zone is not known yet, so a lone offset is ignored."""
    if not isinstance(low, date):
        return low, high
    if not (getattr(low, "tzinfo", None) and getattr(high, "tzinfo", None)):
        return _on_the_clock(low), _on_the_clock(high)
    return _in_time(low, None), _in_time(high, None)


def _holds(value: Any, sign: Sign, bound: Any, zone: tzinfo | None) -> bool:
    if isinstance(bound, Decimal):
        if isinstance(value, float):
            sign, bound = as_double(sign, bound)
    elif type(bound) is date:
        value = value.date() if isinstance(value, datetime) else value
    elif getattr(value, "tzinfo", None) or bound.tzinfo:
        value, bound = _in_time(value, zone), _in_time(bound, zone)
    else:
        value, bound = _on_the_clock(value), _on_the_clock(bound)
    return bool(SIGNS[sign](value, bound))


def _on_the_clock(moment: date) -> tuple[datetime, int]:
    """Returns the local time without its zone, and the nanoseconds beyond it."""
    clock = moment.time() if isinstance(moment, datetime) else time()
    return datetime.combine(moment, clock), nanosecond_of(moment)


def _in_time(moment: date, zone: tzinfo | None) -> tuple[timedelta, int]:
    """Returns the time since 1970. Of an hour that repeats it takes the later, as SQL does."""
    local, nanosecond = _on_the_clock(moment)
    if isinstance(moment, datetime) and moment.tzinfo:
        offsets = [moment.utcoffset()]
    else:
        offsets = [local.replace(tzinfo=zone, fold=fold).utcoffset() for fold in (0, 1)]
    return local - _EPOCH - min(offset or timedelta() for offset in offsets), nanosecond
