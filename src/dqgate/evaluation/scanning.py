"""Queries on one typed relation."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from dqgate.checks.measures import EVERY_ROW, Rows
from dqgate.columns import Column, Relation
from dqgate.engines.base import Engine, QueryError, Table
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.evaluation.groups import Group
from dqgate.reports.model import plain

_PEEK = 40_000  # rows, to see whether an expression has few values
_NESTED = re.compile(r"(struct|map|union)\(|.*\]$|variant")
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.(\d+))?([+-]\d\d)?(:[\d:]+)?")


@dataclass(frozen=True)
class Scope:
    """The rows that a check judges, and the columns that divide them into groups."""

    where: str = "TRUE"
    by: tuple[Column, ...] = ()

    @property
    def keys(self) -> list[str]:
        """SQL for the values that identify a group.

        Some are text, because Python's own values would merge groups: a datetime has no
        nanoseconds and equals its twin in the hour that repeats, and a list is no dict key.
        """
        return [
            f"CAST({column.sql} AS VARCHAR)"
            if column.type == "timestamp" or _NESTED.match(column.native or "")
            else column.sql
            for column in self.by
        ]

    @property
    def grouping(self) -> list[str]:
        """SQL that forms the same groups as `keys`, without making text of each timestamp."""
        pairs = zip(self.by, self.keys, strict=True)
        return [column.sql if column.type == "timestamp" else key for column, key in pairs]

    def labels(self, group: Group) -> list[Any]:
        """Returns a group's values for a report or for history: in JSON, with no digit lost."""
        pairs = zip(self.by, group, strict=True)
        return [_label(value, column.type == "timestamp") for column, value in pairs]


def _label(value: Any, is_timestamp: bool) -> Any:
    if is_timestamp and (parts := _TIMESTAMP.fullmatch(str(value))):
        # History holds timestamps as `datetime.isoformat` writes them.
        day, clock, fraction, offset_hours, offset_minutes = parts.groups()
        fraction = f".{fraction:0<6}" if fraction else ""
        offset = offset_hours + (offset_minutes or ":00") if offset_hours else ""
        return f"{day}T{clock}{fraction}{offset}"
    if isinstance(value, Decimal) and Decimal(str(plain(value))) != value:
        return f"{value:f}".rstrip("0")
    return plain(value)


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
        distinct = (
            "approx_count_distinct(v{})"
            if self.engine.capabilities.runs_any_user_sql
            else "count(DISTINCT v{})"
        )
        chosen = ", ".join(f"{sql} AS v{index}" for index, sql in enumerate(expressions))
        counts = ", ".join(map(distinct.format, range(len(expressions))))
        head = f"SELECT {chosen} FROM {self.table.name} LIMIT {_PEEK}"
        return self.fetch(f"SELECT count(*), {counts} FROM ({head}) AS head").rows[0]


def views_of(columns: Iterable[Column]) -> list[str]:
    """What a sample row reads of these columns."""
    return [sql for column in columns for sql in (column.sql, column.written, column.unreadable)]
