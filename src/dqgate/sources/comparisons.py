"""Finds the comparisons of columns with constants that a row must pass to pass a condition."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import sqlglot
from sqlglot import exp

from dqgate.sql import all_of, any_of

Constant = bool | int | str | date
# Writes SQL for a column's name, an operator and its constants, or gives None if it cannot.
Compare = Callable[[str, str, Sequence[Constant]], str | None]

_OPERATORS = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def required_comparisons(condition: str, compare: Compare) -> list[str]:
    """Returns tests, written by `compare`, that are all true of each row that passes `condition`.

    The parts of the condition that are no such comparisons are left out, so a row may pass the
    tests and still fail the condition. No NULL passes a comparison.
    """
    return _required(sqlglot.parse_one(condition, read="duckdb"), compare)


def _required(node: Any, compare: Compare) -> list[str]:
    node = node.unnest()
    if isinstance(node, exp.And):
        return [test for part in node.flatten() for test in _required(part, compare)]
    if isinstance(node, exp.Or):
        choices = [_required(part, compare) for part in node.flatten()]
        return [any_of(map(all_of, choices))] if all(choices) else []
    tests = []
    for column, operator, operands in _comparisons(node):
        constants = [c for c in map(_constant, operands) if c is not None]
        if isinstance(column, exp.Column) and constants and len(constants) == len(operands):
            tests.append(compare(column.name, operator, constants))
    return [test for test in tests if test]


def _comparisons(node: Any) -> list[tuple[Any, str, list[Any]]]:
    """Returns what the node asserts, each as a left side, an operator and the right side."""
    if isinstance(node, exp.In):
        return [(node.this, "IN", node.expressions)]
    if isinstance(node, exp.Between) and not node.args.get("symmetric"):
        return [(node.this, ">=", [node.args["low"]]), (node.this, "<=", [node.args["high"]])]
    operator = _OPERATORS.get(type(node))
    if operator is None:
        return []
    if isinstance(node.left, exp.Column):
        return [(node.left, operator, [node.right])]
    return [(node.right, _MIRRORED[operator], [node.left])]


def _constant(node: Any) -> Constant | None:
    """Returns the value of a literal text, integer, boolean or date, and None for anything else."""
    node = node.unnest()
    if isinstance(node, exp.Boolean) or node.is_string:
        value: bool | str = node.this
        return value
    if isinstance(node, exp.Cast) and node.to.is_type("date") and node.this.is_string:
        return _date(node.this.name)
    sql = node.sql()
    return int(sql) if re.fullmatch(r"-?[0-9]{1,18}", sql) else None


def _date(text: str) -> date | None:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return None
    return day if day.isoformat() == text else None  # Python takes more spellings than SQL does
