"""Keeps text whole where a suite's SQL compares it with a number, a date or a timestamp.

DuckDB converts such text to the other side's type. That rounds '1.6' to 2 beside an integer, and
drops a time beside a date and an offset beside a timestamp. So the conversion is spelled out here.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal

from sqlglot import exp

from dqgate.columns import Column, Relation
from dqgate.suite_sql.literals import COMPARISONS

Kind = Literal["text", "exact number", "time"]

_NUMBER = re.compile(r"\s*[+-]?(\d+\.\d*|\.\d+)\s*|\s*[+-]?[\d.]+[eE][+-]?\d+\s*", re.ASCII)
_TIME = re.compile(
    r"\s*\d{4}-\d\d?-\d\d?[T ]\d\d?:\d\d(:\d\d(\.\d{1,6}(?P<nanoseconds>\d*))?)?"
    r"\s*(?P<offset>Z|UTC|[+-]\d\d(:?\d\d)?|[A-Za-z_]+/[\w/+-]+)?\s*",
    re.ASCII,
)
_WIDE_DECIMAL = "DECIMAL(38, 18)"  # it holds every integer of 64 bits
_KEEP_THEIR_KIND = (exp.Paren, exp.Alias, exp.Coalesce, exp.Nullif, exp.Min, exp.Max, exp.Neg)
_GIVE_TEXT = (exp.Trim, exp.Upper, exp.Lower, exp.Substring, exp.Left, exp.Right, exp.SplitPart)


def keep_text_whole(tree: Any, tables: Mapping[str, Relation]) -> None:
    """Rewrites comparisons in place. Raises `LookupError` for a time that would be cut."""
    kinds = _Kinds(tree, tables)
    for cast in tree.find_all(exp.Cast):
        if cast.this.is_string and cast.to.is_type("timestamp", "timestampntz", "timestamptz"):
            _refuse_nanoseconds(cast.this.name)
    for comparison in list(tree.find_all(*COMPARISONS)):
        sides = [_compared_value(side) for side in comparison.iter_expressions()]
        found = [kinds.of(side) for side in sides]
        for side, kind in zip(sides, found, strict=True):
            if side.is_string and "exact number" in found and _NUMBER.fullmatch(side.name):
                side.replace(exp.Paren(this=exp.Literal.number(side.name.strip().lstrip("+"))))
            elif side.is_string and "time" in found:
                _as_time(side)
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


def _as_time(text: Any) -> None:
    if not (found := _TIME.fullmatch(text.name)):
        return
    has_nanoseconds = (found["nanoseconds"] or "").strip("0")
    if found["offset"]:
        _refuse_nanoseconds(text.name)
    to = "timestamptz" if found["offset"] else "timestamp_ns" if has_nanoseconds else "timestamp"
    text.replace(exp.cast(text.copy(), exp.DataType.build(to, dialect="duckdb")))


def _refuse_nanoseconds(text: str) -> None:
    if (found := _TIME.fullmatch(text)) and (found["nanoseconds"] or "").strip("0"):
        raise LookupError(
            "SQL would cut a time to microseconds here. Write it as a TIMESTAMP_NS without an "
            "offset, or use a `range` check"
        )


class _Kinds:
    """Tells the kind of an expression from the types of its columns, where that is certain."""

    def __init__(self, tree: Any, tables: Mapping[str, Relation]) -> None:
        self._tables = tables
        self._defined_in_sql = {
            alias.alias.lower()
            for alias in tree.find_all(exp.Alias)
            if alias.this.name.lower() != alias.alias.lower()
            or not isinstance(alias.this, exp.Column)
        }
        for alias in tree.find_all(exp.TableAlias):
            self._defined_in_sql |= {column.name.lower() for column in alias.columns}
        self._ctes = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}

    def of(self, node: Any) -> Kind | None:
        if isinstance(node, exp.Column):
            kinds = {_kind_of(column) for column in self._meant_by(node)}
            return kinds.pop() if len(kinds) == 1 else None
        if isinstance(node, exp.Count) or (node.is_number and "e" not in node.sql().lower()):
            return "exact number"
        if isinstance(node, exp.Cast):
            if node.to.is_type("date", "timestamp", "timestampntz", "timestamptz"):
                return "time"
            if node.to.is_type(*exp.DataType.INTEGER_TYPES, "decimal"):
                return "exact number"
            return "text" if node.to.is_type(*exp.DataType.TEXT_TYPES) else None
        if isinstance(node, _GIVE_TEXT):
            return "text"
        if isinstance(node, _KEEP_THEIR_KIND):
            return self.of(node.this)
        if isinstance(node, exp.Add | exp.Sub) and isinstance(node.expression, exp.Interval):
            return self.of(node.this)
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Sum | exp.Abs):
            is_exact = all(self.of(part) == "exact number" for part in node.iter_expressions())
            return "exact number" if is_exact else None
        return None

    def _meant_by(self, node: Any) -> list[Column]:
        """Returns the stored columns that a name may stand for, or none if the SQL defines it."""
        name, qualifier = node.name.lower(), node.table.lower()
        if name in self._defined_in_sql:
            return []
        select = node
        while select := select.find_ancestor(exp.Select):
            sources = [
                source
                for source in select.find_all(exp.Table, exp.Subquery)
                if source.parent_select is select
                and isinstance(source.parent, exp.From | exp.Join)
                and qualifier in ("", source.alias_or_name.lower())
            ]
            stored = [source.name.lower() for source in sources if self._is_stored(source)]
            if nearest := self._columns_named(name, stored):
                return nearest
            if len(stored) < len(sources):  # a subquery or a CTE can pass on any table's column
                return self._columns_named(name, list(self._tables))
        return self._columns_named(name, ["data"]) if qualifier in ("", "data") else []

    def _is_stored(self, source: Any) -> bool:
        return isinstance(source, exp.Table) and source.name.lower() not in self._ctes

    def _columns_named(self, name: str, tables: list[str]) -> list[Column]:
        return [
            column
            for table in tables
            if table in self._tables
            for spelling, column in self._tables[table].columns.items()
            if spelling.lower() == name
        ]


def _kind_of(column: Column) -> Kind | None:
    if column.void:
        return None
    if column.type in ("date", "timestamp"):
        return "time"
    if column.type in ("integer", "number") and column.sql_type != "DOUBLE":
        return "exact number"
    return "text" if column.type == "text" else None
