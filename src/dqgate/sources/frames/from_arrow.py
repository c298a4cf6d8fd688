"""Reads Arrow tables and streams, and registers any frame that DuckDB can scan in place."""

from dataclasses import replace
from typing import Any

from dqgate.engines.arrow_stream import ArrowStream
from dqgate.sources.formats.duckdb_types import by_position, native_fields, note_lost_nanoseconds
from dqgate.sources.formats.records import load_records
from dqgate.sources.frames import blocks
from dqgate.sources.frames.blocks import ArrowBlocks, FrameBlocks
from dqgate.sources.model import Part, Reader


def register_frame(frame: Any, names: list[str], reader: Reader) -> Part:
    """Returns a part that scans the frame where it lies. `names` are those of its columns."""
    if not names:  # DuckDB has no table without columns
        return load_records([], reader)
    table = reader.engine.register(frame)
    return Part(by_position(table, len(names)), native_fields(reader.engine, table, names))


def add_blocks(part: Part, kind: type[FrameBlocks], frame: Any, reader: Reader) -> None:
    """Lets the single-pass executor read a large frame that has been registered as this part."""
    if part.fields and len(frame) >= blocks.LEAST_ROWS:
        part.blocks = kind(frame, part.relation, reader.engine)


def read_arrow_table(table: Any, reader: Reader) -> Part:
    note_lost_nanoseconds(table.schema.types, reader)
    # Arrow allows two columns of one name, and DuckDB does not.
    positions = [f"c{index}" for index in range(table.num_columns)]
    renamed = table.rename_columns(positions)
    part = register_frame(renamed, table.schema.names, reader)
    if hasattr(renamed, "to_batches"):  # A record batch is small enough for DuckDB.
        add_blocks(part, ArrowBlocks, renamed, reader)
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
