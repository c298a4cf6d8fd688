"""A run's bad rows, masked and stored in files, so that any page of them costs the same."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from dqgate.columns import NUMERIC, overlaps
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Blocked
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.faults import FaultFinder, FaultKind, FaultRule
from dqgate.evaluation.export.row_set import (
    BAD,
    NUMBERED,
    REASONS,
    ROW,
    RowSet,
    exported_columns,
    find_bad_rows,
    masked_value,
    measure_flag,
)
from dqgate.evaluation.export.writing import write_rows
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.columns import named_in
from dqgate.gate.views.row_faults import FAULTS, Fault, RowCounts, count_rows, faults_column
from dqgate.gate.views.sensitive_columns import Marks
from dqgate.sources.inference.sensitivity import masked
from dqgate.sql import any_of, literal
from dqgate.suite_sql import SuiteSql

_ANY_CHECK = -1  # the position under which every bad row is listed
# A page reads only the row groups that it is in, so they are small.
_FILE_OPTIONS = "FORMAT parquet, ROW_GROUP_SIZE 8192"
_LONGEST_CELL = 500
_NUMBER_COLUMN = "dq_row"
FILES = ("rows", "places")


class BadRow(NamedTuple):
    number: int  # in the batch, from 1
    faults: list[Fault]
    cells: list[str | None]  # A long one is cut.
    left_out: list[int]  # how many characters were cut off each cell


@dataclass(frozen=True)
class BadRows:
    """Two files in a temporary folder.

    The file `rows` holds each bad row once. The file `places` lists the numbers of all those rows,
    and then the numbers of each check's rows.
    """

    folder: TemporaryDirectory[str]  # It is deleted when nothing refers to it any more.
    zone: str
    columns: list[str]  # the batch's own, and then the values that its rows were compared with
    own_columns: int
    numeric: set[int]  # the positions of the columns that hold numbers
    masked: list[str]
    marked_later: list[str]  # as sensitive, by the dataset's current suite
    places: dict[str | None, range]  # each check's lines of `places`; None stands for any check
    unrun: list[str]  # checks that could not run
    faults: list[Fault]  # A row lists its own by their positions here.
    key: list[int]  # the positions of the columns by which the suite tells rows apart
    undecided: list[str]  # failed checks that may excuse some rows, of which it is not known which
    counts: dict[str | None, RowCounts] = field(default_factory=dict)  # set by `counted`
    is_cut: bool = False  # whether `keep_rows` left further bad rows out
    hidden_on_reading: frozenset[int] = frozenset()  # the columns that `rows` has unmasked

    def page(self, check: str | None, skip: int, most: int) -> list[BadRow]:
        """Returns some of the rows that broke a check, or any check if that is None."""
        places = self.places.get(check, range(0))[skip : skip + most]
        if not places:
            return []
        texts = [f"CAST(c{n} AS VARCHAR)" for n in range(len(self.columns))]
        cells = ", ".join(f"left({text}, {_LONGEST_CELL})" for text in texts)
        left_out = ", ".join(f"greatest(length({text}) - {_LONGEST_CELL}, 0)" for text in texts)
        with DuckEngine(self.zone) as engine:
            numbers = [number for (number,) in engine.fetch(self._numbers(places)).rows]
            found = engine.fetch(
                f"SELECT {ROW}, {FAULTS}, [{cells}], [{left_out}] FROM {self._rows}"
                f" WHERE {ROW} BETWEEN {min(numbers)} AND {max(numbers)}"
                f" AND {ROW} IN ({', '.join(map(str, numbers))}) ORDER BY {ROW}"
            )
        return [
            BadRow(number, [self.faults[int(n)] for n in faults.split()], *of_cells)
            for number, faults, *of_cells in found.rows
        ]

    def counted(self, waived: Collection[str]) -> "BadRows":
        """Returns the same rows with their `counts`. The checks in `waived` are waived whole."""
        faults = [
            fault._replace(kind="waived") if fault.check in waived else fault
            for fault in self.faults
        ]
        with DuckEngine(self.zone) as engine:
            counts = count_rows(engine, self._rows, faults)
        undecided = [check for check in self.undecided if check not in waived]
        return replace(self, faults=faults, counts=counts, undecided=undecided)

    def with_a_fault_for_each_check(self, failed: Collection[str]) -> "BadRows":
        """Returns rows that an earlier dqgate kept without faults. No cell of them is marked."""
        rules = []
        for check, places in self.places.items():
            if check is not None:
                kind: FaultKind = "broken" if check in failed else "tolerated"
                rules.append(FaultRule(check, kind, [], f"{ROW} IN ({self._numbers(places)})"))
        select = f"SELECT *, {faults_column(rules)} FROM {self._file('rows')} ORDER BY {ROW}"
        with DuckEngine(self.zone) as engine:
            _write_file(engine, select, Path(self.folder.name, "rows"))
        return replace(self, faults=[Fault.of(rule, {}) for rule in rules])

    def write(
        self, target: BinaryIO, suffix: str, check: str | None, numbered: bool = False
    ) -> None:
        """Writes the rows as `dqgate rows` does, but masked as the pages are.

        With `numbered`, the first column holds each row's number.
        """
        places = self.places.get(check, range(0))
        columns = [(name, f"c{n}") for n, name in enumerate(self.columns)]
        own = dict(columns[: self.own_columns])
        others = dict(columns[self.own_columns :])
        if numbered:
            own = {self._number_column: ROW, **own}
        with DuckEngine(self.zone) as engine:
            engine.define(NUMBERED, f"SELECT * FROM {self._rows}")
            engine.define(BAD, self._numbers(places))
            write_rows(
                engine, own, target, suffix, good=False, expected=len(places), counterparts=others
            )

    @property
    def _number_column(self) -> str:
        name = _NUMBER_COLUMN
        taken = {column.lower() for column in self.columns}
        while name in taken:  # A download may itself have been checked.
            name += "_"
        return name

    @property
    def _rows(self) -> str:
        masks = [f"{masked_value(f'c{n}')} AS c{n}" for n in sorted(self.hidden_on_reading)]
        file = self._file("rows")
        return f"(SELECT * REPLACE ({', '.join(masks)}) FROM {file})" if masks else file

    def _file(self, name: str) -> str:
        return f"read_parquet({literal(str(Path(self.folder.name, name)))})"

    def _numbers(self, places: range) -> str:
        within = f"place >= {places.start} AND place < {places.stop}"
        return f"SELECT {ROW} FROM {self._file('places')} WHERE {within}"


def store_bad_rows(
    evaluation: Evaluation,
    job: Job,
    current: Marks,
    held: list[int] | None,
    most: int | None = None,
    keeps_values: bool = False,
    waived: Mapping[str, Sequence[SuiteSql]] | None = None,
) -> BadRows:
    """Finds the bad rows and stores them. `current` adds what has been marked sensitive since.

    Where a run has `held` rows, only those are stored, and with `most` no more than so many. With
    `keeps_values`, masking is left to whoever reads them. `waived` has the conditions of the
    waivers that cover some rows, by check.
    """
    if evaluation.measurer is None:
        why = "the data could not be read" if current else evaluation.report.failures[0].message
        raise Blocked(f"there are no rows to show: {why}")
    found = find_bad_rows(evaluation, verify=False, only=held, most=most)

    marks = current.as_read_by(job.suite, job.reported_options.get("column", {}))
    named = marks.named | named_in(job)
    batch = masked(evaluation.measurer.table, marks.columns, named, job.data.files)
    own = exported_columns(replace(batch, hidden_headers={}))
    columns = [*own.items(), *((other.name, other.sql) for other in found.counterparts)]
    secret = {column.written for column in batch.layout if column.sensitive}
    numbers = {column.written for column in batch.layout if column.type in NUMERIC} - secret
    for _, sql, other in found.counterparts:
        is_marked_now = other.column.written in secret or overlaps(other.column.name, marks.names)
        if other.sensitive or is_marked_now:
            secret.add(sql)
        elif other.value.type in NUMERIC:
            numbers.add(sql)
    cells = []
    for position, (_, sql) in enumerate(columns):
        shown = masked_value(sql) if sql in secret and not keeps_values else sql
        cells.append(f"{shown} AS c{position}")
    positions = {sql: position for position, (_, sql) in enumerate(columns)}
    finder = FaultFinder(evaluation, found, waived or {})
    rules = list(finder.rules())
    return BadRows(
        _write_files(found, [faults_column(rules), *cells]),
        str(job.suite.zone),
        columns=[name for name, _ in columns],
        own_columns=len(own),
        numeric={n for n, (_, sql) in enumerate(columns) if sql in numbers},
        masked=[name for name, sql in columns if sql in secret],
        marked_later=current.beyond(Marks.of(job.suite)),
        places=_places(found),
        unrun=[check.name for check in evaluation.report.checks if check.outcome == "error"],
        faults=[Fault.of(rule, positions) for rule in rules],
        key=[positions[sql] for sql in finder.key() if sql in positions],
        undecided=finder.undecided(),
        is_cut=found.is_cut,
    )


def _write_files(found: RowSet, cells: list[str]) -> TemporaryDirectory[str]:
    rows = (
        f"SELECT {', '.join([ROW, REASONS, *cells])}"
        f" FROM {NUMBERED} JOIN {BAD} USING ({ROW}) ORDER BY {ROW}"
    )
    places = (
        f"SELECT row_number() OVER (ORDER BY position, {ROW}) - 1 AS place, {ROW}"
        f" FROM {_index(found)} ORDER BY place"
    )
    folder = TemporaryDirectory(prefix="dqgate-rows-")
    for name, select in zip(FILES, (rows, places), strict=True):
        _write_file(found.engine, select, Path(folder.name, name))
    return folder


def _write_file(engine: DuckEngine, select: str, path: Path) -> None:
    written = engine.new_file()  # The engine may write nowhere else.
    engine.execute(f"COPY ({select}) TO {literal(str(written))} ({_FILE_OPTIONS})")
    shutil.move(written, path)


def _index(found: RowSet) -> str:
    """Returns SQL for each bad row's number, once with the position of each check that it broke."""
    selects = [f"SELECT {ROW}, {_ANY_CHECK} AS position FROM {BAD}"]
    for position, trace in enumerate(found.traces):
        if flags := [measure_flag(position, index) for index in range(len(trace.rows))]:
            selects.append(f"SELECT {ROW}, {position} FROM {BAD} WHERE {any_of(flags)}")
    return f"({' UNION ALL '.join(selects)})"


def _places(found: RowSet) -> dict[str | None, range]:
    """Returns the lines of the file `places` that belong to each check."""
    places: dict[str | None, range] = {None: range(0)}
    start = 0
    counts = f"SELECT position, count(*) FROM {_index(found)} GROUP BY 1 ORDER BY 1"
    for position, count in found.engine.fetch(counts).rows:
        check = None if position == _ANY_CHECK else found.traces[position].check
        places[check] = range(start, start + count)
        start += count
    return places
