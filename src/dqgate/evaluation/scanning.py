"""Queries on one typed relation."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from dqgate.checks.measures import EVERY_ROW, Rows
from dqgate.columns import Column, Relation
from dqgate.engines.base import Engine, QueryError, Table
from dqgate.engines.duck import DuckEngine

_PEEK = 40_000  # rows, to see whether an expression has few values


@dataclass(frozen=True)
class Scope:
    where: str = "TRUE"
    by: tuple[Column, ...] = ()

    @property
    def keys(self) -> list[str]:
        return [column.sql for column in self.by]


@dataclass(eq=False)
class Scanner:
    engine: Engine
    table: Relation
    hopeful: bool = False  # whether the table's shortcut is in use
    _few_values: dict[str, bool] = field(default_factory=dict)

    def rows(self, where: str, rule: Rows = EVERY_ROW) -> str:
        """FROM and WHERE for the rows in scope, with a rule's helper columns."""
        rows = f"FROM {self.table.name} AS data {rule.lookup} WHERE {where}"
        for name, sql in rule.helpers:
            rows = f"FROM (SELECT *, {sql} AS {name} {rows}) AS data"
        return rows

    def slim(self, select: str) -> str:
        """The same query, on just the columns that it names: DuckDB binds all of a view's."""
        if not (self.table.slim and self.table.slim.name == self.table.name):
            return select
        definition = self.table.slim.select(select, self.hopeful)
        return f"WITH {self.table.name} AS NOT MATERIALIZED ({definition}) {select}"

    def fetch(self, select: str) -> Table:
        """For a SELECT that names each column that it gives."""
        return self.engine.fetch(self.slim(select))

    def kept(self, where: str, read: Iterable[str]) -> "Scanner":
        """A copy in DuckDB of a few rows, in their order, with the columns that `read` names."""
        assert isinstance(self.engine, DuckEngine)
        assert self.table.slim
        name = self.engine.new_name()
        columns = ", ".join(self.table.slim.names(" ".join([where, *read]))) or "NULL"
        select = self.slim(f"SELECT {columns} {self.rows(where)}")
        self.engine.execute(f"CREATE TABLE {name} AS {select}")
        return Scanner(self.engine, replace(self.table, name=name))

    def few_valued(self, expressions: Iterable[str]) -> set[str]:
        """Those that repeat much in a large table. It is a guess from the first rows."""
        asked = dict.fromkeys(expressions)
        if new := [sql for sql in asked if sql not in self._few_values]:
            self._few_values |= dict.fromkeys(new, False)
            with suppress(QueryError):
                rows, *values = self._peek(new)
                few = (rows == _PEEK and count < _PEEK / 2 for count in values)
                self._few_values.update(zip(new, few, strict=True))
        return {sql for sql in asked if self._few_values[sql]}

    def _peek(self, expressions: list[str]) -> tuple[int, ...]:
        distinct = "count(DISTINCT v{})" if self.engine.translates else "approx_count_distinct(v{})"
        chosen = ", ".join(f"{sql} AS v{index}" for index, sql in enumerate(expressions))
        counts = ", ".join(map(distinct.format, range(len(expressions))))
        head = f"SELECT {chosen} FROM {self.table.name} LIMIT {_PEEK}"
        shown, self.engine.explain = self.engine.explain, None  # it measures nothing
        try:
            return self.fetch(f"SELECT count(*), {counts} FROM ({head}) AS head").rows[0]
        finally:
            self.engine.explain = shown


def views_of(columns: Iterable[Column]) -> list[str]:
    """What a sample row reads of these columns."""
    return [sql for column in columns for sql in (column.sql, column.written, column.unreadable)]
