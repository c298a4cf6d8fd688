"""Saves a frame as a Parquet file, so that it has bytes to hash, keep and publish."""

import json
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError, UsageError
from dqgate.sources.formats.parquet import ALIASES_KEY, read_parquet, with_saved_aliases
from dqgate.sources.frames.reading import read_frame
from dqgate.sources.model import Field, RawTable, Reader
from dqgate.sql import literal, quote
from dqgate.storage.location import Location
from dqgate.suite.reading import ReadOptions


def save_frame(frame: object, path: Path, options: ReadOptions, zone: ZoneInfo) -> list[str]:
    """Writes the frame, and returns the names of the columns whose mixed values became text."""
    with DuckEngine(zone.key) as engine:
        engine.execute("SET threads = 1")  # so that equal frames give equal bytes
        [part] = read_frame(frame, Reader(engine, options, zone, frozenset())).parts
        if len({field.name.lower() for field in part.fields}) < len(part.fields):
            raise UsageError("a frame that is kept needs column names that differ beyond case")
        columns = ", ".join(f"{f.original or f.sql} AS {quote(f.name)}" for f in part.fields)
        if not columns:  # Parquet cannot hold a frame without columns
            path.touch()
            return []
        try:
            select = f"SELECT {columns} FROM {part.relation}"
            engine.execute(f"COPY ({select}) TO {literal(str(path))} ({_format_for(part.fields)})")
        except QueryError as error:
            raise RunError(f"cannot keep the frame as Parquet: {error}") from None
    return [field.name for field in part.fields if field.stored == "untyped"]


def _format_for(fields: list[Field]) -> str:
    """Returns the options of COPY, with the columns' aliases as the file's metadata."""
    aliases = {field.name: field.aliases for field in fields if field.aliases}
    if not aliases:
        return "FORMAT parquet"
    return f"FORMAT parquet, KV_METADATA {{{ALIASES_KEY}: {literal(json.dumps(aliases))}}}"


def read_saved_frame(path: Path, untyped: list[str], reader: Reader) -> RawTable:
    """Reads a saved frame as the frame itself would be read. `untyped` is from `save_frame`."""
    if path.stat().st_size:
        read_parquet({Location(path): path}, reader)
    for part in reader.source.parts:
        part.fields = with_saved_aliases(part.fields, path, reader)
        part.files = []  # the file's name and folders say nothing about the rows
        part.fields = [_as_in_the_frame(field, untyped) for field in part.fields]
    return reader.source


def _as_in_the_frame(field: Field, untyped: list[str]) -> Field:
    # Whether the file allows NULL in a column was the writer's choice, and not the frame's.
    field = replace(field, required=None)
    if field.name in untyped:
        return replace(field, stored="untyped", native=None, is_json=True)
    return field
