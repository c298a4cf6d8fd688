"""What SQLite needs to mean what DuckDB means. Dates are days, and timestamps microseconds."""

import math
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from dqgate.engines.portable.patterns import compiled
from dqgate.engines.portable.values import Dialect, Unportable, as_count
from dqgate.engines.sqlite.functions import stored_number
from dqgate.engines.type_mapping import SqlType
from dqgate.sql import literal

_DAY = 86_400_000_000
_CIVIL = "{0} * 86400, 'unixepoch'"
_TEMPLATES = {
    "same": "({0} IS {1})",
    "hash": "_dq_hash({0})",
    "sent": "+{0}",  # an expression, to which a caller's converters do not apply
    "strptime": "_dq_strptime({0}, {1})",
    **{f"{sign}(int,int)": f"({{0}} {sign} {{1}})" for sign in "+-%"},
    "*(int,int)": "_dq_whole({0} * {1})",
    "//(int,int)": "({0} / {1})",
    **{f"{sign}(dec,dec)": f"_dq_decimal('{sign}', {{0}}, {{1}})" for sign in "+-*%"},
    "%(float,float)": "_dq_fmod({0}, {1})",
    "round(dec,int)": "_dq_round({0}, {1})",
    **{f"{f}(float)": f"_dq_{f}({{0}})" for f in ("trunc", "floor", "sqrt", "ln", "log10", "exp")},
    "split_part(text,text,int)": "_dq_split_part({0}, {1}, {2})",
    "power(float,float)": "_dq_power({0}, {1})",
    "_finite(float)": "_dq_finite({0})",
    "isnan(float)": "({0} <> {0})",  # NaN is stored as NULL
    **{f"{f}(text,text)": f + "({0}, {1})" for f in ("trim", "ltrim", "rtrim")},
    "_is_ascii(text)": "(length(CAST({0} AS BLOB)) = length({0}))",
    "_translate(text,text,text)": "_dq_translate({0}, {1}, {2})",
    "_search(text,text)": "_dq_search({0}, {1})",
    "_extract(text,text,int)": "_dq_extract({0}, {1}, {2})",
    "_replace_all(text,text,text)": "_dq_replace({0}, {1}, {2})",
    **dict.fromkeys(["_days(date)", "_from_days(int)", "_micros(ts)", "_micros(tstz)"], "{0}"),
    **dict.fromkeys(["_from_micros(int)", "_instant_at(int)"], "{0}"),
    "_add_months(ts,int)": "_dq_add_months({0}, {1})",
    **{
        f"{part}(date)": f"CAST(strftime('%{code}', {_CIVIL}) AS INTEGER)"
        for part, code in (("year", "Y"), ("month", "m"), ("day", "d"))
    },
    "_to_int(dec)": "_dq_whole(_dq_round({0}, 0))",
    "_to_int(float)": "_dq_nearest({0})",
    "_to_date(ts)": "_dq_day({0})",
    "_to_ts(date)": f"({{0}} * {_DAY})",
    **dict.fromkeys(["_to_text(int)", "_to_text(dec)"], "CAST({0} AS TEXT)"),
    "_to_text(date)": f"date({_CIVIL})",
    "_to_text(ts)": "_dq_written({0}, '')",
    "_to_text(float)": "_dq_digits({0})",
    **{f"_read_{k}(text)": f"_dq_read_{k}({{0}})" for k in ("int", "dec", "float")},
    "_read_date(text)": "CAST(julianday({0}) - 2440587.5 AS INTEGER)",
    "sum(dec)": "_dq_decimal_sum({0})",
    **{
        f"{f}(float)": f"_dq_{f}({{0}})"
        for f in ("stddev_samp", "stddev_pop", "var_samp", "var_pop")
    },
    "quantile_cont(float,float)": "_dq_quantile({0}, {1})",
}


class SqliteDialect(Dialect):
    fence = " LIMIT -1 OFFSET 0"

    def __init__(self, zone: ZoneInfo) -> None:
        named = literal(zone.key)
        self.templates = _TEMPLATES | {
            "_to_date(tstz)": f"_dq_day(_dq_local({{0}}, {named}))",
            "_to_ts(tstz)": f"_dq_local({{0}}, {named})",
            "_to_tstz(ts)": f"_dq_instant({{0}}, {named})",
            "_to_text(tstz)": f"_dq_written({{0}}, {named})",
        }

    def literal(self, value: Any, kind: SqlType) -> str:
        if isinstance(value, Decimal):
            stored = stored_number(value)
            if value != value.to_integral() and stored % 1 == 0:
                raise Unportable(f"the number {value}", "SQLite would round it to a whole number")
            value = stored
        if isinstance(value, float):
            return _double(value)
        if isinstance(value, date | int):
            return literal(as_count(value) if isinstance(value, date) else int(value))
        if isinstance(value, str) and "\0" in value:
            return f"CAST(x'{value.encode().hex()}' AS TEXT)"
        return literal(value)

    def holds(self, value: Any) -> bool:
        if isinstance(value, Decimal | int):
            stored = stored_number(Decimal(value))
            return value == (Decimal(repr(stored)) if stored % 1 else stored)
        return super().holds(value)

    def pattern(self, regex: str) -> str:
        compiled(regex)
        return regex

    def rows(self, rows: Sequence[str], names: Sequence[str]) -> str:
        chosen = ", ".join(f"column{index} AS {name}" for index, name in enumerate(names, 1))
        return f"SELECT {chosen} FROM (VALUES {', '.join(rows)})"


def _double(number: float) -> str:
    """SQLite's own parser may be off by the last bit."""
    if not math.isfinite(number):
        return "NULL" if math.isnan(number) else f"({'-' * (number < 0)}9e999)"
    return (
        f"({number!r})"
        if number % 1 == 0 and abs(number) < 1e15
        else f"_dq_read_float('{number!r}')"
    )
