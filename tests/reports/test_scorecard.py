"""Scores, worked out by hand from the formula in docs/monitoring.md."""

import dqgate
from support import csv, rule, suite


def test_the_formula():
    checks = [
        rule("not_null", "a present", column="a"),  # 3 of 4
        rule("not_null", "b present", column="b"),  # 4 of 4
        rule("unique_key", key="b"),  # 2 of 4
        rule("metric", sql="max(b)", max=0),  # all or nothing
        rule("coverage_drop", column="b"),  # skipped
    ]
    assert dqgate.check(csv("a,b / 1,1 / ,1 / 3,2 / 4,2"), suite(*checks)).scorecard == {
        "overall": 45.8,
        "completeness": 87.5,
        "uniqueness": 50,
        "validity": 0,
        "accuracy": None,
        "consistency": None,
        "timeliness": None,
    }


def test_a_failure_never_rounds_to_100():
    rows = [{"a": index} for index in range(20_000)]
    assert dqgate.check(rows, suite(rule("range", column="a", min=1))).scorecard["overall"] == 99.9


def test_the_score_does_not_decide():
    check = rule("range", options={"tolerance": "100%"}, column="a", min=5)
    report = dqgate.check(csv("a / 1"), suite(check))
    assert (report.status, report.scorecard["overall"]) == ("PASS", 0)


def test_a_check_that_could_not_run_scores_0():
    check = rule("not_null", options={"dimension": "accuracy"}, column="absent")
    assert dqgate.check(csv("a / 1"), suite(check)).scorecard["accuracy"] == 0
