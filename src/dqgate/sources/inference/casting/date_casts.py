"""SQL that reads dates and timestamps from text."""

import re

from dqgate.sources.inference import value_formats
from dqgate.sources.inference.casting.text_format import (
    TextFormat,
    extracted,
    padded,
    replaced,
    trimmed,
)
from dqgate.sources.inference.value_formats import PAD
from dqgate.sql import literal, matches, only_if

_MICROSECOND = r":\d\d\.\d{6}"


def _has_clock(date_format: str | None) -> bool:
    return bool(date_format and re.search("%-?[HI]", date_format))


def _formatted(text: str, date_format: str) -> str:
    """The local time by `read.date_format`. Any offset is left to `to_timestamp`."""
    text = trimmed(text)
    if "%z" in date_format:
        text = replaced(text, f" ?{value_formats.ZONE}$")
    elif not _has_clock(date_format):
        text = replaced(text, f"{value_formats.TIME}$")
    moment = f"try_strptime({text}, {literal(date_format.replace('%z', '').strip())})"
    return only_if(f"year({moment}) BETWEEN 1000 AND 9999", moment)  # %Y takes "26" for year 26


def to_date(text: str, style: TextFormat) -> str:
    """The date as it is written, whatever time and offset follow."""
    iso = f"WHEN {matches(text, value_formats.ISO_DATE)} THEN TRY_CAST({text} AS DATE)"
    if style.date_format:
        own = f"CAST({_formatted(text, style.date_format)} AS DATE)"
        if style.date_format.startswith("%Y-%d"):
            return own
        # Constants, folders and a workbook's date cells are ISO whatever the format.
        return f"coalesce({own}, CASE {_spelled(text, value_formats.YEAR_FIRST, '%Y-%m-%d')} END)"
    order = "%m-%d" if style.day_first is False else "%d-%m"
    same = value_formats.DATE_KINDS["day is month"]
    branches = [
        _spelled(text, value_formats.YEAR_FIRST, "%Y-%m-%d"),
        _spelled(text, value_formats.COMPACT, "%Y%m%d"),
        _spelled(text, value_formats.DAY_MONTH_NAME, "%d-%b-%y", "%d-%b-%Y"),
        _spelled(text, value_formats.MONTH_NAME_DAY, "%b-%d-%y", "%b-%d-%Y"),
        f"WHEN NOT {padded(text, same)} THEN NULL" if style.day_first is None else "",
        _spelled(text, value_formats.year_last(), f"{order}-%y", f"{order}-%Y"),
    ]
    return f"CASE {iso} {' '.join(branches[:1] if style.only_year_first else branches)} END"


def _spelled(text: str, pattern: str, *formats: str) -> str:
    parts = replaced(
        extracted(text, f"^{PAD}({pattern})(?:{value_formats.TIME})?{PAD}$"), "[-/., ]+", "-"
    )
    if "%b" in formats[0]:
        parts = replaced(parts, "([A-Za-z]{3})[A-Za-z]*", r"\1")
    parsed = ", ".join(f"try_strptime({parts}, '{spelling}')" for spelling in formats)
    whole = padded(text, f"(?:{pattern})(?:{value_formats.TIME})?")
    return f"WHEN {whole} THEN CAST(coalesce({parsed}) AS DATE)"


def to_timestamp(text: str, style: TextFormat, sql_type: str) -> str:
    """The timestamp in this type, or NULL where the type cannot hold it exactly."""
    day, zoned = to_date(text, style), "TZ" in sql_type
    if not style.nanoseconds:
        return _in_microseconds(text, day, style, zoned)
    if not sql_type.endswith("_NS"):
        return only_if(f"NOT {has_nanoseconds(text)}", _in_microseconds(text, day, style, zoned))
    cut = replaced(text, rf"({_MICROSECOND})\d+", r"\1")
    micros = f"epoch_us({_in_microseconds(cut, day, style, zoned)})"
    digits = extracted(text, rf"{_MICROSECOND}(\d+)")
    nanos = f"CAST({micros} AS HUGEINT) * 1000 + CAST(rpad({digits}, 3, '0') AS INTEGER)"
    # Nanoseconds in 64 bits reach from 1677 to 2262.
    moment = f"TRY(make_timestamp_ns(TRY_CAST({nanos} AS BIGINT)))"
    return f"TRY_CAST(CAST({moment} AS VARCHAR) || '+00' AS {sql_type})" if zoned else moment


def has_nanoseconds(text: str) -> str:
    return f"regexp_matches({text}, {literal(f'{_MICROSECOND}0*[1-9]')})"


def _in_microseconds(text: str, day: str, style: TextFormat, zoned: bool) -> str:
    def part(pattern: str, group: int) -> str:
        return f"coalesce(TRY_CAST({extracted(text, pattern, group)} AS DOUBLE), 0)"

    hour, minute, second = (part(value_formats.CLOCK, group) for group in (1, 2, 3))
    half = f"upper({extracted(text, value_formats.CLOCK, 4)})"
    hours = (
        f"CASE {half} WHEN 'AM' THEN {hour} % 12 WHEN 'PM' THEN {hour} % 12 + 12 ELSE {hour} END"
    )
    micros = f"CAST((({hours}) * 3600 + {minute} * 60 + {second}) * 1e6 AS BIGINT)"
    local = f"(CAST({day} AS TIMESTAMP) + to_microseconds({micros}))"
    if style.date_format and _has_clock(style.date_format):
        local = f"coalesce({_formatted(text, style.date_format)}, {local})"
    if not zoned:
        return local
    offset = rf"([+-])(\d\d):?(\d\d)?{PAD}$"
    sign = f"CASE {extracted(text, offset)} WHEN '-' THEN -1 ELSE 1 END"
    minutes = f"CAST({sign} * ({part(offset, 2)} * 60 + {part(offset, 3)}) AS BIGINT)"
    instant = f"timezone('UTC', {local} - to_minutes({minutes}))"
    return f"CASE WHEN {has_zone(text)} THEN {instant} ELSE CAST({local} AS TIMESTAMPTZ) END"


def has_zone(text: str) -> str:
    return matches(text, f".*{value_formats.CLOCK} ?{value_formats.ZONE}{PAD}")
