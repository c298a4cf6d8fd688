"""DuckDB's executor, which adds three strategies to the plain SQL. None changes a result.

- Column pruning: a query defines only the columns that it reads.
- The hash pre-filter: a scattered key is counted only on the rows that share their hash.
- The row cache: a few rows are copied to a private table, for several scans to read.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Self

from dqgate import expr
from dqgate.columns import Relation
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.execution.executor import MemoryBudget, Row
from dqgate.engines.execution.printing import listed
from dqgate.engines.execution.sql_executor import SqlExecutor
from dqgate.expr import Expr, RawSql
from dqgate.expr.inspect import columns_read, walk
from dqgate.expr.nodes import In
from dqgate.plan.scans import AggregateScan, KeyScan, RowScan, Scan, every_view
from dqgate.plan.scope import Group
from dqgate.sql import INTERNAL

# With fewer rows, importing NumPy takes longer than the hash pre-filter saves.
PREFILTER_FROM_ROWS = 500_000
_POSITION = f"{INTERNAL}row_position"
_SHORT_LIST = 4  # DuckDB compares a value with each of so many constants, and joins with more.


class DuckDbExecutor(SqlExecutor):
    count_distinct = "approx_count_distinct({})"
    engine: DuckEngine

    def __init__(
        self, engine: DuckEngine, table: Relation, memory: MemoryBudget, assume_finite: bool = False
    ) -> None:
        super().__init__(engine, table, memory)
        self._assume_finite = assume_finite
        self._rows_counted = 0  # the most that a scan has seen
        # For each key that was pre-filtered, an executor on the rows that may repeat it.
        self._candidates: dict[KeyScan, SqlExecutor] = {}

    def run(self, scan: Scan) -> Mapping[Group, Row]:
        if isinstance(scan, KeyScan) and (candidates := self._prefiltered(scan)):
            self._candidates[scan] = candidates
            return candidates.run(scan)
        found = super().run(scan)
        if isinstance(scan, AggregateScan) and not scan.by:
            self._rows_counted = max(self._rows_counted, found[()][0] or 0)
        return found

    def fetch_repeated_rows(
        self, scan: KeyScan, group: Group, values: Sequence[Expr], limit: int
    ) -> list[Row]:
        if scan in self._candidates:
            return self._candidates[scan].fetch_repeated_rows(scan, group, values, limit)
        return super().fetch_repeated_rows(scan, group, values, limit)

    def assuming_finite(self) -> Self:
        return type(self)(self.engine, self.table, self.memory, assume_finite=True)

    def cached(self, where: Expr, values: Iterable[Expr]) -> SqlExecutor:
        columns = columns_read([where, *values])
        definition = self.table.definition
        names = listed(definition.names(columns)) if definition else "*"
        select = f"SELECT {names or 'NULL'} FROM {self.table.name} AS data WHERE {where}"
        if definition and _needs_positions([where], columns):
            # A join keeps no order, and samples are to be the first bad rows.
            select = self._pruned(f"{select} ORDER BY {_POSITION}", columns, numbered=True)
        else:
            select = self._pruned(select, columns)
        name = self.engine.scratch_table(select)
        return SqlExecutor(self.engine, replace(self.table, name=name), self.memory)

    def _fetch(self, select: str, columns: frozenset[str] | None) -> list[Row]:
        return self.engine.fetch(self._pruned(select, columns)).rows

    def _fetch_first(self, select: str, scan: RowScan) -> list[Row]:
        numbered = not scan.order_by and _needs_positions(scan.expressions(), scan.columns)
        return self.engine.fetch(self._pruned(select, scan.columns, numbered)).rows

    def _pruned(self, select: str, columns: frozenset[str] | None, numbered: bool = False) -> str:
        """Returns the query with the table defined anew: DuckDB binds every column of a view.

        `numbered` adds each row's position. One thread then reads the rows, so a join gives them
        in their order.
        """
        if self.table.definition is None:
            return select
        definition = self.table.definition.select(columns, self._assume_finite)
        if numbered:  # Without the test, DuckDB would drop a column that the query does not read.
            position = f"row_number() OVER () AS {_POSITION}"
            definition = f"SELECT *, {position} FROM ({definition}) QUALIFY {_POSITION} > 0"
        return f"WITH {self.table.name} AS NOT MATERIALIZED ({definition}) {select}"

    def _prefiltered(self, scan: KeyScan) -> SqlExecutor | None:
        """Returns an executor on just the rows that share their key's hash with another row.

        Equal keys have equal hashes, so no other row repeats a key. It returns None where grouping
        all the rows is faster.
        """
        if self._rows_counted < PREFILTER_FROM_ROWS or self._has_clustered_buckets(scan):
            return None
        from dqgate.engines.duckdb.hash_prefilter import repeated_values

        hashed = expr.call("hash", *scan.scope.keys, *map(expr.value, scan.key), type="integer")
        select = f"SELECT {hashed} AS value FROM {self.table.name} AS data WHERE {scan.scope.where}"
        shared = repeated_values(
            self.engine, self._pruned(select, scan.columns), self._rows_counted
        )
        if shared is None:
            return None
        is_shared: Expr = expr.FALSE
        if shared:
            hashes = f"SELECT unnest(CAST('{shared}' AS UBIGINT[]))"
            is_shared = expr.raw_sql(f"({hashed} IN ({hashes}))", hashed)
        return self.cached(expr.all_of([scan.scope.where, is_shared]), every_view(scan.shown))

    def _has_clustered_buckets(self, scan: KeyScan) -> bool:
        """Returns whether neighbouring rows share buckets, which makes grouping fast."""
        parts = listed([*scan.scope.keys, *self.engine.buckets(scan.key).group_by])
        bucket = expr.raw_sql(f"hash({parts})", *scan.scope.keys, *map(expr.value, scan.key))
        return bool(self.few_valued([bucket]))


def _needs_positions(expressions: Iterable[Expr], columns: frozenset[str] | None) -> bool:
    """Returns whether rows need their positions to stay in order under these expressions.

    DuckDB evaluates a subquery or a long list by a join, which keeps no order.
    """
    if columns is None:  # SQL that may read a whole row would see the position too.
        return False
    nodes = (node for expression in expressions for node in walk(expression))
    return any(
        isinstance(node, RawSql) or (isinstance(node, In) and len(node.values) > _SHORT_LIST)
        for node in nodes
    )
