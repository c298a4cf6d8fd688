"""Infinity and NaN inside an expression decide no verdict, on any engine."""

import dqgate
from support import counts, rule, suite

ROWS = {"a": [1e308, 1e308, 1.0], "z": [0.0, 0.5, 0.5], "m": [-1.0, 0.25, 4.0], "n": [1, 1, 2]}
OVERFLOWS = [
    rule("condition", sql="a * 10 - a * 10 > 5 OR a = 1"),
    rule("condition", sql="a + a > 0"),
    rule("condition", sql="a / (a * 10) < 0.5"),
    rule("condition", sql="coalesce(a / 0.001 + 1, 1) > 0"),
    rule("condition", sql="a < sum(a) OVER ()"),
    rule("condition", sql="exp(a) > 0"),
    rule("condition", sql="ln(z) < 0"),
    rule("condition", sql="pow(z, -1) > 0"),
    rule("query", sql="SELECT n FROM data GROUP BY n HAVING sum(a) - sum(a) < 5 AND n = 1"),
    rule("metric", sql="least(sum(a), 5)", min=0),
    rule("row_count", options={"where": "a * 10 - a * 10 < 5"}, min=0),
]


def results(place, checks):
    named = [check | {"name": f"c{index}"} for index, check in enumerate(checks)]
    report = dqgate.check(place.put(ROWS), suite(*named))
    return [report[check["name"]] for check in named]


def test_a_number_that_no_double_holds_is_an_error(place):
    assert [result.outcome for result in results(place, OVERFLOWS)] == ["error"] * len(OVERFLOWS)


def test_a_result_that_does_not_exist_passes_the_row_over(place):
    conditions = ["sqrt(m) < 1", "ln(m) < 0", "log(m) < 0", "pow(m, 0.5) < 1"]
    found = results(place, [rule("condition", sql=sql) for sql in conditions])
    assert list(map(counts, found)) == [(1, 2)] * len(conditions)


def test_a_condition_can_keep_zero_from_a_logarithm(place):
    conditions = ["ln(z) < 0 OR z = 0", "NOT (z > 0 AND ln(z) > 0)"]
    found = results(place, [rule("condition", sql=sql) for sql in conditions])
    assert list(map(counts, found)) == [(0, 3)] * len(conditions)


def test_grouping_by_arithmetic_still_works(place):
    sql = "SELECT m * z + 1 AS x FROM data GROUP BY m * z HAVING count(*) * 2 > 1"
    assert counts(results(place, [rule("query", sql=sql)])[0]) == (3, 3)
