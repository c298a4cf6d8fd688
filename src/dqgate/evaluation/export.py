"""Parts a batch into its bad rows, each with the checks it broke, and its good rows."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from dqgate.checks.measures import Offences, Query, Repeats
from dqgate.columns import Relation, all_readable
from dqgate.engines.base import QueryError
from dqgate.engines.duck import DuckEngine
from dqgate.errors import RunError
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.planning import Plan
from dqgate.sources import spellings
from dqgate.sql import INTERNAL, all_of, literal, matches, only_if, quote, same

REASONS = "dq_failed_checks"
FORMATS = {
    ".csv": "FORMAT csv",
    ".parquet": "FORMAT parquet",
    ".json": "FORMAT json, ARRAY true",
    ".jsonl": "FORMAT json",
}
ROW, NUMBERED, BAD = (INTERNAL + name for name in ("row", "numbered", "bad"))
_FORMULA = r"(?s)[\t\r].*|\s*[=+\-@].+"
_NUMBER = f"{spellings.number('.', ',')}|{spellings.number(',', '.')}"


@dataclass
class Parting:
    engine: DuckEngine
    columns: dict[str, str]  # the name in the export, and its SQL
    bad: int
    good: int
    unplaced: list[str]  # failed checks that point at no row of the batch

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
            self.engine.execute(f"COPY ({select}) TO {literal(str(scratch))} ({FORMATS[suffix]})")
        except QueryError as error:
            raise RunError(f"cannot write the rows: {error}") from None
        with scratch.open("rb") as written:
            shutil.copyfileobj(written, target)


def _defused(sql: str) -> str:
    """A spreadsheet runs a cell that starts with = + - or @, unless an apostrophe comes first."""
    text = f"CAST({sql} AS VARCHAR)"
    risky = f"{matches(text, _FORMULA)} AND NOT {matches(f'trim({text})', _NUMBER)}"
    return f"CASE WHEN {risky} THEN '''' || {text} ELSE {text} END"


def _defused_name(name: str) -> str:
    return f"'{name}" if name.lstrip().startswith(tuple("=+-@")) else name


def part_rows(evaluation: Evaluation) -> Parting:
    measurer = evaluation.measurer
    assert measurer and isinstance(measurer.engine, DuckEngine)
    engine, batch = measurer.engine, measurer.table
    try:
        # A scan keeps the rows' order, so a view numbers them alike each time, in no memory.
        engine.define(NUMBERED, f"SELECT row_number() OVER () AS {ROW}, * FROM {batch.name}")
        numbered = Measurer(engine, replace(batch, name=NUMBERED))
        selects, unplaced = [f"SELECT 0 AS {ROW}, 0 AS position, '' AS name WHERE FALSE"], []
        for position, (name, found) in enumerate(offences(evaluation, numbered, ROW)):
            named = f"{position}, {literal(name)}"
            selects += [f"SELECT {ROW}, {named} FROM ({rows}) AS offenders" for rows in found]
            unplaced += [name] * (not found)
        engine.execute(
            f"CREATE TABLE {BAD} AS SELECT {ROW},"
            f" string_agg(name, '; ' ORDER BY position) AS {INTERNAL}reasons"
            f" FROM (SELECT DISTINCT * FROM ({' UNION ALL '.join(selects)})) GROUP BY 1"
        )
    except QueryError as error:
        raise RunError(f"cannot part the rows: {error}") from None
    [(bad,)] = engine.fetch(f"SELECT count(*) FROM {BAD}").rows
    good = (evaluation.report.summary.row_count or 0) - bad
    return Parting(engine, exported_columns(batch), bad, good, unplaced)


def exported_columns(batch: Relation) -> dict[str, str]:
    headers = {name: header for header, name in batch.headers.items()}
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
    assert evaluation.measurer
    outcomes = {check.name: check.outcome for check in evaluation.report.checks}
    for plan in evaluation.plans:
        if (outcome := outcomes.get(plan.spec.name, "passed")) in ("passed", "failed"):
            found = list(_offenders(plan, evaluation.measurer, numbered))
            if found or outcome == "failed":
                yield plan.spec.name, [f"SELECT {chosen} {rows}" for rows in found]


def _offenders(plan: Plan, measurer: Measurer, numbered: Measurer) -> Iterator[str]:
    """What follows SELECT for the rows that break the check, tolerated or not."""
    where = plan.scope.where
    for measure in plan.measures.values():
        if not isinstance(measure, Offences):
            continue
        if not any(counts.violations for counts in measurer[measure, plan.scope].values()):
            continue
        if isinstance(measure, Repeats):
            key = ", ".join([*plan.scope.keys, *(column.sql for column in measure.key)])
            rows = numbered.rows(all_of([where, all_readable(measure.key)]))
            yield f"{rows} QUALIFY count(*) OVER (PARTITION BY {key}) > 1"
        elif isinstance(measure, Query):
            if measure.of_batch:
                query = measurer.scoped_query(measure, plan.scope)
                yield from _returned_rows(query, where, numbered)
        elif measure.helpers:
            rows = numbered.rows(where, measure)
            yield f"{rows} WHERE NOT ({measure.holds})"
        else:
            yield numbered.rows(only_if(where, f"NOT ({measure.holds})"))


def _returned_rows(query: str, where: str, numbered: Measurer) -> Iterator[str]:
    """A query's rows stand for those of the batch that agree with them in the shared columns."""
    returned = {name.lower() for name in numbered.engine.fetch(f"{query} LIMIT 0").columns}
    shared = [column.sql for column in numbered.table.layout if column.name.lower() in returned]
    if shared:
        agree = all_of(same(f"returned.{sql}", f"data.{sql}") for sql in shared)
        exists = f"EXISTS (SELECT 1 FROM ({query}) AS returned WHERE {agree})"
        yield numbered.rows(all_of([where, exists]))
