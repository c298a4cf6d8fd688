"""Parts a batch into its bad rows, each with the checks it broke, and its good rows."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from dqgate.columns import Relation
from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.tracing import traces
from dqgate.evaluation.measuring import Measurer
from dqgate.sources.inference import value_formats
from dqgate.sql import INTERNAL, literal, matches, quote

REASONS = "dq_failed_checks"
FORMATS = {
    ".csv": "FORMAT csv",
    ".parquet": "FORMAT parquet",
    ".json": "FORMAT json, ARRAY true",
    ".jsonl": "FORMAT json",
}
ROW, NUMBERED, BAD = (INTERNAL + name for name in ("row", "numbered", "bad"))
_FORMULA = r"(?s)[\t\r].*|\s*[=+\-@].+"
_NUMBER = f"{value_formats.number('.', ',')}|{value_formats.number(',', '.')}"


@dataclass
class Parting:
    engine: DuckEngine
    columns: dict[str, str]  # the name in the export, and its SQL
    bad: int
    good: int
    unplaced: list[str]  # failed checks that point at no row of the batch
    untraced: list[str] = field(default_factory=list)  # checks that "good" rows may still break

    def write(self, target: BinaryIO, suffix: str, good: bool) -> None:
        columns = dict(self.columns)
        if not good:
            name = REASONS
            while name in columns:  # a file of bad rows may be checked again
                name += "_"
            columns[name] = f"{INTERNAL}reasons"
        if suffix == ".csv":
            columns = {_defused_name(name): _defused(sql) for name, sql in columns.items()}
        chosen = ", ".join(f"{sql} AS {quote(name)}" for name, sql in columns.items())
        rows = f"{NUMBERED} {'ANTI' if good else 'INNER'} JOIN {BAD} USING ({ROW})"
        scratch: Path = self.engine.new_file()
        select = f"SELECT {chosen or 'NULL AS column0'} FROM {rows} ORDER BY {ROW}"
        try:
            copy = f"COPY ({select}) TO {literal(str(scratch))} ({FORMATS[suffix]})"
            [(count,)] = self.engine.execute(copy).rows
        except QueryError as error:
            raise RunError(f"cannot write the rows: {error}") from None
        if count != (expected := self.good if good else self.bad):
            raise RunError(
                f"the rows do not add up ({count:,} found, {expected:,} expected), so they are not "
                "written. Either the data changed during the run, or this is a bug in dqgate"
            )
        with scratch.open("rb") as written:
            shutil.copyfileobj(written, target)


def _defused(sql: str) -> str:
    """A spreadsheet runs a cell that starts with = + - or @, unless an apostrophe comes first."""
    text = f"CAST({sql} AS VARCHAR)"
    risky = f"{matches(text, _FORMULA)} AND NOT {matches(f'trim({text})', _NUMBER)}"
    return f"CASE WHEN {risky} THEN '''' || {text} ELSE {text} END"


def _defused_name(name: str) -> str:
    return f"'{name}" if name.lstrip().startswith(tuple("=+-@")) else name


def part_rows(evaluation: Evaluation, verify: bool) -> Parting:
    """Marks the bad rows. With `verify`, it also proves that the others hold no violation."""
    measurer = evaluation.measurer
    assert measurer and isinstance(measurer.engine, DuckEngine)
    engine, batch = measurer.engine, measurer.table
    try:
        # A scan keeps the rows' order, so a view numbers them alike each time, in no memory.
        engine.define(NUMBERED, f"SELECT row_number() OVER () AS {ROW}, * FROM {batch.name}")
        numbered = Measurer(engine, replace(batch, name=NUMBERED))
        found = list(traces(evaluation, numbered, verify))
        selects = [f"SELECT 0 AS {ROW}, 0 AS position, '' AS name WHERE FALSE"]
        for position, trace in enumerate(found):
            named = f"SELECT {ROW}, {position}, {literal(trace.check)}"
            selects += [f"{named} FROM (SELECT {ROW} {rows}) AS offenders" for rows in trace.rows]
        engine.execute(
            f"CREATE TABLE {BAD} AS SELECT {ROW},"
            f" string_agg(name, '; ' ORDER BY position) AS {INTERNAL}reasons"
            f" FROM (SELECT DISTINCT * FROM ({' UNION ALL '.join(selects)})) GROUP BY 1"
        )
    except QueryError as error:
        raise RunError(f"cannot part the rows: {error}") from None
    [(bad,)] = engine.fetch(f"SELECT count(*) FROM {BAD}").rows
    good = (evaluation.report.summary.row_count or 0) - bad
    unplaced = [trace.check for trace in found if not trace.rows and trace.complete]
    untraced = [trace.check for trace in found if not trace.complete]
    return Parting(engine, exported_columns(batch), bad, good, unplaced, untraced)


def exported_columns(batch: Relation) -> dict[str, str]:
    headers = {name: header for header, name in batch.headers.items()}
    headers |= batch.hidden_headers  # an export is the data, and keeps them
    columns: dict[str, str] = {}
    for column in batch.layout:
        if not column.stand_in:
            name = headers.get(column.name, column.name)
            columns[column.name if name in columns else name] = column.written
    return columns


def offences(
    evaluation: Evaluation, numbered: Measurer, chosen: str
) -> Iterator[tuple[str, list[str]]]:
    """Each check that failed or tolerated a row, with SELECTs of `chosen` from those rows."""
    for trace in traces(evaluation, numbered):
        yield trace.check, [f"SELECT {chosen} {rows}" for rows in trace.rows]
