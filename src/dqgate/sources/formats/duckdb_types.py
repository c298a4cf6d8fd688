"""Describes the columns of a DuckDB relation as fields, in the types that dqgate tells apart."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import MappingProxyType

import duckdb

from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.type_mapping import StoredType
from dqgate.sources.limits import refuse_too_wide
from dqgate.sources.model import Field, Reader

HAS_ZONED_NANOSECONDS = not duckdb.__version__.startswith("1.")
_ZONED_NANOSECONDS = re.compile(  # as Parquet, Arrow, pandas and Polars name the type
    r"isAdjustedToUTC=1.*NANOS=Nano|\[ns, |time_unit='ns', time_zone='"
)
_ENUM = re.compile(r"ENUM\((?:'(?:[^']|'')*'|, )*\)")
_AS_THEY_ARE: dict[str, StoredType] = {
    "VARCHAR": "text",
    **dict.fromkeys(["BIGINT", "UBIGINT", "HUGEINT", "UHUGEINT"], "integer"),
    "DECIMAL": "decimal",
    **dict.fromkeys(["FLOAT", "DOUBLE"], "float"),
    "BOOLEAN": "boolean",
    "DATE": "date",
    **dict.fromkeys(["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "timestamp"),
    **dict.fromkeys(["TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"], "instant"),
}
_SAME_VALUES_AS = {
    "TIMESTAMP_S": "TIMESTAMP",
    "TIMESTAMP_MS": "TIMESTAMP",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ",
}
_NARROW_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "UTINYINT", "USMALLINT", "UINTEGER")


def by_position(relation: str, width: int) -> str:
    """Returns the relation with the columns c0, c1, ..., since SQL cannot tell `a` from `A`."""
    return f"{relation} AS source({', '.join(f'c{index}' for index in range(width))})"


def native_fields(
    engine: DuckEngine,
    relation: str,
    names: list[str],
    required: Mapping[str, bool] = MappingProxyType({}),
) -> list[Field]:
    """Returns a field for each column of the relation, whose SQL reads it `by_position`."""
    refuse_too_wide(len(names))
    types = [row[1] for row in engine.execute(f"DESCRIBE FROM {relation}").rows]
    fields = []
    for index, (name, native) in enumerate(zip(names, types, strict=True)):
        field = native_field(name or f"column{index}", f"c{index}", native)
        fields.append(replace(field, required=required.get(name)))
    return fields


def native_field(name: str, sql: str, native: str) -> Field:
    """Returns the field of a value whose type DuckDB calls `native`."""
    return replace(_field(name, sql, native), native=_shown_type(native), is_json=native == "JSON")


def note_lost_nanoseconds(types: Iterable[object], reader: Reader) -> None:
    """Adds a note where DuckDB 1.x cuts a timestamp as it reads it, which SQL cannot see."""
    if not HAS_ZONED_NANOSECONDS and any(_ZONED_NANOSECONDS.search(str(kind)) for kind in types):
        reader.note("timestamps with a zone were cut to microseconds; DuckDB 2 keeps nanoseconds")


def _shown_type(native: str) -> str | None:
    """Returns the type as reports show it, or None for a column of NULLs, which has no type."""
    if native == '"NULL"':
        return None
    return _ENUM.sub("varchar", native).lower()  # An enum's type lists its values, which are data.


def _field(name: str, sql: str, native: str) -> Field:
    kind = "LIST" if native.endswith("]") else native.partition("(")[0]
    if kind in _AS_THEY_ARE:
        return Field(name, sql, _AS_THEY_ARE[kind], sql_type=_SAME_VALUES_AS.get(native, native))
    if kind in _NARROW_INTEGERS:  # Left narrow, a suite's `a * b` would overflow.
        return Field(name, f"CAST({sql} AS BIGINT)", "integer", sql)
    if kind == "BLOB":  # Old writers store text as bytes.
        return Field(name, f"coalesce(TRY(decode({sql})), CAST({sql} AS VARCHAR))", "text", sql)
    if kind in ("ENUM", "UUID", "JSON", '"NULL"'):
        return Field(name, f"CAST({sql} AS VARCHAR)", "text")
    return Field(name, sql, "other")
