"""Compares the rows of two recorded runs, and keeps the result so that each page of it is quick."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from dqgate.columns import Relation, overlaps
from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Blocked, RunError, Unreadable, UsageError
from dqgate.evaluation.changes.columns import Batch
from dqgate.evaluation.changes.row_changes import Kind, RowChanges, store_changes
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import Engines
from dqgate.evaluation.loading.tables import load_batch_alone
from dqgate.evaluation.marked_ref import reading_with
from dqgate.evaluation.masking.columns import named_in
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import Record
from dqgate.gate.views.folder_cache import FolderCache
from dqgate.gate.views.recorded_batch import recorded_batch
from dqgate.gate.views.sensitive_columns import UNKNOWN_MARKS, Marks, current_marks
from dqgate.sources.inference.sensitivity import marked, marked_names, masked, with_sensitive
from dqgate.sql import literal, literals

_COMPARISONS_KEPT = 4


class Cell(NamedTuple):
    """A value as text, or None where it is missing. Only a cell that `differs` has an `old` one."""

    value: str | None
    old: str | None = None
    differs: bool = False


@dataclass(frozen=True)
class StoredChanges:
    """The counts of a comparison, and its masked rows in a temporary folder."""

    folder: TemporaryDirectory[str]  # It is deleted when nothing refers to it any more.
    found: RowChanges

    def page(self, kind: Kind, column: int | None, skip: int, most: int) -> list[list[Cell]]:
        """Returns some rows of a kind. With `column`, they are those in which it has changed."""
        if not self.found.counts[kind]:
            return []
        positions = range(len(self.found.columns))
        fields = ("c", "old", "differs") if kind == "changed" else ("c",)
        chosen = ", ".join(f"{field}{n}" for n in positions for field in fields)
        file = f"read_parquet({literal(str(Path(self.folder.name, kind)))}, file_row_number = true)"
        with DuckEngine("UTC") as engine:
            numbers: Sequence[int] = range(skip, skip + most)
            if column is not None:
                select = f"SELECT file_row_number FROM {file} WHERE differs{column}"
                numbers = list(engine.values(f"{select} LIMIT {most} OFFSET {skip}"))
            if not numbers:
                return []
            rows = engine.fetch(
                f"SELECT {chosen} FROM {file}"
                f" WHERE file_row_number BETWEEN {numbers[0]} AND {numbers[-1]}"
                f" AND file_row_number IN ({literals(numbers)}) ORDER BY file_row_number"
            ).rows
        size = len(fields)
        return [[Cell(*row[n * size : (n + 1) * size]) for n in positions] for row in rows]


class ChangeCache:
    """The comparisons that were looked at last."""

    def __init__(self, context: GateContext) -> None:
        self._context = context
        self._cache: FolderCache[StoredChanges] = FolderCache(_COMPARISONS_KEPT)

    def between(self, old: Record, new: Record) -> StoredChanges:
        """Returns how the rows differ. Raises `Blocked` with the reason if that cannot be told."""
        current = current_marks(self._context, new.dataset)
        if current is None:
            raise Blocked(UNKNOWN_MARKS)
        # What `prune` has deleted, or the suite has marked since, is not shown from here either.
        key = (old.gate_id, old.snapshot, new.gate_id, new.snapshot, repr(current))
        return self._cache.get(key, lambda: _compare(self._context, old, new, current))

    def clear(self) -> None:
        """Deletes the files of all comparisons."""
        self._cache.clear()


def _compare(context: GateContext, old: Record, new: Record, current: Marks) -> StoredChanges:
    """Reads both runs' data again. No error quotes it, since any part of it may be sensitive."""
    marks = current
    try:
        with ExitStack() as stack:
            jobs = [stack.enter_context(recorded_batch(context, run)) for run in (old, new)]
            marks = _marks_of(jobs, current)
            old_batch, new_batch = (stack.enter_context(_loaded(job, marks)) for job in jobs)
            folder = TemporaryDirectory(prefix="dqgate-changes-")
            return StoredChanges(folder, store_changes(old_batch, new_batch, Path(folder.name)))
    except (Unreadable, QueryError, UsageError):
        raise Blocked("some of the data cannot be decoded") from None
    except RunError as error:  # Its message may name a file, whose path may hold a value.
        raise Blocked("the comparison failed" if marks else str(error)) from None
    except OSError as error:
        raise Blocked(f"cannot set the changed rows aside: {error.strerror}") from None


def _marks_of(jobs: Sequence[Job], current: Marks) -> Marks:
    """Returns all that either run or the current suite marks, by every name that it has had."""
    marks = current
    for job in jobs:
        marks |= Marks.of(job.suite) | Marks(marked(job.reading.columns), named=named_in(job))
        for of_ref in job.ref_marks.values():
            marks |= Marks(in_refs=marked(reading_with(of_ref).columns))
    for job in (*jobs, jobs[0]):  # A name that the second run links may lead on in the first.
        marks = marks.as_read_by(job.suite, job.reported_options.get("column", {}))
    return marks


@contextmanager
def _loaded(job: Job, marks: Marks) -> Iterator[Batch]:
    with Engines(job) as engines:
        _, _, table = load_batch_alone(job, engines, types_every_column=True)
        table = masked(table, marks.columns, marks.named, job.data.files)
        # The refs are not read here, so a column counts as paired with any of the same name.
        table = with_sensitive(table, _named_like(table, marked_names(marks.in_refs)))
        yield Batch(engines.local, table, job.suite)


def _named_like(table: Relation, secret: Collection[str]) -> set[str]:
    """Returns the columns that the suite or the data calls by one of these loose names."""
    spellings = [(name, column.name) for name, column in table.columns.items()]
    spellings += table.headers.items()
    return {name for spelling, name in spellings if overlaps(spelling, secret)}
