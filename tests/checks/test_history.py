"""Size, missing values and columns against earlier batches."""

from datetime import date, timedelta

import pyarrow as pa
import pytest

import dqgate
from support import csv, judge, rule, suite


def rows(count, missing=0):
    return [{"id": index, "a": None if index < missing else 1} for index in range(count)]


def daily(check, sizes, first=date(2026, 2, 2)):
    gate = dqgate.Gate()
    days = (first + timedelta(days) for days in range(len(sizes)))
    return [
        gate.run(rows(size), suite(check), dataset="d", as_of=day).report[check["name"]]
        for day, size in zip(days, sizes, strict=True)
    ]


@pytest.mark.parametrize(("count", "passed"), [(130, True), (131, False), (70, True), (69, False)])
def test_volume_at_its_limits(count, passed):
    assert judge(rows(count), rule("volume_change"), baseline=rows(100)).passed is passed


def test_a_slow_slide_shows_against_last_week():
    results = daily(rule("volume_change"), [100, 90, 81, 73, 66, 59, 53, 48])
    assert [result.outcome for result in results] == ["skipped", *["passed"] * 6, "failed"]
    assert "down 52%: 48 rows, 100 on 2026-02-02; the limit is 50%" in results[-1].message


@pytest.mark.parametrize(("baseline", "third"), [("previous", "passed"), ("last_passed", "failed")])
def test_a_lasting_drop(baseline, third):
    check = rule("volume_change", options={"baseline": baseline})
    assert [r.outcome for r in daily(check, [100, 50, 50])[1:]] == ["failed", third]


def test_volume_of_a_group_that_went():
    before = csv("g / a / b", "before.csv")
    result = judge("g / a / c", rule("volume_change", options={"by": "g"}), baseline=before)
    assert [(g["group"], g["value"]) for g in result.details["groups"]] == [({"g": "b"}, 0)]


@pytest.mark.parametrize(("missing", "passed"), [(15, True), (16, False), (0, True), (100, False)])
def test_null_rates_are_compared_in_points(missing, passed):
    result = judge(rows(100, missing), rule("null_rate_change"), baseline=rows(200, 20))
    assert (result.passed, list(result.details["columns"])) == (passed, [] if passed else ["a"])


def test_drift_config_sets_defaults_and_params_override_them():
    config = {
        "psi_thresholds": {"green": 0.1, "yellow": 0.25, "red": 0.5},
        "volume_thresholds": {"max_daily_change_pct": 5, "max_weekly_change_pct": 50},
        "null_rate_thresholds": {"max_increase_pct": 50},
    }
    checks = rule("volume_change"), rule("volume_change", "own", max_daily="10%")
    report = dqgate.check(
        rows(110, 40),
        suite(*checks, rule("null_rate_change"), drift_config=config),
        baseline=rows(100),
    )
    assert [check.name for check in report.failures] == ["volume_change"]


@pytest.mark.parametrize(
    ("now", "params", "message"),
    [
        ("B,a,C / x,1.5,", {}, None),
        ("a,b,c,d / 1,x,2,3", {}, "added d"),
        ("a,b,c,d / 1,x,2,3", {"allow_added": True}, None),
        ("a,b / 1,x", {"allow_added": True}, "removed c"),
        ("a,b,c / x,x,2", {}, "retyped a from number to text"),
    ],
)
def test_schema_drift_in_text(now, params, message):
    result = judge(now, rule("schema_drift", **params), baseline=csv("a,b,c / 1,x,2", "old.csv"))
    assert result.outcome == ("failed" if message else "passed")
    assert result.message.startswith(message or "")


def test_stored_types_and_constraints():
    def table(kind, nullable):
        return pa.table([[1]], pa.schema([pa.field("a", kind, nullable)]))

    found = judge(table(pa.int64(), True), rule("schema_drift"), baseline=table(pa.int32(), False))
    assert found.message.startswith("retyped a from integer to bigint; now nullable: a")


@pytest.mark.long
def test_the_jhu_daily_reports(real):
    checks = suite(rule("schema_drift"), rule("volume_change"))
    runs = dqgate.Gate().backfill(
        f"{real}/history/jhu/{{as_of:%m-%d-%Y}}.csv",
        checks,
        dataset="jhu",
        start="2020-02-10",
        end="2020-03-24",
    )

    def flagged(name):
        return [f"{day:%m-%d}" for day, run in runs.items() if not run.report[name].passed]

    assert flagged("schema_drift") == ["03-01", "03-22"]
    assert "03-22" in flagged("volume_change")
    assert "03-13" not in flagged("volume_change")


def test_each_group_has_its_own_history():
    gate, options = dqgate.Gate(), {"by": "g", "baseline": "last_passed"}
    outcomes = []
    for day, (a, b) in enumerate([(100, 100), (50, 110), (50, 121), (100, 133)], 1):
        check = rule("volume_change", f"renamed on day {day}", options)
        batch = [{"g": "a"}] * a + [{"g": "b"}] * b
        run = gate.run(batch, suite(check), dataset="d", as_of=f"2026-02-0{day}")
        outcomes.append(run.report.checks[0].details.get("groups_failed"))
    assert outcomes == [None, 1, 1, 0]


def test_groups_match_by_value_and_new_ones_are_named():
    check = rule("volume_change", options={"by": "g"})
    result = judge("g / 1.0 / 2.0 / 3.0", check, baseline=csv("g / 1 / 2", "old.csv"))
    assert (result.outcome, result.message) == ("passed", "new, and so not judged: 3")
