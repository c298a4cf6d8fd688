"""SQL that turns a stored value into its column's type, or into NULL where it is not of it.

Engines' own casts round, guess and accept too much, so text must first match a pattern of ours.
"""

import re
from typing import NamedTuple

from dqgate.capabilities import Capabilities
from dqgate.checks.exact import EXACT_IN_A_DOUBLE, Operand, among, whole_microseconds
from dqgate.checks.params import as_number
from dqgate.columns import NUMERIC, TEMPORAL, ColumnType
from dqgate.engines.type_mapping import StoredType
from dqgate.sources.inference import value_formats
from dqgate.sources.inference.casting import date_casts, epoch_casts, number_casts, text_sql
from dqgate.sources.inference.casting.target import CastTarget
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.model import ROUNDED_DECIMAL, TEXTUAL
from dqgate.sql import all_of, any_of, literals, matches, only_if, replaced

_TRUE = r"(?i:true|t|yes|y|1(?:\.0*)?)"
_FALSE = r"(?i:false|f|no|n|0(?:\.0*)?)"


class ColumnCast(NamedTuple):
    """The SQL that reads one column."""

    value: str  # NULL where the stored value is missing or unreadable
    missing: str  # true where a NULL `value` is missing and not unreadable; never NULL
    day: str | None = None  # a timestamp's date, where that is not just the date of `value`
    may_fail: bool = True  # whether a value can be unreadable
    # An aggregate that is true where all values are finite, so that `value` is the stored value.
    all_finite: str | None = None


def cast(
    source: Operand,
    stored: StoredType,
    target: CastTarget,
    text_format: TextFormat,
    has_infinite_dates: bool = True,
) -> ColumnCast:
    """Returns the cast of `source`, which is stored as `stored`, to the target's type."""
    if target.epoch:
        text = as_written(source.sql, stored)
        value = epoch_casts.from_epoch(source.sql, stored, text, target, text_format)
        result: ColumnCast | None = ColumnCast(
            value, text_sql.is_missing(text, text_format.missing)
        )
    else:
        result = _from_native(source, stored, target, has_infinite_dates)
    if result is None:
        result = _from_text(as_written(source.sql, stored), target, text_format)
    is_token = _is_missing_token(source.sql, stored, target, result.value, text_format.missing)
    if is_token == "FALSE":
        return result
    kept = f"({is_token}) IS NOT TRUE"
    missing = f"{result.missing} OR NOT {kept}"
    return result._replace(value=only_if(kept, result.value), missing=missing, all_finite=None)


def for_engine(
    found: ColumnCast, sql: str, stored: StoredType, capabilities: Capabilities
) -> ColumnCast:
    """Returns the cast of a stored float or date, with the tests that the engine's values need."""
    if found.all_finite is None:
        return found
    if stored in ("float", "numeric", "decimal"):
        is_plain = not (capabilities.has_infinity or capabilities.has_nan)
        return ColumnCast(sql, f"{sql} IS NULL", may_fail=False) if is_plain else found
    if capabilities.has_zero_dates:  # These may lie between the first and the last date.
        return found._replace(all_finite=f"bool_and(isfinite({sql}))")
    return found


def as_written(sql: str, stored: StoredType) -> str:
    """Returns SQL for a stored value as text. NaN becomes NULL."""
    if stored in TEXTUAL:
        return sql
    text = f"CAST({sql} AS VARCHAR)"
    if stored == "float":  # pandas turns whole numbers into floats to make room for NaN.
        return only_if(f"NOT isnan({sql})", replaced(text, r"\.0$"))
    return only_if(f"NOT isnan({sql})", text) if stored == "numeric" else text


def widened(single: str) -> str:
    """Returns SQL for a 32-bit float as a double. A fraction goes by its digits: 0.1 stays 0.1."""
    by_digits = f"CAST(CAST({single} AS VARCHAR) AS DOUBLE)"
    return (
        f"CASE WHEN {single} = trunc({single}) THEN CAST({single} AS DOUBLE) ELSE {by_digits} END"
    )


def _is_missing_token(
    sql: str, stored: StoredType, target: CastTarget, value: str, missing: tuple[str, ...]
) -> str:
    """Returns SQL for whether a readable value is still one of `read.missing`, as -999 may be."""
    if target.type == "text":
        return f"{value} IN ({literals(missing)})" if missing else "FALSE"
    tokens = [token for token in missing if re.search(r"\w", token)]
    if not tokens:
        return "FALSE"
    written = f"{text_sql.trimmed(as_written(sql, stored))} IN ({literals(tokens)})"
    numbers = [number for number in map(as_number, tokens) if number is not None]
    if numbers and target.type in NUMERIC:
        return any_of([str(among(Operand.of_sql(value, target.sql_type), numbers)), written])
    return written


def _from_native(
    source: Operand, stored: StoredType, target: CastTarget, has_infinite_dates: bool
) -> ColumnCast | None:
    """Returns the cast of a typed value, or None where it has to go by way of text."""
    if stored == target.type == "boolean":
        return ColumnCast(source.sql, f"{source.sql} IS NULL", may_fail=False)
    if stored == "integer" and target.type == "boolean":
        value = f"CASE {source.sql} WHEN 1 THEN TRUE WHEN 0 THEN FALSE END"
        return ColumnCast(value, f"{source.sql} IS NULL")
    if target.type in NUMERIC:
        return _from_native_number(source, stored, target)
    if stored in ("date", "timestamp", "instant") and target.type in TEMPORAL:
        return _from_native_moment(source, stored, target.type, has_infinite_dates)
    return None


def _from_native_number(
    source: Operand, stored: StoredType, target: CastTarget
) -> ColumnCast | None:
    sql = source.sql
    is_null = f"{sql} IS NULL"
    is_null_or_nan = f"{is_null} OR isnan({sql})"
    is_finite = f"isfinite({sql})"
    is_whole = f"{sql} = trunc({sql})"
    converted = f"CAST({sql} AS {target.sql_type})"
    if stored == "decimal" and target.type == "number":
        return ColumnCast(sql, is_null, may_fail=False)
    if stored == "integer":
        value = sql if source.sql_type == target.sql_type else converted
        return ColumnCast(value, is_null, may_fail=False)
    if source.sql_type == ROUNDED_DECIMAL:
        tests = [f"abs({sql}) < {EXACT_IN_A_DOUBLE}"]
        if target.type == "integer":
            tests.append(is_whole)
        return ColumnCast(only_if(all_of(tests), converted), is_null)
    if stored not in ("float", "numeric", "decimal"):
        return None
    if stored == "float" and target.type == "number" and target.sql_type.startswith("DECIMAL"):
        return None  # By way of its shortest digits, 0.1 stays 0.1.
    if target.type == "number":
        if source.sql_type == "FLOAT":
            return ColumnCast(only_if(is_finite, widened(sql)), is_null_or_nan)
        # A single NaN or infinity shows in the sum.
        return ColumnCast(
            only_if(is_finite, sql), is_null_or_nan, all_finite=f"isfinite(sum({sql}))"
        )
    if target.sql_type.startswith("DECIMAL"):
        integer = only_if(is_finite, f"round({sql}, 0)")
    else:
        integer = f"TRY_CAST({sql} AS {target.sql_type})"
    value = only_if(is_whole, number_casts.within_limits(integer, target))
    return ColumnCast(value, is_null if stored == "decimal" else is_null_or_nan)


def _from_native_moment(
    source: Operand, stored: StoredType, to: ColumnType, may_be_infinite: bool
) -> ColumnCast:
    sql = source.sql
    is_null = f"{sql} IS NULL"
    # DuckDB has no `isfinite` for nanoseconds with a zone.
    coarse = f"CAST({sql} AS TIMESTAMPTZ)" if stored == "instant" else sql
    is_finite = f"isfinite({coarse})"
    changes_type = (stored == "date") != (to == "date")
    value = f"CAST({whole_microseconds(source)} AS {to.upper()})" if changes_type else sql
    if not may_be_infinite:
        return ColumnCast(value, is_null, may_fail=False)
    if changes_type:
        return ColumnCast(only_if(is_finite, value), is_null)
    all_finite = f"isfinite(min({coarse})) AND isfinite(max({coarse}))"
    return ColumnCast(only_if(is_finite, sql), is_null, all_finite=all_finite)


def _from_text(text: str, target: CastTarget, text_format: TextFormat) -> ColumnCast:
    to = target.type
    if to == "text":
        # Blank text starts outside printable ASCII, so the pattern runs on few values.
        blank = f"{text} NOT BETWEEN '!' AND '~' AND {matches(text, value_formats.PAD)}"
        value = text_sql.trimmed(text) if text_format.trim else text
        return ColumnCast(f"CASE WHEN {blank} THEN NULL ELSE {value} END", "TRUE", may_fail=False)
    if to in NUMERIC:
        text = number_casts.without_currency(text, text_format)
    if own_cast := _from_plain_text(text, target, text_format):
        return ColumnCast(own_cast, text_sql.is_empty(text))
    if text_format.has_only_iso_times:
        day = f"TRY_CAST(left({text}, 10) AS DATE)"
        if to == "date":
            return ColumnCast(day, text_sql.is_empty(text))
        return ColumnCast(f"TRY_CAST({text} AS {target.sql_type})", text_sql.is_empty(text), day)
    missing = text_sql.is_missing(text, text_format.missing)
    if to == "boolean":
        is_true = text_sql.matches_padded(text, _TRUE)
        is_false = text_sql.matches_padded(text, _FALSE)
        return ColumnCast(f"CASE WHEN {is_true} THEN TRUE WHEN {is_false} THEN FALSE END", missing)
    if to in NUMERIC:
        return ColumnCast(number_casts.to_number(text, target, text_format), missing)
    day = date_casts.to_date(text, text_format)
    if to == "date":
        return ColumnCast(day, missing)
    return ColumnCast(date_casts.to_timestamp(text, text_format, target.sql_type), missing, day)


def _from_plain_text(text: str, target: CastTarget, text_format: TextFormat) -> str | None:
    """Returns the engine's own cast where inference has seen that every value suits it."""
    sql_type = "DATE" if target.type == "date" else target.sql_type
    suitable = set()
    if sql_type in ("BIGINT", "DOUBLE"):
        suitable.add("integer")
    if sql_type == "DOUBLE" and text_format.decimal == "." and "." not in text_format.thousands:
        suitable |= {"point", "point3"}
    if sql_type == "DATE" and not text_format.date_format:
        suitable.add("year first")
    if text_format.plain_kinds and text_format.plain_kinds <= suitable:
        return f"TRY_CAST({text} AS {sql_type})"
    return None
