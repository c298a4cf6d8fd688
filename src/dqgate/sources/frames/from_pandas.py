"""Reads a pandas frame. The columns that DuckDB would misread are converted first."""

from dataclasses import replace
from typing import Any

from dqgate.sources.formats.duckdb_types import HAS_ZONED_NANOSECONDS, note_lost_nanoseconds
from dqgate.sources.formats.headers.naming import joined_name
from dqgate.sources.formats.python_values import ValueTypes
from dqgate.sources.frames.blocks import PandasBlocks
from dqgate.sources.frames.from_arrow import add_blocks, register_frame
from dqgate.sources.model import Field, Part, Reader


def read_pandas(frame: Any, reader: Reader) -> Part:
    """Reads a `DataFrame`. The named levels of its index become columns."""
    from pandas import DataFrame

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    note_lost_nanoseconds(frame.dtypes, reader)

    columns = {}
    written_as_text: dict[int, ValueTypes] = {}
    without_zone: list[int] = []
    for index in range(frame.shape[1]):
        series = frame.iloc[:, index].reset_index(drop=True)
        if HAS_ZONED_NANOSECONDS and _has_zoned_nanoseconds(series):
            # DuckDB cuts these to microseconds, but keeps those that have no zone.
            series = series.dt.tz_convert(None)
            without_zone.append(index)
        series = _with_a_plain_dtype(series)
        if _holds_python_objects(series):
            types = written_as_text[index] = ValueTypes()
            series = type(series)([types.text(value, reader) for value in series], dtype=object)
        columns[f"c{index}"] = series

    named = [joined_name(one if isinstance(one, tuple) else [one]) for one in frame.columns]
    plain = DataFrame(columns, copy=False)
    part = register_frame(plain, [name for name, _ in named], reader)
    add_blocks(part, PandasBlocks, plain, reader)
    for index, types in written_as_text.items():
        part.fields[index] = types.field(part.fields[index].name, f"CAST(c{index} AS VARCHAR)")
    for index in without_zone:
        part.fields[index] = _in_utc(part.fields[index], f"c{index}")
    for index, (_, aliases) in enumerate(named):
        part.fields[index] = replace(part.fields[index], aliases=aliases)
    return part


def _with_a_plain_dtype(series: Any) -> Any:
    """Returns a sparse series as a dense one, and categories of intervals as ones of text."""
    from pandas.api.types import infer_dtype

    if str(series.dtype).startswith("Sparse"):
        return series.sparse.to_dense()
    if series.dtype == "category" and infer_dtype(series.cat.categories) == "interval":
        return series.cat.rename_categories(str)
    return series


def _holds_python_objects(series: Any) -> bool:
    """Returns whether DuckDB would type the series from a sample of it, or not at all."""
    from pandas.api.types import infer_dtype

    kind = infer_dtype(series, skipna=True)
    if kind in ("period", "interval", "complex"):
        return True
    return bool(series.dtype == object and kind != "string")


def _has_zoned_nanoseconds(series: Any) -> bool:
    return str(series.dtype).startswith("datetime64[ns, ") and bool(series.dt.nanosecond.any())


def _in_utc(field: Field, column: str) -> Field:
    """Returns the field of a column whose zone was taken off, as the instants that it holds."""
    return replace(
        field,
        sql=f"CAST(CAST({column} AS VARCHAR) || '+00' AS TIMESTAMPTZ_NS)",
        stored="instant",
        native="timestamp with time zone",
        sql_type="TIMESTAMPTZ_NS",
    )
