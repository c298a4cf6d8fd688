"""Copies the rows of a database table to Parquet, so that they can be kept and published."""

from dataclasses import replace
from pathlib import Path

from dqgate.engines.base import QueryError
from dqgate.errors import RunError, Unreadable, UsageError
from dqgate.evaluation.errors import cause_of, unreadable_message
from dqgate.evaluation.export.row_set import MOST_FETCHED_ROWS, exported_columns
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import Engines, is_too_large_to_upload
from dqgate.evaluation.loading.tables import load_batch_alone
from dqgate.evaluation.masking.errors import masked_errors
from dqgate.sources.base import Source
from dqgate.sources.frames.source import SavedFrameSource
from dqgate.sql import INTERNAL, quote
from dqgate.storage.location import Location

_ROWS = f"{INTERNAL}rows_to_copy"
_FILE = "data.parquet"


def with_table_copied(job: Job, folder: Path) -> Job:
    """Returns the job on a copy, in `folder`, of the table's rows that its filters keep."""
    job.progress("copying the table", 0, 1)
    with masked_errors(job):
        try:
            copy, notes = _copy(job, folder / _FILE)
        except Unreadable as error:
            why = unreadable_message(error, job)
            raise RunError(f"cannot copy {job.data.label}: {why}") from None
        except QueryError as error:
            raise RunError(f"cannot copy {job.data.label}: {cause_of(error, job)}") from None
        except OSError as error:
            raise RunError(f"cannot write to {folder}: {error.strerror}") from None
    # The copy has no other rows, so neither it nor the earlier copies have a filter.
    options = dict(job.reported_options)
    where = options.pop("where", None)
    rows = f"the rows where {where}" if where else "the table"
    refs = dict(job.refs)
    for name, table in job.earlier_refs.items():
        if table.read_as and not table.baseline:
            refs[name] = replace(table, read_as=table.read_as._replace(where=None))
    notes = [*job.notes, f"a copy of {rows} was checked", *notes]
    return replace(
        job, data=copy, refs=refs, where=None, reported_options=options, notes=tuple(notes)
    )


def _copy(job: Job, path: Path) -> tuple[Source, list[str]]:
    """Writes the rows as the table stores them, and returns them with the notes on reading."""
    with Engines(job) as engines:
        engine, raw, batch = load_batch_alone(job, engines)
        stored = {field.name: field.stored for part in raw.parts for field in part.fields}
        columns = exported_columns(batch)
        listed = ", ".join(f"{columns[name]} AS {quote(name)}" for name in stored)
        engine.define(_ROWS, f"SELECT {listed} FROM {batch.name}")
        local = engines.local
        rows = _ROWS
        if engine is not local:
            if is_too_large_to_upload(engine, _ROWS, MOST_FETCHED_ROWS):
                raise UsageError(
                    f"to keep a table for `previous`, dqgate copies at most {MOST_FETCHED_ROWS:,} "
                    "rows out of a database. Narrow it with --where, or export it to Parquet"
                )
            rows = local.upload(_ROWS, engine)
        # In one order the same rows give the same bytes, and so inherit a decision.
        local.write_parquet(f"FROM {rows} ORDER BY ALL", path)
    place = Location.of(f"/{_FILE}")  # It has no folder that could give the rows a column.
    untyped = [name for name, kind in stored.items() if kind == "untyped"]
    return SavedFrameSource(job.data.label, [place], {place: path}, untyped), raw.notes
