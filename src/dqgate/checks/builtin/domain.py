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
from dqgate.checks.hints import ProofContext, ProofHints
from dqgate.checks.mutations import (
    SetComputed,
    SetValue,
)
from dqgate.checks.pairs import is_at_most
from dqgate.checks.params import Bound, Name, Texts, as_moment, as_number, compiled_pattern
from dqgate.columns import NUMERIC, Column, Need
from dqgate.expr import Expr
from dqgate.sql import any_of, quote
from dqgate.wording import closest, some

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_ANY_LINE = re.compile(r"(\(\?s\))?\^?(\.[*+]|\(\.[*+]\))\$?")  # such as `.*` and `^(.+)$`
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

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints(
            [SetValue(self.column, value) for value in self.values_outside()],
            bad_row=None if self.are_dates else self._out_of_range(),
            why_no_row_is_bad=context.why_where_hides_bad_rows,
            suits_a_sample=True,
        )

    def _out_of_range(self) -> str:
        """Returns the condition that a number breaks a bound, as a suite would write it."""
        signs = {"<": self.min, "<=": self.above, ">": self.max, ">=": self.below}
        given = ((sign, bound) for sign, bound in signs.items() if bound is not None)
        return any_of(f"{quote(self.column)} {sign} {bound:f}" for sign, bound in given)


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

    def proof_hints(self, context: ProofContext) -> ProofHints:
        too_low = [SetValue(self.column, self.min - 1)] if isinstance(self.min, Decimal) else []
        return ProofHints(too_low, suits_a_sample=True)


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

    def proof_hints(self, context: ProofContext) -> ProofHints:
        close, high = context.columns.get(self.close), context.columns.get(self.high)
        mutations = []
        if close and high:
            above = f"{high.sql} + abs({high.sql}) / 10 + 1"
            mutations.append(SetComputed(self.close, above, f"{close.name} above {high.name}"))
        return ProofHints(mutations, suits_a_sample=True)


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
    def _require_a_value(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        if not values:
            raise ValueError("list at least one value")
        return values

    def needs(self) -> Mapping[str, Need]:
        numbers = all(map(_PLAIN_NUMBER.fullmatch, self.values))
        truths = all(value.lower() in _TRUTHS for value in self.values)
        return {self.column: Need.ANY if numbers or truths else Need.TEXT}

    def holds(self, context: Context) -> Expr:
        column = context[self.column]
        typed = [_typed(value, column) for value in self.values]
        if None in typed:
            return expr.is_in(expr.text(column), self.values)
        return among(Operand.of(column), typed)

    def fault(self, context: Context) -> str:
        return f"{self.column} other than {some(self.values, 6)}"

    def proof_hints(self, context: ProofContext) -> ProofHints:
        column = context.columns.get(self.column)
        allows_both = {"true", "false"} <= {value.lower() for value in self.values}
        reason = None
        if column and column.type == "boolean" and allows_both:
            reason = "it allows both true and false"
        return ProofHints(why_it_cannot_fail=reason, suits_a_sample=True)


def _typed(value: str, column: Column) -> object:
    """Returns an allowed value in the column's type, or None if it must be compared as text."""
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
    def _require_a_known_format(cls, name: str | None) -> str | None:
        if name is not None and name not in FORMATS:
            raise ValueError(f"unknown format {name!r}. {closest(name, FORMATS)}")
        return name

    @field_validator("regex")
    @classmethod
    def _require_a_valid_regex(cls, regex: str | None) -> str | None:
        if regex is not None:
            compiled_pattern(regex)
        return regex

    @model_validator(mode="after")
    def _require_regex_or_format(self) -> Self:
        if (self.regex is None) == (self.format is None):
            raise ValueError("give either regex or format")
        return self

    def needs(self) -> Mapping[str, Need]:
        return {self.column: Need.TEXT}

    def holds(self, context: Context) -> Expr:
        text = expr.text(context[self.column])
        if self.format:
            return has_format(text, self.format)
        return expr.matches(text, str(self.regex))

    def fault(self, context: Context) -> str:
        if self.format:
            return f"{self.column} that is not a valid {self.format}"
        return f"{self.column} that does not match {self.regex}"

    def proof_hints(self, context: ProofContext) -> ProofHints:
        matches_anything = _ANY_LINE.fullmatch(self.regex or "")
        reason = "its pattern matches any line of text" if matches_anything else None
        return ProofHints(why_it_cannot_fail=reason, suits_a_sample=True)
