"""SQL that turns a stored value into its column's type, or into NULL where it is not of it.

Engines' own casts round, guess and accept too much, so text must first match a pattern of ours.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from dqgate.checks.params import as_number
from dqgate.columns import NUMERIC, TEMPORAL, ColumnType
from dqgate.sources import spellings
from dqgate.sources.model import TEXTUAL, Stored
from dqgate.sql import any_of, literal, literals, matches, only_if

_TRUE, _FALSE = r"(?i:true|t|yes|y|1(?:\.0*)?)", r"(?i:false|f|no|n|0(?:\.0*)?)"
_BLANKS = " \t\r\n\f\u00a0"
_PAD = "[\\s\u00a0]*"


@dataclass(frozen=True)
class Style:
    """How one source writes its numbers, dates and missing values."""

    decimal: str = "."
    thousands: str = ""  # any one of these characters
    other_minus: bool = False  # whether a negative number may be (5) or 5-
    day_first: bool | None = None  # None: a date such as 01/02/2026 cannot be read
    only_year_first: bool = False  # where the census found no other, the SQL can be short
    plain: frozenset[str] | None = None  # the kinds of value, where all are of `PLAIN_KINDS`
    date_format: str | None = None
    missing: tuple[str, ...] = ()


class Cast(NamedTuple):
    value: str
    missing: str  # true where a NULL `value` is missing and not unreadable; never NULL
    day: str | None = None  # where that is not just the date of `value`
    may_fail: bool = True
    needless: str | None = None  # an aggregate: true where `value` is the stored value throughout


def padded(text: str, pattern: str) -> str:
    return matches(text, f"{_PAD}(?:{pattern}){_PAD}")


def _trimmed(text: str) -> str:
    return f"trim({text}, {literal(_BLANKS)})"


def _replaced(text: str, pattern: str, by: str = "") -> str:
    return f"regexp_replace({text}, {literal(pattern)}, {literal(by)}, 'g')"


def _extracted(text: str, pattern: str, group: int = 1) -> str:
    return f"regexp_extract({text}, {literal(pattern)}, {group})"


def is_empty(text: str) -> str:
    """The only way to be missing in a column of plain values."""
    return f"{text} IS NULL OR {text} = ''"


def is_missing(text: str, style: Style) -> str:
    """Whether text is missing, in a column that is not of text."""
    tokens = "|".join(map(re.escape, spellings.MISSING_TOKENS))
    own = f"{_trimmed(text)} IN ({literals(style.missing)})" if style.missing else "FALSE"
    return any_of([f"{text} IS NULL", padded(text, f"(?i:{tokens})?"), own])


def as_written(sql: str, stored: Stored) -> str:
    if stored in TEXTUAL:
        return sql
    text = f"CAST({sql} AS VARCHAR)"
    if stored == "float":  # pandas turns whole numbers into floats to make room for NaN
        return only_if(f"NOT isnan({sql})", _replaced(text, r"\.0$"))
    return only_if(f"NOT isnan({sql})", text) if stored == "numeric" else text


def cast(sql: str, stored: Stored, to: ColumnType, style: Style, zoned: bool = False) -> Cast:
    """`zoned`: whether some of the column's text has an offset from UTC."""
    if native := _native(sql, stored, to):
        result = native
    elif stored in TEXTUAL:
        result = _from_text(sql, to, style, zoned)
    else:
        result = _from_text(as_written(sql, stored), to, Style(date_format=style.date_format), True)
    tokens = _tokens(sql, stored, to, result.value, style)
    if tokens == "FALSE":
        return result
    kept = f"({tokens}) IS NOT TRUE"
    missing = f"{result.missing} OR NOT {kept}"
    return result._replace(value=only_if(kept, result.value), missing=missing, needless=None)


def _tokens(sql: str, stored: Stored, to: ColumnType, value: str, style: Style) -> str:
    """Whether a value that is of the type is still one of `read.missing`, as -999 may be."""
    if to == "text":
        return f"{value} IN ({literals(style.missing)})" if style.missing else "FALSE"
    tokens = [token for token in style.missing if re.search(r"\w", token)]
    numbers = [n for token in tokens if (n := as_number(token)) is not None and to in NUMERIC]
    written = f"{_trimmed(as_written(sql, stored))} IN ({literals(tokens)})" if tokens else "FALSE"
    return any_of([f"{value} IN ({literals(numbers)})" if numbers else "FALSE", written])


def _native(sql: str, stored: Stored, to: ColumnType) -> Cast | None:
    absent, finite = f"{sql} IS NULL", f"isfinite({sql})"
    if stored == to == "boolean" or (stored, to) in (
        ("integer", "integer"),
        ("integer", "number"),
        ("decimal", "number"),
    ):
        return Cast(sql, absent, may_fail=False)
    if stored in ("float", "numeric") and to == "number":
        # One NaN or infinity shows in the sum.
        return Cast(
            only_if(finite, sql), f"{absent} OR isnan({sql})", needless=f"isfinite(sum({sql}))"
        )
    if stored in ("float", "numeric", "decimal") and to == "integer":
        whole = only_if(f"{sql} = trunc({sql})", f"TRY_CAST({sql} AS BIGINT)")
        return Cast(whole, absent if stored == "decimal" else f"{absent} OR isnan({sql})")
    if stored in ("date", "timestamp", "instant") and to in TEMPORAL:
        # DuckDB has no `isfinite` for nanoseconds with a zone.
        plain = f"CAST({sql} AS TIMESTAMPTZ)" if stored == "instant" else sql
        finite = f"isfinite({plain})"
        if (stored == "date") != (to == "date"):
            return Cast(only_if(finite, f"CAST({sql} AS {to.upper()})"), absent)
        needless = f"isfinite(min({plain})) AND isfinite(max({plain}))"
        return Cast(only_if(finite, sql), absent, needless=needless)
    return None


def _from_text(text: str, to: ColumnType, style: Style, zoned: bool) -> Cast:
    if to == "text":
        # Blank text sorts before "!", so the pattern runs on next to no value.
        blank = f"{text} < '!' AND {matches(text, r'[[:space:]]*')}"
        return Cast(f"CASE WHEN {blank} THEN NULL ELSE {text} END", "TRUE", may_fail=False)
    if plain := _plainly(text, to, style):
        return Cast(plain, is_empty(text))
    missing = is_missing(text, style)
    if to == "boolean":
        truth = f"WHEN {padded(text, _TRUE)} THEN TRUE WHEN {padded(text, _FALSE)} THEN FALSE"
        return Cast(f"CASE {truth} END", missing)
    if to in NUMERIC:
        return Cast(_number(text, to, style), missing)
    day = to_date(text, style)
    return (
        Cast(day, missing)
        if to == "date"
        else Cast(_timestamp(text, day, style, zoned), missing, day)
    )


def _plainly(text: str, to: ColumnType, style: Style) -> str | None:
    """The engine's own cast, where the census has already held each value to a pattern."""
    points = {"point", "point3"} if style.decimal == "." and "." not in style.thousands else set()
    fitting = {
        "integer": ("BIGINT", {"integer"}),
        "number": ("DOUBLE", {"integer", *points}),
        "date": ("DATE", set() if style.date_format else {"year first"}),
    }
    if style.plain and to in fitting and style.plain <= fitting[to][1]:
        return f"TRY_CAST({text} AS {fitting[to][0]})"
    return None


def with_plain_minus(text: str) -> str:
    return _replaced(text, f"^{_PAD}(?:{spellings.OTHER_MINUS}){_PAD}$", r"-\1\2\3")


def _number(text: str, to: ColumnType, style: Style) -> str:
    text = with_plain_minus(text) if style.other_minus else text
    plain = _replaced(text, f"[{style.thousands}\\s\u00a0]") if style.thousands else text
    plain = f"replace({plain}, ',', '.')" if style.decimal == "," else plain
    double = f"TRY_CAST({plain} AS DOUBLE)"
    if to == "number":
        value = f"nullif(nullif({double}, CAST('inf' AS DOUBLE)), CAST('-inf' AS DOUBLE))"
    else:
        exact = f"TRY_CAST({plain} AS DECIMAL(38, 18))"  # a double would round 2**53 + 1
        whole = f"{exact} = trunc({exact}) AND {double} = trunc({double})"
        value = (
            f"CASE WHEN {padded(plain, '[+-]?[0-9]+')} THEN TRY_CAST({plain} AS BIGINT)"
            f" WHEN {whole} THEN TRY_CAST({exact} AS BIGINT) END"
        )
    return only_if(padded(text, spellings.number(style.decimal, style.thousands)), value)


def _has_clock(date_format: str | None) -> bool:
    return bool(date_format and re.search("%-?[HI]", date_format))


def _formatted(text: str, date_format: str) -> str:
    """The local time by `read.date_format`. Any offset is left to `_timestamp`."""
    text = _trimmed(text)
    if "%z" in date_format:
        text = _replaced(text, f" ?{spellings.ZONE}$")
    elif not _has_clock(date_format):
        text = _replaced(text, f"{spellings.TIME}$")
    moment = f"try_strptime({text}, {literal(date_format.replace('%z', '').strip())})"
    return only_if(f"year({moment}) BETWEEN 1000 AND 9999", moment)  # %Y takes "26" for year 26


def to_date(text: str, style: Style) -> str:
    """The date as it is written, whatever time and offset follow."""
    iso = f"WHEN {matches(text, spellings.ISO_DATE)} THEN TRY_CAST({text} AS DATE)"
    if style.date_format:
        own = f"CAST({_formatted(text, style.date_format)} AS DATE)"
        if style.date_format.startswith("%Y-%d"):
            return own
        # Constants, folders and a workbook's date cells are ISO whatever the format.
        return f"coalesce({own}, CASE {_spelled(text, spellings.YEAR_FIRST, '%Y-%m-%d')} END)"
    order = "%m-%d" if style.day_first is False else "%d-%m"
    same = spellings.DATE_KINDS["day is month"]
    branches = [
        _spelled(text, spellings.YEAR_FIRST, "%Y-%m-%d"),
        _spelled(text, spellings.COMPACT, "%Y%m%d"),
        _spelled(text, spellings.DAY_MONTH_NAME, "%d-%b-%y", "%d-%b-%Y"),
        _spelled(text, spellings.MONTH_NAME_DAY, "%b-%d-%y", "%b-%d-%Y"),
        f"WHEN NOT {padded(text, same)} THEN NULL" if style.day_first is None else "",
        _spelled(text, spellings.year_last(), f"{order}-%y", f"{order}-%Y"),
    ]
    return f"CASE {iso} {' '.join(branches[:1] if style.only_year_first else branches)} END"


def _spelled(text: str, pattern: str, *formats: str) -> str:
    parts = _replaced(
        _extracted(text, f"^{_PAD}({pattern})(?:{spellings.TIME})?{_PAD}$"), "[-/., ]+", "-"
    )
    if "%b" in formats[0]:
        parts = _replaced(parts, "([A-Za-z]{3})[A-Za-z]*", r"\1")
    parsed = ", ".join(f"try_strptime({parts}, '{spelling}')" for spelling in formats)
    whole = padded(text, f"(?:{pattern})(?:{spellings.TIME})?")
    return f"WHEN {whole} THEN CAST(coalesce({parsed}) AS DATE)"


def _timestamp(text: str, day: str, style: Style, zoned: bool) -> str:
    def part(pattern: str, group: int) -> str:
        return f"coalesce(TRY_CAST({_extracted(text, pattern, group)} AS DOUBLE), 0)"

    hour, minute, second = (part(spellings.CLOCK, group) for group in (1, 2, 3))
    half = f"upper({_extracted(text, spellings.CLOCK, 4)})"
    hours = (
        f"CASE {half} WHEN 'AM' THEN {hour} % 12 WHEN 'PM' THEN {hour} % 12 + 12 ELSE {hour} END"
    )
    micros = f"CAST((({hours}) * 3600 + {minute} * 60 + {second}) * 1e6 AS BIGINT)"
    local = f"(CAST({day} AS TIMESTAMP) + to_microseconds({micros}))"
    if style.date_format and _has_clock(style.date_format):
        local = f"coalesce({_formatted(text, style.date_format)}, {local})"
    if not zoned:
        return local
    offset = rf"([+-])(\d\d):?(\d\d)?{_PAD}$"
    sign = f"CASE {_extracted(text, offset)} WHEN '-' THEN -1 ELSE 1 END"
    minutes = f"CAST({sign} * ({part(offset, 2)} * 60 + {part(offset, 3)}) AS BIGINT)"
    instant = f"timezone('UTC', {local} - to_minutes({minutes}))"
    return f"CASE WHEN {has_zone(text)} THEN {instant} ELSE CAST({local} AS TIMESTAMPTZ) END"


def has_zone(text: str) -> str:
    return matches(text, f".*{spellings.CLOCK} ?{spellings.ZONE}{_PAD}")
