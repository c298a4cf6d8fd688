"""Reads a Polars frame, by way of Arrow."""

from typing import Any

from dqgate.engines.arrow_stream import ArrowStream
from dqgate.errors import RunError, Unreadable
from dqgate.sources.formats.duckdb_types import note_lost_nanoseconds
from dqgate.sources.frames.blocks import ArrowBlocks
from dqgate.sources.frames.from_arrow import add_blocks, register_frame
from dqgate.sources.model import Part, Reader

_READ_AS_TEXT = ("Null", "Int128", "UInt128")  # DuckDB cannot take these types from Polars


def read_polars(frame: Any, reader: Reader) -> Part:
    """Reads a `DataFrame`, or collects a `LazyFrame` and reads the result."""
    from polars import CompatLevel
    from polars.exceptions import PanicException

    if hasattr(frame, "collect"):
        frame = _collected(frame)
    types = {name: str(dtype) for name, dtype in frame.schema.items()}
    note_lost_nanoseconds(types.values(), reader)
    objects = [name for name in types if types[name] == "Object"]
    frame = frame.with_columns([_objects_as_text(frame[name]) for name in objects])
    frame = frame.cast({name: str for name in types if types[name] in _READ_AS_TEXT})
    # Polars' own stream would first join the chunks, in a copy.
    if types:
        try:
            frame = frame.to_arrow(compat_level=CompatLevel.newest())
        except (ValueError, PanicException) as error:
            raise Unreadable("the frame cannot be read", str(error)) from None
    part = register_frame(ArrowStream(frame), list(types), reader)
    add_blocks(part, ArrowBlocks, frame, reader)
    return part


def _collected(lazy_frame: Any) -> Any:
    try:
        return lazy_frame.collect()
    except Exception as error:  # the caller's own query can raise anything
        raise RunError(f"the lazy frame could not be collected: {type(error).__name__}") from error


def _objects_as_text(series: Any) -> Any:
    """Returns a series of Python objects as text. As Arrow, they would be their addresses."""
    from polars import Series

    texts = [None if value is None else str(value) for value in series]
    return Series(series.name, texts, dtype=str)
