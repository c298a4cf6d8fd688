"""pandas, Polars, Arrow and `list[dict]`. No library is imported before its frame is seen."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from dqgate.engines.base import QueryError
from dqgate.errors import RunError, Unreadable, UsageError
from dqgate.sources.formats.duckdb_types import (
    HAS_ZONED_NANOSECONDS,
    by_position,
    native_fields,
    note_lost_nanoseconds,
)
from dqgate.sources.formats.python_values import ValueTypes
from dqgate.sources.formats.records import load_records
from dqgate.sources.model import Part, RawTable, Reader


def library_of(data: object) -> str | None:
    homes = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return next((name for name in ("pandas", "polars", "pyarrow") if name in homes), None)


def read_frame(data: Any, reader: Reader) -> RawTable:
    library = library_of(data)
    try:
        if isinstance(data, list | tuple):
            part = load_records(data, reader)
        elif library == "pandas" and hasattr(data, "columns"):
            part = _pandas(data, reader)
        elif library == "polars" and hasattr(data, "lazy"):
            part = _polars(data, reader)
        elif library == "pyarrow" and hasattr(data, "rename_columns"):
            note_lost_nanoseconds(data.schema.types, reader)
            positions = [f"c{index}" for index in range(data.num_columns)]
            part = _registered(data.rename_columns(positions), data.schema.names, reader)
            pairs = zip(part.fields, data.schema, strict=True)
            part.fields = [replace(own, required=not theirs.nullable) for own, theirs in pairs]
        elif library == "pyarrow" and hasattr(data, "to_table"):
            return read_frame(data.to_table(), reader)
        elif hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
            part = _read_once(_ArrowStream(data), reader)
        else:
            hint = "; put one record in a list" if isinstance(data, Mapping) else ""
            raise UsageError(
                f"cannot check a {type(data).__name__}: give a path, a pandas, Polars or Arrow "
                f"frame, or a list of dicts{hint}"
            )
    except (QueryError, UnicodeError, OverflowError) as error:
        raise Unreadable("the frame cannot be read", str(error)) from None
    reader.source.parts.append(part)
    return reader.source


def _registered(frame: Any, names: list[str], reader: Reader) -> Part:
    if not names:
        return load_records([], reader)
    table = reader.engine.register(frame)
    return Part(by_position(table, len(names)), native_fields(reader.engine, table, names))


def _read_once(stream: Any, reader: Reader) -> Part:
    table = reader.engine.new_name()
    reader.engine.execute(f"CREATE TABLE {table} AS FROM {reader.engine.register(stream)}")
    names = reader.engine.fetch(f"FROM {table} LIMIT 0").columns
    return Part(by_position(table, len(names)), native_fields(reader.engine, table, names))


class _ArrowStream:
    """Shows a frame as plain Arrow, so that DuckDB gives it no treatment of its own."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__()


def _polars(frame: Any, reader: Reader) -> Part:
    try:
        frame = frame.collect() if hasattr(frame, "collect") else frame
    except Exception as error:  # the caller's own query
        raise RunError(f"the lazy frame could not be collected: {type(error).__name__}") from error
    from polars import CompatLevel, Series
    from polars.exceptions import PanicException

    types = {name: str(dtype) for name, dtype in frame.schema.items()}
    note_lost_nanoseconds(types.values(), reader)
    objects = (  # as Arrow, they would be their addresses
        Series(name, [None if value is None else str(value) for value in frame[name]], dtype=str)
        for name in types
        if types[name] == "Object"
    )
    frame = frame.with_columns(list(objects))
    frame = frame.cast(
        {name: str for name in types if types[name] in ("Null", "Int128", "UInt128")}
    )
    if types and find_spec("pyarrow"):  # Polars' own stream first joins the chunks, in a copy
        try:
            frame = frame.to_arrow(compat_level=CompatLevel.newest())
        except (ValueError, PanicException) as error:
            raise Unreadable("the frame cannot be read", str(error)) from None
    return _registered(_ArrowStream(frame), list(types), reader)


def _pandas(frame: Any, reader: Reader) -> Part:
    from pandas import DataFrame
    from pandas.api.types import infer_dtype

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    note_lost_nanoseconds(frame.dtypes, reader)
    columns, mixed, in_utc = {}, {}, []
    for index in range(frame.shape[1]):
        series = frame.iloc[:, index].reset_index(drop=True)
        if str(series.dtype).startswith("Sparse"):
            series = series.sparse.to_dense()
        elif series.dtype == "category" and infer_dtype(series.cat.categories) == "interval":
            series = series.cat.rename_categories(str)
        elif HAS_ZONED_NANOSECONDS and _has_zoned_nanoseconds(series):
            # DuckDB cuts these to microseconds, but keeps those that have no zone.
            series = series.dt.tz_convert(None)
            in_utc.append(index)
        kind = infer_dtype(series, skipna=True)
        # DuckDB would type such a column from a sample of it, or not at all.
        if (series.dtype == object and kind != "string") or kind in (
            "period",
            "interval",
            "complex",
        ):
            mixed[index] = ValueTypes()
            texts = [mixed[index].text(value, reader) for value in series]
            series = type(series)(texts, dtype=object)
        columns[f"c{index}"] = series
    names = [" ".join(filter(None, map(str, n))) if isinstance(n, tuple) else str(n) for n in frame]
    part = _registered(DataFrame(columns, copy=False), names, reader)
    for index, kinds in mixed.items():
        part.fields[index] = kinds.field(part.fields[index].name, f"CAST(c{index} AS VARCHAR)")
    for index in in_utc:
        part.fields[index] = replace(
            part.fields[index],
            sql=f"CAST(CAST(c{index} AS VARCHAR) || '+00' AS TIMESTAMPTZ_NS)",
            stored="instant",
            native="timestamp with time zone",
            sql_type="TIMESTAMPTZ_NS",
        )
    return part


def _has_zoned_nanoseconds(series: Any) -> bool:
    return str(series.dtype).startswith("datetime64[ns, ") and bool(series.dt.nanosecond.any())
