"""Matches the rows that a `query` check returns with the rows of the batch."""

from dqgate import expr
from dqgate.columns import Relation
from dqgate.engines.base import Engine, QueryError
from dqgate.engines.execution.printing import scoped_query
from dqgate.expr import Expr
from dqgate.plan.scans import QueryScan
from dqgate.sql import INTERNAL, all_of, quote, same


def count_rows(engine: Engine, select: str) -> int:
    [(count,)] = engine.fetch(f"SELECT count(*) FROM ({select}) AS counted").rows
    return int(count)


class QueryRows:
    """A query's rows. Each stands for the rows of the batch that agree in the columns of both."""

    def __init__(self, scan: QueryScan, engine: Engine, batch: Relation) -> None:
        self._scan = scan
        self._engine = engine
        self._batch = batch
        self._select = scoped_query(batch, scan)
        self._names = engine.fetch(f"{self._select} LIMIT 0").columns
        returned = {quote(name).lower() for name in self._names}
        self._shared = [column for column in batch.layout if column.sql.lower() in returned]
        self._agree = all_of(same(f"returned.{c.sql}", f"data.{c.sql}") for c in self._shared)
        self._is_returned = (
            f"EXISTS (SELECT 1 FROM ({self._select}) AS returned WHERE {self._agree})"
        )

    def matching_rows(self, table: str) -> str:
        """Returns FROM and WHERE for the rows of `table` for which the query returns a row."""
        return self._in_scope(table, self._is_returned)

    @property
    def shared_values(self) -> list[str]:
        """The columns by which the query's rows are matched with the batch's."""
        return [column.sql for column in self._shared]

    def count_within(self, condition: Expr) -> int:
        """Counts the returned rows that stand only for rows of which the condition is true."""
        outside = all_of([self._agree, f"NOT {expr.is_true(condition)}"])
        partners = f"SELECT 1 {self._in_scope(self._batch.name, self._agree)}"
        others = f"SELECT 1 {self._in_scope(self._batch.name, outside)}"
        within = f"EXISTS ({partners}) AND NOT EXISTS ({others})"
        return count_rows(
            self._engine, f"SELECT 1 FROM ({self._select}) AS returned WHERE {within}"
        )

    def count_on_other_rows(self, condition: Expr) -> int:
        """Runs the query on the rows of which the condition is not true, and counts its rows."""
        outside = expr.all_of([self._scan.where, expr.not_(expr.is_true(condition))])
        select = scoped_query(self._batch, QueryScan(self._scan.select, outside))
        return count_rows(self._engine, select)

    def can_match(self) -> bool:
        """Returns whether the query shares a column with the batch, and of a type that compares."""
        if not self._shared:
            return False
        try:
            count_rows(self._engine, f"SELECT 1 AS one {self.matching_rows(self._batch.name)}")
        except QueryError:
            return False
        return True

    def are_all_traced(self) -> bool:
        """Returns whether each returned row has a row of the batch, and it is the right one."""
        partner = f"SELECT 1 {self._in_scope(self._batch.name, self._agree)}"
        unmatched = f"SELECT 1 FROM ({self._select}) AS returned WHERE NOT EXISTS ({partner})"
        if count_rows(self._engine, unmatched):
            return False
        # A computed value can equal another row's by chance, and the bad row would then stay.
        if self._computes_a_shared_column():
            return False
        return not self._returned_again()

    def _returned_again(self) -> int:
        """Runs the query on the other rows, and counts the rows that it returned both times.

        Taking rows out can make new violations, as between neighbours. Those do not count.
        """
        others = f"{INTERNAL}left"
        other_rows = self._in_scope(self._batch.name, f"NOT {self._is_returned}")
        self._engine.define(others, f"SELECT {self._batch.public} {other_rows}")
        first_result = f"{INTERNAL}first"
        self._engine.define(first_result, self._select)
        again = f"WITH data AS (FROM {others}) SELECT * FROM ({self._scan.select}) AS bad"
        is_old = f"EXISTS (SELECT 1 FROM {first_result} AS returned WHERE {self._agree})"
        return count_rows(self._engine, f"SELECT 1 FROM ({again}) AS data WHERE {is_old}")

    def _computes_a_shared_column(self) -> bool:
        """Returns whether the query gives the name of a shared column to a value of its own."""
        from dqgate.suite_sql.lineage import computed_outputs

        computed = computed_outputs(self._scan.select, self._batch.visible, self._names)
        return any(column.sql.lower() in map(quote, computed) for column in self._shared)

    def _in_scope(self, table: str, condition: str) -> str:
        return f"FROM {table} AS data WHERE {all_of([str(self._scan.where), condition])}"
