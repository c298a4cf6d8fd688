"""Reads a frame or a list of dicts. No library is imported before one of its frames is seen."""

from collections.abc import Mapping
from typing import Any

from dqgate.engines.base import QueryError
from dqgate.errors import Unreadable, UsageError
from dqgate.sources.formats.records import load_records
from dqgate.sources.frames.from_arrow import read_arrow_stream, read_arrow_table
from dqgate.sources.frames.from_pandas import read_pandas
from dqgate.sources.frames.from_polars import read_polars
from dqgate.sources.model import Part, RawTable, Reader


def library_of(data: object) -> str | None:
    """Returns "pandas", "polars" or "pyarrow" for an object of that library, or of a subclass."""
    packages = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return next((name for name in ("pandas", "polars", "pyarrow") if name in packages), None)


def read_frame(data: Any, reader: Reader) -> RawTable:
    """Puts a frame on the reader's engine. Raises `UsageError` for an object that is no frame."""
    try:
        part = _read_part(data, reader)
    except (QueryError, UnicodeError, OverflowError) as error:
        raise Unreadable("the frame cannot be read", str(error)) from None
    reader.source.parts.append(part)
    return reader.source


def _read_part(data: Any, reader: Reader) -> Part:
    library = library_of(data)
    if isinstance(data, list | tuple):
        return load_records(data, reader)
    if library == "pandas" and hasattr(data, "columns"):
        return read_pandas(data, reader)
    if library == "polars" and hasattr(data, "lazy"):
        return read_polars(data, reader)
    if library == "pyarrow" and hasattr(data, "rename_columns"):  # a table or a record batch
        return read_arrow_table(data, reader)
    if library == "pyarrow" and hasattr(data, "to_table"):  # a dataset or a scanner
        return read_arrow_table(data.to_table(), reader)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):  # a series has a dtype
        return read_arrow_stream(data, reader)
    hint = "; put one record in a list" if isinstance(data, Mapping) else ""
    raise UsageError(
        f"cannot check a {type(data).__name__}: give a path, a pandas, Polars or Arrow "
        f"frame, or a list of dicts{hint}"
    )
