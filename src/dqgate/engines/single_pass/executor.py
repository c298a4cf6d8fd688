"""Runs a scan in one pass, without SQL. It is given only what it has said that it understands.

The pass notes the first rows of which each condition is true. Samples and causes are then read
from just those rows, by DuckDB, so they are what DuckDB would find in the whole table.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from dqgate import expr
from dqgate.blocks import Vectors
from dqgate.checks.column_statistics import number_aggregates
from dqgate.checks.measures import Top
from dqgate.columns import NUMERIC, Relation
from dqgate.engines.base import dense_column
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.duckdb.executor import DuckDbExecutor
from dqgate.engines.execution.executor import Executor, MemoryBudget, Row
from dqgate.engines.single_pass.arrays import NotUnderstood
from dqgate.engines.single_pass.conditions import Views, is_pattern_understood, is_understood
from dqgate.engines.single_pass.key_blocks import KeyStore, TooManyValues
from dqgate.engines.single_pass.key_packing import Packing
from dqgate.engines.single_pass.keys import MOST_ROWS_FETCHED, RepeatedKeys
from dqgate.engines.single_pass.number_totals import aggregates_of
from dqgate.engines.single_pass.one_pass import ManyWords, Pass, Tally
from dqgate.engines.single_pass.threads import Threads
from dqgate.engines.single_pass.word_counts import top_of
from dqgate.expr import FALSE, TRUE, Expr, Name
from dqgate.expr.nodes import AggregateCall
from dqgate.plan.scans import (
    AggregateScan,
    Count,
    KeyScan,
    RowScan,
    RowSource,
    Scan,
    TopValuesScan,
    every_view,
)
from dqgate.plan.scope import Group
from dqgate.sql import INTERNAL, ONE_PASS_COMMENT

log = logging.getLogger(__name__)
_MOST_BYTES_SORTED = 400 * 10**6  # Ctrl-C has to wait for a sort, so it is kept short.
# What a damaged file can raise. DuckDB then reads it, and reports the damage in its usual words.
_DECODING_ERRORS = (NotUnderstood, pa.ArrowException, OSError, LookupError, UnicodeError)


class PlanAgain(Exception):
    """A scan met data that DuckDB has to read. The executor now understands fewer columns."""


class SinglePassExecutor(DuckDbExecutor):
    """Takes scans of the whole table that count rows, repeats of a key, or a column's values."""

    def __init__(
        self, engine: DuckEngine, table: Relation, memory: MemoryBudget, vectors: Vectors
    ) -> None:
        super().__init__(engine, table, memory)
        self._vectors = vectors
        self._threads = Threads(engine)
        # A key's codes may take this much, and so may the keys that are sorted at once.
        self._memory_for_keys = engine.memory_for_blocks() // 2
        self._tallies: dict[AggregateScan, Tally] = {}
        self._repeated_rows: dict[KeyScan, list[int]] = {}

    def understands(self, condition: Expr) -> bool:
        return is_understood(condition, self._vectors.views)

    def understands_key(self, scan: KeyScan) -> bool:
        views = [self._vectors.views.get(column.sql) for column in scan.key]
        can_pack = all(view and view.kind != "float" for view in views)
        can_pack = can_pack and all(column.type != "number" for column in scan.key)
        return can_pack and not scan.scope.by and self.understands(scan.scope.where)

    def understands_aggregate(self, aggregate: Expr) -> bool:
        match aggregate:
            case AggregateCall("count_if", (condition,)):
                return self.understands(condition)
        view = self._totals[aggregate][0] if aggregate in self._totals else None
        return view in self._vectors.views

    def understands_top_values(self, value: Expr, patterns: Sequence[str]) -> bool:
        view = self._vectors.views.get(value.sql) if isinstance(value, Name) else None
        return bool(view and view.kind == "text") and all(map(is_pattern_understood, patterns))

    @cached_property
    def _totals(self) -> dict[Expr, tuple[str, str]]:
        """The aggregates that `NumberTotals` has, each with its view and its name there."""
        return {
            aggregate: (column.sql, name)
            for column in self.table.layout
            if column.type in NUMERIC
            for name, aggregate in number_aggregates(column).items()
        }

    def positions_of(self, names: Iterable[str]) -> set[int]:
        """Returns the positions of the stored columns behind those views that it can compute."""
        views = self._vectors.views
        return {views[name].position for name in names if name in views}

    def run(self, scan: Scan) -> Mapping[Group, Row]:
        """Runs a scan whose conditions and key it understands, on all rows and without groups."""
        if isinstance(scan, TopValuesScan):
            return {(): (self._top_values(scan),)}
        if isinstance(scan, KeyScan):
            scan = AggregateScan(RowSource(), (), (scan,))
        assert isinstance(scan, AggregateScan) and scan.source == RowSource() and not scan.by
        known = self._vectors.views
        views = {name: known[name] for name in scan.columns or () if name in known}
        return {(): self._in_one_pass(scan, views)} if views else super().run(scan)

    def release_memory(self) -> None:
        """Gives the memory of the decoded blocks back to the system."""
        pa.default_memory_pool().release_unused()

    def first_rows(self, scan: AggregateScan, output: int) -> list[int] | None:
        """Returns the numbers of the first rows that an output counted, if the pass noted them."""
        return self._tallies[scan].first_rows[output] if scan in self._tallies else None

    def counts_in_file(self, scan: AggregateScan, file: str) -> list[int] | None:
        """Returns what each output counted in one file, if the pass noted that."""
        if scan not in self._tallies or self._vectors.files.count(file) != 1:
            return None
        return self._tallies[scan].counts_by_file.get(self._vectors.files.index(file))

    def find_first_rows(self, condition: Expr, limit: int) -> list[int] | None:
        """Has DuckDB find the numbers of the first such rows, where that spares it parsing text."""
        if not self._vectors.blocks.is_text:
            return None
        number = expr.Name(f"{INTERNAL}row_number", "integer")
        numbering = expr.Window(expr.call("row_number", type="integer"))
        scan = RowScan((number,), RowSource(helpers=((number.sql, numbering),)), limit, condition)
        return [row - 1 for (row,) in self.fetch_rows(scan)]

    def on_rows(self, rows: Iterable[int], values: Iterable[Expr]) -> Executor | None:
        """Returns an executor on a copy of these values in these rows, unless they are many."""
        rows = sorted(set(rows))
        if not 0 < len(rows) <= MOST_ROWS_FETCHED:
            return None
        assert self.table.definition
        try:
            few = self.table.definition.reading(self._vectors.blocks.relation_of_rows(rows))
        except _DECODING_ERRORS:
            return None
        table = replace(self.table, definition=few)
        return DuckDbExecutor(self.engine, table, self.memory).cached(TRUE, values)

    def fetch_repeated_rows(
        self, scan: KeyScan, group: Group, values: Sequence[Expr], limit: int
    ) -> list[Row]:
        read = [*scan.expressions(), *every_view(scan.shown), *values]
        few = self.on_rows(self._repeated_rows.get(scan, ()), read)
        if few:
            return few.fetch_repeated_rows(scan, group, values, limit)
        return super().fetch_repeated_rows(scan, group, values, limit)

    def _in_one_pass(self, scan: AggregateScan, views: Views) -> Row:
        # The place of the key or of an aggregate is held by a condition that counts nothing.
        conditions = [one.condition if isinstance(one, Count) else FALSE for one in scan.outputs]
        aggregates = [one for one in scan.outputs if isinstance(one, Expr)]
        numbers = list(dict.fromkeys(self._totals[one][0] for one in aggregates))
        counted = [f"count_if({condition})" for condition in conditions if condition != FALSE]
        if scan.key:
            counted.append(f"repeats of ({', '.join(column.sql for column in scan.key.key)})")
        self._explain([*counted, *map(str, aggregates)])
        one = self._pass(views, conditions, dict(scan.computed), scan.key)
        tally = self._tally_of(replace(one, numbers=numbers))
        outputs: list[Any] = list(tally.counts)
        for aggregate in aggregates:
            view, name = self._totals[aggregate]
            outputs[scan.outputs.index(aggregate)] = aggregates_of(tally.totals.get(view))[name]
        if scan.key:
            extra_rows = self._extra_rows(scan.key, tally, one.key_store)
            outputs[scan.outputs.index(scan.key)] = extra_rows
        self._tallies[scan] = replace(tally, keys=[], totals={})
        return tuple(outputs)

    def _top_values(self, scan: TopValuesScan) -> Top:
        name = str(scan.value)
        self._explain([f"values of {name}"])
        one = self._pass({name: self._vectors.views[name]}, (), {}, None)
        return top_of(self._tally_of(replace(one, text=name)).words, scan.patterns)

    def _pass(
        self,
        views: Views,
        conditions: Sequence[Expr],
        computed: Mapping[str, Expr],
        key: KeyScan | None,
    ) -> Pass:
        store = KeyStore(key.key if key else (), self._memory_for_keys, self.engine.new_file)
        return Pass(self._vectors.blocks, views, conditions, computed, key, store, self._threads)

    def _tally_of(self, one: Pass) -> Tally:
        """Runs a pass. Raises `PlanAgain` if it meets what DuckDB has to read."""
        try:
            tally = one.run()
            if tally.rows != one.blocks.count_rows():
                raise NotUnderstood
        except ManyWords as many:
            known = self._vectors.views.items()
            others = {name: view for name, view in known if view.position not in many.positions}
            self._vectors = self._vectors._replace(views=others)
            raise PlanAgain from None
        except _DECODING_ERRORS as error:
            # The message is not logged, as it may quote data.
            log.debug("the single pass ended in a %s, so DuckDB scans", type(error).__name__)
            self._vectors = self._vectors._replace(views={})
            raise PlanAgain from None
        self._rows_counted = tally.rows
        return tally

    def _extra_rows(self, scan: KeyScan, tally: Tally, store: KeyStore) -> int:
        """Returns the rows minus the distinct keys. DuckDB counts a key that cannot be packed."""
        self.release_memory()  # The blocks make room for the sorted keys.
        dense = dense_column(scan.key)
        memory = min(self._memory_for_keys, _MOST_BYTES_SORTED)
        if tally.keys:
            with suppress(TooManyValues, OSError):  # DuckDB also words the error of a full disk.
                packing = Packing(tally.keys, store, scan.key.index(dense) if dense else None)
                keys = RepeatedKeys(
                    tally.keys, packing, self._threads, memory, self.engine.new_file
                )
                extra_rows, self._repeated_rows[scan] = keys.find()
                return extra_rows
        tally.keys.clear()
        return int(super().run(scan).get((), (0,))[0])

    def _explain(self, counted: Sequence[str]) -> None:
        if self.engine.explain:
            self.engine.explain(f"{ONE_PASS_COMMENT}\n{', '.join(counted)}")
