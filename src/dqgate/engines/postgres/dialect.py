"""What PostgreSQL 14 and later needs to mean what DuckDB means."""

from typing import Any

from dqgate.engines.portable.patterns import translated
from dqgate.engines.portable.values import Dialect, Unportable
from dqgate.engines.type_mapping import SqlType

_TYPES: dict[SqlType, str] = {
    "bool": "boolean",
    "int": "bigint",
    "span": "bigint",
    "dec": "numeric",
    "float": "float8",
    "date": "date",
    "ts": "timestamp",
    "tstz": "timestamptz",
}
_MICROS = "(extract(epoch FROM {0}) * 1000000)::bigint"
_SINCE = "(({0})::text || ' microseconds')::interval"  # a product would go through a double
_KINDS = ("dec", "float", "date", "ts", "tstz")
_TEMPLATES = {
    "hash": "hash_record_extended(ROW({0}), 0)",
    "ordered": '({0} COLLATE "C")',
    # NaN is above infinity. As two comparisons, an index serves this and its opposite.
    **{f"isfinite({k})": "({0} > '-infinity' AND {0} < 'infinity')" for k in _KINDS},
    "isnan(dec)": "({0} = 'NaN')",
    **{f"{f}({k})": f + "({0})" for f in ("trunc", "floor", "ceil") for k in ("dec", "float")},
    "round(dec,int)": "round(({0})::numeric, ({1})::int)",
    "%(float,float)": "(({0})::numeric % ({1})::numeric)::float8",
    "strpos(text,text)": "strpos({0}, {1})",
    "_upper(text)": '(upper({0} COLLATE "C") COLLATE "C")',
    "_lower(text)": '(lower({0} COLLATE "C") COLLATE "C")',
    "_search(text,text)": "({0} ~ {1})",
    "_extract(text,text,int)": (
        "CASE WHEN {0} IS NOT NULL THEN coalesce((regexp_match({0}, {1}))[{2}], '') END"
    ),
    "_replace_all(text,text,text)": "regexp_replace({0}, {1}, {2}, 'g')",
    "_days(date)": "({0} - DATE '1970-01-01')",
    "_from_days(int)": "(DATE '1970-01-01' + ({0})::int)",
    "_micros(ts)": _MICROS,
    "_micros(tstz)": _MICROS,
    "_from_micros(int)": f"(TIMESTAMP 'epoch' + {_SINCE})",
    "_instant_at(int)": f"(TIMESTAMPTZ 'epoch' + {_SINCE})",
    "_add_months(ts,int)": "({0} + make_interval(months => ({1})::int))",
    **{f"{f}(date)": f"date_part('{f}', {{0}})::int" for f in ("year", "month", "day")},
    "_to_float(dec)": "CAST({0} AS float8)",
    "_to_ts(date)": "CAST({0} AS timestamp)",
    "_to_ts(tstz)": "CAST({0} AS timestamp)",
    "_to_tstz(ts)": "CAST({0} AS timestamptz)",
    **{f"_to_text({k})": "CAST({0} AS text)" for k in ("int", "dec", "date", "ts", "tstz")},
    "_digits(float)": "CAST({0} AS text)",
    "_read_int(text)": (
        "CASE WHEN length({0}) < 19 THEN ({0})::bigint WHEN ({0})::numeric"
        " BETWEEN -9223372036854775808 AND 9223372036854775807 THEN ({0})::bigint END"
    ),
    "_read_dec(text)": "CASE WHEN abs(({0})::numeric) < 1e20 THEN round(({0})::numeric, 18) END",
    "_read_float(text)": (
        "CASE WHEN abs(({0})::numeric) < 2.5e-324 THEN 0"
        " WHEN abs(({0})::numeric) <= 1.7976931348623158e308 THEN ({0})::float8 END"
    ),
    **{f"{f}(text)": f + '({0} COLLATE "C")' for f in ("min", "max")},
    **dict.fromkeys(["min(bool)", "bool_and(bool)"], "bool_and({0})"),
    **dict.fromkeys(["max(bool)", "bool_or(bool)"], "bool_or({0})"),
    "_dq_keys(int)": "bit_count(bit_or(1::bigint << ({0} & 63)::int)::bit(64))",
}


def text_literal(text: str) -> str:
    if "\0" in text:
        raise Unportable("text with a NUL character", "PostgreSQL cannot hold one")
    escaped = text.replace("'", "''")
    return "E'" + escaped.replace("\\", "\\\\") + "'" if "\\" in text else f"'{escaped}'"


def _escape(point: int) -> str:
    return rf"\u{point:04x}" if point <= 0xFFFF else rf"\U{point:08x}"


class PostgresDialect(Dialect):
    templates = _TEMPLATES
    fence = " OFFSET 0"

    def literal(self, value: Any, kind: SqlType) -> str:
        if value is not None and kind in ("bool", "int"):
            return f"({value})" if value < 0 else str(value).upper()
        written = "NULL" if value is None else text_literal(str(value))
        return f"{written}::{_TYPES.get(kind, 'text')}"

    def pattern(self, regex: str) -> str:
        return translated(regex, _escape, "$")
