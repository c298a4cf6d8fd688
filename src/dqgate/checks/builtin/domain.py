"""Checks of which values a column may hold."""

import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import pairwise
from typing import Self

from pydantic import Field, field_validator, model_validator

from dqgate import expr
from dqgate.checks.base import Context, RowCheck
from dqgate.checks.bounds import Bounds
from dqgate.checks.exact import Operand, among, compared
from dqgate.checks.formats import FORMATS, has_format
from dqgate.checks.measures import Rows
from dqgate.checks.pairs import is_at_most
from dqgate.checks.params import Bound, Name, Texts, as_moment, as_number, compiled_pattern
from dqgate.columns import NUMERIC, Column, Need
from dqgate.expr import Expr
from dqgate.wording import closest, some

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


class Range(RowCheck, Bounds):
    """Each value lies within the bounds, which are numbers or dates.

    A bound that is a date is held against the date of a timestamp.
    """

    type = "range"

    column: Name = Field(description="The column.")

    def needs(self) -> Mapping[str, Need]:
        return {self.column: Need.TEMPORAL if self.are_dates else Need.NUMBER}

    def holds(self, context: Context) -> Expr:
        return self.hold_in_sql(context[self.column])

    def fault(self, context: Context) -> str:
        return f"{self.column} out of range: must be {self.expected()}"


class ClosePositive(RowCheck):
    """Each price is above `min`, so a close of 0 fails."""

    type = "close_positive"

    column: Name = Field("close", description="The price.")
    min: Bound = Field(Decimal(0), description="Prices must be higher than this.")

    def needs(self) -> Mapping[str, Need]:
        return {self.column: Need.NUMBER}

    def holds(self, context: Context) -> Expr:
        return compared(Operand.of(context[self.column]), ">", self.min)

    def fault(self, context: Context) -> str:
        return f"{self.column} at or below {self.min}"


class CloseBetweenLowHigh(RowCheck):
    """Each close lies from the low to the high, both included.

    A row that lacks one of the three is passed over.
    """

    type = "close_between_low_high"
    severity = "WARNING"
    dimension = "consistency"

    close: Name = Field("close", description="The close.")
    low: Name = Field("low", description="The low.")
    high: Name = Field("high", description="The high.")

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys([self.close, self.low, self.high], Need.NUMBER)

    def holds(self, context: Context) -> Expr:
        prices = context[self.low], context[self.close], context[self.high]
        neighbours = pairwise(map(Operand.of, prices))
        capabilities = context.batch.capabilities
        in_order = expr.all_of(is_at_most(a, b, capabilities) for a, b in neighbours)
        return expr.only_if(expr.all_present(prices), in_order)

    def fault(self, context: Context) -> str:
        return f"{self.close} outside {self.low}..{self.high}"


class AllowedValues(RowCheck):
    """Each value is one of `values`.

    Text is compared as written, with its case and spaces. `NO`, `ON` and `0000123` mean that
    text. In a column of numbers, 1 and 1.0 are the same value.
    """

    type = "allowed_values"

    column: Name = Field(description="The column.")
    values: Texts = Field(description="The values that pass.")

    @field_validator("values")
    @classmethod
    def _some_values(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        if not values:
            raise ValueError("list at least one value")
        return values

    def needs(self) -> Mapping[str, Need]:
        numbers = all(map(_PLAIN_NUMBER.fullmatch, self.values))
        truths = all(value.lower() in _TRUTHS for value in self.values)
        return {self.column: Need.ANY if numbers or truths else Need.TEXT}

    def holds(self, context: Context) -> Rows:
        column = context[self.column]
        typed = [_typed(value, column) for value in self.values]
        if None in typed:
            return Rows(expr.is_in(expr.text(column), self.values), only=column.text)
        return Rows(among(Operand.of(column), typed))

    def fault(self, context: Context) -> str:
        return f"{self.column} other than {some(self.values, 6)}"


def _typed(value: str, column: Column) -> object:
    if column.type in NUMERIC:
        return as_number(value)
    if column.type == "boolean":
        return _TRUTHS.get(value.lower())
    return None if column.type in ("text", "other") else as_moment(value)


class Pattern(RowCheck):
    """Each value, as written, matches `regex` as a whole, or has a named `format`.

    Patterns are RE2's: they take linear time, and have no lookaround and no backreference.
    `isin` and `cusip` include the check digit; `currency` is a code of ISO 4217.
    """

    type = "pattern"

    column: Name = Field(description="The column.")
    regex: Name | None = Field(None, description="A pattern for the whole value.")
    format: Name | None = Field(None, description=f"One of {', '.join(FORMATS)}.")

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        if name is not None and name not in FORMATS:
            raise ValueError(f"unknown format {name!r}. {closest(name, FORMATS)}")
        return name

    @field_validator("regex")
    @classmethod
    def _sound_regex(cls, regex: str | None) -> str | None:
        if regex is not None:
            compiled_pattern(regex)
        return regex

    @model_validator(mode="after")
    def _one_of_the_two(self) -> Self:
        if (self.regex is None) == (self.format is None):
            raise ValueError("give either regex or format")
        return self

    def needs(self) -> Mapping[str, Need]:
        return {self.column: Need.TEXT}

    def holds(self, context: Context) -> Rows:
        column = context[self.column]
        text = expr.text(column)
        rule = has_format(text, self.format) if self.format else expr.matches(text, str(self.regex))
        return Rows(rule, only=column.text)

    def fault(self, context: Context) -> str:
        if self.format:
            return f"{self.column} that is not a valid {self.format}"
        return f"{self.column} that does not match {self.regex}"
