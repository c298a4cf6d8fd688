"""The functions, operators and clauses of the portable subset, on six awkward rows."""

import math
import statistics
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from dqgate.conformance.model import CaseColumn, SqlCase, SqlCases


def _truths(letters: str) -> list[bool | None]:
    """Returns a boolean for each row: T is true, F is false, and a dash is NULL."""
    return [{"T": True, "F": False, "-": None}[letter] for letter in letters]


def _days(*texts: str) -> list[date | None]:
    """Returns dates for the first five rows, and NULL for the sixth."""
    return [*map(date.fromisoformat, texts), None]


def _times(*texts: str) -> list[datetime | None]:
    """Returns timestamps for the first five rows, and NULL for the sixth."""
    return [*map(datetime.fromisoformat, texts), None]


def _of_x(function: Any) -> list[float | None]:
    """Returns Python's value of a function for the size of each `x`."""
    return [None if x is None else function(abs(x)) for x in _X]


_BIG = 2_000_000_000  # Its square overflows 32 bits.
_X = [2.5, -0.5, 0.1, 1.5e-5, 12345678.25, None]
_GERMAN = "Straße ü"
_SIGNS = "B_%\\'${x}"  # These mean something in LIKE, in a literal, or to Spark.
_WIDE = "\u00a0 \u212a😀 "  # This has a no-break space, and the Kelvin sign.
_MOMENTS = (
    "2026-02-12 23:30",
    "2025-11-02 01:30",  # This occurs twice in New York.
    "1969-12-31 23:59:59.12",
    "2024-02-29 00:00",
    "2026-03-08 02:30",  # This never occurs in New York.
)
_TABLE = {
    "id": CaseColumn("int64", range(6)),
    "n": CaseColumn("int32", [7, -7, 0, _BIG, 2, None]),
    "m": CaseColumn("int64", [2, 2, 0, None, -3, 5]),
    "x": CaseColumn("float64", _X),
    "price": CaseColumn("decimal", [*map(Decimal, ["0.10", "2.50", "-1.35", "0", "3"]), None]),
    "s": CaseColumn("text", ["abc", _GERMAN, "abc\n", _SIGNS, _WIDE, None]),
    "g": CaseColumn("text", ["a", "B", "a", None, "B", None]),
    "flag": CaseColumn("boolean", _truths("TF-TFT")),
    "d": CaseColumn("date", _days("2026-01-31", "1969-12-28", "2024-02-29", *["2026-02-01"] * 2)),
    "t": CaseColumn("timestamp", _times(*_MOMENTS)),
    "z": CaseColumn("instant", _times(*(f"{moment}Z" for moment in _MOMENTS))),
}
_SETTINGS = {
    "timezone": "America/New_York",
    "columns": {"d": "date", "t": "timestamp", "z": "timestamp"},
}

# fmt: off
_NUMBERS = [
    # A division by zero is NULL in a suite's SQL.
    SqlCase("n / m", [3.5, -3.5, None, None, -2 / 3, None]),
    SqlCase("n // m", [3, -3, None, None, 0, None]),
    SqlCase("n % m", [1, -1, None, None, 2, None]),
    SqlCase("x / 0", [None] * 6),
    SqlCase("n * n", [49, 49, 0, _BIG**2, 4, None]),
    SqlCase("n ** 2", [49, 49, 0, 4e18, 4, None]),
    SqlCase("-n", [-7, 7, 0, -_BIG, -2, None]),
    SqlCase("n + price", [7.1, -4.5, -1.35, _BIG, 5, None], needs="decimal"),
    SqlCase("price * 3 = 0.3", _truths("TFFFF-"), needs="decimal"),
    SqlCase("n * 0.1 = 0.7", _truths("TFFFF-")),
    SqlCase("x <= 0.1", _truths("FTTTF-")),
    SqlCase("abs(n)", [7, 7, 0, _BIG, 2, None]),
    SqlCase("sign(x)", [1, -1, 1, 1, 1, None]),
    SqlCase("round(x)", [3, -1, 0, 0, 12345678, None]),
    SqlCase("round(x, 1)", [2.5, -0.5, 0.1, 0, 12345678.3, None]),
    SqlCase("round(price, 1)", [0.1, 2.5, -1.4, 0, 3, None], needs="decimal"),
    SqlCase("floor(x)", [2, -1, 0, 0, 12345678, None]),
    SqlCase("ceil(x)", [3, 0, 1, 1, 12345679, None]),
    SqlCase("floor(price)", [0, 2, -2, 0, 3, None], needs="decimal"),
    SqlCase("trunc(x)", [2, 0, 0, 0, 12345678, None]),
    SqlCase("sqrt(abs(x))", _of_x(math.sqrt)),
    SqlCase("ln(abs(x))", _of_x(math.log)),
    SqlCase("log(abs(x))", _of_x(math.log10)),
    SqlCase("exp(m)", [math.exp(2), math.exp(2), 1, None, math.exp(-3), math.exp(5)]),
    SqlCase("isnan(x)", _truths("FFFFF-")),
    SqlCase("isfinite(x)", _truths("TTTTT-")),
]
_ANY_TYPE = [
    SqlCase("greatest(n, m)", [7, 2, 0, _BIG, 2, 5]),
    SqlCase("least(n, x)", [2.5, -7, 0, 1.5e-5, 2, None]),
    SqlCase("nullif(n, 7)", [None, -7, 0, _BIG, 2, None]),
    SqlCase("coalesce(n, x, 1)", [7, -7, 0, _BIG, 2, 1]),
    # Half of a double goes to the even integer, and half of a decimal away from zero.
    SqlCase("x::BIGINT", [2, 0, 0, 0, 12345678, None]),
    SqlCase("price::INTEGER", [0, 3, -1, 0, 3, None], needs="decimal"),
    SqlCase("price::DECIMAL(9, 1)", [0.1, 2.5, -1.4, 0, 3, None], needs="decimal"),
    SqlCase("n::DOUBLE", [7, -7, 0, 2e9, 2, None]),
    SqlCase("x::VARCHAR", ["2.5", "-0.5", "0.1", "1.5e-05", "12345678.25", None]),
    SqlCase("n::VARCHAR", ["7", "-7", "0", "2000000000", "2", None]),
    SqlCase("flag::VARCHAR", ["true", "false", None, "true", "false", "true"]),
    SqlCase("flag = 1", _truths("TF-TFT")),
    SqlCase("n = '7'", _truths("TFFFF-")),
    SqlCase("n IN (7, NULL)", _truths("T-----")),
    SqlCase("n NOT BETWEEN 0 AND 2", _truths("TTFTF-")),
    SqlCase("n IS DISTINCT FROM m", _truths("TTFTTT")),
    SqlCase("flag IS NOT TRUE", _truths("FTTFTF")),
    SqlCase("flag IS FALSE", _truths("FTFFTF")),
    SqlCase("n IS NOT NULL", _truths("TTTTTF")),
    SqlCase("NOT flag OR n > 0", _truths("TT-TT-")),
    SqlCase("CASE m WHEN 2 THEN x ELSE 1 END", [2.5, -0.5, 1, 1, 1, 1]),
    SqlCase("if(flag, n, m)", [7, 2, 0, _BIG, -3, None]),
]
_TEXT = [
    SqlCase("s < 'a'", _truths("FTFTF-")),
    SqlCase("g BETWEEN 'A' AND 'Z'", _truths("FTF-T-")),
    SqlCase("s = 'B_%\\''${x}'", _truths("FFFTF-")),
    SqlCase("length(s)", [3, 8, 4, 9, 5, None]),
    SqlCase("upper(s)", ["ABC", "STRAẞE Ü", "ABC\n", "B_%\\'${X}", _WIDE, None]),
    SqlCase("lower(s)", ["abc", "straße ü", "abc\n", "b_%\\'${x}", "\u00a0 k😀 ", None]),
    SqlCase("trim(s)", ["abc", _GERMAN, "abc\n", _SIGNS, "\u212a😀", None]),
    SqlCase("ltrim(s, 'ba')", ["c", _GERMAN, "c\n", _SIGNS, _WIDE, None]),
    SqlCase("rtrim(s, 'c')", ["ab", _GERMAN, "abc\n", _SIGNS, _WIDE, None]),
    SqlCase("s || n", ["abc7", f"{_GERMAN}-7", "abc\n0", f"{_SIGNS}{_BIG}", f"{_WIDE}2", None]),
    SqlCase("concat(s, g)", ["abca", f"{_GERMAN}B", "abc\na", _SIGNS, f"{_WIDE}B", ""]),
    SqlCase("concat_ws('--', s, n, g)", [
        "abc--7--a", f"{_GERMAN}---7--B", "abc\n--0--a", f"{_SIGNS}--{_BIG}", f"{_WIDE}--2--B", "",
    ]),
    SqlCase("substr(s, 2, 3)", ["bc", "tra", "bc\n", "_%\\", " \u212a😀", None]),
    SqlCase("left(s, 2)", ["ab", "St", "ab", "B_", "\u00a0 ", None]),
    SqlCase("right(s, 2)", ["bc", " ü", "c\n", "x}", "😀 ", None]),
    SqlCase("replace(s, 'b', '\\')", ["a\\c", _GERMAN, "a\\c\n", _SIGNS, _WIDE, None]),
    SqlCase("split_part(s, 'b', 2)", ["c", "", "c\n", "", "", None]),
    SqlCase("split_part(s, '\\', 1)", ["abc", _GERMAN, "abc\n", "B_%", _WIDE, None]),
    SqlCase("strpos(s, 'c')", [3, 0, 3, 0, 0, None]),
    SqlCase("contains(s, '${x}')", _truths("FFFTF-")),
    SqlCase("starts_with(s, 'ab')", _truths("TFTFF-")),
    SqlCase("ends_with(s, 'c')", _truths("TFFFF-")),
]
_PATTERNS = [
    SqlCase("s LIKE 'ABC'", _truths("FFFFF-")),
    SqlCase("s LIKE 'a_c%'", _truths("TFTFF-")),
    SqlCase(r"s NOT LIKE '%\%'", _truths("TTTFT-")),
    SqlCase("s ILIKE 'STRA%Ü'", _truths("FTFFF-")),
    SqlCase("s LIKE 'B!_%' ESCAPE '!'", _truths("FFFTF-")),
    # Without the anchors, the answer would depend on the version of DuckDB's dialect.
    SqlCase("s ~ '^a.c$'", _truths("TFFFF-")),
    SqlCase("regexp_full_match(s, 'abc')", _truths("TFFFF-")),
    SqlCase("regexp_matches(s, '^abc$')", _truths("TFFFF-")),
    SqlCase("regexp_matches(s, '(?m)^abc$')", _truths("TFTFF-")),
    SqlCase(r"regexp_matches(s, ' \w')", _truths("FFFFF-")),
    SqlCase(r"regexp_matches(s, '\bbc|a\b')", _truths("FTFFF-")),
    SqlCase("regexp_matches(s, 'k', 'i')", _truths("FFFFT-")),
    SqlCase("regexp_full_match(s, '[[:alpha:]]+.')", _truths("TFFFF-")),
    SqlCase(r"regexp_full_match(s, '\p{L}+ \pL')", _truths("FTFFF-")),
    SqlCase(r"regexp_matches(s, '^\s')", _truths("FFFFF-")),
    SqlCase("regexp_full_match(s, '(?s)a(b|x){1,2}?c.')", _truths("FFTFF-")),
    SqlCase(r"regexp_matches(s, '\Q${\E')", _truths("FFFTF-")),
    SqlCase(r"regexp_matches(s, '\Q${')", _truths("FFFTF-")),
    SqlCase(r"regexp_matches(s, '[^\x00-\x{ffff}]')", _truths("FFFFT-")),
]
_TIME = [
    SqlCase("d + 1", _days("2026-02-01", "1969-12-29", "2024-03-01", "2026-02-02", "2026-02-02")),
    SqlCase("d - m::INTEGER", [
        date(2026, 1, 29), date(1969, 12, 26), date(2024, 2, 29), None, date(2026, 2, 4), None,
    ]),
    SqlCase("d - DATE '2026-01-01'", [30, -20458, -672, 31, 31, None]),
    SqlCase("d > '2026-01-31'", _truths("FFFTT-")),
    SqlCase("d <= $as_of", _truths("TTTTT-")),
    SqlCase("d > $as_of - INTERVAL 1 MONTH", _truths("TFFTT-")),
    SqlCase("t > d", _truths("TTFFT-")),
    SqlCase("t = z", _truths("FFFFF-")),
    SqlCase("z > '2026-02-12 18:00'", _truths("TFFFT-")),
    SqlCase("t - d::TIMESTAMP > INTERVAL 2 DAY", _truths("TTFFT-")),
    SqlCase("d + INTERVAL 1 MONTH", _times(
        "2026-02-28", "1970-01-28", "2024-03-29", "2026-03-01", "2026-03-01",
    )),
    SqlCase("t - INTERVAL '36 hours'", _times(
        "2026-02-11 11:30", "2025-10-31 13:30", "1969-12-30 11:59:59.12", "2024-02-27 12:00",
        "2026-03-06 14:30",
    )),
    # A day in New York has 25 hours on the second row, and 23 on the fifth.
    SqlCase("z + INTERVAL 1 DAY", _times(
        "2026-02-13 23:30Z", "2025-11-03 02:30Z", "1970-01-01 23:59:59.12Z", "2024-03-01 00:00Z",
        "2026-03-09 01:30Z",
    )),
    SqlCase("z - INTERVAL 90 MINUTE", _times(
        "2026-02-12 22:00Z", "2025-11-02 00:00Z", "1969-12-31 22:29:59.12Z", "2024-02-28 22:30Z",
        "2026-03-08 01:00Z",
    )),
    SqlCase("year(d)", [2026, 1969, 2024, 2026, 2026, None]),
    SqlCase("quarter(d)", [1, 4, 1, 1, 1, None]),
    SqlCase("month(z)", [2, 11, 12, 2, 3, None], needs="instant"),
    SqlCase("day(z)", [12, 1, 31, 28, 7, None], needs="instant"),
    SqlCase("dayofweek(d)", [6, 0, 4, 0, 0, None]),
    SqlCase("extract(dow FROM d)", [6, 0, 4, 0, 0, None]),
    SqlCase("isodow(t)", [4, 7, 3, 4, 7, None]),
    SqlCase("hour(z)", [18, 21, 18, 19, 21, None], needs="instant"),
    SqlCase("minute(t)", [30, 30, 59, 0, 30, None]),
    SqlCase("epoch(z)", [1770939000, 1762047000, -0.88, 1709164800, 1772937000, None], "instant"),
    SqlCase("date_diff('day', d, t)", [12, 20398, -19783, -703, 35, None]),
    SqlCase("date_diff('month', d, t)", [1, 671, -650, -24, 1, None]),
    SqlCase("date_trunc('year', d)", _times(
        "2026-01-01", "1969-01-01", "2024-01-01", "2026-01-01", "2026-01-01",
    )),
    SqlCase("date_trunc('month', d)", _times(
        "2026-01-01", "1969-12-01", "2024-02-01", "2026-02-01", "2026-02-01",
    )),
    SqlCase("date_trunc('week', t)", _times(
        "2026-02-09", "2025-10-27", "1969-12-29", "2024-02-26", "2026-03-02",
    )),
    SqlCase("last_day(d)", _days(
        "2026-01-31", "1969-12-31", "2024-02-29", "2026-02-28", "2026-02-28",
    )),
    SqlCase("z::DATE", _days(
        "2026-02-12", "2025-11-01", "1969-12-31", "2024-02-28", "2026-03-07",
    ), needs="instant"),
    SqlCase("z::TIMESTAMP", _times(
        "2026-02-12 18:30", "2025-11-01 21:30", "1969-12-31 18:59:59.12", "2024-02-28 19:00",
        "2026-03-07 21:30",
    ), needs="instant"),
    # A time that occurs twice is the later one, and one that never occurs keeps the old offset.
    SqlCase("t::TIMESTAMPTZ", _times(*(f"{moment}-05:00" for moment in _MOMENTS))),
    SqlCase("d::VARCHAR", [
        "2026-01-31", "1969-12-28", "2024-02-29", "2026-02-01", "2026-02-01", None,
    ]),
    SqlCase("t::VARCHAR", [
        "2026-02-12 23:30:00", "2025-11-02 01:30:00", "1969-12-31 23:59:59.12",
        "2024-02-29 00:00:00", "2026-03-08 02:30:00", None,
    ]),
    SqlCase("z::VARCHAR", [
        "2026-02-12 18:30:00-05", "2025-11-01 21:30:00-04", "1969-12-31 18:59:59.12-05",
        "2024-02-28 19:00:00-05", "2026-03-07 21:30:00-05", None,
    ], needs="instant"),
]
# "B" sorts before "a", and NULL comes last in both directions.
_WINDOWS = [
    SqlCase("row_number() OVER (ORDER BY g, id)", [3, 1, 4, 5, 2, 6]),
    SqlCase("rank() OVER (ORDER BY g DESC)", [1, 3, 1, 5, 3, 5]),
    SqlCase("dense_rank() OVER (ORDER BY g DESC)", [1, 2, 1, 3, 2, 3]),
    SqlCase("lag(x, 2, 0) OVER (ORDER BY id)", [0, 0, 2.5, -0.5, 0.1, 1.5e-5]),
    SqlCase("lead(d) OVER (PARTITION BY g ORDER BY id)", [
        date(2024, 2, 29), date(2026, 2, 1), None, None, None, None,
    ]),
    SqlCase("sum(m) OVER (ORDER BY id ROWS 1 PRECEDING)", [2, 4, 2, 0, -3, 2]),
    SqlCase("count(*) OVER (ORDER BY g RANGE UNBOUNDED PRECEDING)", [4, 2, 4, 6, 2, 6]),
    SqlCase("count(*) OVER (PARTITION BY g)", [2] * 6),
    SqlCase("first_value(s) OVER (ORDER BY n NULLS FIRST)", [None] * 6),
]
_SUBQUERIES = [
    SqlCase("n IN (SELECT m FROM data)", _truths("--T-T-")),
    SqlCase("n NOT IN (SELECT m FROM data WHERE m > 0)", _truths("TTTTF-")),
    SqlCase("n NOT IN (SELECT m FROM data WHERE FALSE)", _truths("TTTTTT")),
    SqlCase("x > (SELECT avg(x) FROM data)", _truths("FFFFT-")),
    SqlCase("EXISTS (SELECT 1 FROM data AS o WHERE o.m = data.n)", _truths("FFTFTF")),
    SqlCase(
        "NOT EXISTS (SELECT 1 FROM data AS o WHERE o.g IS NOT DISTINCT FROM data.g AND o.flag)",
        _truths("FTFFTF"),
    ),
]
_AGGREGATES = [
    SqlCase("count(*)", (6, 0)),
    SqlCase("count(n)", (5, 0)),
    SqlCase("count(DISTINCT g)", (2, 0)),
    SqlCase("count(*) FILTER (WHERE flag)", (3, 0)),
    SqlCase("count_if(flag)", (3, None)),
    SqlCase("count_if(n > 1e10 AND NULL)", (0, None)),
    SqlCase("sum(n)", (_BIG + 2, None)),
    SqlCase("sum(n * n)", (_BIG**2 + 102, None)),
    SqlCase("sum(price)", (4.25, None), needs="decimal"),
    SqlCase("sum(x)", (12345680.350015, None)),
    SqlCase("sum(flag::INTEGER)", (3, None)),
    SqlCase("sum(m) / count(*)", (1, None)),
    SqlCase("avg(n)", (400000000.4, None)),
    SqlCase("avg(price)", (0.85, None), needs="decimal"),
    SqlCase("min(g)", ("B", None)),
    SqlCase("max(s)", (_WIDE, None)),
    SqlCase("min(d)", (date(1969, 12, 28), None)),
    SqlCase("max(d) - min(d)", (20489, None)),
    SqlCase("max(z)", (datetime.fromisoformat("2026-03-08 02:30Z"), None), needs="instant"),
    SqlCase("max(n) FILTER (WHERE g = 'B')", (2, None)),
    SqlCase("min(flag)", (False, None)),
    SqlCase("bool_and(flag)", (False, None)),
    SqlCase("bool_or(flag)", (True, None)),
    SqlCase("stddev(x)", (statistics.stdev(x for x in _X if x is not None), None)),
    SqlCase("var_pop(m)", (6.96, None)),
    SqlCase("median(m)", (2, None)),
    SqlCase("quantile_cont(x, 0.9)", (7407407.95, None)),
]
_QUERIES = [
    SqlCase(
        "SELECT g, count(*) AS n FROM data GROUP BY g HAVING n > 1 AND max(id) > 2",
        [("B", 2), (None, 2)],
    ),
    SqlCase(
        "SELECT upper(g) AS k, sum(m) + 1 FROM data GROUP BY 1 ORDER BY k DESC LIMIT 2",
        [("B", 0), ("A", 3)],
    ),
    SqlCase("SELECT id FROM data ORDER BY n LIMIT 2 OFFSET 1", [(2,), (4,)]),
    SqlCase(
        "SELECT DISTINCT g, flag FROM data WHERE id < 5",
        [("a", True), ("B", False), ("a", None), (None, True)],
    ),
    SqlCase(
        "SELECT id, n * 2 AS twice FROM data WHERE twice > 0"
        " QUALIFY row_number() OVER (ORDER BY x) > 1",
        [(0, 14), (4, 4)],
    ),
    SqlCase(
        "SELECT a.id, b.id FROM data AS a LEFT JOIN data AS b ON a.n = b.m AND b.id > 0",
        [(0, None), (1, None), (2, 2), (3, None), (4, 1), (5, None)],
    ),
    SqlCase(
        "SELECT g, a.id, b.id FROM data a JOIN data b USING (g) WHERE a.id < b.id",
        [("a", 0, 2), ("B", 1, 4)],
    ),
    SqlCase(
        "SELECT a.id FROM data a, (SELECT max(m) AS most FROM data) WHERE a.n > most", [(0,), (3,)]
    ),
    SqlCase("SELECT n FROM data EXCEPT SELECT m FROM data", [(7,), (-7,), (_BIG,)]),
    SqlCase("SELECT m FROM data INTERSECT SELECT n FROM data", [(2,), (0,), (None,)]),
    SqlCase(
        "SELECT n FROM data UNION ALL SELECT x FROM data UNION SELECT NULL",
        [(value,) for value in (7, -7, 0, _BIG, 2, *_X)],
    ),
    SqlCase(
        "WITH data AS (SELECT id, g FROM data WHERE flag), c(k) AS (SELECT g FROM data)"
        " SELECT * FROM c",
        [("a",), (None,), (None,)],
    ),
    SqlCase(
        "SELECT id FROM data"
        " WHERE EXISTS (SELECT 1 FROM data AS o WHERE o.g = data.g AND o.id > data.id)",
        [(0,), (1,)],
    ),
    SqlCase(
        "SELECT id FROM data AS a WHERE n < (SELECT max(n) FROM data AS b WHERE a.g = b.g)",
        [(1,), (2,)],
    ),
    SqlCase("SELECT 1 FROM (SELECT max(n) FROM data)", [(1,)]),
]
# fmt: on

GROUPS = [
    SqlCases(
        _TABLE,
        _SETTINGS,
        expressions=[*_NUMBERS, *_ANY_TYPE, *_TEXT, *_PATTERNS, *_TIME, *_WINDOWS, *_SUBQUERIES],
        aggregates=_AGGREGATES,
        queries=_QUERIES,
    )
]
