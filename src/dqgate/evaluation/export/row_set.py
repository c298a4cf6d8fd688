"""Finds the bad rows of a batch, each with the checks that it broke.

Both `dqgate rows` and the review site get their rows from here. The result is three tables
in the run's own DuckDB:

- `NUMBERED` has the rows with a number, `ROW`. Of a database table it has only the bad ones.
- `BROKEN` has a row's number, a check's `position` and the index of one of its trace's measures,
  for each `measure` that the row broke.
- `BAD` has each bad row's number once, the names of those checks in `REASONS`, and a `measure_flag`
  for each measure. Each value of another table that a check compared the row with has a column
  there, and a `differs_flag`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from dqgate import expr
from dqgate.checks.measures import Counterpart, Query, Repeats, Rows
from dqgate.columns import Relation
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.execution.printing import from_clause, listed
from dqgate.errors import RunError, UsageError
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.tracing import Trace, Tracer
from dqgate.evaluation.measuring import Measurer
from dqgate.expr import TRUE
from dqgate.plan.scans import RowSource
from dqgate.reports.phrases import HIDDEN
from dqgate.sql import INTERNAL, literal, only_if

NUMBERED = f"{INTERNAL}numbered"
BROKEN = f"{INTERNAL}broken"
BAD = f"{INTERNAL}bad"
ROW = f"{INTERNAL}row"
REASONS = f"{INTERNAL}reasons"
MOST_FETCHED_ROWS = 1_000_000  # from a database
_Numbers = dict[tuple[str, int], int]  # by a row's text, and which of its copies it is


class _Compared(NamedTuple):
    """Some bad rows that a check compared with another table."""

    check: str
    rule: Rows
    rows: str  # what follows SELECT for them
    counterparts: dict[str, Counterpart]  # by the name of its column in `BAD`

    @property
    def values(self) -> str:
        """The SELECT list of the counterparts. A sensitive one is masked before it is fetched."""
        columns = []
        for name, one in self.counterparts.items():
            value = masked_value(str(one.value)) if one.sensitive else one.value
            columns.append(f"{value} AS {name}")
            columns.append(f"{expr.if_else(one.differs, 1, 0)} AS {name}_differs")
        return listed(columns)


class CounterpartColumn(NamedTuple):
    name: str  # in an export
    sql: str  # its column in `BAD`
    counterpart: Counterpart


@dataclass(frozen=True)
class RowSet:
    """The bad rows of a batch. It can be read for as long as the evaluation is open."""

    engine: DuckEngine
    traces: list[Trace]  # A check's `position` is its place in this list.
    bad: int
    good: int
    counterparts: list[CounterpartColumn]
    is_cut: bool = False  # whether further bad rows were left out, and so count as `good`

    @property
    def failed_without_rows(self) -> list[str]:
        """The checks that failed for no row in particular, such as `row_count`."""
        return [trace.check for trace in self.traces if not trace.rows and trace.complete]

    @property
    def untraced(self) -> list[str]:
        """The checks that the other rows may still break. With one, no row is known to be good."""
        return [trace.check for trace in self.traces if not trace.complete]


def number_rows(evaluation: Evaluation) -> None:
    """Defines `NUMBERED` for a batch whose engine keeps the order of its rows."""
    assert evaluation.measurer
    # A view numbers the rows alike each time that it is read, and takes no memory.
    numbering = f"SELECT row_number() OVER () AS {ROW}, * FROM {evaluation.measurer.table.name}"
    evaluation.local.define(NUMBERED, numbering)


def find_bad_rows(
    evaluation: Evaluation, verify: bool, only: Sequence[int] | None = None, most: int | None = None
) -> RowSet:
    """Returns the bad rows of a batch that could be read. Raises `QueryError`.

    With `verify`, further queries prove that the other rows hold no violation. `only` are the
    numbers of the rows that a run has held, which then are the only bad ones. With `most`,
    no more than so many rows are kept.
    """
    measurer = evaluation.measurer
    assert measurer
    local = evaluation.local
    if measurer.engine.capabilities.keeps_row_order:
        number_rows(evaluation)
        traces = Tracer(evaluation, NUMBERED, (Rows, Repeats, Query) if verify else ()).traces()
        compared = _compared(traces)
        _mark_in_place(local, traces)
        if only is not None:
            _keep_only(local, only)
            traces = [replace(trace, complete=True) for trace in traces]
        beside = [f"(SELECT {ROW}, {one.values} {one.rows})" for one in compared]
    else:
        # No good row leaves a database, so it does not matter whether a trace is complete.
        found = Tracer(evaluation, measurer.table.name, verify=()).traces()
        traces = [replace(trace, complete=True) for trace in found]
        compared = _compared(traces)
        numbers = _fetch_and_mark(local, measurer, traces, most)
        beside = [_fetch_counterparts(local, measurer, one, numbers, most) for one in compared]

    is_cut = _keep_first(local, most) if most else False
    # A flag for each check takes far less memory than an ordered `string_agg`.
    names = [
        only_if(f"bool_or(position = {position})", literal(trace.check))
        for position, trace in enumerate(traces)
        if trace.rows
    ]
    reasons = f"concat_ws('; ', {', '.join(names) or 'NULL'}) AS {REASONS}"
    flags = [
        f"bool_or(position = {position} AND measure = {index}) AS {measure_flag(position, index)}"
        for position, trace in enumerate(traces)
        for index in range(len(trace.rows))
    ]
    joins = "".join(f" LEFT JOIN {table} USING ({ROW})" for table in beside)
    bad_rows = f"(SELECT {listed([ROW, reasons, *flags])} FROM {BROKEN} GROUP BY 1)"
    local.execute(f"CREATE TABLE {BAD} AS SELECT * FROM {bad_rows}{joins}")
    [(bad,)] = local.fetch(f"SELECT count(*) FROM {BAD}").rows
    good = measurer.results.rows() - bad
    return RowSet(local, traces, bad, good, _export_names(compared), is_cut)


def measure_flag(position: int, index: int) -> str:
    """Returns the column of `BAD` that says whether a row broke this measure of a check's trace."""
    return f"{INTERNAL}broke{position}_{index}"


def differs_flag(counterpart: str) -> str:
    """Returns SQL on `BAD` that is true where a row differs from its value in this column."""
    return f"{counterpart}_differs = 1"


def masked_value(sql: str) -> str:
    """Returns SQL that shows only whether there is a value."""
    return only_if(f"({sql}) IS NOT NULL", literal(HIDDEN))


def exported_columns(batch: Relation) -> dict[str, str]:
    """Returns each column's name in an export, with the SQL for its value as the source has it."""
    headers = {name: header for header, name in batch.headers.items()}
    headers |= batch.hidden_headers  # An export is the data, and so keeps them.
    columns: dict[str, str] = {}
    for column in batch.layout:
        if not column.stand_in and not column.parent:  # A field is exported within its record.
            name = headers.get(column.name, column.name)
            columns[column.name if name in columns else name] = column.written
    return columns


def _compared(traces: list[Trace]) -> list[_Compared]:
    found: list[_Compared] = []
    for trace in traces:
        for rows, rule in trace.comparing.items():
            prefix = f"{INTERNAL}other{len(found)}"
            named = {f"{prefix}_{n}": one for n, one in enumerate(rule.counterparts)}
            found.append(_Compared(trace.check, rule, rows, named))
    return found


def _export_names(compared: list[_Compared]) -> list[CounterpartColumn]:
    """Names each counterpart's column. Those that would share a name also get their check's."""
    uses = Counter(one.name for rows in compared for one in rows.counterparts.values())
    return [
        CounterpartColumn(
            f"{one.name} ({rows.check})" if uses[one.name] > 1 else one.name, sql, one
        )
        for rows in compared
        for sql, one in rows.counterparts.items()
    ]


def _mark_in_place(local: DuckEngine, traces: list[Trace]) -> None:
    """Creates `BROKEN` from the rows of `NUMBERED`."""
    selects = [f"SELECT 0 AS {ROW}, 0 AS position, 0 AS measure WHERE FALSE"]
    for position, trace in enumerate(traces):
        for index, rows in enumerate(trace.rows):
            offenders = f"(SELECT {ROW} {rows}) AS offenders"
            selects.append(f"SELECT {ROW}, {position}, {index} FROM {offenders}")
    local.execute(
        f"CREATE TABLE {BROKEN} AS SELECT DISTINCT * FROM ({' UNION ALL '.join(selects)})"
    )


def _keep_only(local: DuckEngine, numbers: Sequence[int]) -> None:
    """Deletes all other rows from `BROKEN`. Raises `RunError` unless it has each of these."""
    wanted = local.hold([(n,) for n in numbers], f"(SELECT CAST(0 AS BIGINT) AS {ROW})")
    local.execute(f"DELETE FROM {BROKEN} WHERE {ROW} NOT IN (FROM {wanted})")
    [(found,)] = local.fetch(f"SELECT count(DISTINCT {ROW}) FROM {BROKEN}").rows
    if found != len(numbers):
        raise RunError(
            f"{len(numbers):,} rows were held, but only {found:,} of them fail a check now"
        )


def _keep_first(local: DuckEngine, most: int) -> bool:
    """Deletes all but so many rows from `BROKEN`, and returns whether it had more."""
    [(deleted,)] = local.execute(
        f"DELETE FROM {BROKEN} WHERE {ROW} NOT IN ({_fair_share(most)})"
    ).rows
    return bool(deleted)


def _fair_share(most: int) -> str:
    """Returns SQL for so many numbers from `BROKEN`, to which the checks add a row in turn."""
    turn = f"dense_rank() OVER (PARTITION BY position ORDER BY {ROW})"
    turns = f"SELECT {ROW}, {turn} AS turn FROM {BROKEN}"
    return f"SELECT {ROW} FROM ({turns}) GROUP BY 1 ORDER BY min(turn), 1 LIMIT {most}"


def _fetch_and_mark(
    local: DuckEngine, measurer: Measurer, traces: list[Trace], most: int | None
) -> _Numbers:
    """Creates `NUMBERED` and `BROKEN` from the bad rows of a database table, and numbers them.

    Its rows have no number, so equal rows are told apart by counting their copies. With `most`,
    each check gives one row more than that, if it has so many.
    """
    written = ", ".join(exported_columns(measurer.table).values())
    values: dict[str, tuple[Any, ...]] = {}
    numbers: _Numbers = {}
    broken = []
    for position, trace in enumerate(traces):
        copies: Counter[str] = Counter()
        by_measure = []
        for rows in trace.rows:
            select = f"SELECT {written} {rows} LIMIT {(most or MOST_FETCHED_ROWS) + 1}"
            found = measurer.engine.fetch(select).rows
            texts = list(map(_as_text, found))
            values.update(zip(texts, found, strict=True))
            by_measure.append(Counter(texts))
            copies |= by_measure[-1]  # Two measures may find one row, so the larger count holds.
        for text, count in copies.items():
            for copy in range(count):
                number = numbers.setdefault((text, copy), len(numbers) + 1)
                indexes = (index for index, own in enumerate(by_measure) if copy < own[text])
                broken += [(number, position, index) for index in indexes]
        if not most and len(numbers) > MOST_FETCHED_ROWS:
            raise UsageError(
                f"more than {MOST_FETCHED_ROWS:,} rows are bad; narrow them with --where"
            )
    numbered = [(number, *values[text]) for (text, _), number in numbers.items()]
    like_numbered = f"(SELECT 0 AS {ROW}, {written} FROM {measurer.table.name})"
    like_broken = f"(SELECT 0 AS {ROW}, 0 AS position, 0 AS measure)"
    local.define(NUMBERED, f"FROM {local.hold(numbered, like_numbered)}")
    local.execute(f"CREATE TABLE {BROKEN} AS FROM {local.hold(broken, like_broken)}")
    return numbers


def _fetch_counterparts(
    local: DuckEngine, measurer: Measurer, compared: _Compared, numbers: _Numbers, most: int | None
) -> str:
    """Creates a table of the counterparts of a database's rows, by `ROW`, and returns its name."""
    written = list(exported_columns(measurer.table).values())
    select = f"SELECT {listed(written)}, {compared.values} {compared.rows}"
    found = measurer.engine.fetch(f"{select} LIMIT {most + 1}" if most else select)
    copies: Counter[str] = Counter()
    numbered = []
    for row in found.rows:
        text = _as_text(row[: len(written)])
        if not most or (text, copies[text]) in numbers:
            numbered.append((numbers[text, copies[text]], *row[len(written) :]))
        copies[text] += 1
    # The check's `where` is left out, since it is written for the database and not for DuckDB.
    every_row = from_clause(measurer.table.name, RowSource.of_rule(compared.rule, TRUE))
    return local.hold(numbered, f"(SELECT 0 AS {ROW}, {compared.values} {every_row})")


def _as_text(row: tuple[Any, ...]) -> str:
    """Returns a row as text. Python's equality would merge the hours that share a clock time."""
    return repr([None if value is None else str(value) for value in row])
