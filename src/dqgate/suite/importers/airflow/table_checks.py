"""The checks for the statements of SQLTableCheckOperator."""

from typing import Any

from sqlglot import exp

from dqgate.suite.importers import fragments, limits
from dqgate.suite.importers.draft import Entry, Untranslatable, check

_COMPARISONS = {
    exp.GTE: ("min",),
    exp.GT: ("above",),
    exp.LTE: ("max",),
    exp.LT: ("below",),
    exp.EQ: ("min", "max"),
}
_SIMPLE_AGGREGATES = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)


def split_by_level(statement: str) -> list[str]:
    """Returns the statement, split at AND where it speaks both of the table and of each row."""
    tree = fragments.parsed(statement).unnest()
    if not _mixes_levels(tree):
        return [statement]
    parts = list(tree.flatten()) if isinstance(tree, exp.And) else [tree]
    if any(map(_mixes_levels, parts)):
        raise Untranslatable("it compares an aggregate with a row; write it as a `query` check")
    return list(map(fragments.printed, parts))


def _mixes_levels(tree: Any) -> bool:
    return bool(fragments.aggregates(tree)) and fragments.reads_rows(tree)


def aggregate_check(statement: str, tree: Any) -> tuple[Entry, bool]:
    """Returns the check of a statement on aggregates, and whether no rows would skip it.

    Without rows the statement can be NULL, which Airflow fails.
    """
    sides = _COMPARISONS.get(type(tree), ())
    bound = fragments.number_in(fragments.printed(tree.expression)) if sides else None
    if bound is None or not isinstance(tree.this, _SIMPLE_AGGREGATES):
        return limits.true_of_table(statement), False
    bounds = dict.fromkeys(sides, bound)
    measure = fragments.printed(tree.this)
    if measure == "COUNT(*)":
        return check("row_count", **bounds), False
    return check("metric", sql=measure, **bounds), not isinstance(tree.this, exp.Count)
