"""SQL that turns a stored value into its column's type, or into NULL where it is not of it.

Engines' own casts round, guess and accept too much, so text must first match a pattern of ours.
"""

import re
from typing import NamedTuple

from dqgate.checks.exact import EXACT_IN_A_DOUBLE, Operand, among, decimal_shape, whole_microseconds
from dqgate.checks.params import as_number
from dqgate.columns import NUMERIC, TEMPORAL, ColumnType
from dqgate.sources.inference import value_formats
from dqgate.sources.inference.casting import date_casts
from dqgate.sources.inference.casting.text_format import (
    TextFormat,
    extracted,
    padded,
    replaced,
    trimmed,
)
from dqgate.sources.model import ROUNDED_DECIMAL, TEXTUAL, Stored
from dqgate.sql import all_of, any_of, literals, matches, only_if

_TRUE, _FALSE = r"(?i:true|t|yes|y|1(?:\.0*)?)", r"(?i:false|f|no|n|0(?:\.0*)?)"


class Target(NamedTuple):
    """The type that a column is read as."""

    type: ColumnType
    sql_type: str = ""  # as `Column.sql_type`
    within_64_bits: bool = False  # whether a longer integer is unreadable


class Cast(NamedTuple):
    value: str
    missing: str  # true where a NULL `value` is missing and not unreadable; never NULL
    day: str | None = None  # where that is not just the date of `value`
    may_fail: bool = True
    needless: str | None = None  # an aggregate: true where `value` is the stored value throughout


def is_empty(text: str) -> str:
    """The only way to be missing in a column of plain values."""
    return f"{text} IS NULL OR {text} = ''"


def is_missing(text: str, style: TextFormat) -> str:
    """Whether text is missing, in a column that is not of text."""
    tokens = "|".join(map(re.escape, value_formats.MISSING_TOKENS))
    own = f"{trimmed(text)} IN ({literals(style.missing)})" if style.missing else "FALSE"
    return any_of([f"{text} IS NULL", padded(text, f"(?i:{tokens})?"), own])


def as_written(sql: str, stored: Stored) -> str:
    if stored in TEXTUAL:
        return sql
    text = f"CAST({sql} AS VARCHAR)"
    if stored == "float":  # pandas turns whole numbers into floats to make room for NaN
        return only_if(f"NOT isnan({sql})", replaced(text, r"\.0$"))
    return only_if(f"NOT isnan({sql})", text) if stored == "numeric" else text


def widened(single: str) -> str:
    """A 32-bit float as a double. A fraction goes by its shortest digits, so 0.1 stays 0.1."""
    by_digits = f"CAST(CAST({single} AS VARCHAR) AS DOUBLE)"
    return (
        f"CASE WHEN {single} = trunc({single}) THEN CAST({single} AS DOUBLE) ELSE {by_digits} END"
    )


def cast(source: Operand, stored: Stored, target: Target, style: TextFormat) -> Cast:
    result = _native(source, stored, target) or _from_text(
        as_written(source.sql, stored), target, style
    )
    tokens = _tokens(source.sql, stored, target, result.value, style)
    if tokens == "FALSE":
        return result
    kept = f"({tokens}) IS NOT TRUE"
    missing = f"{result.missing} OR NOT {kept}"
    return result._replace(value=only_if(kept, result.value), missing=missing, needless=None)


def _tokens(sql: str, stored: Stored, target: Target, value: str, style: TextFormat) -> str:
    """Whether a value that is of the type is still one of `read.missing`, as -999 may be."""
    if target.type == "text":
        return f"{value} IN ({literals(style.missing)})" if style.missing else "FALSE"
    tokens = [token for token in style.missing if re.search(r"\w", token)]
    if not tokens:
        return "FALSE"
    written = f"{trimmed(as_written(sql, stored))} IN ({literals(tokens)})"
    numbers = [number for number in map(as_number, tokens) if number is not None]
    if numbers and target.type in NUMERIC:
        return any_of([str(among(Operand.of_sql(value, target.sql_type), numbers)), written])
    return written


def _native(source: Operand, stored: Stored, target: Target) -> Cast | None:
    """The cast of a typed value, or None where it has to go by way of text."""
    sql, to = source.sql, target.type
    absent, finite = f"{sql} IS NULL", f"isfinite({sql})"
    if stored == to == "boolean" or (stored, to) == ("decimal", "number"):
        return Cast(sql, absent, may_fail=False)
    if stored == "integer" and to in NUMERIC:
        value = sql if source.sql_type == target.sql_type else f"CAST({sql} AS {target.sql_type})"
        return Cast(value, absent, may_fail=False)
    if source.sql_type == ROUNDED_DECIMAL and to in NUMERIC:
        is_whole = f"{sql} = trunc({sql})" if to == "integer" else "TRUE"
        is_kept = all_of([f"abs({sql}) < {EXACT_IN_A_DOUBLE}", is_whole])
        return Cast(only_if(is_kept, f"CAST({sql} AS {target.sql_type})"), absent)
    if stored in ("float", "numeric") and to == "number":
        missing = f"{absent} OR isnan({sql})"
        if source.sql_type == "FLOAT":
            return Cast(only_if(finite, widened(sql)), missing)
        # One NaN or infinity shows in the sum.
        return Cast(only_if(finite, sql), missing, needless=f"isfinite(sum({sql}))")
    if stored in ("float", "numeric", "decimal") and to == "integer":
        if target.sql_type.startswith("DECIMAL"):
            integer = only_if(finite, f"round({sql}, 0)")
        else:
            integer = f"TRY_CAST({sql} AS {target.sql_type})"
        whole = only_if(f"{sql} = trunc({sql})", _limited(integer, target))
        return Cast(whole, absent if stored == "decimal" else f"{absent} OR isnan({sql})")
    if stored in ("date", "timestamp", "instant") and to in TEMPORAL:
        return _native_moment(source, stored, to)
    return None


def _native_moment(source: Operand, stored: Stored, to: ColumnType) -> Cast:
    sql, absent = source.sql, f"{source.sql} IS NULL"
    # DuckDB has no `isfinite` for nanoseconds with a zone.
    plain = f"CAST({sql} AS TIMESTAMPTZ)" if stored == "instant" else sql
    finite = f"isfinite({plain})"
    if (stored == "date") != (to == "date"):
        converted = f"CAST({whole_microseconds(source)} AS {to.upper()})"
        return Cast(only_if(finite, converted), absent)
    needless = f"isfinite(min({plain})) AND isfinite(max({plain}))"
    return Cast(only_if(finite, sql), absent, needless=needless)


def _from_text(text: str, target: Target, style: TextFormat) -> Cast:
    to = target.type
    if to == "text":
        # Blank text starts outside printable ASCII, so the pattern runs on few values.
        blank = f"({text} < '!' OR {text} > '~') AND {matches(text, value_formats.PAD)}"
        return Cast(f"CASE WHEN {blank} THEN NULL ELSE {text} END", "TRUE", may_fail=False)
    if plain := _plainly(text, target, style):
        return Cast(plain, is_empty(text))
    missing = is_missing(text, style)
    if to == "boolean":
        truth = f"WHEN {padded(text, _TRUE)} THEN TRUE WHEN {padded(text, _FALSE)} THEN FALSE"
        return Cast(f"CASE {truth} END", missing)
    if to in NUMERIC:
        return Cast(_number(text, target, style), missing)
    day = date_casts.to_date(text, style)
    if to == "date":
        return Cast(day, missing)
    return Cast(date_casts.to_timestamp(text, style, target.sql_type), missing, day)


def _plainly(text: str, target: Target, style: TextFormat) -> str | None:
    """The engine's own cast, where the census has already held each value to a pattern."""
    points = {"point", "point3"} if style.decimal == "." and "." not in style.thousands else set()
    fitting = {
        "BIGINT": {"integer"},
        "DOUBLE": {"integer", *points},
        "DATE": set() if style.date_format else {"year first"},
    }
    sql_type = "DATE" if target.type == "date" else target.sql_type
    if style.plain and style.plain <= fitting.get(sql_type, set()):
        return f"TRY_CAST({text} AS {sql_type})"
    return None


def with_plain_minus(text: str) -> str:
    pattern = f"^{value_formats.PAD}(?:{value_formats.OTHER_MINUS}){value_formats.PAD}$"
    return replaced(text, pattern, r"-\1\2\3")


def _number_parts(text: str, style: TextFormat) -> tuple[str, str]:
    """SQL for whether the text is a number, and for it as a program would write it."""
    text = with_plain_minus(text) if style.other_minus else text
    plain = replaced(text, f"[{style.thousands}{value_formats.BLANK_CLASS}]")
    plain = f"replace({plain}, ',', '.')" if style.decimal == "," else plain
    return padded(text, value_formats.number(style.decimal, style.thousands)), plain


def plain_number(text: str, style: TextFormat) -> str:
    """A number as a program would write it, or NULL for other text."""
    return only_if(*_number_parts(text, style))


def decimal_places(plain: str) -> str:
    """How many decimal places a `plain_number` needs."""
    places = extracted(plain, r"\.(\d*[1-9])")
    exponent = extracted(plain, r"[eE]([+-]?\d+)")
    return f"(length({places}) - coalesce(TRY_CAST({exponent} AS BIGINT), 0))"


def _number(text: str, target: Target, style: TextFormat) -> str:
    is_number, plain = _number_parts(text, style)
    double = f"TRY_CAST({plain} AS DOUBLE)"
    if target.type == "integer":
        value = _limited(_integer(plain, double, target.sql_type), target)
    elif shape := decimal_shape(target.sql_type):
        fits = f"{decimal_places(plain)} <= {shape[1]}"
        value = only_if(fits, f"TRY_CAST({plain} AS {target.sql_type})")
    else:
        value = f"nullif(nullif({double}, CAST('inf' AS DOUBLE)), CAST('-inf' AS DOUBLE))"
    return only_if(is_number, value)


def _integer(plain: str, double: str, sql_type: str) -> str:
    digits = f"TRY_CAST({extracted(plain, '^([+-]?[0-9]+)')} AS {sql_type})"
    if sql_type.startswith("DECIMAL"):  # Other engines read text with 18 decimal places.
        digits = f"round({digits}, 0)"
    exact = f"TRY_CAST({plain} AS DECIMAL(38, 18))"  # a double would round 2**53 + 1
    whole = f"{exact} = trunc({exact}) AND {double} = trunc({double})"
    return (
        f"CASE WHEN {matches(plain, '[+-]?[0-9]+(?:[.]0*)?')} THEN {digits}"
        f" WHEN {whole} THEN TRY_CAST({exact} AS BIGINT) END"
    )


def _limited(integer: str, target: Target) -> str:
    if target.sql_type == "BIGINT" or not target.within_64_bits:
        return integer
    return only_if(f"{integer} BETWEEN {-(2**63)} AND {2**64 - 1}", integer)
