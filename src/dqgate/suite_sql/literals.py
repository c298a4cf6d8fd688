"""Keeps the digits of long numbers that a suite's SQL compares with."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dqgate.sql import MOST_DIGITS
from dqgate.suite_sql.model import Tables
from dqgate.suite_sql.syntax import COMPARISONS

_DIGITS_IN_A_DOUBLE = 15


def keep_digits(tree: Any, tables: Tables) -> None:
    """Rewrites long numbers in comparisons, in place.

    DuckDB reads `1.5e18` as a double, which then rounds the integer or decimal that it meets. And
    it rounds a long decimal twice on its way to a double, so that it can miss the same digits in
    the data.
    """
    doubles = _double_columns(tables)
    for number in list(tree.find_all(exp.Literal)):
        comparison = _comparison_around(number)
        if number.is_string or comparison is None:
            continue
        value = Decimal(number.name)
        if abs(value.adjusted()) >= MOST_DIGITS:
            continue
        digits = f"{value:f}"
        whole, _, places = digits.partition(".")
        significant = (whole + places.rstrip("0")).lstrip("0")
        if len(significant) <= _DIGITS_IN_A_DOUBLE:
            continue
        if _meets_only_doubles(comparison, doubles):
            number.replace(exp.cast(exp.Literal.string(number.name), "double"))
        elif len(whole) + len(places) <= MOST_DIGITS:
            number.replace(exp.Literal(this=digits, is_string=False))


def _double_columns(tables: Tables) -> set[str]:
    """Returns the names that stand for a column of doubles in every table that has them."""
    columns = [pair for table in tables.values() for pair in table.columns.items()]
    others = {name for name, column in columns if column.sql_type != "DOUBLE"}
    return {name for name, _ in columns} - others


def _comparison_around(node: Any) -> Any:
    """Returns the comparison of which the node is one side, or None."""
    while isinstance(node.parent, exp.Paren | exp.Neg):
        node = node.parent
    return node.parent if isinstance(node.parent, COMPARISONS) else None


def _meets_only_doubles(comparison: Any, doubles: Collection[str]) -> bool:
    """Returns whether all that the comparison reads, other than constants, is a double."""
    columns = list(comparison.find_all(exp.Column))
    if comparison.find(exp.Count) or any(
        not cast.to.is_type("double") for cast in comparison.find_all(exp.Cast)
    ):
        return False
    return bool(columns) and all(column.name in doubles for column in columns)
