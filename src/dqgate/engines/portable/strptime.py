"""`try_strptime` out of patterns and arithmetic, since each engine's own accepts other text."""

import re

from dqgate.engines.portable.calls import Calls
from dqgate.engines.portable.values import Unportable, Value
from dqgate.sql import literal

_MONTHS = "january february march april may june july august september october november december"
_SHORT = [month[:3] for month in _MONTHS.split()]
_FIELDS = {
    "Y": r"\d{1,4}",
    "y": r"\d\d?",
    "m": r"\d\d?",
    "d": r"\d\d?",
    "b": f"(?i:{'|'.join(_SHORT)})",
    "B": f"(?i:{'|'.join(_MONTHS.split())})",
    "H": r"[01]\d|2[0-3]|\d",
    "I": r"1[0-2]|0?[1-9]",
    "M": r"[0-5]?\d",
    "S": r"[0-5]?\d",
    "f": r"\d{1,6}",
    "p": "(?i:[ap]m)",
}


def try_strptime(calls: Calls, text: Value, spelling: Value) -> Value:
    if "strptime" in calls.dialect.templates:
        return Value(calls.template("strptime", "", text.sql, spelling.sql), "ts")
    regex, codes = "", []
    pieces = re.findall(r"%-?.|\s+|.", spelling.constant)
    for piece, after in zip(pieces, [*pieces[1:], ""], strict=True):
        if not piece.startswith("%"):
            regex += r"\s+" if piece.isspace() else re.escape(piece)
        elif (code := piece[-1]) in _FIELDS:
            # Side by side, as in %Y%m%d, a number takes all the digits that it can.
            full = {"Y": r"\d{4}", **dict.fromkeys("ymd", r"\d\d")} if "%" in after else {}
            regex += f"({full.get(code, _FIELDS[code])})"
            codes.append(code)
        else:
            raise Unportable(f"{piece} in read.date_format")
    pattern = literal(rf"^\s*{regex}\s*$")
    found = {code: f"regexp_extract(x, {pattern}, {n})" for n, code in enumerate(codes, 1)}

    def parsed(text: Value) -> Value:
        day = calls.once(
            calls.expand(_iso_date(found), text), lambda iso: calls.convert(iso, "date")
        )
        moment = f"CAST(y AS TIMESTAMP) + to_microseconds({_microseconds(found)})"
        return calls.expand(f"CASE WHEN regexp_matches(x, {pattern}) THEN {moment} END", text, day)

    return calls.once(text, parsed)


def _padded(digits: str, width: int) -> str:
    return f"right('000' || {digits}, {width})"


def _iso_date(found: dict[str, str]) -> str:
    year, month = _padded(found.get("Y", "'1900'"), 4), _padded(found.get("m", "'1'"), 2)
    if "y" in found:
        short = _padded(found["y"], 2)
        year = f"CASE WHEN {short} < '69' THEN '20' ELSE '19' END || {short}"
    if name := found.get("b") or found.get("B"):
        numbers = " ".join(f"WHEN '{m}' THEN '{n:02}'" for n, m in enumerate(_SHORT, 1))
        month = f"CASE _lower(left({name}, 3)) {numbers} END"
    return f"{year} || '-' || {month} || '-' || " + _padded(found.get("d", "'1'"), 2)


def _microseconds(found: dict[str, str]) -> str:
    if "f" in found:
        found = found | {"f": f"left({found['f']} || '00000', 6)"}
    hour, half, minute, second, fraction = (
        f"_read_int({found[code]})" if code in found else "0" for code in "HIMSf"
    )
    if "p" in found:
        half = f"{half} % 12 + CASE _lower({found['p']}) WHEN 'pm' THEN 12 ELSE 0 END"
    return f"((({hour} + {half}) * 60 + {minute}) * 60 + {second}) * 1000000 + {fraction}"
