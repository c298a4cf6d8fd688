"""A frame as a Parquet file, so that it has bytes to hash, keep and publish."""

from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError, UsageError
from dqgate.sources.formats.parquet import read_parquet
from dqgate.sources.frames.reading import read_frame
from dqgate.sources.model import RawTable, Reader
from dqgate.sql import literal, quote
from dqgate.storage.location import Location
from dqgate.suite.reading import ReadOptions


def save_frame(frame: object, path: Path, options: ReadOptions, zone: ZoneInfo) -> list[str]:
    """Returns the names of the columns whose mixed values became text."""
    with DuckEngine(zone.key) as engine:
        engine.execute("SET threads = 1")  # so that equal frames give equal bytes
        [part] = read_frame(frame, Reader(engine, options, zone, frozenset())).parts
        if len({field.name.lower() for field in part.fields}) < len(part.fields):
            raise UsageError("a frame that is kept needs column names that differ beyond case")
        columns = ", ".join(f"{f.original or f.sql} AS {quote(f.name)}" for f in part.fields)
        if not columns:
            path.touch()
            return []
        try:
            select = f"SELECT {columns} FROM {part.relation}"
            engine.execute(f"COPY ({select}) TO {literal(str(path))} (FORMAT parquet)")
        except QueryError as error:
            raise RunError(f"cannot keep the frame as Parquet: {error}") from None
    return [field.name for field in part.fields if field.stored == "untyped"]


def read_saved_frame(path: Path, untyped: list[str], reader: Reader) -> RawTable:
    if path.stat().st_size:
        read_parquet({Location(path): path}, reader)
    for part in reader.source.parts:
        part.files = []
        part.fields = [replace(field, required=None) for field in part.fields]  # ours, by chance
        part.fields = [
            replace(f, stored="untyped", native=None) if f.name in untyped else f
            for f in part.fields
        ]
    return reader.source
