"""Finds one stored type for a column whose files differ, so that no value changes.

Left to itself, a union would round: 2**53 + 1 beside a double, or 0.4 beside a DECIMAL(38, 0).
Where no type holds every value, they are all written out as text.
"""

from collections.abc import Callable
from typing import NamedTuple

from dqgate.checks.exact import EXACT_IN_A_DOUBLE, decimal_shape
from dqgate.engines.base import Engine
from dqgate.sources.inference.binding import BoundColumn
from dqgate.sources.inference.casting import casts
from dqgate.sources.inference.definition import as_stored
from dqgate.sources.model import TEXTUAL, Field, Part, Stored
from dqgate.sql import MOST_DIGITS

_USUAL_TYPES: dict[Stored, str] = {
    "integer": "BIGINT",
    "decimal": "DECIMAL",
    "numeric": "DECIMAL",
    "float": "DOUBLE",
    "timestamp": "TIMESTAMP",
    "instant": "TIMESTAMPTZ",
}
_Fields = list[Field | None]  # a column's field in each part


class Merged(NamedTuple):
    """A column as it is stored, in one type for all parts."""

    stored: Stored
    sql_type: str
    sql: list[str]  # in each part
    # What it holds, where that is one kind of value which had to be written as text.
    holds: Stored | None = None


def merged(engine: Engine, parts: list[Part], bound: BoundColumn) -> Merged:
    fields = bound.fields
    kinds = {found.stored for found in fields if found}
    types = {_sql_type(found) for found in fields if found}
    if not kinds or kinds & set(TEXTUAL):
        return _as_text(fields, "text" if kinds == {"text"} else "untyped")
    if len(kinds) == len(types) == 1:
        return Merged(kinds.pop(), types.pop(), _each(fields, lambda found: found.sql))
    if bound.spec.type == "text":  # Each value then keeps the digits that its own file gives it.
        return _as_text(fields, "untyped")
    if kinds == {"integer"}:  # Not HUGEINT, which an export to Parquet would make a double.
        sql_type = "DECIMAL(20,0)"
        return Merged("integer", sql_type, _each(fields, lambda f: f"CAST({f.sql} AS {sql_type})"))
    if kinds <= {"integer", "decimal"}:
        return _as_decimals(engine, parts, fields, types)
    if kinds <= {"integer", "decimal", "float"}:
        return _as_doubles(engine, parts, fields)
    return _as_text(fields, "untyped", holds=kinds.pop() if len(kinds) == 1 else None)


def _sql_type(field: Field) -> str:
    return field.sql_type or _USUAL_TYPES.get(field.stored, "")


def _each(fields: _Fields, sql: Callable[[Field], str], absent: str = "NULL") -> list[str]:
    return [sql(found) if found else absent for found in fields]


def _any_row(engine: Engine, parts: list[Part], tests: list[str | None]) -> bool:
    """Whether the test of any part is true of one of its rows."""
    asked = [(part, test) for part, test in zip(parts, tests, strict=True) if test]
    if not asked:
        return False
    rows = as_stored([part for part, _ in asked], {"hit": [test for _, test in asked]})
    return bool(engine.fetch(f"SELECT 1 FROM ({rows}) AS stored WHERE hit LIMIT 1").rows)


def _as_decimals(engine: Engine, parts: list[Part], fields: _Fields, types: set[str]) -> Merged:
    shapes = [decimal_shape(name) or (20, 0) for name in types]  # An integer has up to 20 digits.
    scale = max(scale for _, scale in shapes)
    digits = scale + max(precision - scale for precision, scale in shapes)
    sql_type = f"DECIMAL({min(digits, MOST_DIGITS)},{scale})"
    too_large = [
        f"{f.sql} IS NOT NULL AND TRY_CAST({f.sql} AS {sql_type}) IS NULL" if f else None
        for f in fields
    ]
    if digits > MOST_DIGITS and _any_row(engine, parts, too_large):
        return _as_text(fields, "untyped", holds="decimal")
    return Merged("decimal", sql_type, _each(fields, lambda f: f"CAST({f.sql} AS {sql_type})"))


def _as_doubles(engine: Engine, parts: list[Part], fields: _Fields) -> Merged:
    if _any_row(engine, parts, [_changes_as_a_double(found) for found in fields]):
        return _as_text(fields, "untyped", holds="decimal")
    return Merged("float", "DOUBLE", _each(fields, _double))


def _double(field: Field) -> str:
    if field.stored == "decimal":  # A direct cast can miss the nearest double.
        return f"CAST(CAST({field.sql} AS VARCHAR) AS DOUBLE)"
    if field.sql_type == "FLOAT":
        return casts.widened(field.sql)
    return f"CAST({field.sql} AS DOUBLE)"


def _changes_as_a_double(field: Field | None) -> str | None:
    if field is None or field.stored == "float":
        return None
    if field.stored == "integer":
        return f"abs(CAST({field.sql} AS HUGEINT)) > {EXACT_IN_A_DOUBLE}"
    back = f"TRY_CAST(CAST({_double(field)} AS VARCHAR) AS {field.sql_type})"
    return f"{back} IS DISTINCT FROM {field.sql} OR abs({_double(field)}) > {EXACT_IN_A_DOUBLE}"


def _as_text(fields: _Fields, stored: Stored, holds: Stored | None = None) -> Merged:
    return Merged(stored, "", _each(fields, _text, absent="CAST(NULL AS VARCHAR)"), holds)


def _text(field: Field) -> str:
    text = casts.as_written(field.sql, field.stored)
    if field.stored != "float":
        return text
    # The shortest digits of a large float are another integer than its own.
    whole = f"CAST(TRY_CAST({field.sql} AS HUGEINT) AS VARCHAR)"
    is_whole = f"{field.sql} = trunc({field.sql}) AND abs({field.sql}) < 1e20"
    return f"CASE WHEN {is_whole} THEN {whole} ELSE {text} END"
