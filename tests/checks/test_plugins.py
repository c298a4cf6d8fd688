"""A plugin that uses each kind of measure, installed as users install one, on each engine."""

import json
from pathlib import Path

import pytest

import dqgate
from support import counts, judge, rule, suite, write

PLUGIN = """
from dqgate.checks import (
    Aggregate, Check, Column, Counts, Need, Query, Repeats, RowCheck, Rows, Skip, Values, Verdict
)


class Holds(RowCheck):
    type = "holds"
    sql: str

    def needs(self):
        return {"n": Need.NUMBER, "s": Need.TEXT}

    def holds(self, context):
        return self.sql.format(n=context["n"].sql, s=context["s"].text)


class EveryMeasure(Check):
    type = "every_measure"
    severity = "WARNING"

    def needs(self):
        return {"n": Need.NUMBER, "s": Need.TEXT}

    def measures(self, context):
        n, s = context["n"], context["s"]
        assert isinstance(n, Column) and (n.name, n.type, n.sensitive) == ("n", "integer", False)
        before = (("before", f"lag({n.sql}) OVER (ORDER BY {n.sql}, {s.sql})"),)
        return {
            "rows": Rows(f"{n.sql} > 0 AND {n.readable}"),
            "per_value": Rows(f"length({s.sql}) = 2", only=s.sql),
            "window": Rows(f"{n.sql} - before < 10", helpers=before),
            "repeats": Repeats((s,)),
            "query": Query(f"SELECT * FROM data WHERE {n.sql} = 0"),
            "aggregate": Aggregate(f"sum({n.sql})"),
            "values": Values(s.text),
        }

    def judge(self, values, context):
        if not context.rows:
            raise Skip("nothing")
        assert isinstance(values["rows"], Counts)
        return Verdict(False, "see the details", {"found": values, "rows": context.rows})


class Negatives(Check):
    type = "negatives"

    def needs(self):
        return {"n": Need.NUMBER}

    def measures(self, context):
        return {"count": Aggregate(f"count(*) FILTER (WHERE {context['n'].sql} < 1)")}

    def judge(self, values, context):
        return Verdict.counted(Counts(values["count"], context.rows), "some are below 1")
"""
ENTRY_POINTS = """[dqgate.checks]
holds = own_checks:Holds
every_measure = own_checks:EveryMeasure
negatives = own_checks:Negatives
"""
DATA = {"n": [0, 5, 14, 25, None], "s": ["ab", "ab", "abc", "cd", None]}


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    write("site/own_checks.py", PLUGIN)
    write("site/own-1.dist-info/METADATA", "Name: own\nVersion: 1\n")
    write("site/own-1.dist-info/entry_points.txt", ENTRY_POINTS)
    monkeypatch.syspath_prepend("site")


def test_each_kind_of_measure(place):
    result = judge(place.put(DATA), rule("every_measure"))
    assert (result.outcome, result.details.get("rows")) == ("failed", 5), result.message
    assert result.details["found"] == {
        "rows": [1, 4],
        "per_value": [1, 4],
        "window": [1, 3],
        "repeats": [1, 5],
        "query": [1, 0],
        "aggregate": 44,
        "values": ["ab", "abc", "cd"],
    }


def test_division_by_zero_is_null_as_in_a_suite(place):
    assert counts(judge(place.put(DATA), rule("holds", sql="10 / {n} < 1"))) == (1, 3)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [("left({s}, -1) = 'a'", (2, 4)), ("round({n}, -1) = 10", (2, 4))],
)
def test_sql_gives_duckdbs_count_or_is_refused(place, sql, expected):
    result = judge(place.put(DATA), rule("holds", sql=sql))
    if place.engine == "duckdb":
        assert counts(result) == expected
    else:
        assert result.outcome == "error"


def test_violations_counted_by_an_aggregate_leave_no_good_rows(cli):
    write("s.yaml", json.dumps(suite(rule("negatives"))))
    write("data.csv", "n\n0\n1\n")
    assert dqgate.check("data.csv", "s.yaml").status == "FAIL"
    assert cli("rows", "data.csv", "--suite", "s.yaml", "--good", "good.csv").code == 1
    assert not Path("good.csv").exists()
