"""What Spark 4 needs to mean what DuckDB means. None of it is a Python function."""

from typing import Any

from dqgate.engines.portable.patterns import translated
from dqgate.engines.portable.values import Dialect, as_count
from dqgate.engines.spark.backtracking import refuse_runaway
from dqgate.engines.type_mapping import SqlType

_TYPES: dict[SqlType, str] = {
    "bool": "BOOLEAN",
    "int": "BIGINT",
    "span": "BIGINT",
    "dec": "DECIMAL(1, 0)",
    "float": "DOUBLE",
    "date": "DATE",
    "ts": "TIMESTAMP_NTZ",
    "tstz": "TIMESTAMP_LTZ",
}
_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_INSTANT = "CAST({0} AS TIMESTAMP_LTZ)"
_JAVA = "CAST({0} AS STRING)"
_TEMPLATES = {
    "same": "({0} <=> {1})",
    "hash": "xxhash64(to_json(struct({0})))",  # xxhash64 alone passes over a NULL
    "group": "${0}",
    "once": "transform(array({0}), {1} -> {2})[0]",
    "//(int,int)": "(CAST({0} AS BIGINT) DIV {1})",
    "sqrt(float)": "sqrt(CASE WHEN {0} < 0 THEN raise_error('a root of less than 0') ELSE {0} END)",
    "ln(float)": "ln(CASE WHEN {0} <= 0 THEN raise_error('a logarithm of 0 or less') ELSE {0} END)",
    "log10(float)": "log10(CASE WHEN {0} <= 0 THEN raise_error('a log of 0 or less') ELSE {0} END)",
    "_search(text,text)": "({0} RLIKE {1})",
    "_extract(text,text,int)": "regexp_extract({0}, {1}, {2})",
    "_replace_all(text,text,text)": "regexp_replace({0}, {1}, {2})",
    "_days(date)": "unix_date({0})",
    "_from_days(int)": "date_from_unix_date(CAST({0} AS INT))",
    "_micros(ts)": f"CAST(CAST({{0}} - {_EPOCH} AS DECIMAL(20, 6)) * 1000000 AS BIGINT)",
    "_micros(tstz)": "unix_micros({0})",
    "_from_micros(int)": f"({_EPOCH} + CAST({{0}} AS BIGINT) * INTERVAL '0.000001' SECOND)",
    "_instant_at(int)": "timestamp_micros({0})",
    "_add_months(ts,int)": "({0} + make_ym_interval(0, CAST({1} AS INT)))",
    **{f"{part}(date)": part + "({0})" for part in ("year", "month", "day")},
    "_to_int(float)": "CAST(rint({0}) AS BIGINT)",
    "_to_dec(int)": "CAST({0} AS DECIMAL(19, 0))",
    "_to_ts(date)": "CAST({0} AS TIMESTAMP_NTZ)",
    "_to_ts(tstz)": "CAST({0} AS TIMESTAMP_NTZ)",
    # Where clocks were put back, Spark takes the earlier instant, and DuckDB the later.
    "_to_tstz(ts)": (
        f"CASE WHEN CAST({_INSTANT} + INTERVAL 1 HOUR AS TIMESTAMP_NTZ) = {{0}}"
        f" THEN {_INSTANT} + INTERVAL 1 HOUR ELSE {_INSTANT} END"
    ),
    **{f"_to_text({kind})": _JAVA for kind in ("int", "dec", "date", "ts")},
    "_to_text(tstz)": f"({_JAVA} || replace(date_format({{0}}, 'xxx'), ':00', ''))",
    "_digits(float)": (
        "lower(CASE WHEN abs({0}) >= 1e-4 AND abs({0}) < 1e16"
        " THEN trim(TRAILING '0' FROM CAST(CAST({0} AS DECIMAL(38, 21)) AS STRING))"
        f" ELSE regexp_replace(regexp_replace(replace({_JAVA}, '.0E', 'E'), 'E-(?=.\\\\z)', 'E-0'),"
        " 'E(?!-)', 'E+') END)"
    ),
    "_read_int(text)": "try_cast({0} AS BIGINT)",
    "_read_dec(text)": "try_cast({0} AS DECIMAL(38, 18))",
    "_read_float(text)": "try_cast({0} AS DOUBLE)",
    "_dq_bucket(int)": "shiftright(CAST({0} AS BIGINT), 6)",
    "_dq_keys(int)": "bit_count(bit_or(shiftleft(1L, CAST({0} & 63 AS INT))))",
}


def _escape(point: int) -> str:
    return rf"\x{{{point:x}}}"


class SparkDialect(Dialect):
    templates = _TEMPLATES

    def literal(self, value: Any, kind: SqlType) -> str:
        if value is None:
            return f"CAST(NULL AS {_TYPES.get(kind, 'STRING')})"
        if kind in ("bool", "int", "dec"):
            written = f"{value:f}BD" if kind == "dec" else str(value).upper()
            return f"({written})" if value < 0 else written
        if kind == "tstz":
            return f"timestamp_micros({as_count(value)})"
        # Spark would put a setting or a variable of the environment in place of ${...}.
        text = str(value).replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024")
        return f"CAST('{text}' AS {_TYPES[kind]})" if kind in _TYPES else f"'{text}'"

    def pattern(self, regex: str) -> str:
        refuse_runaway(regex)
        return translated(regex, _escape, r"\z")

    def rows(self, rows: Any, names: Any) -> str:
        return f"SELECT * FROM VALUES {', '.join(rows)} AS given({', '.join(names)})"
