"""A suite's SQL compares numbers as numbers, with all their digits."""

import subprocess
import sys
from decimal import Decimal

import duckdb
import pytest

import dqgate
from dqgate.suite_sql import guarded, parse
from dqgate.suite_sql.syntax import defined_names, try_parse
from support import counts, csv, failures, judge, rule, suite


@pytest.mark.parametrize(
    "sql",
    [
        "WITH t(x, y) AS (SELECT * FROM data) SELECT * FROM t WHERE x > y",
        "WITH t(x, y) AS (SELECT a, b FROM data) SELECT * FROM t WHERE x > y",
        "SELECT * FROM data t(x, y) WHERE x > y",
        "SELECT * FROM (SELECT * RENAME (a AS x, b AS y) FROM data) WHERE x > y",
        "SELECT * FROM data WHERE #1 > #2",
        "SELECT * FROM (SELECT 1 AS n, COLUMNS('.') FROM data) t(n, x, y) WHERE x > y",
        "SELECT * FROM data WHERE least(*COLUMNS(*)) = '9'",
        "SELECT * FROM (SELECT d AS r FROM data d) WHERE r.a > r.b",
        "SELECT * FROM (SELECT coalesce(a) AS x, (SELECT b) AS y FROM data) WHERE x > y",
        "SELECT 1 WHERE (SELECT a FROM data) > (SELECT b FROM data)",
        "SELECT 1 FROM data t(x, y) WHERE x > ALL (SELECT b FROM data)",
        "FROM (SELECT a FROM data UNION ALL SELECT b FROM data ORDER BY 1 LIMIT 1) WHERE a = '9'",
        "SELECT 1 FROM (UNPIVOT data ON COLUMNS(*)) HAVING arg_max(name, value) = 'a'",
        "SELECT 1 FROM (SELECT max(DISTINCT x) AS m FROM (FROM data UNION SELECT b, a FROM data)"
        " t(x)) WHERE CAST(m AS INTEGER) = 10",
        "WITH RECURSIVE r(x, y) AS (FROM data UNION SELECT x, y FROM r) FROM r WHERE x > y",
    ],
)
def test_a_column_is_ordered_as_a_number_under_any_name(sql):
    result = judge("a,b / 10,9", rule("query", sql=sql))
    assert (result.outcome, result.details.get("violations")) == ("failed", 1), result.message


def test_so_is_one_in_a_ref_or_in_a_condition():
    sql = "EXISTS (SELECT 1 FROM other t(x, y) WHERE x > y)"
    other = csv("a,b / 10,9", "other.csv")
    assert counts(judge("id / 1", rule("condition", sql=sql), ref={"other": other})) == (0, 1)


def test_an_unreadable_value_under_another_name_is_reported():
    checks = suite(rule("query", sql="SELECT * FROM data t(x, y) WHERE x > y"))
    report = dqgate.check(csv("a,b / 10,9 / 1,2 / abc,3"), checks)
    assert failures(report) == {"valid_values": 1, "query": 1}


def test_a_column_that_is_only_passed_on_stays_as_it_is():
    result = judge("a,b,c / 10,9,1.50", rule("query", sql="FROM data t(x, y, z) WHERE x > y"))
    assert result.details["samples"] == [{"x": 10, "y": 9, "z": "1.50"}]


@pytest.mark.parametrize(
    ("value", "sql"),
    [
        (1770000000000000100, "v > 1.770000000000000099e18"),
        (1000000000000000001, "v > 1e18"),
        (-1000000000000000001, "v NOT BETWEEN -1e18 AND 1e18"),
        (1770000000000000100, "v <> 1770000000000000099"),
        (Decimal("9999999999999999.99"), "v > 9999999999999999.98"),
        (Decimal("9999999999999999.99"), "v > 9.99999999999999998e15"),
    ],
)
def test_a_long_number_keeps_its_digits(value, sql):
    import pyarrow as pa

    assert counts(judge(pa.table({"v": [value]}), rule("condition", sql=sql))) == (0, 1)


def test_a_long_number_equals_the_same_digits_in_a_column_of_doubles():
    values = [index / 7 * 10 ** (index % 5) for index in range(1, 400)]
    check = rule("condition", sql=f"v IN ({', '.join(map(repr, values))})")
    assert counts(judge([{"v": value} for value in values], check)) == (0, len(values))


@pytest.mark.parametrize(
    ("sql", "outcome"),
    [
        *((sql, "error") for sql in ["ln(0)", "log2(z)", "log(z + 1, 5)", "cot(z)", "gamma(z)"]),
        *((sql, "error") for sql in ["atanh(z + 1)", "z.ln()", "sin(a * 10)", "cosh(a)"]),
        *((sql, "failed") for sql in ["acos(a)", "asin(a)", "atanh(a)", "log(z + 2, -a)"]),
    ],
)
def test_a_function_without_a_finite_value_never_passes(sql, outcome):
    check = rule("condition", sql=f"{sql} <> 12345")
    assert judge([{"a": 1e308, "z": 0.0}], check).outcome == outcome


@pytest.mark.parametrize(
    "sql",
    [
        "isinf(a * 10)",
        "(SELECT y FROM (SELECT m * m AS x, x * m AS y FROM (SELECT 2 AS m))) = 8",
        "d + n - d = n AND (t - t) * n = INTERVAL 0 DAY",
        "list_transform([n], x -> x * n)[1] = 4",
        "pow(-n, n) = 4 AND log(n, 8) = 3 AND gamma(n + 1) = 2",
    ],
)
def test_other_arithmetic_means_what_it_did(sql):
    rows = "a,n,d,t / 1e308,2,2026-02-12,2026-02-12 10:00"
    columns = {"a": "number", "n": "integer", "d": "date", "t": "timestamp"}
    sql = sql.replace("d + n", "d + CAST(n AS INTEGER)")
    assert counts(judge(rows, rule("condition", sql=sql), {"columns": columns})) == (0, 1)


def test_a_computed_column_is_named_after_the_suites_sql():
    result = judge("a,b / 2,3", rule("query", sql="SELECT a * b FROM data"))
    assert result.details["samples"] == [{"a * b": 6}]


def test_sql_that_needs_no_guard_is_left_as_it_is():
    assert [guarded(sql) for sql in ("a  >  b + 1", "(((")] == ["a  >  b + 1", "((("]
    assert duckdb.sql(guarded("SELECT 1.0 / 0, sqrt(-1)")).fetchall() == [(None, None)]


def test_a_keyword_is_no_column_in_any_condition():
    for sql in ("from > 0", "from <> 0"):
        with pytest.raises(dqgate.SuiteError, match="double quotes"):
            dqgate.Suite.load(suite(rule("condition", sql=sql)))


def test_the_parser_is_imported_only_for_sql_and_with_one_dialect():
    script = (
        "import sys, dqgate;"
        "dqgate.check([{'a': 1}], {'suite_version': '1', 'checks': [{'name': 'row_count',"
        " 'params': {'min': 1}}]}); print('sqlglot' in sys.modules);"
        "dqgate.Suite.load('eod_prices');"
        "print([name for name in sys.modules if name.endswith(('lineage', 'dialects.postgres'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n[]\n"


@pytest.mark.parametrize(
    ("sql", "changed", "unchanged"),
    [
        ("SELECT a, b + 1 AS Total FROM data", {"total"}, set()),
        ("SELECT t.a AS A, b AS c FROM data t", {"c"}, {"a"}),
        ("SELECT abs(a) AS a FROM data", {"a"}, set()),
        ("WITH t(x, Y) AS (SELECT a, b FROM data) SELECT * FROM t", {"x", "y"}, set()),
    ],
)
def test_the_names_that_sql_defines(sql, changed, unchanged):
    tree = try_parse(sql)
    assert defined_names(tree, with_unchanged=False) == changed
    assert defined_names(tree, with_unchanged=True) == changed | unchanged


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("WITH a AS (FROM b), c AS (FROM a) SELECT * FROM c", {"b"}),
        ("WITH a AS (FROM a) SELECT * FROM a", {"a"}),
        ("WITH a AS (FROM c), c AS (FROM data) SELECT * FROM a", {"c"}),
        ("WITH RECURSIVE a AS (SELECT 1 UNION FROM a) SELECT * FROM a", set()),
        ("SELECT * FROM (WITH a AS (FROM data) FROM a) AS t, a", {"a"}),
    ],
)
def test_a_cte_hides_a_table_only_where_it_is_in_scope(sql, tables):
    assert parse(sql, "query").tables == tables


@pytest.mark.parametrize(
    ("sql", "violations"),
    [("s ~ 'a.c'", 1), ("s !~ 'a.c'", 2), ("regexp_full_match(s, 'a.c')", 2)],
)
def test_the_pattern_operator_matches_any_part_of_the_text(sql, violations):
    assert counts(judge("s / abc / xabcx / other", rule("condition", sql=sql))) == (violations, 3)
