"""Writes the values of two columns as text that is equal exactly where the values are.

The two may come from different file formats, and so have different types. No type holds every
64-bit integer, decimal, double and unreadable value, but text does.
"""

from dqgate.checks.exact import Operand, has_nanoseconds, nanosecond, whole_microseconds
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.sources.inference.casting.text_sql import is_missing
from dqgate.sources.inference.value_formats import PAD
from dqgate.sql import literal, matches, only_if, replaced

_DIGITS_IN_A_DOUBLE = 15
_DECIMAL = r"-?(?:0|[1-9]\d*)\.\d+"
_FRACTION = r"\.\d+"
_ISO_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
_OFFSET = r"(?:Z|[+-]\d\d(?::?\d\d)?)"


def comparable_text(column: Column, other: Column, as_doubles: bool) -> str:
    """Returns SQL for a column's value, in the form in which it is compared with the other's.

    It is NULL for a missing value, and an unreadable one stays as it is written. `as_doubles`
    says that either side stores binary floats, which have no digits beyond those of a double.
    """
    if column.void and other.type == "text" and not other.void:
        # A word such as "none" is missing where it stands alone, and a value among other text.
        text = only_if(f"NOT {matches(_written(column), PAD)}", _written(column))
    elif column.nested_type:
        text = _nested(column)
    elif column.type in NUMERIC and as_doubles:
        text = _number(column, as_doubles)
    elif not (other.void or _family(column) == _family(other)):
        text = _as_written(column, other)
    elif column.type in NUMERIC:
        text = _number(column, as_doubles)
    elif column.type == "timestamp":
        text = _timestamp(column, other)
    else:
        text = f"CAST({column.sql} AS VARCHAR)"
    if column.unreadable == "FALSE":
        return text
    return f"CASE WHEN {column.unreadable} THEN {_written(column)} ELSE {text} END"


def _family(column: Column) -> str:
    if column.type in NUMERIC:
        return "number"
    return "time" if column.type in TEMPORAL else column.type


def _written(column: Column) -> str:
    return f"CAST({column.written} AS VARCHAR)"


def _as_written(column: Column, other: Column) -> str:
    """Returns the text of a value whose two columns differ in kind.

    One stray word makes a column text, and so does JSON's lack of a type for times.
    """
    text = column.text
    if column.type == "text":  # The other side reads a word such as "n/a" as missing.
        text = only_if(f"NOT ({is_missing(text, ())})", text)
    if column.type in NUMERIC or other.type in NUMERIC:
        return f"CASE WHEN {matches(text, _DECIMAL)} THEN {_trimmed(text)} ELSE {text} END"
    if column.type in TEMPORAL or other.type in TEMPORAL:
        return _iso_time(text, column if column.type in TEMPORAL else other)
    return text


def _iso_time(text: str, typed: Column) -> str:
    """Returns text in one spelling where it is an ISO time. `typed` is the side that has times."""
    fraction = _trimmed(f"regexp_extract({text}, {literal(_FRACTION)})")
    seconds = replaced(text, _FRACTION)
    in_utc = f"CAST(timezone('UTC', TRY_CAST({seconds} AS TIMESTAMPTZ)) AS VARCHAR)"
    on_the_clock = f"CAST(TRY_CAST({seconds} AS TIMESTAMP) AS VARCHAR) || {fraction}"
    zoned = f"{in_utc} || {fraction} || 'Z'"
    if typed.type == "date":
        on_the_clock = replaced(on_the_clock, " 00:00:00$")
    without_offset = zoned if "TZ" in typed.sql_type else on_the_clock
    return (
        f"coalesce(CASE WHEN {matches(text, _ISO_TIME)} THEN {without_offset}"
        f" WHEN {matches(text, _ISO_TIME + _OFFSET)} THEN {zoned} END, {text})"
    )


def _nested(column: Column) -> str:
    """Returns a list or a record as JSON without spaces."""
    if column.type != "text":
        return f"CAST(to_json({column.sql}) AS VARCHAR)"
    return f"coalesce(CAST(TRY(json({column.sql})) AS VARCHAR), {column.sql})"


def _trimmed(digits: str) -> str:
    """Returns a number that has a decimal point, without the zeros at its end."""
    return f"rtrim(rtrim({digits}, '0'), '.')"


def _number(column: Column, as_doubles: bool) -> str:
    """Returns a number's digits, with no zero to spare and, where that is exact, no exponent."""
    text = f"CAST({column.sql} AS VARCHAR)"
    if column.sql_type != "DOUBLE":
        return f"CASE WHEN contains({text}, '.') THEN {_trimmed(text)} ELSE {text} END"
    value, written = column.sql, _written(column)
    cases = []
    if not as_doubles:  # Text may have more digits than the double that the checks read.
        is_long = f"strlen({written}) > {_DIGITS_IN_A_DOUBLE} AND {matches(written, _DECIMAL)}"
        is_that_number = f"TRY_CAST({written} AS DOUBLE) = {value} AND {value} <> 0"
        cases.append(f"WHEN {is_long} AND {is_that_number} THEN {_trimmed(written)}")
    small = f"CAST(TRY_CAST({text} AS DECIMAL(38, 37)) AS VARCHAR)"
    large = f"CAST(TRY_CAST({text} AS DECIMAL(38, 0)) AS VARCHAR)"
    cases += [
        f"WHEN {value} = 0 THEN '0'",
        f"WHEN abs({value}) >= 1e-4 AND abs({value}) < 1e15 THEN {_trimmed(text)}",
        f"WHEN abs({value}) >= 1e-20 AND abs({value}) < 1 THEN {_trimmed(small)}",
        f"WHEN contains({text}, 'e+') THEN coalesce({large}, {text})",
        f"WHEN contains({text}, 'e') THEN {text}",
    ]
    return f"CASE {' '.join(cases)} ELSE {_trimmed(text)} END"


def _timestamp(column: Column, other: Column) -> str:
    """Returns a time to the nanosecond: in UTC if either side has a zone, and else as it is."""
    operand = Operand.of_sql(column.sql, column.sql_type)
    moment = str(whole_microseconds(operand))
    is_zoned = "TZ" in column.sql_type or "TZ" in other.sql_type
    clock = f"timezone('UTC', CAST({moment} AS TIMESTAMPTZ))" if is_zoned else moment
    text = f"CAST({clock} AS VARCHAR)"
    is_midnight = f"CAST({moment} AS TIMESTAMP) = CAST({moment} AS DATE)"
    if has_nanoseconds(operand):
        rest = nanosecond(operand)
        full = f"strftime({clock}, '%Y-%m-%d %H:%M:%S.%f') || printf('%03d', {rest})"
        text = f"CASE WHEN {rest} = 0 THEN {text} ELSE {replaced(full, '0+$')} END"
        is_midnight += f" AND {rest} = 0"
    if is_zoned:
        text = f"{text} || 'Z'"
    if other.type == "date":  # Spreadsheets and pandas store a date as its midnight.
        day = f"CAST(CAST({moment} AS DATE) AS VARCHAR)"
        return f"coalesce({only_if(is_midnight, day)}, {text})"
    return text
