"""The portable subset: each engine gives the values that DuckDB gives, or refuses."""

import math
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import dqgate
from databases import elsewhere, on
from dqgate.authoring.open_dataset import opened, reading_job
from dqgate.suite_sql import parse
from support import rule, suite

MOMENTS = [
    datetime(2026, 2, 12, 23, 30),
    datetime(2025, 11, 2, 1, 30),  # twice in New York
    datetime(1969, 12, 31, 23, 59, 59, 120_000),
    datetime(2024, 2, 29),
    datetime(2026, 3, 8, 2, 30),  # never in New York
    None,
]
DAYS = [date(2026, 1, 31), date(1969, 12, 28), date(2024, 2, 29), date(2026, 2, 1)]
TABLE = pa.table(
    {
        "id": range(6),
        "n": pa.array([7, -7, 0, 2_000_000_000, 2, None], pa.int32()),
        "m": [2, 2, 0, None, -3, 5],
        "x": [2.5, -0.5, 0.1, 1.5e-5, 12345678.25, None],
        "price": pa.array(
            [Decimal(p) for p in ("0.10", "2.50", "-1.35", "0", "3")] + [None],
            pa.decimal128(12, 2),
        ),
        "s": ["abc", "Straße ü", "abc\n", "B_%\\'${x}", "\u00a0 \u212a😀 ", None],
        "g": ["a", "B", "a", None, "B", None],
        "flag": [True, False, None, True, False, True],
        "d": [*DAYS, DAYS[-1], None],
        "t": MOMENTS,
        "z": pa.array([m and m.replace(tzinfo=UTC) for m in MOMENTS], pa.timestamp("us", "UTC")),
    }
)  # fmt: skip
ZONED = {
    "timezone": "America/New_York",
    "columns": {"d": "date", "t": "timestamp", "z": "timestamp"},
}
OF_ROWS = r"""
n / m; n // m; n % m; n * n; -n; n + price; price * 3 = 0.3; n * 0.1 = 0.7; x <= 0.1; x / 0; n ** 2
abs(n); sign(x); round(x); round(x, 1); round(price, 1); floor(x); ceil(x); floor(price); trunc(x)
sqrt(abs(x)); ln(abs(x)); exp(m); isnan(x); isfinite(x); greatest(n, m); least(n, x); nullif(n, 7)
coalesce(n, x, 1); x::BIGINT; price::INTEGER; n::DOUBLE; x::VARCHAR; n::VARCHAR; flag::VARCHAR
price::DECIMAL(9, 1); flag = 1; n = '7'; n IN (7, NULL); n NOT BETWEEN 0 AND 2; n IS DISTINCT FROM m
flag IS NOT TRUE; n IS NOT NULL; NOT flag OR n > 0; CASE m WHEN 2 THEN x ELSE 1 END; if(flag, n, m)
s < 'a'; g BETWEEN 'A' AND 'Z'; length(s); upper(s); lower(s); trim(s); ltrim(s, 'ba'); s || n
rtrim(s, 'c'); concat(s, g); substr(s, 2, 3); left(s, 2); right(s, 2); replace(s, 'b', '\')
strpos(s, 'c'); contains(s, '${x}'); starts_with(s, 'ab'); ends_with(s, 'c'); s = 'B_%\''${x}'
concat_ws('--', s, n, g); split_part(s, 'b', 2); split_part(s, '\', 1); log(abs(x))
s LIKE 'ABC'; s LIKE 'a_c%'; s NOT LIKE '%\%'; s ILIKE 'STRA%Ü'; s LIKE 'B!_%' ESCAPE '!'
regexp_full_match(s, 'abc'); regexp_matches(s, '^abc$'); regexp_matches(s, '(?m)^abc$')
regexp_matches(s, ' \w'); regexp_matches(s, '\bbc|a\b'); regexp_matches(s, 'k', 'i'); s ~ 'a.c'
regexp_full_match(s, '[[:alpha:]]+.'); regexp_full_match(s, '\p{L}+ \pL'); regexp_matches(s, '^\s')
regexp_full_match(s, '(?s)a(b|x){1,2}?c.'); regexp_matches(s, '\Q${\E')
regexp_matches(s, '[^\x00-\x{ffff}]')
d + 1; d - m::INTEGER; d - DATE '2026-01-01'; d > '2026-01-31'; d <= $as_of
d > $as_of - INTERVAL 1 MONTH
d + INTERVAL 1 MONTH; t - INTERVAL '36 hours'; z + INTERVAL 1 DAY; z - INTERVAL 90 MINUTE; t > d
year(d); month(z); day(z); quarter(d); dayofweek(d); isodow(t)
extract(dow FROM d); hour(z); minute(t)
date_diff('day', d, t); date_diff('month', d, t); date_trunc('month', d); date_trunc('week', t)
date_trunc('year', d); last_day(d); z::DATE; z::TIMESTAMP; t::TIMESTAMPTZ; t = z; epoch(z)
z > '2026-02-12 18:00'; t - d::TIMESTAMP > INTERVAL 2 DAY; d::VARCHAR; t::VARCHAR; z::VARCHAR
row_number() OVER (ORDER BY g, id); rank() OVER (ORDER BY g DESC); lag(x, 2, 0) OVER (ORDER BY id)
lead(d) OVER (PARTITION BY g ORDER BY id); sum(m) OVER (ORDER BY id ROWS 1 PRECEDING)
count(*) OVER (PARTITION BY g); first_value(s) OVER (ORDER BY n NULLS FIRST)
n IN (SELECT m FROM data); n NOT IN (SELECT m FROM data WHERE m > 0); x > (SELECT avg(x) FROM data)
n NOT IN (SELECT m FROM data WHERE FALSE); EXISTS (SELECT 1 FROM data AS o WHERE o.m = data.n)
NOT EXISTS (SELECT 1 FROM data AS o WHERE o.g IS NOT DISTINCT FROM data.g AND o.flag)
"""
OF_ALL_ROWS = """
count(*); count(n); count(DISTINCT g); sum(n); sum(n * n); sum(price); sum(x); avg(n); avg(price)
min(g); max(s); min(d); max(z); min(flag); bool_and(flag); bool_or(flag); stddev(x); var_pop(m)
median(m); quantile_cont(x, 0.9); count_if(flag); count_if(n > 1e10 AND NULL); sum(flag::INTEGER)
count(*) FILTER (WHERE flag); max(n) FILTER (WHERE g = 'B'); sum(m) / count(*); max(d) - min(d)
"""
QUERIES = """
SELECT g, count(*) AS n FROM data GROUP BY g HAVING n > 1 AND max(id) > 2
SELECT upper(g) AS k, sum(m) + 1 FROM data GROUP BY 1 ORDER BY k DESC LIMIT 2
SELECT DISTINCT g, flag FROM data WHERE id < 5
SELECT id, n * 2 AS twice FROM data WHERE twice > 0 QUALIFY row_number() OVER (ORDER BY x) > 1
SELECT a.id, b.id FROM data AS a LEFT JOIN data AS b ON a.n = b.m AND b.id > 0
SELECT g, a.id, b.id FROM data a JOIN data b USING (g) WHERE a.id < b.id
SELECT a.id FROM data a, (SELECT max(m) AS most FROM data) WHERE a.n > most
SELECT n FROM data EXCEPT SELECT m FROM data
SELECT n FROM data UNION ALL SELECT x FROM data UNION SELECT NULL
WITH data AS (SELECT id, g FROM data WHERE flag), c(k) AS (SELECT g FROM data) SELECT * FROM c
SELECT id FROM data WHERE EXISTS (SELECT 1 FROM data AS o WHERE o.g = data.g AND o.id > data.id)
SELECT id FROM data AS a WHERE n < (SELECT max(n) FROM data AS b WHERE a.g = b.g)
SELECT 1 FROM (SELECT max(n) FROM data)
"""


@contextmanager
def asking(data, settings):
    with opened(reading_job(data, suite({"name": "not_empty"}, **settings))) as measurer:

        def ask(sql):
            rendered = parse(sql, "query").render(date(2026, 2, 28), ())
            select = f"SELECT * FROM ({measurer.table.marked(rendered)}) AS asked"
            return [tuple(map(comparable, row)) for row in measurer.engine.fetch(select).rows]

        yield ask, measurer


def comparable(value):
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC)
    is_real = isinstance(value, float | Decimal) and math.isfinite(value)
    return float(f"{value:.13g}") if is_real else value


def by_column(ask, expressions, rest=""):
    rows = sorted(ask(f"SELECT {', '.join(expressions)} FROM data {rest}"), key=lambda r: r[0])
    return dict(zip(expressions, zip(*rows, strict=True), strict=True))


def listed(text):
    return text.strip().replace("\n", "; ").split("; ")


@elsewhere
def test_expressions_give_duckdbs_values(place):
    # SQLite has no type for a decimal or for a time with a zone.
    lacking = ("price", "z::", "(z)") if place.engine == "sqlite" else ()
    rows, totals = (
        [sql for sql in listed(text) if not any(word in sql for word in lacking)]
        for text in (f"id; {OF_ROWS.strip()}", OF_ALL_ROWS)
    )
    with asking(TABLE, ZONED) as (duckdb, _), asking(place.put(TABLE), ZONED) as (ask, _):
        assert by_column(ask, rows) == by_column(duckdb, rows)
        for rest in ("", "WHERE id < 0"):
            assert by_column(ask, totals, rest) == by_column(duckdb, totals, rest)
        for sql in QUERIES.strip().splitlines():
            assert sorted(ask(sql), key=repr) == sorted(duckdb(sql), key=repr), sql


SPELLINGS = {
    "integer": "5| 5 |+5|1.5|1e3|5.0|1_000|0x10|abc|NA||18446744073709551616|9007199254740993.5",
    "number": "1,5|1d|1e999|1e-999|.5|5.|inf|NaN|-0.1|0.30000000000000004| 1e3\t|\u00a01|٣",
    "boolean": "true|T| no |1.0|2|null|yes!",
    "date": "2026-02-12|2026-02-30|2024-02-29|1900-02-29|2026-2-3|2026|today|2026-02-03 garbage|"
    "2026-02-03T23:30:00-05:00|20260212|13/02/2026|1.2.26|12 Feb 2026|March 5, 69|0001-01-01|#N/A",
    "timestamp": "2026-02-12 23:30|2026-02-12T01:02:03.456789Z|2026-02-12 1:30 pm|2026-02-12|"
    "2025-11-02 01:30|2026-02-12 23:30+05:30|2026-02-12 25:00",
}


@elsewhere
@pytest.mark.parametrize(
    ("spellings", "read"),
    [
        (SPELLINGS, {}),
        (
            {
                "number": "1.234,5|(5)|7-|1.5|-999",
                "timestamp": "3 March 26 1:05 PM|3.3.26|2026-01-02",
            },
            {"decimal": ",", "date_format": "%d %B %y %I:%M %p", "missing": ["-999"]},
        ),
    ],
)
def test_text_is_read_as_duckdb_reads_it(place, spellings, read):
    cells = {kind: texts.split("|") for kind, texts in spellings.items()}
    size = max(map(len, cells.values()))
    table = {kind: texts + [None] * (size - len(texts)) for kind, texts in cells.items()}
    table = pa.table({"id": range(size), **table})
    settings = {"timezone": "America/New_York", "read": read, "columns": {k: k for k in cells}}

    def typed(data):
        with asking(data, settings) as (_, measurer):
            views = (f"{c.sql}, {c.unreadable}" for c in measurer.table.layout)
            rows = measurer.engine.fetch(f"SELECT {', '.join(views)} FROM {measurer.table.name}")
            return sorted(
                tuple(v if type(v) is float else comparable(v) for v in r) for r in rows.rows
            )

    assert typed(place.put(table)) == typed(table)


@on("sqlite")
@pytest.mark.parametrize(
    "sql",
    [
        "levenshtein(s, 'a') > 0",
        "CAST(s AS INTEGER) > 0",
        "regexp_replace(s, 'a|ab', '') = ''",
        "substr(s, -2) = 'bc'",
        "x % 0.1 = 0",
        "x::FLOAT > 0",
        "s = n",
        "regexp_matches(s, g)",
        "n = (SELECT m FROM data WHERE m > 4)",
        "n > ALL (SELECT m FROM data)",
        "lag(n IGNORE NULLS) OVER (ORDER BY id) > 0",
        "EXISTS (SELECT 1 FROM data a ANTI JOIN data b ON a.n = b.m)",
        "EXISTS (SELECT * EXCLUDE (n) FROM data)",
        "EXISTS (SELECT DISTINCT ON (g) n FROM data)",
    ],
)
def test_what_could_mean_something_else_is_refused(place, sql):
    report = dqgate.check(place.put(TABLE), suite(rule("condition", sql=sql), rule("not_empty")))
    assert (report.status, report["condition"].outcome) == ("FAIL", "error")
    assert "outside the portable SQL subset" in report["condition"].message
    assert report["not_empty"].passed


@on("sqlite")
def test_a_column_beside_an_aggregate_is_an_error_as_on_other_engines(place):
    report = dqgate.check(place.put(TABLE), suite(rule("metric", sql="n + count(*)", min=0)))
    assert report["metric"].outcome == "error"
