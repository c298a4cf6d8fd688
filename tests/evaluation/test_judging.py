"""Options, guards, and what decides the verdict."""

import json

import pytest

import dqgate
from dqgate.reports import junit, markdown
from support import counts, csv, failures, judge, rule, suite, write

TEN = "id,g,v / " + " / ".join(f"{i},{'ab'[i // 5]},{-1 if i < 2 else 1}" for i in range(10))


def positive(**options):
    return rule("range", options=options, column="v", min=0)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, "FAIL"),
        ({"severity": "WARNING"}, "WARN"),
        ({"tolerance": 2}, "PASS"),
        ({"tolerance": 1}, "FAIL"),
        ({"tolerance": "20%"}, "PASS"),
        ({"tolerance": "19.999999999999999999%"}, "FAIL"),
        ({"tolerance": "20%", "by": ["g"]}, "FAIL"),
        ({"tolerance": "40%", "by": ["g"]}, "PASS"),
        ({"where": "g = 'b'"}, "PASS"),
        ({"where": "id < 9", "tolerance": "20%"}, "FAIL"),
        ({"severity": "WARNING", "critical_above": "20%"}, "WARN"),
        ({"severity": "WARNING", "critical_above": 1}, "FAIL"),
        ({"severity": "WARNING", "critical_above": "10%", "tolerance": 5}, "FAIL"),
    ],
)
def test_options_decide_the_status(options, status):
    assert dqgate.check(csv(TEN), suite(positive(**options))).status == status


def test_samples_come_from_the_groups_that_fail():
    result = judge("g,v / a,-1 / b,-2 / b,-3 / ,1", positive(by="g", tolerance=1))
    assert [row["v"] for row in result.details["samples"]] == [-2, -3]
    assert (counts(result), result.details["groups_failed"]) == ((3, 4), 1)


def test_by_applies_to_keys_series_and_metrics():
    rows = "g,d,v / a,1,1 / a,2,1 / b,1,100 / b,2,100 / b,2,100"
    by = {"by": "g"}
    assert counts(judge(rows, rule("unique_key", options=by, key="d"))) == (1, 5)
    step = rule("step_change", options=by, column="v", order_by="d", max_change=0)
    assert counts(judge(rows, step)) == (0, 3)
    assert judge(rows, rule("metric", options=by, sql="sum(v)", max=2)).details["value"] == 300


def test_where_narrows_a_query_and_a_metric():
    where = {"where": "g = 'b'"}
    assert counts(judge(TEN, rule("query", options=where, sql="FROM data WHERE id < 7"))) == (2, 5)
    assert judge(TEN, rule("metric", options=where, sql="min(id)", min=0)).details["value"] == 5


def test_the_calls_where_keeps_rows_that_it_cannot_place():
    report = dqgate.check(csv("n,v / 1,-1 / 2,1 / 3,1 / x,1"), suite(positive()), where="n > 1")
    assert (report.summary.row_count, failures(report)) == (3, {"valid_values": 1})


@pytest.mark.parametrize(
    ("rows", "outcome"),
    [("id / 1", "skipped"), ("id,v / 1, / 2,NA", "skipped"), ("id,v / 1, / 2,-1", "failed")],
)
def test_if_present(rows, outcome):
    assert judge(rows, positive(if_present=True)).outcome == outcome


def test_not_null_speaks_for_a_check_with_nothing_to_evaluate():
    present = rule("not_null", column="v", options={"severity": "WARNING"})
    report = dqgate.check(csv("id,v / 1, / 2,"), suite(positive(), present))
    assert (report.status, report["range"].outcome) == ("WARN", "skipped")
    elsewhere = {**present, "where": "id = 1"}
    assert dqgate.check(csv("id,v / 1, / 2,"), suite(positive(), elsewhere)).status == "FAIL"


def test_unreadable_values_are_counted_once():
    checks = positive(), rule("not_null", column="v"), rule("unique_key", key="v")
    report = dqgate.check(csv("id,v / 1,abc / 2,abc / 3,1"), suite(*checks))
    assert failures(report) == {"valid_values": 2}


def test_guards_appear_only_where_they_fail_or_are_listed():
    report = dqgate.check(csv("v / 1"), suite(positive(), {"name": "readable"}))
    assert [check.name for check in report.checks] == ["range", "readable"]


@pytest.mark.parametrize(
    ("guard", "status"),
    [({"tolerance": 1}, "PASS"), ({"severity": "WARNING"}, "WARN"), ({"enabled": False}, "PASS")],
)
def test_valid_values_can_be_retuned(guard, status):
    checks = suite(positive(), {"name": "valid_values", **guard})
    assert dqgate.check(csv("v / 1 / abc"), checks).status == status


def test_without_valid_values_nothing_speaks_for_unreadable_rows():
    checks = suite(positive(), {"name": "valid_values", "enabled": False})
    assert dqgate.check(csv("v / abc"), checks).status == "FAIL"


def test_a_warning_that_cannot_run_blocks():
    broken = rule("condition", options={"severity": "WARNING"}, sql="no_such_function(v)")
    report = dqgate.check(csv("v / -1"), suite(broken, positive()))
    assert failures(report) == {"all_checks_ran": 1, "range": 1, "condition": None}


def test_an_expression_that_is_no_aggregate_is_an_error():
    assert judge("v / 1", rule("metric", sql="v", min=0)).outcome == "error"


@pytest.mark.parametrize(("day", "status"), [("2026-02-14", "PASS"), ("2026-02-13", "FAIL")])
@pytest.mark.parametrize("content", ["", "[]", "symbol,date\n"])
def test_an_empty_batch_passes_on_a_closed_day_alone(day, status, content):
    report = dqgate.check(write("data.txt", content), "eod_prices", as_of=day)
    assert report.status == status
    assert status == "FAIL" or {check.outcome for check in report.checks} == {"skipped"}


def test_an_unreadable_file_fails_on_a_closed_day_too():
    data = write("data.json", '{"Error Message": "Limit reached"}')
    assert dqgate.check(data, "eod_prices", as_of="2026-02-14").status == "FAIL"


def test_sensitive_values_reach_no_report():
    checks = [
        rule("pattern", column="email", format="email"),
        rule("unique_key", key="email"),
        rule("row_count", options={"by": "email"}, max=1),
        rule("metric", sql="max(pay)", max=1),
        rule("condition", sql="CAST(email AS INTEGER) > 0"),
        rule("query", "star", sql="SELECT * FROM data"),
        rule("query", "renamed", sql="SELECT upper(email) AS id FROM data"),
        rule("query", "whole_row", sql="SELECT to_json(data) AS everything FROM data"),
        rule("query", "by_position", sql="SELECT CAST(#2 AS INTEGER) FROM data WHERE #2::INT > 0"),
        rule("coverage_drop", column="email"),
        rule("freshness", column="born", max_age="1d"),
    ]
    columns = {name: {"sensitive": True} for name in ("email", "pay", "born")}
    rows = "id,email,pay,born / 1,secret,73219,1987-06-05 / 2,secret,secret,1987-06-05"
    before = csv("id,email / 1,secret2 / 2,secret3", "before.csv")
    report = dqgate.check(csv(rows), suite(*checks, columns=columns), baseline=before)
    assert len(report.failures) == len(checks) + 2
    shown = "".join([json.dumps(report.checks, default=vars), str(report)])
    shown += markdown.render(report) + junit.render(report)
    assert [word for word in ("secret", "73219", "1987") if word in shown.lower()] == []
