"""What holds on every engine, and needs more than a case of the conformance kit can say."""

import json
from datetime import date
from statistics import pstdev

import pyarrow as pa
import pytest

import dqgate
from databases import elsewhere
from dqgate.authoring.open_dataset import reading_job
from dqgate.authoring.profile import profile
from learning import summary_of
from support import rule, suite


def test_an_empty_table_fails(place):
    checks = suite(rule("unique_key", key="a"), rule("metric", sql="max(a)", min=0))
    report = dqgate.check(place.put({"a": pa.array([], pa.int64())}), checks)
    assert [check.name for check in report.failures] == ["not_empty"]


@elsewhere
def test_drift_and_profile_are_those_of_the_file(place):
    def table(shift):
        return {
            "x": [n % 97 / 7 + shift for n in range(600)],
            "kind": list("aBc"[shift:] * 300)[:600],
        }

    def seen(put):
        checks = suite(*(rule("distribution_drift", name, column=name) for name in ("x", "kind")))
        report = dqgate.check(now := put(table(1)), checks, baseline=put(table(0)))
        drift = [(check.outcome, check.details["psi"]) for check in report.checks]
        columns = profile(reading_job(now, None))["columns"]
        return drift, json.loads(json.dumps(columns), parse_float=lambda n: round(float(n), 9))

    assert (there := seen(place.put)) == seen(pa.table)
    assert there[0][1][0] == "failed"


def test_the_monitor_summarises_a_table_alike_everywhere(place):
    table = {
        "x": [-1.5, 0.0, 2.0, 3.5, 1e200, None],
        "n": [7, 7, 7, 7, 7, 7],
        "code": ["AB1", "AB1", "ab1 ", "é-x\n", "aB", None],
        "day": [date(1970, 1, 3), date(1970, 1, 11), *[None] * 4],
        "flag": [True, True, False, None, None, None],
    }
    columns = summary_of(place.put(table))["columns"]
    # The mean and the spread pass over 1e200, whose square would overflow.
    assert columns["x"] == {
        **{"kind": "number", "missing": 1, "count": 5, "zero": 1, "negative": 1, "whole": 3},
        **{"distinct": 5, "min": -1.5, "max": 1e200, "mean": 1},
        "spread": pytest.approx(pstdev([-1.5, 0, 2, 3.5])),
    }
    assert [columns["n"][name] for name in ("distinct", "mean", "spread")] == [1, 7, 0]
    assert columns["day"] == {"kind": "time", "missing": 4, "min": 2, "max": 10}
    assert columns["flag"] == {"kind": "boolean", "missing": 3, "count": 3, "true": 2}
    code = columns["code"]
    assert [code[name] for name in ("distinct", "shortest", "longest", "length")] == [4, 2, 4, 3.2]
    assert code["counts"] == [2, 1, 1, 1]
    assert code["shapes"] == {
        **{"capital": 3, "small": 3, "digit": 3, "space": 1, "sign": 1, "other": 1, "padded": 1},
        **{"first_capital": 2, "first_small": 2, "last_digit": 2},
        **{"letter_digit": 1, "inner_capital": 1},
    }


def test_history_and_anomalies_through_the_gate(place):
    gate, data = dqgate.Gate(), {"day": [*range(1, 12)] * 2, "n": [100] * 10 + [900] + [1] * 11}
    checks = suite(rule("anomaly", sql="sum(n)"))
    for day in range(1, 12):  # the history is the same wherever it was measured
        given = place.put(data) if day > 9 else pa.table(data)
        run = gate.run(given, checks, dataset="d", as_of=date(2026, 1, day), where=f"day = {day}")
    assert (run.report["anomaly"].outcome, run.report["anomaly"].details["value"]) == (
        "failed",
        901,
    )


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM marks",
        "SELECT 1; DROP TABLE marks",
        "SELECT 1; COMMIT; DELETE FROM marks",
        "WITH gone AS (DELETE FROM marks RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copy FROM data",
        "SELECT * FROM marks",
        "SELECT * FROM main.marks",
        "SELECT * FROM marks, (WITH marks AS (SELECT 1) SELECT * FROM marks) AS own",
        "WITH marks AS (SELECT * FROM marks) SELECT * FROM marks",
        "SELECT * FROM data WHERE pg_read_file('x') IS NULL OR reflect('a', 'b') IS NULL",
    ],
)
def test_a_suite_reads_only_what_is_declared_and_writes_nothing(place, sql):
    marks = place.put({"mark": [1, 2]}, "marks")
    try:
        assert dqgate.check(marks, suite(rule("query", sql=sql)))["query"].outcome == "error"
    except dqgate.UsageError as error:
        assert "SQL" in str(error) or "--ref marks" in str(error)
    assert dqgate.check(marks, suite(rule("metric", sql="sum(mark)", min=3, max=3))).passed
