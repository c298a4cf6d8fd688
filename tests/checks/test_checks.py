"""Each check type on a small table, with the answer counted by eye."""

import random
import string

import pytest
from stdnum import cusip, isin

import dqgate
from dqgate.checks.builtin.guards import GUARDS
from dqgate.checks.registry import BUILT_IN
from dqgate.conformance.cases.text_tables import COUNTED, VALUED
from support import counts, csv, judge, rule, suite

DAY = {"as_of": "2026-02-12"}


@pytest.mark.parametrize(("rows", "check", "expected"), COUNTED)
def test_counts(rows, check, expected):
    result = judge(rows, check, **DAY)
    assert counts(result) == expected, result.message
    assert result.outcome == ("failed" if expected[0] else "passed")
    assert bool(result.details.get("samples")) == (expected[0] > 0 and check["type"] != "no_gaps")


@pytest.mark.parametrize(("rows", "check", "passed", "value"), VALUED)
def test_values(rows, check, passed, value):
    result = judge(rows, check, now="2026-02-12T21:00Z", **DAY)
    assert (result.outcome, result.details["value"]) == ("passed" if passed else "failed", value)


def test_every_type_has_a_case_in_which_it_fails():
    failing = {check["type"] for _, check, (violations, _) in COUNTED if violations}
    failing |= {check["type"] for _, check, passed, _ in VALUED if not passed}
    with_own_test = {"schema_required_columns", "reference", "reconcile", "coverage_drop"}
    with_own_test |= {"volume_change", "null_rate_change", "schema_drift"}  # in test_history.py
    with_own_test |= {"distribution_drift", "anomaly"}  # in test_drift.py and test_anomaly.py
    with_own_test |= {"monitor"}  # in test_monitor.py
    with_own_test |= {"change_from_previous", "unchanged"}  # in test_against_previous.py
    assert failing | with_own_test | {guard.type for guard in GUARDS} == set(BUILT_IN)


@pytest.mark.parametrize(("name", "library", "length"), [("isin", isin, 11), ("cusip", cusip, 8)])
def test_check_digits_agree_with_stdnum(name, library, length):
    seeded, values, valid = random.Random(1), [], 0
    for _ in range(200):
        body = "US" + "".join(seeded.choices(string.digits + string.ascii_uppercase, k=length - 2))
        digit = seeded.choice([library.calc_check_digit(body), str(seeded.randrange(10))])
        values.append({"id": body + digit})
        valid += library.is_valid(body + digit)
    assert counts(judge(values, rule("pattern", column="id", format=name))) == (200 - valid, 200)


def test_required_columns():
    check = rule("schema_required_columns", required=["a", ["b", "c"], ["x", "y"], "z"])
    assert judge("A,c / 1,2", check).details["missing"] == ["x or y", "z"]
    strict = rule("schema_required_columns", required=["a"], allow_extra=False)
    assert judge("a,b,c / 1,2,3", strict, {"columns": {"b": "text"}}).details["extra"] == ["c"]


def test_reference():
    ref = {"venues": csv("code,country / 1,US / 2,DE / ,FR", "venues.csv")}
    single = rule("reference", column="venue", to="venues", to_column="code")
    result = judge("id,venue / 1,1 / 2,3 / 3, / 4,2.0", single, ref=ref)
    assert (counts(result), result.details["samples"]) == ((1, 3), [{"id": "2", "venue": 3}])
    assert counts(judge("venue / 1 / X", single, ref=ref)) == (1, 2)
    both = rule("reference", column=["code", "country"], to="venues")
    assert counts(judge("code,country / 1,US / 1,DE", both, ref=ref)) == (1, 2)
    wrong = judge("venue / 1", rule("reference", column="venue", to="venues"), ref=ref)
    assert (wrong.outcome, "no column venue" in wrong.message) == ("error", True)


def test_reconcile():
    truth = {"truth": csv("id,v / 1,1.0 / 2,2 / 3,3 / 4,4 / 5,", "truth.csv")}
    check = rule("reconcile", to="truth", key="id", columns="v", within=0.1)
    result = judge("id,v / 1,1.1 / 2,2.2 / 3, / 5, / 9,9", check, ref=truth)
    found = [result.details[kind] for kind in ("missing", "extra", "different")]
    assert (found, counts(result)) == ([1, 1, 2], (4, 6))
    assert {row["id"] for row in result.details["samples"]} == {2, 3, 4, 9}
    assert judge(truth["truth"], check, ref=truth).outcome == "passed"


@pytest.mark.parametrize("ref", ["id,v / 1,2,3", "id,v / 1,1 / 2,2 / 3,abc"])
def test_a_ref_that_cannot_be_read_is_an_error(ref):
    check = rule("query", sql="SELECT * FROM data JOIN other USING (id) WHERE other.v > 5")
    result = judge("id / 1", check, ref={"other": csv(ref, "other.csv")})
    assert (result.outcome, "cannot read other" in result.message) == ("error", True)


def test_a_ref_has_its_own_read_options():
    ref = {"days": csv("date / 01/02/2026", "days.csv")}
    check = rule("reference", column="date", to="days")
    settings = {
        "columns": {"date": "date"},
        "refs": {"days": {"read": {"date_format": "%d/%m/%Y"}}},
    }
    assert counts(judge("date / 2026-02-01 / 2026-01-02", check, settings, ref=ref)) == (1, 2)


def symbols(count, venue="X"):
    return [{"symbol": f"S{index:03}", "venue": venue} for index in range(count)]


@pytest.mark.parametrize(("today", "outcome"), [(90, "passed"), (89, "failed"), (120, "passed")])
def test_coverage_drop(today, outcome):
    result = judge(symbols(today), rule("coverage_drop", column="symbol"), baseline=symbols(100))
    assert (result.outcome, result.details["value"]) == (outcome, today)
    assert result.details["gone"] == [f"S{index:03}" for index in range(today, 100)]


def test_coverage_of_a_group_that_went_whole():
    options = {"by": "venue", "critical_above": "50%"}
    check = rule("coverage_drop", column="symbol", options=options)
    result = judge(symbols(5), check, baseline=symbols(5) + symbols(2, "Y"))
    assert (result.severity, result.details["groups"][0]["group"]) == ("CRITICAL", {"venue": "Y"})


def test_coverage_of_a_history_is_of_its_newest_day():
    head = "symbol,date,open,high,low,close / A,2026-02-11,1,1,1,1 / B,2026-02-11,1,1,1,1"
    before, now = csv(head, "before.csv"), csv(f"{head} / A,2026-02-12,1,1,1,1")
    assert dqgate.check(now, "eod_history", baseline=before)["coverage_drop"].details["gone"] == [
        "B"
    ]


def test_an_unreadable_baseline_is_an_error():
    check = rule("coverage_drop", column="symbol")
    assert judge(symbols(3), check, baseline=csv("symbol,b / 1,2,3")).outcome == "error"


@pytest.mark.parametrize(
    ("calendar", "missing"),
    [
        ("weekdays", ["2026-04-03", "2026-04-06"]),
        ("XNYS", ["2026-04-06"]),  # closed on Good Friday, open on Easter Monday
        ("XLON", []),
        ("xetr", []),
    ],
)
def test_gaps_follow_the_calendar(calendar, missing):
    result = judge("date / 2026-04-02 / 2026-04-07", rule("no_gaps"), {"calendar": calendar})
    assert result.details["missing"] == missing


def test_a_saturday_on_which_only_offices_work_is_no_gap():
    result = judge("date / 2023-06-16 / 2023-06-19", rule("no_gaps"), {"calendar": "XTAI"})
    assert result.outcome == "passed"


def test_a_calendar_does_not_guess_beyond_its_years():
    result = judge("date / 1999-04-01 / 1999-04-06", rule("no_gaps"), {"calendar": "XETR"})
    assert (result.outcome, "covers" in result.message) == ("error", True)


def test_lag_is_in_open_days():
    check = rule("partition_matches", rows="newest", max_lag=1)
    outcomes = [
        judge("date / 2026-02-13", check, {"calendar": "XNYS"}, as_of=day).outcome
        for day in ("2026-02-17", "2026-02-18")  # the 16th is Presidents' Day
    ]
    assert outcomes == ["passed", "failed"]


def test_the_folder_must_agree_with_the_as_of_date():
    data = csv("date / 2026-02-12", "as_of_date=2026-02-11/part.csv")
    assert "as_of_date=2026-02-11" in judge(data, rule("partition_matches"), **DAY).message


@pytest.mark.parametrize(("zone", "violations"), [("UTC", 1), ("Asia/Tokyo", 0)])
def test_today_is_in_the_suites_zone(zone, violations):
    result = judge(
        "date / 2026-02-13", rule("not_in_future"), {"timezone": zone}, now="2026-02-12T20:00Z"
    )
    assert result.details["violations"] == violations


def test_a_suite_of_every_type_skips_or_judges_an_empty_batch():
    checks = [{**check, "name": f"c{i}"} for i, (_, check, *_) in enumerate(COUNTED + VALUED)]
    report = dqgate.check([], suite({"name": "not_empty", "enabled": False}, *checks), **DAY)
    assert {check.type for check in report.failures} == {"row_count"}
