"""Writes the bad rows of a batch, or its good rows, as a file."""

import shutil
from collections.abc import Mapping
from typing import BinaryIO

from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError
from dqgate.evaluation.export.row_set import BAD, NUMBERED, REASONS, ROW
from dqgate.sources.inference import value_formats
from dqgate.sql import literal, matches, quote

REASONS_COLUMN = "dq_failed_checks"
FORMATS = {
    ".csv": "FORMAT csv",
    ".parquet": "FORMAT parquet",
    ".json": "FORMAT json, ARRAY true",
    ".jsonl": "FORMAT json",
}
_FORMULA = r"(?s)[\t\r].*|\s*[=+\-@].+"
_NUMBER = f"{value_formats.number('.', ',')}|{value_formats.number(',', '.')}"


def write_rows(
    engine: DuckEngine,
    columns: Mapping[str, str],
    target: BinaryIO,
    suffix: str,
    *,
    good: bool,
    expected: int,
    counterparts: Mapping[str, str],
) -> None:
    """Writes the rows of `NUMBERED` that are in `BAD`, or with `good` those that are not.

    `columns` gives each name in the file with its SQL, and `counterparts` the columns that follow
    a bad row's reasons. Nothing is written unless there are as many rows as `expected`.
    """
    columns = dict(columns)
    if not good:
        for name, sql in {REASONS_COLUMN: REASONS, **counterparts}.items():
            while name in columns:  # A file of bad rows may itself have been checked.
                name += "_"
            columns[name] = sql
    if suffix == ".csv":
        columns = {_escaped_name(name): _escaped_value(sql) for name, sql in columns.items()}
    chosen = ", ".join(f"{sql} AS {quote(name)}" for name, sql in columns.items())
    rows = f"{NUMBERED} {'ANTI' if good else 'INNER'} JOIN {BAD} USING ({ROW})"
    select = f"SELECT {chosen or 'NULL AS column0'} FROM {rows} ORDER BY {ROW}"
    scratch = engine.new_file()
    try:
        copy = f"COPY ({select}) TO {literal(str(scratch))} ({FORMATS[suffix]})"
        [(count,)] = engine.execute(copy).rows
    except QueryError as error:
        raise RunError(f"cannot write the rows: {error}") from None
    if count != expected:
        raise RunError(
            f"the rows do not add up ({count:,} found, {expected:,} expected), so they are not "
            "written. Either the data changed during the run, or this is a bug in dqgate"
        )
    with scratch.open("rb") as written:
        shutil.copyfileobj(written, target)


def _escaped_value(sql: str) -> str:
    """Returns SQL that puts an apostrophe before a cell that a spreadsheet would run."""
    text = f"CAST({sql} AS VARCHAR)"
    is_formula = f"{matches(text, _FORMULA)} AND NOT {matches(f'trim({text})', _NUMBER)}"
    return f"CASE WHEN {is_formula} THEN '''' || {text} ELSE {text} END"


def _escaped_name(name: str) -> str:
    return f"'{name}" if name.lstrip().startswith(tuple("=+-@")) else name
