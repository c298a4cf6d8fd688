"""Converts a checked batch to the columns of a target table, without changing any value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dqgate.columns import Column, Need, Relation, loose, reads_every_column
from dqgate.engines.base import QueryError
from dqgate.engines.database import ROWS_AT_ONCE
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.writer import DoesNotFit, TargetColumn
from dqgate.errors import Unreadable
from dqgate.evaluation.errors import cause_of, unreadable_message
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import Engines
from dqgate.evaluation.loading.tables import load_batch_alone
from dqgate.gate.publish.tables.conversions import Conversion, conversion, converted, type_for_text
from dqgate.gate.publish.tables.values import is_text
from dqgate.sources.frames.source import SavedFrameSource
from dqgate.sql import quote
from dqgate.suite.reading import ColumnSpec, Reading
from dqgate.wording import counted, some


@dataclass(frozen=True)
class FittedRows:
    """A batch's rows in a Parquet file, and the target's columns that they have values for."""

    file: Path
    columns: list[TargetColumn]

    def batches(self) -> Iterator[Any]:
        """Yields the rows in the columns' types. Raises `DoesNotFit`."""
        with pq.ParquetFile(self.file) as rows:
            for batch in rows.iter_batches(ROWS_AT_ONCE):
                arrays = list(map(converted, batch.columns, self.columns))
                yield pa.record_batch(arrays, [column.name for column in self.columns])


def fit(job: Job, target: Sequence[TargetColumn], file: Path) -> FittedRows:
    """Writes the rows that the job checks, as the suite reads them. Raises `DoesNotFit`."""
    with Engines(job) as engines:
        batch = _load(job, engines, _reading_for(job, target))
        pairs = _paired(batch, target)
        _require_bytes_for_bytes(job, batch, pairs)
        declared = {loose(name) for name, spec in job.reading.columns.items() if spec.type}
        types = _types_of(engines.local, batch, [column.written for column, _ in pairs])
        conversions = {
            to: conversion(column, stored, to, is_declared=loose(column.name) in declared)
            for (column, to), stored in zip(pairs, types, strict=True)
        }
        try:
            _require_all_fit(engines.local, batch, conversions)
            listed = ", ".join(f"{one.sql} AS {quote(to.name)}" for to, one in conversions.items())
            engines.local.write_parquet(f"SELECT {listed} FROM {batch.name}", file)
        except QueryError as error:
            raise DoesNotFit(cause_of(error, job)) from None
    return FittedRows(file, [to for _, to in pairs])


def own_schema(job: Job) -> Any:
    """Returns the Arrow schema of a new table that the job's batch fits into."""
    with Engines(job) as engines:
        batch = _load(job, engines, None)
        columns = [column for column in batch.layout if not (column.stand_in or column.parent)]
        stored = _types_of(engines.local, batch, [column.written for column in columns])
        listed = [
            f"{_as_published(column, kind)} AS {quote(column.name)}"
            for column, kind in zip(columns, stored, strict=True)
        ]
        file = engines.local.new_file()
        engines.local.write_parquet(f"SELECT {', '.join(listed)} FROM {batch.name} LIMIT 0", file)
        return pa.schema(map(_in_microseconds, pq.read_schema(file)))


def _as_published(column: Column, stored: str) -> str:
    """Returns SQL for a column in its type. Nested JSON stays text, which keeps all its digits."""
    return column.sql if stored == "VARCHAR" and not column.nested_type else column.written


def _in_microseconds(field: Any) -> Any:
    """Returns a field in which times have the unit that Delta and Iceberg store."""
    is_time = pa.types.is_timestamp(field.type)
    return field.with_type(pa.timestamp("us", field.type.tz)) if is_time else field


def _load(job: Job, engines: Engines, typed_as: Reading | None) -> Relation:
    """Returns the batch with these types, or else with those that its values show."""
    try:
        _, _, batch = load_batch_alone(
            job, engines, keeps_bytes=True, typed_as=typed_as, types_every_column=not typed_as
        )
        return batch
    except Unreadable as error:
        raise DoesNotFit(unreadable_message(error, job)) from None
    except QueryError as error:
        raise DoesNotFit(cause_of(error, job)) from None


def _reading_for(job: Job, target: Sequence[TargetColumn]) -> Reading:
    """Returns the job's reading, in which each column that nothing reads has the target's type.

    The others keep their types, so that the rows and their values are those that were judged.
    """
    needs = job.needs(job.checks)
    if reads_every_column(needs):
        return job.reading
    read = {loose(name) for name, need in needs.items() if need > Need.NAME}
    read.update(loose(name) for where in job.filters(job.data) for name in where.needs)
    columns = dict(job.reading.columns)
    for to in target:
        name = next((name for name, spec in columns.items() if _goes_by(to, name, spec)), to.name)
        spec = columns.get(name, ColumnSpec.model_construct())
        if not spec.type and read.isdisjoint(map(loose, [name, *(spec.sources or ())])):
            kind = type_for_text(to) or ("text" if to.type is None or is_text(to.type) else None)
            columns[name] = spec.model_copy(update={"type": kind})
    return job.reading.model_copy(update={"columns": columns})


def _goes_by(to: TargetColumn, name: str, spec: ColumnSpec) -> bool:
    return loose(to.name) in map(loose, [name, *(spec.sources or ())])


def _paired(batch: Relation, target: Sequence[TargetColumn]) -> list[tuple[Column, TargetColumn]]:
    """Returns each column of the batch with the target's. Raises `DoesNotFit` for one without."""
    headers = {name: header for header, name in batch.headers.items()}
    free = list(target)
    pairs = []
    unmatched = []
    for column in batch.layout:
        names = [column.name, headers.get(column.name, column.name)]
        exact = (to for name in names for to in free if to.name == name)
        alike = (to for name in names for to in free if loose(to.name) == loose(name))
        if to := next(exact, None) or next(alike, None):
            free.remove(to)
            pairs.append((column, to))
        elif column.name in headers:  # A constant or a value from the path is no loss.
            unmatched.append(column.name)
    faults = []
    if unmatched:
        shown = counted(len(unmatched), "column") if batch.has_secrets else some(unmatched)
        faults.append(f"the target lacks {shown} of the batch")
    if lacking := [to.name for to in free if not to.has_default]:
        faults.append(
            f"the batch lacks {some(lacking)}, for which the target has no default but NULL"
        )
    for column, to in pairs:
        if column.absent_from and not column.optional:
            faults.append(f"some files lack {to.name}")
    if faults:
        raise DoesNotFit("; ".join(faults))
    return pairs


def _require_bytes_for_bytes(
    job: Job, batch: Relation, pairs: list[tuple[Column, TargetColumn]]
) -> None:
    """Refuses ordinary text for a column that would take it for bytes in hexadecimal."""
    headers = job.data.of_other_types if isinstance(job.data, SavedFrameSource) else []
    may_be_bytes = {batch.headers.get(header) for header in headers}
    for column, to in pairs:
        if to.is_bytes_as_text and column.name not in may_be_bytes:
            raise DoesNotFit(f"{to.name} is {to.native} in the target, but not in the batch")


def _types_of(engine: DuckEngine, batch: Relation, values: list[str]) -> list[str]:
    described = engine.execute(f"DESCRIBE SELECT {', '.join(values) or 'NULL'} FROM {batch.name}")
    return [kind for _, kind, *_ in described.rows][: len(values)]


def _require_all_fit(
    engine: DuckEngine, batch: Relation, conversions: dict[TargetColumn, Conversion]
) -> None:
    counts = ", ".join(f"count(*) FILTER ({one.misfit})" for one in conversions.values())
    [found] = engine.execute(f"SELECT {counts} FROM {batch.name}").rows
    for (to, one), count in zip(conversions.items(), found, strict=True):
        if count:
            fault = f"{counted(count, 'value')} of {to.name} would change as {to.native}"
            raise DoesNotFit(f"{fault}. {one.advice}" if one.advice else fault)
