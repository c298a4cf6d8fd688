"""Tells whether an expression is text, an exact number or a time, where that is certain."""

from typing import Any, Literal

from sqlglot import exp

from dqgate.columns import Column
from dqgate.suite_sql.model import Tables
from dqgate.suite_sql.syntax import cte_names, defined_names, is_cast_to_time, sources_of

Kind = Literal["text", "exact number", "time"]

_KEEP_THEIR_KIND = (exp.Paren, exp.Alias, exp.Coalesce, exp.Nullif, exp.Min, exp.Max, exp.Neg)
_GIVE_TEXT = (exp.Trim, exp.Upper, exp.Lower, exp.Substring, exp.Left, exp.Right, exp.SplitPart)


class ExpressionKinds:
    """Tells the kinds of the expressions in one tree, from the types of these tables' columns."""

    def __init__(self, tree: Any, tables: Tables) -> None:
        self._tables = tables
        self._defined_in_sql = defined_names(tree, with_unchanged=False)
        self._ctes = cte_names(tree)

    def of(self, node: Any) -> Kind | None:
        """Returns the node's kind, or None where it is another or is not certain."""
        if isinstance(node, exp.Column):
            kinds = {_kind_of(column) for column in self.meant_by(node)}
            return kinds.pop() if len(kinds) == 1 else None
        if isinstance(node, exp.Count) or (node.is_number and "e" not in node.sql().lower()):
            return "exact number"
        if is_cast_to_time(node):
            return "time"
        if isinstance(node, exp.Cast):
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

    def meant_by(self, node: Any) -> list[Column]:
        """Returns the stored columns that a name may stand for, or none if the SQL defines it."""
        name = node.name.lower()
        qualifier = node.table.lower()
        if name in self._defined_in_sql:
            return []
        select = node.find_ancestor(exp.Select)
        while select:
            sources = [
                source
                for source in sources_of(select)
                if isinstance(source, exp.Table | exp.Subquery)
                and qualifier in ("", source.alias_or_name.lower())
            ]
            stored = [source.name.lower() for source in sources if self._is_stored(source)]
            if nearest := self._columns_named(name, stored):
                return nearest
            if len(stored) < len(sources):  # a subquery or a CTE can pass on any table's column
                return self._columns_named(name, list(self._tables))
            select = select.find_ancestor(exp.Select)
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
