"""Keeps text whole where a suite's SQL compares it with a number, a date or a timestamp.

DuckDB converts such text to the other side's type. That rounds '1.6' to 2 beside an integer, and
drops a time beside a date and an offset beside a timestamp. So the conversion is spelled out here.
"""

import re
from typing import Any

from sqlglot import exp

from dqgate.suite_sql.kinds import ExpressionKinds
from dqgate.suite_sql.model import Tables
from dqgate.suite_sql.syntax import COMPARISONS, TIMESTAMP_TYPES

_NUMBER = re.compile(r"\s*[+-]?(\d+\.\d*|\.\d+)\s*|\s*[+-]?[\d.]+[eE][+-]?\d+\s*", re.ASCII)
_TIME = re.compile(
    r"\s*\d{4}-\d\d?-\d\d?[T ]\d\d?:\d\d(:\d\d(\.\d{1,6}(?P<nanoseconds>\d*))?)?"
    r"\s*(?P<offset>Z|UTC|[+-]\d\d(:?\d\d)?|[A-Za-z_]+/[\w/+-]+)?\s*",
    re.ASCII,
)
_WIDE_DECIMAL = "DECIMAL(38, 18)"  # it holds every integer of 64 bits


def keep_text_whole(tree: Any, tables: Tables) -> None:
    """Rewrites comparisons in place. Raises `LookupError` for a time that would be cut."""
    kinds = ExpressionKinds(tree, tables)
    for cast in tree.find_all(exp.Cast):
        if cast.this.is_string and cast.to.is_type(*TIMESTAMP_TYPES):
            _refuse_nanoseconds(cast.this.name)
    for comparison in list(tree.find_all(*COMPARISONS)):
        sides = [_compared_value(side) for side in comparison.iter_expressions()]
        found = [kinds.of(side) for side in sides]
        for side, kind in zip(sides, found, strict=True):
            if side.is_string and "exact number" in found and _NUMBER.fullmatch(side.name):
                side.replace(exp.Paren(this=exp.Literal.number(side.name.strip().lstrip("+"))))
            elif side.is_string and "time" in found:
                _cast_to_time(side)
            elif kind == "text" and "exact number" in found:
                side.replace(exp.cast(side.copy(), _WIDE_DECIMAL))
            elif kind == "text" and "time" in found:
                side.replace(exp.cast(side.copy(), "timestamptz"))


def _compared_value(side: Any) -> Any:
    """Returns the expression itself, or the one output of a subquery."""
    while isinstance(side, exp.Paren | exp.Subquery | exp.Any | exp.All):
        side = side.this
    if isinstance(side, exp.Select) and len(side.expressions) == 1:
        return side.expressions[0].unalias()
    return side


def _cast_to_time(text: Any) -> None:
    """Casts a literal that has a time of day to the type that keeps all of it."""
    found = _TIME.fullmatch(text.name)
    if not found:
        return
    if found["offset"]:
        _refuse_nanoseconds(text.name)
        sql_type = "timestamptz"
    elif _has_nanoseconds(text.name):
        sql_type = "timestamp_ns"
    else:
        sql_type = "timestamp"
    text.replace(exp.cast(text.copy(), exp.DataType.build(sql_type, dialect="duckdb")))


def _has_nanoseconds(text: str) -> bool:
    found = _TIME.fullmatch(text)
    return bool(found and found["nanoseconds"] and found["nanoseconds"].strip("0"))


def _refuse_nanoseconds(text: str) -> None:
    if _has_nanoseconds(text):
        raise LookupError(
            "SQL would cut a time to microseconds here. Use a `range` check, or for a column "
            "without a zone, write it as a TIMESTAMP_NS without an offset"
        )
