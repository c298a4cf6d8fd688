"""SQL that compares a column with constants, and rounds neither.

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
from typing import NamedTuple, Self

from dqgate.checks.moments import nanosecond_of
from dqgate.columns import Column
from dqgate.sql import MOST_DIGITS, all_of, any_of, literal, literals, only_if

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

    sql: str
    sql_type: str  # as `Column.sql_type`
    text: str | None = None  # SQL for the value as it is written, where that is at hand

    @classmethod
    def of(cls, column: Column, table: str = "") -> Self:
        prefix = f"{table}." if table else ""
        return cls(prefix + column.sql, column.sql_type, prefix + column.text)


def decimal_shape(sql_type: str) -> tuple[int, int] | None:
    """The precision and scale of a decimal type, where it states them."""
    found = re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", sql_type)
    return (int(found[1]), int(found[2])) if found else None


def has_nanoseconds(value: Operand) -> bool:
    return value.sql_type.endswith("_NS")


def nanosecond(value: Operand) -> str:
    """SQL for the nanoseconds beyond a timestamp's last whole microsecond."""
    if has_nanoseconds(value):
        return f"((epoch_ns({value.sql}) % 1000 + 1000) % 1000)"
    return only_if(f"{value.sql} IS NOT NULL", "0")


def whole_microseconds(value: Operand) -> str:
    """SQL for a timestamp without its nanoseconds. A cast would round, even into the next day."""
    if not has_nanoseconds(value):
        return value.sql
    moment = f"make_timestamp((epoch_ns({value.sql}) - {nanosecond(value)}) // 1000)"
    return f"timezone('UTC', {moment})" if "TZ" in value.sql_type else moment


def compared(value: Operand, sign: str, bound: object) -> str:
    """SQL for `value SIGN bound`, where the sign is one of `SIGNS`."""
    if isinstance(bound, datetime):
        return _compared_in_time(value, sign, bound)
    if not isinstance(bound, Decimal):
        return f"{value.sql} {sign} {literal(bound)}"
    if value.sql_type == "DOUBLE":
        return _compared_as_double(value, sign, bound)
    if not (grid := _grid(value.sql_type)):
        return f"{value.sql} {sign} {_any_decimal(bound)}"
    scale, steps = grid
    rounded = math.ceil if sign in (">=", "<") else math.floor
    step = rounded(Fraction(bound) * 10**scale)
    if step not in steps:  # Every value of the type is on the same side of the bound.
        return only_if(f"{value.sql} IS NOT NULL", literal(SIGNS[sign](0, step)))
    return f"{value.sql} {sign} {_on_grid(step, value.sql_type)}"


def among(value: Operand, constants: Iterable[object]) -> str:
    """SQL for `value IN constants`."""
    constants = list(constants)
    numbers = [constant for constant in constants if isinstance(constant, Decimal)]
    if not numbers:
        return _among_others(value, constants)
    if value.sql_type == "DOUBLE":
        listed = [literal(float(number)) for number in numbers if _stands_for_its_double(number)]
    elif grid := _grid(value.sql_type):
        scale, steps = grid
        scaled = (Fraction(number) * 10**scale for number in numbers)
        whole = (int(step) for step in scaled if step.denominator == 1)
        listed = [_on_grid(step, value.sql_type) for step in whole if step in steps]
    else:
        listed = list(map(_any_decimal, numbers))
    if not listed:
        return only_if(f"{value.sql} IS NOT NULL", "FALSE")
    return f"{value.sql} IN ({', '.join(listed)})"


def _grid(sql_type: str) -> tuple[int, range] | None:
    """The scale of an exact type, and its values as multiples of the last decimal place."""
    if sql_type in INTEGER_RANGES:
        return 0, INTEGER_RANGES[sql_type]
    if shape := decimal_shape(sql_type):
        precision, scale = shape
        return scale, range(1 - 10**precision, 10**precision)
    return None


def _on_grid(step: int, sql_type: str) -> str:
    if shape := decimal_shape(sql_type):
        return f"CAST('{Decimal(f'{step}e-{shape[1]}'):f}' AS {sql_type})"
    return literal(step) if abs(step) < 10**18 else f"CAST('{step}' AS {sql_type})"


def _any_decimal(number: Decimal) -> str:
    """A literal for a decimal column whose scale is not known."""
    digits = "".join(map(str, number.as_tuple().digits)).strip("0")
    if len(f"{number.copy_abs():f}") > MOST_DIGITS + 1 and len(digits) > 15:
        raise ValueError(f"{number} has more than {MOST_DIGITS} digits, too many to compare")
    return literal(number)


def _stands_for_its_double(number: Decimal) -> bool:
    """Whether a number counts as equal to the nearest double.

    0.1 does, since no double is nearer to it. 2**53 + 1 does not: its double is another integer.
    """
    nearest = float(number)
    is_small = abs(nearest) < EXACT_IN_A_DOUBLE
    return is_small or number in (Decimal(nearest), Decimal(repr(nearest)))


def as_double(sign: str, bound: Decimal) -> tuple[str, float]:
    """The sign and the double that say of any double what `SIGN bound` says."""
    nearest = float(bound)
    if _stands_for_its_double(bound):
        return sign, nearest
    return sign[0] + ("=" if SIGNS[sign](Decimal(nearest), bound) else ""), nearest


def _compared_as_double(value: Operand, sign: str, bound: Decimal) -> str:
    sign, nearest = as_double(sign, bound)
    return f"{value.sql} {sign} {literal(nearest)}"


def _microsecond_literal(moment: object) -> str:
    if isinstance(moment, datetime):
        moment = datetime.combine(moment.date(), moment.timetz())
    return literal(moment)


def _compared_in_time(value: Operand, sign: str, bound: datetime) -> str:
    ours, theirs = whole_microseconds(value), _microsecond_literal(bound)
    if not (has_nanoseconds(value) or nanosecond_of(bound)):
        return f"{ours} {sign} {theirs}"
    tie = f"{nanosecond(value)} {sign} {nanosecond_of(bound)}"
    return f"CASE WHEN {ours} = {theirs} THEN {tie} ELSE {ours} {sign} {theirs} END"


def _among_others(value: Operand, constants: list[object]) -> str:
    if not (has_nanoseconds(value) or any(map(nanosecond_of, constants))):
        return f"{value.sql} IN ({literals(constants)})"
    tests = []
    for constant in constants:
        theirs = _microsecond_literal(constant)
        rest = f"{nanosecond(value)} = {nanosecond_of(constant)}"
        tests.append(all_of([f"{whole_microseconds(value)} = {theirs}", rest]))
    return any_of(tests)
