"""Airflow's check arguments give the operators' verdicts, but for their quirks."""

import copy
import json
import sqlite3
from contextlib import closing

import pytest

import dqgate
from dqgate import Suite, SuiteError
from support import ROOT, csv, failures, write

RECORDED = ROOT.parent / "shared/cases/airflow_operators.json"
CASES = [
    case
    for case in (json.loads(RECORDED.read_text()) if RECORDED.exists() else [])
    if case["operator"] in ("SQLColumnCheckOperator", "SQLTableCheckOperator")
]
# The exit codes that docs/importing.md gives for the quirks.
RIGHT = {
    "col_partition_or_precedence": 0,
    "col_empty_table_default": 1,
    "col_all_null_min_positive": 1,
    "col_all_null_accept_none_false": 1,
    "tab_row_level_empty": 1,
    "tab_row_level_empty_accept_none": 0,
    "tab_mixed_aggregate_and_column": 1,
    "tab_name_with_space": 0,
}
MARKS = "pupil,room,mark,note / Ana,A,82, / Ben,A,, / Eka,B,105, / Ana,B,66,"


def exported(case):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(";".join(case["setup_sql"]))
        cursor = database.execute(f"SELECT * FROM {case['kwargs']['table']}")
        rows = [[column[0] for column in cursor.description], *cursor]
    return csv(" / ".join(",".join("" if v is None else str(v) for v in row) for row in rows))


@pytest.mark.skipif(not CASES, reason="the operators' verdicts are not beside the checkout")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_verdicts(cli, case):
    write("rules.json", json.dumps(case["kwargs"]))
    imported = cli("import", "airflow", "rules.json", "--output", "suite.yaml", "--strict")
    if case["outcome"] == "invalid":
        assert imported.code == 2
        with pytest.raises(SuiteError):
            Suite.from_airflow(**case["kwargs"])
        return
    assert imported.code == 0, imported.err
    expected = RIGHT[case["id"]] if "quirk" in case else int(not case["passed"])
    assert cli("check", exported(case), "--suite", "suite.yaml").code == expected
    report = dqgate.check(exported(case), Suite.from_airflow(**case["kwargs"]))
    assert report.passed is (expected == 0)
    assert "error" not in [check.outcome for check in report.checks]


@pytest.mark.parametrize(
    ("column", "kind", "rule", "passed"),
    [
        ("mark", "null_check", {"leq_to": 1}, True),
        ("mark", "null_check", {"less_than": 1}, False),
        ("mark", "null_check", {"equal_to": 2}, False),
        ("mark", "null_check", {"greater_than": 0}, True),
        ("pupil", "unique_check", {"less_than": 1.5}, True),
        ("note", "unique_check", {"equal_to": 0}, True),
        ("pupil", "distinct_check", {"equal_to": 3}, True),
        ("mark", "max", {"leq_to": 100, "tolerance": 0.05}, True),
        ("mark", "max", {"less_than": 100, "tolerance": 0.05}, False),
        ("mark", "min", {"leq_to": 66}, True),
        ("mark", "max", {"geq_to": 106}, False),
        ("pupil", "min", {"equal_to": "Ana"}, True),
        ("pupil", "max", {"less_than": "E'"}, False),
        ("note", "min", {"geq_to": 0}, False),
        ("mark", "min", {"geq_to": 0, "partition_clause": "room = 'C'"}, True),
        ("mark", "min", {"geq_to": 1, "partition_clause": "room = 'C'"}, False),
        ("mark", "max", {"leq_to": 90, "partition_clause": "room = 'A' -- first"}, True),
        ("mark", "max", {"leq_to": 90, "result": 5, "success": True}, False),
    ],
)
def test_column_checks(column, kind, rule, passed):
    report = dqgate.check(csv(MARKS), Suite.from_airflow(column_mapping={column: {kind: rule}}))
    assert report.passed is passed
    assert "all_checks_ran" not in failures(report)


@pytest.mark.parametrize(
    ("statement", "clause", "passed"),
    [
        ("mark > 0", None, False),
        ("mark > 0", "mark IS NOT NULL", True),
        ("COUNT(*) = 0", "mark > 200", True),
        ("SUM(mark) >= 0", "mark > 200", False),
        ("SUM(mark) = 253", None, True),
        ("MAX(mark) - MIN(mark) BETWEEN 0 AND 38", None, False),
        ("COUNT(*) = 2 AND mark > 60", "room = 'B'", True),
        ("COUNT(*) = 2 AND mark > 70", "room = 'B'", False),
        ("(SELECT count(*) FROM data) = 4", None, True),
        ("(SELECT count(*) FROM data) = 5", None, False),
    ],
)
def test_table_checks(statement, clause, passed):
    checks = {"rule": {"check_statement": statement}}
    report = dqgate.check(csv(MARKS), Suite.from_airflow(checks=checks, partition_clause=clause))
    assert report.passed is passed
    assert "all_checks_ran" not in failures(report)


@pytest.mark.parametrize(("accept_none", "passed"), [(None, False), (False, False), (True, True)])
@pytest.mark.parametrize(
    ("rows", "clause"), [("room,mark", None), ("room,mark / A,", None), (MARKS, "room = 'C'")]
)
def test_no_data_passes_only_when_accepted(rows, clause, accept_none, passed):
    suite = Suite.from_airflow(
        column_mapping={"mark": {"min": {"geq_to": 0}}},
        partition_clause=clause,
        accept_none=accept_none,
    )
    assert dqgate.check(csv(rows), suite).passed is passed


def test_a_failure_shows_the_row_and_the_arguments_stay_as_they_were():
    mapping = {"mark": {"min": {"geq_to": 0}, "max": {"leq_to": 100}}}
    before = copy.deepcopy(mapping)
    suite = Suite.from_airflow(column_mapping=mapping, table="marks", conn_id="db", database="x")
    (sample,) = dqgate.check(csv(MARKS), suite)["mark_max"].details["samples"]
    assert (sample["pupil"], sample["mark"]) == ("Eka", 105)
    assert mapping == before


@pytest.mark.parametrize(("day", "passed"), [(1, True), (2, False), (3, False)])
def test_the_run_date_is_the_as_of_date(day, passed):
    suite = Suite.from_airflow(
        column_mapping={"n": {"min": {"geq_to": 0}}}, partition_clause="day = '{{ ds }}'"
    )
    data = csv("day,n / 2026-03-01,1 / 2026-03-02,-1")
    assert dqgate.check(data, suite, as_of=f"2026-03-0{day}").passed is passed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "give column_mapping"),
        ({"column_mapping": ["a"]}, "must be a mapping"),
        ({"column_mapping": {"a": {"nul_check": {}}}}, "Did you mean 'null_check'"),
        ({"column_mapping": {"a": {"min": {"tolerance": 1}}}}, "needs one of"),
        ({"column_mapping": {"a": {"min": {"geq_to": 1, "leq": 2}}}}, "Did you mean 'leq_to'"),
        ({"column_mapping": {"a": {"min": {"geq_to": 1, "greater_than": 1}}}}, "only one of"),
        ({"column_mapping": {"a": {"min": {"less_than": 1, "geq_to": 1}}}}, "no value lies"),
        ({"column_mapping": {"a": {"null_check": {"equal_to": "few"}}}}, "must be a number"),
        ({"checks": {"a": {}}}, "check_statement is missing"),
        ({"checks": {"a": {"check_statement": "a > avg(a)"}}}, "cannot translate a"),
        ({"checks": {"a": {"check_statement": "a) OR (TRUE"}}}, "not one piece of SQL"),
        ({"checks": {"a": {"check_statement": "a < now()"}}}, "different verdicts"),
        ({"checks": {"a": {"check_statement": "a"}}, "partition_clause": "a; b"}, "semicolon"),
        ({"checks": {"a": {"check_statement": "a"}}, "partition_clause": "{{ x }}"}, "Jinja"),
        ({"checks": {"a": {"check_statement": "a"}}, "partition_cause": "a"}, "Did you mean"),
    ],
)
def test_refused(arguments, words):
    with pytest.raises(SuiteError, match=words):
        Suite.from_airflow(**arguments)
