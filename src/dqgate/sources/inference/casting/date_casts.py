"""SQL that reads dates and timestamps from text."""

import re

from dqgate.sources.inference import value_formats
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.casting.text_sql import extracted, matches_padded, trimmed
from dqgate.sources.inference.value_formats import PAD
from dqgate.sql import literal, matches, only_if, replaced

_MICROSECOND = r":\d\d\.\d{6}"
_YEAR_LAST_KINDS = ("day first", "month first", "day is month", "dotted", "either first")


def to_date(text: str, text_format: TextFormat) -> str:
    """Returns SQL for the date as it is written, whatever time and offset follow."""
    year_first = _when_written_as(text, value_formats.YEAR_FIRST, "%Y-%m-%d")
    if text_format.date_format:
        own = f"CAST({_by_date_format(text, text_format.date_format)} AS DATE)"
        if text_format.date_format.startswith("%Y-%d"):
            return own
        # Constants, folders and a workbook's date cells are ISO whatever the format.
        return f"coalesce({own}, CASE {year_first} END)"

    # A branch takes thousands of characters on some engines, so only those in use are written.
    branches = [f"WHEN {matches(text, value_formats.ISO_DATE)} THEN TRY_CAST({text} AS DATE)"]
    if text_format.may_hold("year first"):
        branches.append(year_first)
    if text_format.may_hold("integer", "text"):  # With a time, 20260212 is of the kind "text".
        branches.append(_when_written_as(text, value_formats.COMPACT, "%Y%m%d"))
    if text_format.may_hold("named month"):
        day_month = _when_written_as(text, value_formats.DAY_MONTH_NAME, "%d-%b-%y", "%d-%b-%Y")
        month_day = _when_written_as(text, value_formats.MONTH_NAME_DAY, "%b-%d-%y", "%b-%d-%Y")
        branches += [day_month, month_day]
    if text_format.may_hold(*_YEAR_LAST_KINDS):
        if text_format.day_first is None:  # Only a date such as 05/05/2026 needs no order.
            needs_no_order = matches_padded(text, value_formats.DATE_KINDS["day is month"])
            branches.append(f"WHEN NOT {needs_no_order} THEN NULL")
        order = "%m-%d" if text_format.day_first is False else "%d-%m"
        year_last = value_formats.year_last()
        branches.append(_when_written_as(text, year_last, f"{order}-%y", f"{order}-%Y"))
    return f"CASE {' '.join(branches)} END"


def _when_written_as(text: str, pattern: str, *formats: str) -> str:
    """Returns a WHEN clause that reads dates of this pattern by the first format that fits.

    The formats have dashes between their fields, whatever separates them in the text.
    """
    with_time = f"(?:{value_formats.TIME})?"
    fields = replaced(extracted(text, f"^{PAD}({pattern}){with_time}{PAD}$"), "[-/., ]+", "-")
    if "%b" in formats[0]:
        fields = replaced(fields, "([A-Za-z]{3})[A-Za-z]*", r"\1")
    parsed = ", ".join(f"try_strptime({fields}, '{one}')" for one in formats)
    is_written_so = matches_padded(text, f"(?:{pattern}){with_time}")
    return f"WHEN {is_written_so} THEN CAST(coalesce({parsed}) AS DATE)"


def _by_date_format(text: str, date_format: str) -> str:
    """Returns SQL for the local time by `read.date_format`, without any offset."""
    text = trimmed(text)
    if "%z" in date_format:
        text = replaced(text, f" ?{value_formats.ZONE}$")
    elif not _has_time(date_format):
        text = replaced(text, f"{value_formats.TIME}$")
    moment = f"try_strptime({text}, {literal(date_format.replace('%z', '').strip())})"
    return only_if(f"year({moment}) BETWEEN 1000 AND 9999", moment)  # %Y takes "26" for year 26.


def _has_time(date_format: str) -> bool:
    return bool(re.search("%-?[HI]", date_format))


def to_timestamp(text: str, text_format: TextFormat, sql_type: str) -> str:
    """Returns SQL for the timestamp, which is NULL where `sql_type` cannot hold it exactly."""
    day = to_date(text, text_format)
    is_zoned = "TZ" in sql_type
    if not text_format.nanoseconds:
        return _in_microseconds(text, day, text_format, is_zoned)
    if not sql_type.endswith("_NS"):
        moment = _in_microseconds(text, day, text_format, is_zoned)
        return only_if(f"NOT {has_nanoseconds(text)}", moment)
    without_nanos = replaced(text, rf"({_MICROSECOND})\d+", r"\1")
    micros = f"epoch_us({_in_microseconds(without_nanos, day, text_format, is_zoned)})"
    digits = extracted(text, rf"{_MICROSECOND}(\d+)")
    nanos = f"CAST({micros} AS HUGEINT) * 1000 + CAST(rpad({digits}, 3, '0') AS INTEGER)"
    return from_nanoseconds(nanos, sql_type)


def from_nanoseconds(count: str, sql_type: str) -> str:
    """Returns SQL for the time so long after 1970. In 64 bits it reaches from 1677 to 2262."""
    moment = f"TRY(make_timestamp_ns(TRY_CAST({count} AS BIGINT)))"
    if "TZ" not in sql_type:
        return moment
    return f"TRY_CAST(CAST({moment} AS VARCHAR) || '+00' AS {sql_type})"


def _in_microseconds(text: str, day: str, text_format: TextFormat, is_zoned: bool) -> str:
    """Returns SQL for the text's time on the date `day`, as an instant if `is_zoned`."""
    local = f"(CAST({day} AS TIMESTAMP) + to_microseconds({_microseconds_of_day(text)}))"
    if text_format.date_format and _has_time(text_format.date_format):
        local = f"coalesce({_by_date_format(text, text_format.date_format)}, {local})"
    if not is_zoned:
        return local
    instant = f"timezone('UTC', {local} - to_minutes({_offset_minutes(text)}))"
    return f"CASE WHEN {has_zone(text)} THEN {instant} ELSE CAST({local} AS TIMESTAMPTZ) END"


def _microseconds_of_day(text: str) -> str:
    hour, minute, second = (_number_in(text, value_formats.CLOCK, group) for group in (1, 2, 3))
    half = extracted(text, value_formats.CLOCK, 4)  # AM, PM or empty
    # On other engines `upper` brings a table of all letters, so each case is listed instead.
    afternoon = f"CASE WHEN {half} IN ('PM', 'pm', 'Pm', 'pM') THEN 12 ELSE 0 END"
    hours = f"CASE WHEN {half} = '' THEN {hour} ELSE {hour} % 12 + {afternoon} END"
    return f"CAST((({hours}) * 3600 + {minute} * 60 + {second}) * 1e6 AS BIGINT)"


def _offset_minutes(text: str) -> str:
    offset = rf"([+-])(\d\d):?(\d\d)?{PAD}$"
    sign = f"CASE {extracted(text, offset)} WHEN '-' THEN -1 ELSE 1 END"
    hours = _number_in(text, offset, 2)
    minutes = _number_in(text, offset, 3)
    return f"CAST({sign} * ({hours} * 60 + {minutes}) AS BIGINT)"


def _number_in(text: str, pattern: str, group: int) -> str:
    """Returns SQL for the number in a group of the pattern, which is 0 where there is none."""
    return f"coalesce(TRY_CAST({extracted(text, pattern, group)} AS DOUBLE), 0)"


def has_nanoseconds(text: str) -> str:
    return f"regexp_matches({text}, {literal(f'{_MICROSECOND}0*[1-9]')})"


def has_zone(text: str) -> str:
    return matches(text, f".*{value_formats.CLOCK} ?{value_formats.ZONE}{PAD}")
