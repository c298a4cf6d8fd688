"""Opens the engines of one run, and puts each of its sources on the right one."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

from dqgate.columns import Need, Relation
from dqgate.engines.base import Engine
from dqgate.engines.deadline import Deadline
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Unreadable
from dqgate.evaluation.job import Job
from dqgate.sources.base import Scanned, ScanRequest, Source
from dqgate.sources.model import Reader
from dqgate.sources.pushdown import Pushdown
from dqgate.sources.table import Table
from dqgate.suite.reading import Reading

if TYPE_CHECKING:
    from dqgate.sources.tables.databases import Databases

MOST_ROWS_UPLOADED = 100_000


def is_too_large_to_upload(engine: Engine, table: str, most_rows: int = MOST_ROWS_UPLOADED) -> bool:
    """Returns whether a table has more rows than may be copied to another engine."""
    first_rows = f"SELECT 1 AS one FROM {table} LIMIT {most_rows + 1}"
    [(row_count,)] = engine.fetch(f"SELECT count(*) FROM ({first_rows}) AS head").rows
    return bool(row_count > most_rows)


def batch_pushdown(job: Job) -> Pushdown | None:
    """Returns what lets the job's batch leave out filtered rows, or None if it has no filter."""
    return _pushdown(job, job.data, job.reading, job.needs(job.checks))


def _pushdown(
    job: Job, data: Source, reading: Reading, needs: Mapping[str, Need]
) -> Pushdown | None:
    ref_names = [name for name, ref in job.refs.items() if ref is data]
    filters = job.filters(data, is_ref=bool(ref_names))
    if not filters:
        return None
    renamed_needs = [
        partial(sql.needs_in, table)
        for sql in job.sql_of_checks
        for table in ref_names or ["data"]
        if sql.needs_in
    ]
    is_in_utc = job.suite.timezone in ("UTC", "Etc/UTC")
    return Pushdown(filters, job.partition_values, reading, needs, renamed_needs, is_in_utc)


class Engines:
    """The engines of one run: DuckDB for files and frames, and one for each database."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._stack = ExitStack()
        filters = [sql for source in job.sources for sql in job.filters(source)]
        words = {word for sql in (*job.sql_of_checks, *filters) for word in sql.words}
        local = DuckEngine(job.suite.timezone, Deadline(job.timeout), job.resources)
        self.local = self._stack.enter_context(local)
        self.local.hide_session_values(words)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @cached_property
    def _databases(self) -> "Databases":
        from dqgate.sources.tables.databases import Databases

        return Databases(self.local, self._job.suite.zone, self._stack, self._job.budget)

    def read(
        self,
        data: Source,
        reading: Reading,
        needs: Mapping[str, Need],
        on_file: Callable[[int], None] = lambda done: None,
        wants_typed_values: bool = False,
    ) -> Scanned:
        """Returns one of the job's sources as rows, and their engine. Raises `Unreadable`."""
        request = self.request(data, reading, needs, on_file)
        return data.scan(replace(request, wants_typed_values=wants_typed_values))

    def request(
        self,
        data: Source,
        reading: Reading,
        needs: Mapping[str, Need],
        on_file: Callable[[int], None] = lambda done: None,
    ) -> ScanRequest:
        """Returns what a source is given to read its rows with."""
        return ScanRequest(
            engine=self.local,
            read_table=self._read_table,
            reading=reading,
            needs=needs,
            zone=self._job.suite.zone,
            on_file=on_file,
            pushdown=_pushdown(self._job, data, reading, needs),
        )

    def _read_table(self, table: Table, reader: Reader, pushdown: Pushdown | None) -> Scanned:
        engine, source = self._databases.read(table, reader, pushdown)
        if engine is not self.local:
            engine.explain = self._job.explain
        return engine, source

    def copied_to(self, relation: Relation, owner: Engine, to: Engine) -> Relation:
        """Returns a ref as a relation on the batch's engine, to which its rows are copied."""
        if owner is to:
            return relation
        if is_too_large_to_upload(owner, relation.name):
            raise Unreadable(
                f"it is not where the batch is, and has more than {MOST_ROWS_UPLOADED:,} rows to "
                "carry there. Put the two in one database"
            )
        if any(column.sensitive for column in relation.layout):
            to.explain = self._job.explain_withheld  # the ref's rows travel in the queries' text
        # Checks also read a column as text and as a day. Only those views have unquoted names.
        views = {sql for c in relation.layout if c.named for sql in (c.text, c.day)}
        hidden = sorted(sql for sql in views if not sql.startswith('"'))
        hidden += [c.sql for c in relation.layout if c.named and c.name not in relation.visible]
        name = f"{relation.name}_carried"
        owner.define(name, f"SELECT {', '.join([relation.public, *hidden])} FROM {relation.name}")
        return replace(relation, name=to.upload(name, owner))
