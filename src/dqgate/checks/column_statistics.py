"""The aggregates that describe a column of numbers or times.

The single pass computes those of numbers from blocks, so `engines/single_pass/number_totals.py`
changes together with this file.
"""

from dqgate import expr
from dqgate.columns import Column
from dqgate.expr import Expr

MOST_DISTINCT = 10_000  # Numbers are counted up to here, so that the single pass can stop early.
LARGEST_SUMMED = 1e100  # The square of a larger number could overflow in a sum.


def number_aggregates(column: Column) -> dict[str, Expr]:
    """Returns the aggregates of a numeric column by name."""
    value = expr.cast(expr.value(column), "DOUBLE")
    size = expr.call("abs", value, type="number")
    summed = expr.only_if(expr.compare(size, "<", LARGEST_SUMMED), value)
    distinct = expr.aggregate("count", expr.value(column), type="integer", distinct=True)
    is_whole = expr.compare(value, "=", expr.call("floor", value, type="number"))
    return {
        "count": _count(expr.value(column)),
        "zero": _count(expr.only_if(expr.compare(value, "=", 0), value)),
        "negative": _count(expr.only_if(expr.compare(value, "<", 0), value)),
        "whole": _count(expr.only_if(is_whole, value)),
        "distinct": expr.call("least", distinct, MOST_DISTINCT, type="integer"),
        "min": expr.aggregate("min", value, type="number"),
        "max": expr.aggregate("max", value, type="number"),
        "mean": expr.aggregate("avg", summed, type="number"),
        "spread": expr.aggregate("stddev_pop", summed, type="number"),
    }


def time_aggregates(column: Column) -> dict[str, Expr]:
    """Returns the aggregates of a column of dates or timestamps by name."""
    value = expr.value(column)
    return {
        "min": expr.aggregate("min", value, type=column.type),
        "max": expr.aggregate("max", value, type=column.type),
    }


def _count(value: Expr) -> Expr:
    return expr.aggregate("count", value, type="integer")
