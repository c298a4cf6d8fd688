"""Expressions that compare two columns, and round neither.

Where no type holds the values of both, each value is split into parts: a rough one, and one that
settles a tie. Each part reads one side alone, so that it can serve as the key of a join.
"""

from collections.abc import Iterable
from decimal import Decimal

from dqgate import expr
from dqgate.capabilities import Capabilities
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
from dqgate.expr import Expr
from dqgate.sql import MOST_DIGITS

Pair = tuple[Expr, Expr]

_ROUNDING = 4.5e-16  # twice the relative gap between neighbouring doubles
_SAFE_IN_A_DOUBLE = 1e15


def parts(left: Operand, right: Operand, capabilities: Capabilities) -> list[Pair]:
    """Returns pairs that are all equal where the two values are, the most significant first."""
    if left.sql_type == right.sql_type:
        return [(left.value, right.value)]
    if has_nanoseconds(left) or has_nanoseconds(right):
        return [(part(left), part(right)) for part in (whole_microseconds, nanosecond)]
    if "DOUBLE" in (left.sql_type, right.sql_type):
        exact_type = _exact_type(left, right, capabilities)
        return [
            (_nearest_double(left), _nearest_double(right)),
            (_in_type(left, exact_type), _in_type(right, exact_type)),
        ]
    if not capabilities.has_exact_decimals and _digits_for_both(left, right) > MOST_DIGITS:
        # To make room for both, the engine would drop decimal places.
        return [
            (_trunc(left.value), _trunc(right.value)),
            (expr.arithmetic(left.value, "%", 1), expr.arithmetic(right.value, "%", 1)),
        ]
    return [(left.value, right.value)]


def all_equal(pairs: Iterable[Pair]) -> Expr:
    return expr.all_of(expr.compare(left, "=", right) for left, right in pairs)


def or_false(condition: Expr) -> Expr:
    """Returns the condition, with false in place of NULL."""
    return expr.call("coalesce", condition, False, type="boolean")


def is_at_most(left: Operand, right: Operand, capabilities: Capabilities) -> Expr:
    """Returns `left <= right`, for rows where both are present."""
    (ours, theirs), *finer = parts(left, right, capabilities)
    if not finer:
        return expr.compare(ours, "<=", theirs)
    in_a_tie = expr.all_of(or_false(expr.compare(a, "<=", b)) for a, b in finer)
    return expr.if_else(expr.compare(ours, "=", theirs), in_a_tie, expr.compare(ours, "<", theirs))


def is_within(value: Operand, base: Operand, distance: str, capabilities: Capabilities) -> Expr:
    """Returns whether a number lies at most `distance` from `base`. A share is of `base`."""
    if not Decimal(distance.removesuffix("%")):
        return all_equal(parts(value, base, capabilities))
    ours = expr.cast(value.value, "DOUBLE")
    theirs = expr.cast(base.value, "DOUBLE")
    gap = _gap(ours, theirs)
    limit = _limit_in_doubles(distance, theirs)
    strictly = expr.compare(gap, "<=", limit)
    # In doubles 1.1 - 1.0 is above 0.1. A value at its limit must pass, so allow for rounding.
    rounding = expr.arithmetic(_rounding_error(ours), "+", _rounding_error(theirs))
    roughly = expr.compare(gap, "<=", expr.arithmetic(limit, "+", rounding))
    if value.sql_type == base.sql_type == "DOUBLE":
        # Whole numbers were not rounded, and for large ones the allowance would be many units.
        is_large = expr.compare(_abs(theirs), ">=", _SAFE_IN_A_DOUBLE)
        are_whole = [expr.compare(side, "=", _trunc(side)) for side in (ours, theirs)]
        return expr.if_else(expr.all_of([is_large, *are_whole]), strictly, roughly)
    exactly = _exactly_within(value, base, distance, capabilities)
    if "DOUBLE" in (value.sql_type, base.sql_type):
        are_small = (expr.compare(_abs(side), "<", _SAFE_IN_A_DOUBLE) for side in (theirs, ours))
        exactly = expr.if_else(expr.all_of(are_small), roughly, or_false(exactly))
    # Exact arithmetic is slower and can overflow, so it is kept for the close calls.
    is_close = expr.compare(_gap(gap, limit), "<=", expr.arithmetic(4, "*", rounding, "number"))
    return expr.if_else(is_close, exactly, strictly)


def _abs(number: Expr) -> Expr:
    return expr.call("abs", number, type=number.type)


def _trunc(number: Expr) -> Expr:
    return expr.call("trunc", number, type=number.type)


def _gap(left: Expr, right: Expr) -> Expr:
    return _abs(expr.arithmetic(left, "-", right))


def _rounding_error(double: Expr) -> Expr:
    return expr.arithmetic(_ROUNDING, "*", _abs(double))


def _limit_in_doubles(distance: str, base: Expr) -> Expr:
    if distance.endswith("%"):
        return expr.arithmetic(float(fraction(distance)), "*", _abs(base))
    return expr.constant(float(distance))


def _exactly_within(
    value: Operand, base: Operand, distance: str, capabilities: Capabilities
) -> Expr:
    """Returns the same test as `is_within`, in integers or decimals."""
    exact_type = _exact_type(value, base, capabilities)
    is_integer = exact_type in INTEGER_RANGES
    ours = _in_type(value, exact_type)
    theirs = _in_type(base, exact_type)
    can_widen = capabilities.has_128_bit_integers if is_integer else capabilities.has_exact_decimals
    if can_widen:  # The difference may not fit in the columns' own type.
        ours = expr.cast(ours, exact_type)
        theirs = expr.cast(theirs, exact_type)
    gap = _gap(ours, theirs)
    if not distance.endswith("%"):
        # Without the cast, the scale of a decimal difference is the engine's choice.
        gap_type = exact_type if is_integer or can_widen else "DECIMAL"
        return compared(Operand(gap, gap_type), "<=", Decimal(distance))
    numerator, denominator = fraction(distance).as_integer_ratio()
    size = _abs(theirs)
    if is_integer:
        return expr.compare(gap, "<=", _whole_share(size, numerator, denominator))
    scaled_gap = expr.arithmetic(gap, "*", denominator)
    return expr.compare(scaled_gap, "<=", expr.arithmetic(size, "*", numerator))


def _whole_share(size: Expr, numerator: int, denominator: int) -> Expr:
    """Returns `size * numerator // denominator`. Dividing first keeps products within 64 bits."""
    of_quotient = expr.arithmetic(expr.arithmetic(size, "//", denominator), "*", numerator)
    of_remainder = expr.arithmetic(expr.arithmetic(size, "%", denominator), "*", numerator)
    return expr.arithmetic(of_quotient, "+", expr.arithmetic(of_remainder, "//", denominator))


def _exact_type(left: Operand, right: Operand, capabilities: Capabilities) -> str:
    """Returns a type for the values of whichever of the two are not doubles."""
    types = {left.sql_type, right.sql_type} - {"DOUBLE"}
    if types <= INTEGER_RANGES.keys():
        return "HUGEINT" if capabilities.has_128_bit_integers else "BIGINT"
    shapes = (decimal_shape(name) or (MOST_DIGITS, 18) for name in types - INTEGER_RANGES.keys())
    return f"DECIMAL({MOST_DIGITS},{max(scale for _, scale in shapes)})"


def _digits_for_both(left: Operand, right: Operand) -> int:
    """Returns how many digits a decimal needs to hold the values of both."""
    shapes = [decimal_shape(side.sql_type) or (20, 0) for side in (left, right)]
    whole_digits = max(precision - scale for precision, scale in shapes)
    return whole_digits + max(scale for _, scale in shapes)


def _nearest_double(operand: Operand) -> Expr:
    if operand.sql_type == "DOUBLE":
        return operand.value
    if operand.sql_type == "BIGINT":
        return expr.cast(operand.value, "DOUBLE")
    # A direct cast of a long decimal rounds twice, and can miss the nearest double.
    return expr.cast(expr.cast(operand.value, "VARCHAR"), "DOUBLE")


def _in_type(operand: Operand, exact_type: str) -> Expr:
    """Returns a double in an exact type, or NULL if too large. Other values stay as they are."""
    if operand.sql_type != "DOUBLE":
        return operand.value
    if exact_type in INTEGER_RANGES:
        return expr.try_cast(operand.value, exact_type)
    digits = expr.cast(operand.value, "VARCHAR")
    if operand.text:  # A number from text may have been written with more digits than it kept.
        is_plain = expr.compare(expr.try_cast(operand.text, "DOUBLE"), "=", operand.value)
        digits = expr.call("coalesce", expr.only_if(is_plain, operand.text), digits, type="text")
    return expr.try_cast(digits, exact_type)
