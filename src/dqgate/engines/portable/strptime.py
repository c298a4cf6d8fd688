"""Builds `try_strptime` from patterns and arithmetic, as each engine's own accepts other text."""

import re

from dqgate.engines.portable.calls import CallBuilder
from dqgate.engines.portable.signatures import STRPTIME
from dqgate.engines.portable.values import Unportable, Value
from dqgate.sql import literal

_MONTHS = "january february march april may june july august september october november december"
_SHORT_MONTHS = [month[:3] for month in _MONTHS.split()]
# The pattern for each code of a format, such as %Y.
_FIELDS = {
    "Y": r"\d{1,4}",
    "y": r"\d\d?",
    "m": r"\d\d?",
    "d": r"\d\d?",
    "b": f"(?i:{'|'.join(_SHORT_MONTHS)})",
    "B": f"(?i:{'|'.join(_MONTHS.split())})",
    "H": r"[01]\d|2[0-3]|\d",
    "I": r"1[0-2]|0?[1-9]",
    "M": r"[0-5]?\d",
    "S": r"[0-5]?\d",
    "f": r"\d{1,6}",
    "p": "(?i:[ap]m)",
}
# Directly before another field, as in %Y%m%d, a number takes all the digits that it can.
_FULL_WIDTH_FIELDS = _FIELDS | {"Y": r"\d{4}", "y": r"\d\d", "m": r"\d\d", "d": r"\d\d"}


def try_strptime(calls: CallBuilder, text: Value, date_format: Value) -> Value:
    """Returns the timestamp that the text spells in a constant format, or NULL if it does not."""
    if not calls.dialect.derives(STRPTIME):
        return Value(calls.dialect.spell(STRPTIME, text.sql, date_format.sql), "ts")
    regex, codes = _regex_for(date_format.constant)
    pattern = literal(rf"^\s*{regex}\s*$")
    fields = {code: f"regexp_extract(x, {pattern}, {group})" for group, code in enumerate(codes, 1)}

    def parsed(text: Value) -> Value:
        iso_date = calls.expand(_iso_date(fields), text)
        day = calls.let(iso_date, lambda written: calls.convert(written, "date"))
        moment = f"CAST(y AS TIMESTAMP) + to_microseconds({_time_of_day(fields)})"
        return calls.expand(f"CASE WHEN regexp_matches(x, {pattern}) THEN {moment} END", text, day)

    return calls.let(text, parsed)


def _regex_for(date_format: str) -> tuple[str, list[str]]:
    """Returns a pattern with a group for each field of the format, and the fields' codes."""
    regex = ""
    codes = []
    pieces = re.findall(r"%-?.|\s+|.", date_format)
    for piece, following in zip(pieces, [*pieces[1:], ""], strict=True):
        if not piece.startswith("%"):
            regex += r"\s+" if piece.isspace() else re.escape(piece)
            continue
        code = piece[-1]
        if code not in _FIELDS:
            raise Unportable(f"{piece} in read.date_format")
        patterns = _FULL_WIDTH_FIELDS if "%" in following else _FIELDS
        regex += f"({patterns[code]})"
        codes.append(code)
    return regex, codes


def _padded(digits: str, width: int) -> str:
    return f"right('000' || {digits}, {width})"


def _iso_date(fields: dict[str, str]) -> str:
    """Returns SQL for the date as YYYY-MM-DD, given SQL for the text of each field."""
    year = _padded(fields.get("Y", "'1900'"), 4)
    month = _padded(fields.get("m", "'1'"), 2)
    day = _padded(fields.get("d", "'1'"), 2)
    if "y" in fields:
        short_year = _padded(fields["y"], 2)
        year = f"CASE WHEN {short_year} < '69' THEN '20' ELSE '19' END || {short_year}"
    if month_name := fields.get("b") or fields.get("B"):
        branches = (
            f"WHEN '{name}' THEN '{number:02}'" for number, name in enumerate(_SHORT_MONTHS, 1)
        )
        month = f"CASE _lower(left({month_name}, 3)) {' '.join(branches)} END"
    return f"{year} || '-' || {month} || '-' || {day}"


def _time_of_day(fields: dict[str, str]) -> str:
    """Returns SQL for the microseconds since midnight, given SQL for the text of each field."""

    def number(code: str) -> str:
        return f"_read_int({fields[code]})" if code in fields else "0"

    hour_of_12 = number("I")
    if "p" in fields:
        afternoon = f"CASE _lower({fields['p']}) WHEN 'pm' THEN 12 ELSE 0 END"
        hour_of_12 = f"{hour_of_12} % 12 + {afternoon}"
    hours = f"({number('H')} + {hour_of_12})"  # A format has at most one of the two.
    seconds = f"(({hours} * 60 + {number('M')}) * 60 + {number('S')})"
    fraction = f"_read_int(left({fields['f']} || '00000', 6))" if "f" in fields else "0"
    return f"{seconds} * 1000000 + {fraction}"
