"""The executor for any engine that runs SQL."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from dqgate.columns import Relation
from dqgate.engines.base import Engine, QueryError, QueryResult
from dqgate.engines.execution import aggregates, keys, summaries
from dqgate.engines.execution.executor import Executor, MemoryBudget, Row
from dqgate.engines.execution.groups import converted
from dqgate.engines.execution.printing import from_clause, listed, scoped_query
from dqgate.expr import Expr
from dqgate.expr.inspect import columns_read
from dqgate.plan.scans import (
    AggregateScan,
    DistinctScan,
    KeyScan,
    QueryScan,
    RangesScan,
    RowScan,
    RowSource,
    Scan,
    TopValuesScan,
)
from dqgate.plan.scope import Group
from dqgate.sql import INTERNAL, quote

log = logging.getLogger(__name__)
FIRST_ROWS = 40_000  # These show whether an expression has few values.


class SqlExecutor(Executor):
    """Prints each scan in DuckDB's dialect, which another engine translates."""

    count_distinct = "count(DISTINCT {})"

    def __init__(self, engine: Engine, table: Relation, memory: MemoryBudget) -> None:
        self.engine = engine
        self.table = table
        self.memory = memory
        self._has_few_values: dict[Expr, bool] = {}
        self._examples: dict[KeyScan, Mapping[Group, list[keys.Example]]] = {}

    def run(self, scan: Scan) -> Mapping[Group, Row]:
        table = self.table.name
        fetch = partial(self._fetch, columns=scan.columns)
        match scan:
            case AggregateScan(key=KeyScan(key=key)):
                with self.engine.hashing():
                    return aggregates.run_with_key(scan, table, self.engine.buckets(key), fetch)
            case AggregateScan(per_value=()):
                return aggregates.run_plainly(scan, table, fetch, self.memory)
            case AggregateScan():
                with self.engine.hashing():
                    return aggregates.run_per_value(scan, table, fetch)
            case KeyScan():
                return _as_rows(self._count_repeats(scan))
            case DistinctScan():
                return self._distinct_values(scan, fetch)
            case RangesScan():
                return _as_rows(summaries.ranges(scan, table, fetch))
            case TopValuesScan():
                return _as_rows(summaries.top_values(scan, table, fetch))
            case QueryScan():
                select = f"SELECT count(*) FROM ({scoped_query(self.table, scan)}) AS counted"
                return {(): self.engine.fetch(select).rows[0]}
        raise TypeError(f"{type(scan).__name__} gives rows, and not groups")

    def fetch_rows(self, scan: RowScan) -> list[Row]:
        names = [f"{INTERNAL}value{index}" for index in range(len(scan.values))]
        values = (f"{value} AS {name}" for value, name in zip(scan.values, names, strict=True))
        rows = from_clause(self.table.name, scan.source, scan.keep)
        order = f" ORDER BY {listed(scan.order_by)}" if scan.order_by else ""
        select = f"SELECT {listed(values)} {rows}{order} LIMIT {scan.limit}"
        if scan.step > 1:
            numbered = f"SELECT *, row_number() OVER () AS place FROM ({select}) AS head"
            select = f"SELECT {listed(names)} FROM ({numbered}) AS n WHERE place % {scan.step} = 0"
        return self._fetch_first(select, scan)

    def fetch_repeated_rows(
        self, scan: KeyScan, group: Group, values: Sequence[Expr], limit: int
    ) -> list[Row]:
        if scan not in self._examples:  # A scan that took other measures too has noted no buckets.
            self._count_repeats(scan)
        buckets = self.engine.buckets(scan.key)
        examples = self._examples[scan][group]
        rows = keys.select_repeated_rows(scan, self.table.name, buckets, group, examples)
        columns = columns_read([*scan.expressions(), *values])
        return self._fetch(f"SELECT {listed(values)} {rows} LIMIT {limit}", columns)

    def fetch_query_rows(self, scan: QueryScan, limit: int, order_by: Sequence[str]) -> QueryResult:
        order = f" ORDER BY {listed(map(quote, order_by))}" if order_by else ""
        return self.engine.fetch(f"{scoped_query(self.table, scan)}{order} LIMIT {limit}")

    def few_valued(self, expressions: Iterable[Expr]) -> frozenset[Expr]:
        asked = dict.fromkeys(expressions)
        new = [one for one in asked if one not in self._has_few_values]
        if new:
            self._has_few_values.update(zip(new, self._repeat_in_first_rows(new), strict=True))
        return frozenset(one for one in asked if self._has_few_values[one])

    def assuming_finite(self) -> Self:
        assert self.table.definition
        name = f"{self.table.name}_finite"
        self.engine.define(name, self.table.definition.select(None, assume_finite=True))
        return type(self)(self.engine, replace(self.table, name=name), self.memory)

    def _fetch(self, select: str, columns: frozenset[str] | None) -> list[Row]:
        """Runs a query that reads only these columns of the table, or any if they are None."""
        return self.engine.fetch(select).rows

    def _fetch_first(self, select: str, scan: RowScan) -> list[Row]:
        """Runs the query of a scan that wants the first rows."""
        return self._fetch(select, scan.columns)

    def _count_repeats(self, scan: KeyScan) -> dict[Group, int]:
        fetch = partial(self._fetch, columns=scan.columns)
        with self.engine.hashing():
            found = keys.count_repeats(scan, self.table.name, self.engine.buckets(scan.key), fetch)
        self._examples[scan] = found.examples
        return found.extra_rows

    def _distinct_values(self, scan: DistinctScan, fetch: aggregates.Fetch) -> Mapping[Group, Row]:
        found = summaries.distinct_values(scan, self.table.name, fetch)
        if found is not None:
            return {group: (values, len(values)) for group, values in found.items()}
        rows = from_clause(self.table.name, RowSource(scan.scope.where))
        count = f"count(DISTINCT {scan.value})"
        counts = aggregates.grouped(scan.scope, [count], rows, fetch, self.memory)
        return converted(counts, lambda group, row: (None, *row))

    def _repeat_in_first_rows(self, expressions: list[Expr]) -> list[bool]:
        """Returns for each whether it has fewer distinct values than half of the first rows."""
        names = [f"v{index}" for index in range(len(expressions))]
        values = (f"{one} AS {name}" for one, name in zip(expressions, names, strict=True))
        head = f"SELECT {listed(values)} FROM {self.table.name} LIMIT {FIRST_ROWS}"
        counts = listed(map(self.count_distinct.format, names))
        select = f"SELECT count(*), {counts} FROM ({head}) AS head"
        try:
            [(rows, *distinct)] = self._fetch(select, columns_read(expressions))
        except QueryError:
            # The error is not logged, as it may quote data. The scan itself will report it.
            log.debug("the first rows could not be read, so no rule is judged per value")
            return [False] * len(expressions)
        return [rows == FIRST_ROWS and count < FIRST_ROWS / 2 for count in distinct]


def _as_rows(values: Mapping[Group, Any]) -> Mapping[Group, Row]:
    return converted(values, lambda group, value: (value,))
