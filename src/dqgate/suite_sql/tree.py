"""Analyses the syntax tree of a suite's SQL, and prints it back.

The text that the user wrote is never run: only SQL that is printed from the tree.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import sqlglot
from sqlglot import exp

from dqgate.columns import Need
from dqgate.suite_sql.confinement import parse_confined
from dqgate.suite_sql.conversions import keep_text_whole
from dqgate.suite_sql.guards import guard
from dqgate.suite_sql.literals import keep_digits
from dqgate.suite_sql.lookups import require_own_columns
from dqgate.suite_sql.model import PartitionValues, Shape, SuiteSql, Tables
from dqgate.suite_sql.nesting import read_json_as_nested, with_paths_as_columns
from dqgate.suite_sql.parameters import fill_parameters
from dqgate.suite_sql.references import is_batch_column, referenced_columns, referenced_tables

_PLAIN_COMPARISONS = (
    *(exp.And, exp.Or, exp.Paren, exp.Column, exp.Identifier, exp.In, exp.Between),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE),
)


def analyse(text: str, shape: Shape) -> SuiteSql:
    """Returns what dqgate needs to know about a suite's SQL. Raises ValueError if it is refused."""
    tree = with_paths_as_columns(parse_confined(text, shape))
    needs, mentions = referenced_columns(tree)
    has_subquery = tree.find(exp.Query) is not None
    # The tree does not show each column as one: `name` is a column in `name.upper()`, and `addr`
    # in `addr.geo.lat`. The tokens have them all.
    words = frozenset(token.text.lower() for token in sqlglot.tokenize(text, read="duckdb"))
    words |= {name.lower() for name in needs}
    has_star = any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
    return SuiteSql(
        render=partial(_render, tree, shape),
        needs=needs,
        mentions=mentions,
        tables=referenced_tables(tree) - {"data"},
        has_subquery=has_subquery,
        has_distinct=tree.find(exp.Distinct) is not None,
        words=words,
        may_read_unnamed=has_subquery or has_star or "data" in words,
        needs_in=partial(_needs_in, tree) if has_subquery else None,
        parameters=frozenset(node.name for node in tree.find_all(exp.Placeholder)),
        windowed=any(not window.find_ancestor(exp.Query) for window in tree.find_all(exp.Window)),
    )


def _needs_in(tree: Any, table: str, columns: Sequence[str]) -> dict[str, Need]:
    # Most suites have no subquery, and need not import the tracing of columns.
    from dqgate.suite_sql.renamed import needs_through_renaming

    return needs_through_renaming(tree, table, columns)


def _render(
    parsed: Any,
    shape: Shape,
    values: PartitionValues,
    void: Collection[str],
    tables: Tables | None = None,
) -> str:
    """Returns the SQL to run. `model.Render` describes the arguments."""
    tables = tables or {}
    require_own_columns(parsed, tables)
    tree = exp.Paren(this=parsed.copy())
    for column in list(tree.find_all(exp.Column)):
        if column.name in void and is_batch_column(column):
            column.replace(exp.Null())
    fill_parameters(tree, values, tables)
    read_json_as_nested(tree, tables)
    keep_text_whole(tree, tables)
    keep_digits(tree, tables)
    guard(tree, is_judged_whole=shape == "aggregate")
    return str(tree.sql(dialect="duckdb", comments=False))


def on_stored_values(condition: str, stored: Mapping[str, str]) -> str | None:
    """Returns the condition with each column replaced by the one that `stored` gives for it.

    Returns None unless the condition is made of plain comparisons, which no NULL passes.
    """
    tree = sqlglot.parse_one(condition, read="duckdb")
    for node in tree.walk(prune=_is_constant):
        if not _is_constant(node) and not isinstance(node, _PLAIN_COMPARISONS):
            return None
    for column in list(tree.find_all(exp.Column)):
        column.replace(exp.column(stored[column.name]))
    return str(tree.sql(dialect="duckdb"))


def _is_constant(node: Any) -> bool:
    return not isinstance(node, exp.Identifier) and node.find(exp.Column) is None
