"""Reads Arrow tables and streams, and registers any frame that DuckDB can scan in place."""

from dataclasses import replace
from typing import Any

from dqgate.sources.formats.duckdb_types import by_position, native_fields, note_lost_nanoseconds
from dqgate.sources.formats.records import load_records
from dqgate.sources.model import Part, Reader


class ArrowStream:
    """Shows a frame as plain Arrow, so that DuckDB gives it no treatment of its own."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__()


def register_frame(frame: Any, names: list[str], reader: Reader) -> Part:
    """Returns a part that scans the frame where it lies. `names` are those of its columns."""
    if not names:  # DuckDB has no table without columns
        return load_records([], reader)
    table = reader.engine.register(frame)
    return Part(by_position(table, len(names)), native_fields(reader.engine, table, names))


def read_arrow_table(table: Any, reader: Reader) -> Part:
    note_lost_nanoseconds(table.schema.types, reader)
    # Arrow allows two columns of one name, and DuckDB does not.
    positions = [f"c{index}" for index in range(table.num_columns)]
    part = register_frame(table.rename_columns(positions), table.schema.names, reader)
    part.fields = [
        replace(field, required=not arrow_field.nullable)
        for field, arrow_field in zip(part.fields, table.schema, strict=True)
    ]
    return part


def read_arrow_stream(frame: Any, reader: Reader) -> Part:
    """Copies the stream into a table, since a stream may be readable only once."""
    engine = reader.engine
    table = engine.new_name()
    engine.execute(f"CREATE TABLE {table} AS FROM {engine.register(ArrowStream(frame))}")
    names = engine.fetch(f"FROM {table} LIMIT 0").columns
    return Part(by_position(table, len(names)), native_fields(engine, table, names))
