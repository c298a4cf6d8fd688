"""Keeps the digits of long numbers that a suite's SQL compares with."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dqgate.sql import MOST_DIGITS

_DIGITS_IN_A_DOUBLE = 15
COMPARISONS = (
    *(exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Between),
    *(exp.LT, exp.LTE, exp.GT, exp.GTE),
)


def keep_digits(tree: Any, doubles: Collection[str]) -> None:
    """Rewrites long numbers in comparisons, in place. `doubles` names the columns of doubles.

    DuckDB reads `1.5e18` as a double, which then rounds the integer or decimal that it meets. And
    it rounds a long decimal twice on its way to a double, so that it can miss the same digits in
    the data.
    """
    for number in list(tree.find_all(exp.Literal)):
        comparison = _comparison_around(number)
        if number.is_string or comparison is None:
            continue
        value = Decimal(number.name)
        if abs(value.adjusted()) >= MOST_DIGITS:
            continue
        digits = f"{value:f}"
        whole, _, places = digits.partition(".")
        if len((whole + places.rstrip("0")).lstrip("0")) <= _DIGITS_IN_A_DOUBLE:
            continue
        if _meets_only_doubles(comparison, doubles):
            number.replace(exp.cast(exp.Literal.string(number.name), "double"))
        elif len(whole) + len(places) <= MOST_DIGITS:
            number.replace(exp.Literal(this=digits, is_string=False))


def _comparison_around(node: Any) -> Any:
    while isinstance(node.parent, exp.Paren | exp.Neg):
        node = node.parent
    return node.parent if isinstance(node.parent, COMPARISONS) else None


def _meets_only_doubles(comparison: Any, doubles: Collection[str]) -> bool:
    columns = list(comparison.find_all(exp.Column))
    if comparison.find(exp.Count) or any(
        not cast.to.is_type("double") for cast in comparison.find_all(exp.Cast)
    ):
        return False
    return bool(columns) and all(column.name in doubles for column in columns)
