"""Makes the first copy from a job's data, and says how the suite is to read it."""

from dataclasses import replace
from pathlib import Path

from dqgate import expr
from dqgate.authoring.prove.copies import View
from dqgate.authoring.prove.faults import ROW
from dqgate.columns import Column, Relation, loose
from dqgate.engines.base import Engine, QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError, UsageError
from dqgate.evaluation.errors import cause_of
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import (
    MOST_ROWS_UPLOADED,
    Engines,
    is_too_large_to_upload,
)
from dqgate.evaluation.loading.tables import load
from dqgate.sql import INTERNAL, quote
from dqgate.suite.model import CheckSpec
from dqgate.suite.reading import ColumnSpec, Reading, ReadOptions

_HEALTHY = f"{INTERNAL}healthy"  # a view of the rows to copy


def write_copy(job: Job, path: Path) -> tuple[Relation, View | None]:
    """Copies the rows that the job checks, with every column typed and under the suite's name.

    They are written to `path`, unless they are Parquet already: then a view stands for the copy.
    """
    # `schema_drift` reads every column, so with it all of them get a type.
    every_column = CheckSpec.model_validate({"name": "schema_drift"})
    suite = job.suite.model_copy(update={"checks": (*job.suite.checks, every_column)})
    with Engines(job) as engines:
        tables = load(replace(job, suite=suite), engines)
        batch = tables.batch
        local = engines.local
        columns = [column for column in batch.layout if not column.stand_in]
        typed = ", ".join(f"{column.sql} AS {quote(column.name)}" for column in columns)
        select = f"SELECT {typed} FROM {batch.name}"
        readable = expr.all_readable(column for column in columns if column.named)
        try:
            tables.engine.define(_HEALTHY, f"{select} WHERE {readable}")
            if tables.engine is local and (view := _view_in_place(job, local)):
                unreadable = f"SELECT 1 FROM {batch.name} WHERE ({readable}) IS NOT TRUE LIMIT 1"
                if local.fetch(unreadable).rows:
                    return _as_copied(batch), view
                # Without the filter, a scan reads only the columns that its checks do.
                local.define(_HEALTHY, select)
                return _as_copied(batch), _view_in_place(job, local)
            _write_healthy_rows(tables.engine, local, path)
        except QueryError as error:
            raise RunError(f"cannot copy {job.data.label}: {cause_of(error, job)}") from None
    return _as_copied(batch), None


def _write_healthy_rows(owner: Engine, local: DuckEngine, path: Path) -> None:
    """Writes the view `_HEALTHY` of the engine that has the data to Parquet, with row numbers."""
    name = _HEALTHY
    if owner is not local:
        if is_too_large_to_upload(owner, name):
            raise UsageError(
                f"prove copies at most {MOST_ROWS_UPLOADED:,} rows out of a database. "
                "Narrow it with --where, or export it to Parquet"
            )
        name = local.upload(name, owner)
    local.write_parquet(_numbered(name), path)


def _numbered(table: str) -> str:
    return f"SELECT row_number() OVER () AS {ROW}, * FROM {table}"


def _as_copied(batch: Relation) -> Relation:
    """Returns the batch as it is copied: a column with a hidden header has its shown name."""
    if not batch.hidden_headers:
        return batch
    layout = []
    for column in batch.layout:
        sql = quote(column.name)
        is_hidden = column.name in batch.hidden_headers
        layout.append(replace(column, sql=sql, text=sql, day=sql) if is_hidden else column)
    return replace(batch, layout=tuple(layout))


def _view_in_place(job: Job, engine: DuckEngine) -> View | None:
    """Returns `_HEALTHY` as SQL for another connection, if it reads only the input's Parquet."""
    files = [job.data.at(file).resolve() for file in job.data.files]
    [(scanned,)] = engine.fetch("SELECT current_setting('allowed_paths')").rows
    if not files or job.refs or set(scanned) != set(map(str, files)):
        return None
    if engine.fetch("FROM duckdb_tables()").rows or any(f.suffix != ".parquet" for f in files):
        return None
    own = f"starts_with(view_name, '{INTERNAL}batch') OR view_name = '{_HEALTHY}'"
    views = engine.fetch(f"SELECT view_name, sql FROM duckdb_views() WHERE {own} ORDER BY view_oid")
    # Each `CREATE VIEW name AS select;` becomes one step of a WITH.
    steps = (
        f"{view} AS NOT MATERIALIZED ({sql.partition(' AS ')[2].rstrip().removesuffix(';')})"
        for view, sql in views.rows
    )
    return f"(WITH {', '.join(steps)} {_numbered(_HEALTHY)})", files


def reading_of_copy(job: Job, batch: Relation) -> Reading:
    """Returns how to read the copy, which has the suite's names and the values from paths."""
    columns = {
        name: spec.model_copy(update={"sources": (name, *(spec.sources or ())), "from_path": None})
        for name, spec in job.reading.columns.items()
    }
    # A listed `valid_values` is tried alone, without the checks that gave columns their types.
    keep_types = any(
        check.params.type_traits.reports_unreadable_values for check in job.suite.checks
    )
    for name, column in batch.columns.items():
        is_alias = loose(name) != loose(column.name) and column.name not in batch.hidden_headers
        if name not in columns and (is_alias or (keep_types and name == column.name)):
            columns[name] = _spec_of(column)
    for column in batch.layout:
        if column.sensitive and column.name not in columns:
            columns[column.name] = _spec_of(column)
    read = ReadOptions.model_construct(missing=job.reading.read.missing)
    return Reading.model_construct(read=read, columns=columns)


def _spec_of(column: Column) -> ColumnSpec:
    kind = column.type if column.named and column.type != "other" else None
    return ColumnSpec.model_construct(type=kind, sources=(column.name,), sensitive=column.sensitive)
