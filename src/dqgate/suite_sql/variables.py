"""Writes the values of a suite's variables into its SQL, each as a constant."""

from collections.abc import Callable, Collection
from itertools import pairwise
from typing import Any

import sqlglot
from sqlglot import TokenType, exp

from dqgate.sql import literal, literals
from dqgate.suite_sql.confinement import one_statement
from dqgate.suite_sql.model import PartitionValues
from dqgate.wording import closest

# Under these, a constant would be taken for the name or the position of a column or a table.
_NOT_VALUES = (
    *(exp.Table, exp.TableAlias, exp.Column, exp.Dot, exp.Aliases, exp.Columns, exp.Lateral),
    *(exp.Ordered, exp.Group, exp.Join, exp.Collate, exp.DataType),
)


def with_constants(sql: str, declared: Collection[str], value_of: Callable[[str], object]) -> str:
    """Returns the SQL with a constant for each declared `$name`. Raises ValueError.

    A tuple is a list, which may only follow IN. In quotes and comments, `$name` is plain text.
    """
    spans = _spans_of_variables(sql, declared)
    if not spans:
        return sql
    # The parser shows where each variable stands. It gets numbers, as a name may be a keyword.
    tree = one_statement(_replaced(sql, spans, [f"${n}" for n in range(1, len(spans) + 1)]))
    nodes = {node.name: node for node in tree.find_all(exp.Placeholder)}
    constants = []
    for number, (start, end) in enumerate(spans, 1):
        name = sql[start + 1 : end]
        constants.append(_constant(name, value_of(name), nodes.get(str(number))))
    return _replaced(sql, spans, constants)


def _spans_of_variables(sql: str, declared: Collection[str]) -> list[tuple[int, int]]:
    """Returns where each `$name` starts and ends. Raises ValueError for one that is not known."""
    try:
        tokens = sqlglot.tokenize(sql, read="duckdb")
    except sqlglot.errors.SqlglotError:
        return []  # The SQL is refused when it is parsed.
    spans = []
    for sign, word in pairwise(tokens):
        if sign.token_type is not TokenType.PARAMETER or sql[word.start - 1] != "$":
            continue
        # A token can span words, as in ORDER BY, and a name is the first of them.
        name = sql[word.start : word.end + 1].split()[0]
        if name in declared:
            spans.append((word.start - 1, word.start + len(name)))
        elif name not in PartitionValues._fields:
            hint = closest(name, [*declared, *PartitionValues._fields])
            raise ValueError(f"${name} is not declared under `vars`. {hint}")
    return spans


def _replaced(sql: str, spans: list[tuple[int, int]], texts: list[str]) -> str:
    """Returns the SQL with a text in each span, set apart from what it could run into."""
    for (start, end), text in reversed(list(zip(spans, texts, strict=True))):
        before = "" if sql[start - 1 : start] in ("", " ", "(") else " "
        after = "" if sql[end : end + 1] in ("", " ", ")", ",") else " "
        sql = f"{sql[:start]}{before}{text}{after}{sql[end:]}"
    return sql


def _constant(name: str, value: object, node: Any) -> str:
    """Returns the SQL for a variable's value in the place of `node`."""
    if node is None or not _is_a_value(node):
        raise ValueError(f"${name} is a value, and cannot stand for a column or a table")
    follows_in = isinstance(node.parent, exp.In) and node.arg_key != "this"
    if isinstance(value, tuple) and not follows_in:
        raise ValueError(f"${name} is a list, which SQL takes only as `x IN ${name}`")
    if value == ():
        raise ValueError(f"${name} is an empty list, and IN needs at least one value")
    sql = literals(value) if isinstance(value, tuple) else literal(value)
    return f"({sql})" if follows_in and node.arg_key == "field" else sql


def _is_a_value(node: Any) -> bool:
    if isinstance(node.parent, exp.Join):
        return bool(node.arg_key == "on")
    return node.arg_key != "alias" and not isinstance(node.parent, _NOT_VALUES)
