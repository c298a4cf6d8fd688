"""Helpers on sqlglot's syntax trees that several modules of this package need."""

import logging
from typing import Any

import sqlglot
from sqlglot import exp

from dqgate.sql import SUITE_MARK

COMPARISONS = (
    *(exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Between),
    *(exp.LT, exp.LTE, exp.GT, exp.GTE),
)
TIMESTAMP_TYPES = ("timestamp", "timestampntz", "timestamptz")

# Without a handler, Python would print sqlglot's warnings to the user's terminal.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def try_parse(sql: str) -> Any:
    """Returns the tree of SQL that a check is about to run, or None if it does not parse."""
    # The mark is a call around a suite's SQL. Without its name, plain brackets remain.
    unmarked = sql.replace(f"{SUITE_MARK}(", "(")
    try:
        return sqlglot.parse_one(unmarked, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


def function_name(node: Any) -> str:
    """Returns the name of a called function in lower case, whether or not sqlglot knows it."""
    name = node.name if isinstance(node, exp.Anonymous) else node.sql_name()
    return str(name).lower()


def is_cast_to_time(node: Any) -> bool:
    """Returns whether the node is a cast to a date or a timestamp."""
    return isinstance(node, exp.Cast) and node.to.is_type("date", *TIMESTAMP_TYPES)


def cte_names(tree: Any) -> set[str]:
    """Returns the names of all the CTEs in the SQL, in lower case."""
    return {cte.alias.lower() for cte in tree.find_all(exp.CTE)}


def sources_of(select: Any) -> list[Any]:
    """Returns what follows FROM and each JOIN of a SELECT, leaving out those of its subqueries."""
    clauses = select.find_all(exp.From, exp.Join)
    return [clause.this for clause in clauses if clause.parent_select is select]


def defined_names(tree: Any, *, with_unchanged: bool) -> set[str]:
    """Returns the column names that the SQL itself gives, as in `a + 1 AS b` and `t(x, y)`.

    `with_unchanged` includes a name that a column already has, as in `t.a AS a`. The names are
    in lower case.
    """
    names = set()
    for alias in tree.find_all(exp.Alias):
        name = alias.alias.lower()
        is_unchanged = isinstance(alias.this, exp.Column) and alias.this.name.lower() == name
        if with_unchanged or not is_unchanged:
            names.add(name)
    for table_alias in tree.find_all(exp.TableAlias):
        names.update(column.name.lower() for column in table_alias.columns)
    return names
