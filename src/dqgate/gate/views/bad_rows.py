"""A run's bad rows, masked and set aside in files, so that any page of them costs the same."""

import shutil
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from dqgate.columns import NUMERIC
from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Blocked, DqgateError, RunError
from dqgate.evaluation.evaluate import Evaluation, evaluate
from dqgate.evaluation.export.split import BAD, NUMBERED, ROW, Parting, exported_columns, offences
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.tables import cause_of
from dqgate.evaluation.masking import mask_message, named_in
from dqgate.evaluation.measuring import Measurer
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.gate import Gate
from dqgate.gate.ledger.records import Record
from dqgate.gate.views.sensitive_columns import UNKNOWN_MARKS, Marks, current_marks
from dqgate.reports.phrases import HIDDEN
from dqgate.sources.inference.sensitivity import masked
from dqgate.sql import INTERNAL, literal, only_if

_REASONS = f"{INTERNAL}reasons"
_BROKEN = f"{INTERNAL}broken"
_ANY_CHECK = -1
_SMALL_GROUPS = "FORMAT parquet, ROW_GROUP_SIZE 8192"  # a page reads only the groups that it is in
_RUNS_KEPT = 8
_LONGEST_CELL = 500


class BadRow(NamedTuple):
    number: int  # in the batch, from 1
    reasons: str
    cells: list[str | None]


@dataclass(frozen=True)
class BadRows:
    """`rows` holds each row once. `places` lists them all, and then those of each check."""

    folder: TemporaryDirectory[str]  # it goes when the last reader lets go
    zone: str
    columns: list[str]
    numeric: set[int]  # the positions of the columns that hold numbers
    masked: list[str]
    marked_later: list[str]  # as sensitive, by the dataset's current suite
    places: dict[str | None, range]  # by check; None stands for any
    unrun: list[str]  # checks that could not run

    def _file(self, name: str) -> str:
        return f"read_parquet({literal(str(Path(self.folder.name, name)))})"

    def _numbers(self, places: range) -> str:
        within = f"place >= {places.start} AND place < {places.stop}"
        return f"SELECT {ROW} FROM {self._file('places')} WHERE {within}"

    def page(self, check: str | None, skip: int, most: int) -> list[BadRow]:
        if not (places := self.places.get(check, range(0))[skip : skip + most]):
            return []
        cells = [f"left(CAST(c{n} AS VARCHAR), {_LONGEST_CELL})" for n in range(len(self.columns))]
        with DuckEngine(self.zone) as engine:
            numbers = [number for (number,) in engine.fetch(self._numbers(places)).rows]
            found = engine.fetch(
                f"SELECT {', '.join([ROW, _REASONS, *cells])} FROM {self._file('rows')}"
                f" WHERE {ROW} BETWEEN {min(numbers)} AND {max(numbers)}"
                f" AND {ROW} IN ({', '.join(map(str, numbers))}) ORDER BY {ROW}"
            )
        return [BadRow(number, reasons, rest) for number, reasons, *rest in found.rows]

    def write(self, target: BinaryIO, suffix: str, check: str | None) -> None:
        """As `dqgate rows` writes them, but masked."""
        places, rows = self.places.get(check, range(0)), self._file("rows")
        with DuckEngine(self.zone) as engine:
            engine.define(NUMBERED, f"SELECT * FROM {rows}")
            engine.define(BAD, self._numbers(places))
            columns = {name: f"c{n}" for n, name in enumerate(self.columns)}
            Parting(engine, columns, len(places), 0, []).write(target, suffix, good=False)


def _set_aside(evaluation: Evaluation, job: Job, current: Marks) -> BadRows:
    if (measurer := evaluation.measurer) is None:
        why = "the data could not be read" if current else evaluation.report.failures[0].message
        raise Blocked(f"there are no rows to show: {why}")
    engine, batch = measurer.engine, measurer.table
    assert isinstance(engine, DuckEngine)
    engine.define(NUMBERED, f"SELECT row_number() OVER () AS {ROW}, * FROM {batch.name}")
    found = list(offences(evaluation, Measurer(engine, replace(batch, name=NUMBERED)), ROW))
    selects = [f"SELECT 0 AS {ROW}, 0 AS position WHERE FALSE"] + [
        f"SELECT {ROW}, {position} FROM ({rows}) AS offenders"
        for position, (_, queries) in enumerate(found)
        for rows in queries
    ]
    engine.execute(
        f"CREATE TABLE {_BROKEN} AS SELECT DISTINCT * FROM ({' UNION ALL '.join(selects)})"
    )
    # A flag for each check takes far less memory than an ordered `string_agg`.
    names = [
        only_if(f"bool_or(position = {position})", literal(name))
        for position, (name, queries) in enumerate(found)
        if queries
    ]
    reasons = f"concat_ws('; ', {', '.join(names) or 'NULL'}) AS {_REASONS}"
    engine.execute(f"CREATE TABLE {BAD} AS SELECT {ROW}, {reasons} FROM {_BROKEN} GROUP BY 1")

    marks = current.as_read_by(job.suite, job.options.get("column", {}))
    batch = masked(batch, marks.columns, marks.named | named_in(job), job.data.files)
    columns = exported_columns(replace(batch, hidden_headers={}))
    secret = {column.written for column in batch.layout if column.sensitive}
    numbers = {column.written for column in batch.layout if column.type in NUMERIC} - secret
    cells = [
        f"{only_if(f'{sql} IS NOT NULL', literal(HIDDEN)) if sql in secret else sql} AS c{n}"
        for n, sql in enumerate(columns.values())
    ]
    listed = (
        f"(SELECT {ROW}, position FROM {_BROKEN} UNION ALL SELECT {ROW}, {_ANY_CHECK} FROM {BAD})"
    )
    files = {
        "rows": f"SELECT {', '.join([ROW, _REASONS, *cells])}"
        f" FROM {NUMBERED} JOIN {BAD} USING ({ROW}) ORDER BY {ROW}",
        "places": f"SELECT row_number() OVER (ORDER BY position, {ROW}) - 1 AS place, {ROW}"
        f" FROM {listed} ORDER BY place",
    }
    folder = TemporaryDirectory(prefix="dqgate-rows-")
    for name, select in files.items():
        written = engine.new_file()  # the engine may write nowhere else
        engine.execute(f"COPY ({select}) TO {literal(str(written))} ({_SMALL_GROUPS})")
        shutil.move(written, Path(folder.name, name))

    places: dict[str | None, range] = {None: range(0)}
    start = 0
    counts = engine.fetch(f"SELECT position, count(*) FROM {listed} GROUP BY 1 ORDER BY 1")
    for position, count in counts.rows:
        places[None if position == _ANY_CHECK else found[position][0]] = range(start, start + count)
        start += count
    return BadRows(
        folder,
        str(job.suite.zone),
        columns=list(columns),
        numeric={n for n, sql in enumerate(columns.values()) if sql in numbers},
        masked=[name for name, sql in columns.items() if sql in secret],
        marked_later=current.beyond(Marks.of(job.suite)),
        places=places,
        unrun=[check.name for check in evaluation.report.checks if check.outcome == "error"],
    )


class Shelf:
    """The bad rows of the runs that were looked at last."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._kept: dict[tuple[str, str | None, str], BadRows] = {}
        self._evaluating = threading.Lock()  # one batch in memory at a time

    def rows_of(self, run: Record) -> BadRows:
        if (current := current_marks(self._gate._site, run.dataset)) is None:
            raise Blocked(f"no row is shown: {UNKNOWN_MARKS}")
        # What `prune` has deleted, or the suite has marked since, is not shown from here either.
        key = run.gate_id, run.snapshot, repr(current) if current else ""
        if rows := self._kept.get(key):
            return rows
        with self._evaluating:
            if key not in self._kept:
                self._kept[key] = self._find(run, current)
                if len(self._kept) > _RUNS_KEPT:
                    del self._kept[next(iter(self._kept))]
            return self._kept[key]

    def clear(self) -> None:
        while self._kept:
            self._kept.popitem()[1].folder.cleanup()

    def _find(self, run: Record, current: Marks) -> BadRows:
        try:
            with self._gate._job_of(run.gate_id) as job, evaluate(job) as evaluation:
                return _found_in(evaluation, job, current)
        except DqgateError as error:
            if current:
                mask_message(error, current.path_mask(Evidence(self._gate._site.store, run)))
            raise


def _found_in(evaluation: Evaluation, job: Job, current: Marks) -> BadRows:
    try:
        return _set_aside(evaluation, job, current)
    except QueryError as error:
        cause = "the cause is withheld" if current else cause_of(error, job)
        raise RunError(f"cannot find the bad rows: {cause}") from None
    except OSError as error:
        raise RunError(f"cannot set the bad rows aside: {error.strerror}") from None
