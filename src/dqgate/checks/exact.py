"""Expressions that compare a column with constants, and round neither.

An engine would convert both sides to one type, often a double. Here the constant is moved to the
nearest value of the column's own type, on the side that keeps the answer the same.
"""

import math
import operator
import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Literal, NamedTuple, Self

from dqgate import expr
from dqgate.checks.moments import nanosecond_of
from dqgate.columns import Column
from dqgate.expr import Expr
from dqgate.expr.nodes import type_named
from dqgate.sql import MOST_DIGITS

Sign = Literal[">=", ">", "<=", "<"]

EXACT_IN_A_DOUBLE = 2**53  # every whole number up to here
SIGNS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
INTEGER_RANGES = {
    "BIGINT": range(-(2**63), 2**63),
    "UBIGINT": range(2**64),
    "HUGEINT": range(1 - 2**127, 2**127),
    "UHUGEINT": range(2**128),
}


class Operand(NamedTuple):
    """One side of a comparison."""

    value: Expr
    sql_type: str  # as `Column.sql_type`
    text: Expr | None = None  # the value as it is written, where that is at hand

    @classmethod
    def of(cls, column: Column, table: str = "") -> Self:
        return cls(expr.value(column, table), column.sql_type, expr.text(column, table))

    @classmethod
    def of_sql(cls, sql: str, sql_type: str) -> Self:
        """Returns an operand for a name, or for SQL that brings its own brackets."""
        return cls(expr.RawSql(sql, type_named(sql_type)), sql_type)

    @property
    def sql(self) -> str:
        return str(self.value)


def decimal_shape(sql_type: str) -> tuple[int, int] | None:
    """Returns the precision and scale of a decimal type, where it states them."""
    found = re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", sql_type)
    return (int(found[1]), int(found[2])) if found else None


def has_nanoseconds(operand: Operand) -> bool:
    return operand.sql_type.endswith("_NS")


def nanosecond(operand: Operand) -> Expr:
    """Returns the nanoseconds beyond a timestamp's last whole microsecond."""
    if not has_nanoseconds(operand):
        return _where_present(operand, 0)
    # The remainder is negative before 1970, so it is moved into 0 to 999.
    remainder = expr.arithmetic(_since_1970(operand), "%", 1000)
    return expr.arithmetic(expr.arithmetic(remainder, "+", 1000), "%", 1000)


def whole_microseconds(operand: Operand) -> Expr:
    """Returns a timestamp without its nanoseconds. A cast would round, even into the next day."""
    if not has_nanoseconds(operand):
        return operand.value
    nanoseconds = expr.arithmetic(_since_1970(operand), "-", nanosecond(operand))
    microseconds = expr.arithmetic(nanoseconds, "//", 1000)
    moment = expr.call("make_timestamp", microseconds, type="timestamp")
    if "TZ" in operand.sql_type:
        return expr.call("timezone", "UTC", moment, type="timestamp")
    return moment


def compared(operand: Operand, sign: Sign, bound: object) -> Expr:
    """Returns `operand SIGN bound`."""
    if isinstance(bound, datetime):
        return _compared_in_time(operand, sign, bound)
    if not isinstance(bound, Decimal):
        return expr.compare(operand.value, sign, bound)
    if operand.sql_type == "DOUBLE":
        return expr.compare(operand.value, *as_double(sign, bound))
    if not (grid := _grid(operand.sql_type)):
        return expr.compare(operand.value, sign, _any_decimal(bound))
    scale, steps = grid
    rounded = math.ceil if sign in (">=", "<") else math.floor
    step = rounded(Fraction(bound) * 10**scale)
    if step not in steps:  # Every value of the type is on the same side of the bound.
        return _where_present(operand, SIGNS[sign](0, step))
    return expr.compare(operand.value, sign, _on_grid(step, operand.sql_type))


def among(operand: Operand, constants: Iterable[object]) -> Expr:
    """Returns `operand IN constants`."""
    constants = list(constants)
    numbers = [constant for constant in constants if isinstance(constant, Decimal)]
    if not numbers:
        return _among_others(operand, constants)
    if operand.sql_type == "DOUBLE":
        listed = [expr.constant(float(n)) for n in numbers if _stands_for_its_double(n)]
    elif grid := _grid(operand.sql_type):
        scale, steps = grid
        scaled = (Fraction(number) * 10**scale for number in numbers)
        whole = (int(step) for step in scaled if step.denominator == 1)
        listed = [_on_grid(step, operand.sql_type) for step in whole if step in steps]
    else:
        listed = [_any_decimal(number) for number in numbers]
    if not listed:
        return _where_present(operand, False)
    return expr.is_in(operand.value, listed)


def as_double(sign: Sign, bound: Decimal) -> tuple[Sign, float]:
    """Returns the sign and the double that say of any double what `SIGN bound` says."""
    nearest = float(bound)
    if _stands_for_its_double(bound):
        return sign, nearest
    nearest_passes = SIGNS[sign](Decimal(nearest), bound)
    if sign in (">=", ">"):
        return (">=" if nearest_passes else ">"), nearest
    return ("<=" if nearest_passes else "<"), nearest


def _where_present(operand: Operand, constant: object) -> Expr:
    """Returns the constant where the operand has a value, and NULL elsewhere."""
    return expr.only_if(expr.is_not_null(operand.value), expr.constant(constant))


def _since_1970(operand: Operand) -> Expr:
    return expr.call("epoch_ns", operand.value, type="integer")


def _grid(sql_type: str) -> tuple[int, range] | None:
    """Returns the scale of an exact type, and its values as multiples of the last decimal place."""
    if sql_type in INTEGER_RANGES:
        return 0, INTEGER_RANGES[sql_type]
    if shape := decimal_shape(sql_type):
        precision, scale = shape
        return scale, range(1 - 10**precision, 10**precision)
    return None


def _on_grid(step: int, sql_type: str) -> Expr:
    """Returns the constant that is `step` times the last decimal place of an exact type."""
    if shape := decimal_shape(sql_type):
        _, scale = shape
        number = Decimal(f"{step}e-{scale}")
        return expr.cast(f"{number:f}", sql_type)
    return expr.constant(step) if abs(step) < 10**18 else expr.cast(str(step), sql_type)


def _any_decimal(number: Decimal) -> Expr:
    """Returns a constant for a decimal column whose scale is not known."""
    digits = "".join(map(str, number.as_tuple().digits)).strip("0")
    if len(f"{number.copy_abs():f}") > MOST_DIGITS + 1 and len(digits) > 15:
        raise ValueError(f"{number} has more than {MOST_DIGITS} digits, too many to compare")
    return expr.constant(number)


def _stands_for_its_double(number: Decimal) -> bool:
    """Returns whether a number counts as equal to the nearest double.

    0.1 does, since no double is nearer to it. 2**53 + 1 does not: its double is another integer.
    """
    nearest = float(number)
    is_small = abs(nearest) < EXACT_IN_A_DOUBLE
    return is_small or number in (Decimal(nearest), Decimal(repr(nearest)))


def _without_nanosecond(moment: object) -> object:
    if isinstance(moment, datetime):
        return datetime.combine(moment.date(), moment.timetz())
    return moment


def _compared_in_time(operand: Operand, sign: Sign, bound: datetime) -> Expr:
    ours = whole_microseconds(operand)
    theirs = _without_nanosecond(bound)
    by_microsecond = expr.compare(ours, sign, theirs)
    if not (has_nanoseconds(operand) or nanosecond_of(bound)):
        return by_microsecond
    by_nanosecond = expr.compare(nanosecond(operand), sign, nanosecond_of(bound))
    return expr.if_else(expr.compare(ours, "=", theirs), by_nanosecond, by_microsecond)


def _among_others(operand: Operand, constants: list[object]) -> Expr:
    """Returns `operand IN constants`, for constants that are not numbers."""
    if not (has_nanoseconds(operand) or any(map(nanosecond_of, constants))):
        return expr.is_in(operand.value, constants)
    tests = []
    for constant in constants:
        microseconds = expr.compare(whole_microseconds(operand), "=", _without_nanosecond(constant))
        nanoseconds = expr.compare(nanosecond(operand), "=", nanosecond_of(constant))
        tests.append(expr.all_of([microseconds, nanoseconds]))
    return expr.any_of(tests)
