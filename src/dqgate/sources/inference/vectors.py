"""Tells which views of a table's columns the single-pass executor can compute by itself."""

from collections.abc import Mapping, Sequence

from dqgate.blocks import Kind, Vector, Vectors
from dqgate.columns import Column
from dqgate.sources.formats.duckdb_types import HAS_ZONED_NANOSECONDS
from dqgate.sources.inference.column_types import TypedColumn
from dqgate.sources.inference.value_formats import PAD
from dqgate.sources.model import TEXTUAL, ParsedValues, Part, RawTable
from dqgate.suite.reading import ReadOptions

# The kind of vector for each pair of a stored type and a column's type.
_KINDS: dict[tuple[str, str], Kind] = {
    **{(stored, "text"): "text" for stored in TEXTUAL},
    ("float", "number"): "float",
    ("integer", "integer"): "integer",
    ("integer", "number"): "integer",
    ("boolean", "boolean"): "boolean",
    ("date", "date"): "date",
    ("timestamp", "timestamp"): "timestamp",
    ("timestamp", "date"): "day",
}
if HAS_ZONED_NANOSECONDS:  # Otherwise DuckDB cuts to microseconds what pyarrow keeps apart.
    _KINDS["instant", "timestamp"] = "timestamp"
_SQL_TYPES = {"float": "DOUBLE", "integer": "BIGINT"}


def vectors_of(
    source: RawTable, options: ReadOptions, columns: Sequence[tuple[TypedColumn, Column]]
) -> Vectors | None:
    """Returns the blocks and their views, or None unless the source is one part with blocks."""
    if len(source.parts) != 1 or not (blocks := source.parts[0].own_blocks):
        return None
    views: dict[str, Vector] = {}
    for typed, column in columns:
        vector = _vector(typed, source.parts[0], options)
        if vector is None or not blocks.suits(vector.position):
            continue
        views[column.sql] = vector
        if column.unreadable != "FALSE":
            views[column.unreadable] = vector._replace(is_unreadable_view=True)
        if column.type == "timestamp" and typed.merged.stored == "timestamp":
            views[column.day] = Vector(vector.position, "day")
    return Vectors(blocks, views, [str(file) for file in source.parts[0].files])


def _vector(column: TypedColumn, part: Part, options: ReadOptions) -> Vector | None:
    """Returns the column's value as a vector, if its cast does no more than a vector does."""
    [field] = column.bound.fields
    spec = column.bound.spec
    position = field.position if field else None
    if position is None or spec.epoch or spec.type == "decimal" or column.bound.nested_type:
        return None
    kind = _KINDS.get((column.merged.stored, column.type))
    if part.parsed and not part.parsed.has_text(position):
        kind = parsed_kind(column, part.parsed.typed.get(position, {}))
    elif kind in _SQL_TYPES and {column.merged.sql_type, column.sql_type} != {_SQL_TYPES[kind]}:
        return None
    if kind is None:
        return None
    if not column.is_read:  # It has no cast, so a NaN or blank text in it is a value.
        return None if kind == "float" else Vector(position, kind)
    if kind != "text":
        return None if options.missing else Vector(position, kind)
    if options.trim or (column.bound.spec.type is None and column.merged.holds):
        return None
    tokens = ("".join(rf"\x{{{ord(letter):x}}}" for letter in token) for token in options.missing)
    return Vector(position, kind, missing="|".join([PAD, *tokens]))


def parsed_kind(column: TypedColumn, by_file: Mapping[int, ParsedValues]) -> Kind | None:
    """Returns the kind of a column that a parser has typed, if inference reads it the same way."""
    kinds = {kind for values in by_file.values() for kind in values.kinds}
    if column.bound.spec.epoch or not (kinds and column.is_read and column.has_decimal_point):
        return None
    if kinds == {"year first"}:
        return "date" if column.type == "date" else None
    if column.sql_type == "DOUBLE":
        return "float"
    return "whole" if column.sql_type == "BIGINT" and kinds == {"integer"} else None
