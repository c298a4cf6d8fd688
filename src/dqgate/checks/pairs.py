"""SQL that compares two columns, and rounds neither.

Where no type holds the values of both, each value is split into parts: a rough one, and one that
settles a tie. Each part reads one side alone, so that it can serve as the key of a join.
"""

from decimal import Decimal
from fractions import Fraction

from dqgate.checks.exact import (
    INTEGER_RANGES,
    Operand,
    compared,
    decimal_shape,
    has_nanoseconds,
    nanosecond,
    whole_microseconds,
)
from dqgate.checks.params import fraction
from dqgate.sql import MOST_DIGITS, all_of, literal, only_if

_ROUNDING = "4.5e-16"  # twice the relative gap between neighbouring doubles
_SAFE_IN_A_DOUBLE = "1e15"


def parts(left: Operand, right: Operand, translated: bool) -> list[tuple[str, str]]:
    """Pairs of SQL that are all equal where the two values are, the most significant first."""
    if left.sql_type == right.sql_type:
        return [(left.sql, right.sql)]
    if has_nanoseconds(left) or has_nanoseconds(right):
        return [(part(left), part(right)) for part in (whole_microseconds, nanosecond)]
    if "DOUBLE" in (left.sql_type, right.sql_type):
        exact_type = _exact_type(left, right, translated)
        return [
            (_nearest_double(left), _nearest_double(right)),
            (_in_type(left, exact_type), _in_type(right, exact_type)),
        ]
    if translated and _digits_for_both(left, right) > MOST_DIGITS:  # Spark would drop decimals.
        return [
            (f"trunc({left.sql})", f"trunc({right.sql})"),
            (f"{left.sql} % 1", f"{right.sql} % 1"),
        ]
    return [(left.sql, right.sql)]


def is_at_most(left: Operand, right: Operand, translated: bool) -> str:
    """SQL for `left <= right`, where both are present."""
    (ours, theirs), *finer = parts(left, right, translated)
    if not finer:
        return f"{ours} <= {theirs}"
    tie = all_of(f"coalesce({a} <= {b}, FALSE)" for a, b in finer)
    return f"CASE WHEN {ours} = {theirs} THEN {tie} ELSE {ours} < {theirs} END"


def is_within(value: Operand, base: Operand, distance: str, translated: bool) -> str:
    """SQL: whether a number lies at most `distance` from `base`. A share is of `base`."""
    if not Decimal(distance.removesuffix("%")):
        return all_of(f"{a} = {b}" for a, b in parts(value, base, translated))
    ours, theirs = f"CAST({value.sql} AS DOUBLE)", f"CAST({base.sql} AS DOUBLE)"
    gap, limit = f"abs({ours} - {theirs})", _limit_in_doubles(distance, theirs)
    # In doubles 1.1 - 1.0 is above 0.1. A value at its limit must pass, so allow for rounding.
    rounding = f"({_ROUNDING} * abs({ours}) + {_ROUNDING} * abs({theirs}))"
    roughly = f"{gap} <= {limit} + {rounding}"
    if value.sql_type == base.sql_type == "DOUBLE":
        # Whole numbers were not rounded, and for large ones the allowance would be many units.
        is_large = f"abs({theirs}) >= {_SAFE_IN_A_DOUBLE}"
        are_whole = f"{ours} = trunc({ours}) AND {theirs} = trunc({theirs})"
        return f"CASE WHEN {is_large} AND {are_whole} THEN {gap} <= {limit} ELSE {roughly} END"
    exactly = _exactly_within(value, base, distance, translated)
    if "DOUBLE" in (value.sql_type, base.sql_type):
        is_small = f"abs({theirs}) < {_SAFE_IN_A_DOUBLE} AND abs({ours}) < {_SAFE_IN_A_DOUBLE}"
        exactly = f"CASE WHEN {is_small} THEN {roughly} ELSE coalesce({exactly}, FALSE) END"
    # Exact arithmetic is slower and can overflow, so it is kept for the close calls.
    is_close = f"abs({gap} - {limit}) <= 4 * {rounding}"
    return f"CASE WHEN {is_close} THEN {exactly} ELSE {gap} <= {limit} END"


def _limit_in_doubles(distance: str, base: str) -> str:
    if distance.endswith("%"):
        return f"{literal(float(fraction(distance)))} * abs({base})"
    return literal(float(distance))


def _exactly_within(value: Operand, base: Operand, distance: str, translated: bool) -> str:
    exact_type = _exact_type(value, base, translated)
    ours, theirs = (_in_type(side, exact_type) for side in (value, base))
    if not translated:  # The difference may not fit in the columns' own type.
        ours, theirs = (f"CAST({side} AS {exact_type})" for side in (ours, theirs))
    gap = f"abs({ours} - {theirs})"
    if not distance.endswith("%"):
        gap_type = "DECIMAL" if translated and exact_type != "BIGINT" else exact_type
        return compared(Operand(gap, gap_type), "<=", Decimal(distance))
    share: Fraction = fraction(distance)
    times, over, size = share.numerator, share.denominator, f"abs({theirs})"
    if exact_type in INTEGER_RANGES:  # Dividing first keeps the products within 64 bits.
        return f"{gap} <= ({size} // {over}) * {times} + (({size} % {over}) * {times}) // {over}"
    return f"{gap} * {over} <= {size} * {times}"


def _exact_type(left: Operand, right: Operand, translated: bool) -> str:
    """A type for the values of whichever of the two are not doubles."""
    types = {left.sql_type, right.sql_type} - {"DOUBLE"}
    if types <= INTEGER_RANGES.keys():
        return "BIGINT" if translated else "HUGEINT"
    shapes = (decimal_shape(name) or (MOST_DIGITS, 18) for name in types - INTEGER_RANGES.keys())
    return f"DECIMAL({MOST_DIGITS},{max(scale for _, scale in shapes)})"


def _digits_for_both(left: Operand, right: Operand) -> int:
    """How many digits a decimal needs to hold the values of both."""
    shapes = [decimal_shape(side.sql_type) or (20, 0) for side in (left, right)]
    whole_digits = max(precision - scale for precision, scale in shapes)
    return whole_digits + max(scale for _, scale in shapes)


def _nearest_double(value: Operand) -> str:
    if value.sql_type == "DOUBLE":
        return value.sql
    # A direct cast of a long decimal rounds twice, and can miss the nearest double.
    sql = value.sql if value.sql_type == "BIGINT" else f"CAST({value.sql} AS VARCHAR)"
    return f"CAST({sql} AS DOUBLE)"


def _in_type(value: Operand, exact_type: str) -> str:
    """A double in an exact type, or NULL where it is too large. Other values stay as they are."""
    if value.sql_type != "DOUBLE":
        return value.sql
    if exact_type in INTEGER_RANGES:
        return f"TRY_CAST({value.sql} AS {exact_type})"
    digits = f"CAST({value.sql} AS VARCHAR)"
    if value.text:  # A number from text may have been written with more digits than it kept.
        is_plain = f"TRY_CAST({value.text} AS DOUBLE) = {value.sql}"
        digits = f"coalesce({only_if(is_plain, value.text)}, {digits})"
    return f"TRY_CAST({digits} AS {exact_type})"
