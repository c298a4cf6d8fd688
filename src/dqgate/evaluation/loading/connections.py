"""The engines of one run: DuckDB for files and frames, and one for each database."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from dqgate.columns import Need, Relation
from dqgate.engines.base import Engine
from dqgate.engines.deadline import Deadline
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Unreadable
from dqgate.evaluation.job import Job
from dqgate.sources.base import Scanned, ScanRequest, Source
from dqgate.sources.model import RawTable, Reader
from dqgate.sources.table import Table
from dqgate.suite.reading import Reading

if TYPE_CHECKING:
    from dqgate.sources.tables.databases import Databases

MOST_ROWS_CARRIED = 100_000


class Engines:
    def __init__(self, job: Job) -> None:
        self._zone, self._stack = job.suite.zone, ExitStack()
        self._job = job
        local = DuckEngine(job.suite.timezone, Deadline(job.timeout), job.resources)
        self.local = self._stack.enter_context(local)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @cached_property
    def _databases(self) -> "Databases":
        from dqgate.sources.tables.databases import Databases

        return Databases(self.local, self._zone, self._stack)

    def read(
        self,
        data: Source,
        reading: Reading,
        needs: Mapping[str, Need],
        on_file: Callable[[int], None] = lambda done: None,
    ) -> tuple[Engine, RawTable]:
        """Raises `Unreadable` where it does not parse."""
        request = ScanRequest(self.local, self._read_table, reading, needs, self._zone, on_file)
        return data.scan(request)

    def _read_table(self, table: Table, reader: Reader) -> Scanned:
        engine, source = self._databases.read(table, reader)
        if engine is not self.local:
            engine.explain = self._job.explain
        return engine, source

    def carried(self, relation: Relation, owner: Engine, to: Engine) -> Relation:
        """A ref, where the batch is."""
        if owner is to:
            return relation
        count = (
            f"SELECT count(*) FROM (SELECT 1 FROM {relation.name} LIMIT {MOST_ROWS_CARRIED + 1})"
        )
        if owner.fetch(count).rows[0][0] > MOST_ROWS_CARRIED:
            raise Unreadable(
                f"it is not where the batch is, and has more than {MOST_ROWS_CARRIED:,} rows to "
                "carry there. Put the two in one database"
            )
        if any(column.sensitive for column in relation.layout):
            to.explain = self._job.explain_withheld  # the ref's rows travel in the queries' text
        views = {sql for c in relation.layout if c.named for sql in (c.text, c.day)}
        hidden = sorted(sql for sql in views if not sql.startswith('"'))
        select = f"SELECT {', '.join([relation.public, *hidden])} FROM {relation.name}"
        owner.define(name := f"{relation.name}_carried", select)
        return replace(relation, name=to.borrow(name, owner))
