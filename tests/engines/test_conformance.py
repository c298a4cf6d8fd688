"""One table of cases, counted by eye, on all four engines."""

import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from math import inf, nan

import pyarrow as pa
import pyarrow.csv
import pytest
from test_checks import COUNTED, DAY, VALUED

import dqgate
from databases import elsewhere, on
from dqgate.authoring.open_dataset import reading_job
from dqgate.authoring.profile import profile
from dqgate.checks.builtin.guards import FIXED_GUARDS
from dqgate.checks.registry import BUILT_IN
from support import counts, csv, left_to_ci, rule, suite

ODD = 'it\'s "odd"; --%s `${x}`'
LATE = datetime(2026, 2, 12, 23, 30, tzinfo=UTC)  # the 13th in Zurich
TABLE = {
    "id": [1, 2, 3, 4, 5, 6],
    "symbol": ["A", "A", None, None, "a", " "],
    "date": [date(2026, 2, day) for day in (9, 9, 10, 10, 12, 13)],
    "close": [1.0, nan, inf, -inf, 0.0, 3.0],
    "low": [0.5, 0.5, 0.5, 0.5, 0.5, None],
    "high": [2.0, 2.0, 2.0, 2.0, 2.0, 2.0],
    "narrow": pa.array([0.1, 0.1, 0.2, None, 0.1, 0.1], pa.float32()),
    "price": pa.array(map(Decimal, ["0.1", "0.3", "0.31", "1", "2", "3"]), pa.decimal128(12, 2)),
    "text": ["1", "abc", "1.5", "NA", "1e3", "٣"],
    "at": pa.array([LATE, LATE.replace(hour=22), *[None] * 4], pa.timestamp("us", "UTC")),
    "isin": ["US0378331005", "US0378331006", "US0378331005\n", None, "DE0007164600", "ü"],
    "period": ["Q1", "q1", "Q1", "Q3", "FY", "Q9"],
    "netIncome": [1, -1, 1, 1, 1, 1],
    ODD: [1, None, None, 1, 1, 1],
    "select": [True, True, False, None, True, True],
}  # fmt: skip
TRUTH = {"id": [1, 2, 3, 4, 9], "symbol": ["A", "B", None, "C", "D"]}
CASES = [
    (rule("valid_values"), (5, 6)),  # two infinities; abc, 1.5 and an Arabic digit
    (rule("unique_key", key=["symbol", "date"]), (2, 6)),
    (rule("unique_key", key="symbol"), (3, 6)),
    (rule("not_null", column="close"), (1, 4)),
    (rule("not_null", column=ODD), (2, 6)),
    (rule("close_positive"), (1, 3)),
    (rule("close_between_low_high"), (1, 2)),
    (rule("range", column="narrow", max=0.1), (1, 5)),
    (rule("range", column="price", min=0.1, max=0.3), (4, 6)),
    (rule("range", column="text", max=999), (1, 2)),
    (rule("range", column="NETINCOME", min=0), (1, 6)),
    (rule("allowed_values", column="symbol", values=["A"]), (1, 3)),
    (rule("pattern", column="isin", format="isin"), (3, 5)),
    (rule("pattern", column="isin", regex=r"\w+"), (2, 5)),
    (rule("condition", sql='"select" AND id / 4 < 1.3'), (2, 5)),
    (rule("condition", sql="symbol < 'a'"), (1, 3)),
    (rule("query", sql="SELECT date FROM data GROUP BY 1 HAVING count(*) > 1"), (2, 6)),
    (rule("reference", column="symbol", to="truth"), (1, 3)),
    (rule("reference", column="symbol", to="file"), (2, 3)),
    (rule("reconcile", to="truth", key="id", columns="symbol"), (5, 7)),
    (rule("not_in_future"), (1, 6)),
    (rule("partition_matches"), (5, 6)),
    (rule("no_gaps"), (1, 5)),
    (rule("step_change", column="price", order_by="id", max_change=0.2), (3, 5)),
    (rule("period_labels", date="date", company="none"), (2, 6)),
    (rule("metric", sql="sum(price)", max=6), 6.71),
    (rule("row_count", options={"where": "symbol = 'A'"}, min=3), 2),
    (rule("freshness", column="at", max_age="1h"), 2.5),
    (rule("coverage_drop", column="symbol"), 2),
    (rule("schema_required_columns", required=["id", "absent"]), None),
    (rule("volume_change"), 6),
    (rule("null_rate_change", columns="symbol"), 30),
    (rule("schema_drift"), 13),
]


def test_each_check_type(place):
    truth, checks = place.put(TRUTH), [{**c, "name": f"c{i}"} for i, (c, _) in enumerate(CASES)]
    report = dqgate.check(
        place.put(TABLE),
        suite(*checks, columns={"text": "integer"}),
        ref={"truth": truth, "file": csv("symbol / a / it's")},
        baseline=place.put({name: values * 2 for name, values in TRUTH.items()}),
        now="2026-02-13T02:00Z",
        **DAY,
    )
    assert not [check.message for check in report.checks if check.outcome == "error"]
    for result, (check, expected) in zip(report.checks, CASES, strict=True):
        assert result.outcome == "failed", result
        found = counts(result) if isinstance(expected, tuple) else result.details.get("value")
        assert found == pytest.approx(expected), check


def test_the_cases_cover_every_type():
    below = {"not_empty", "anomaly", "distribution_drift"} | {g.type for g in FIXED_GUARDS}
    assert {check["type"] for check, _ in CASES} | below == set(BUILT_IN)


def test_an_empty_table_fails(place):
    checks = suite(rule("unique_key", key="a"), rule("metric", sql="max(a)", min=0))
    report = dqgate.check(place.put({"a": pa.array([], pa.int64())}), checks)
    assert [check.name for check in report.failures] == ["not_empty"]


@on("postgres", "spark")
def test_a_stored_instant_has_its_date_in_the_suites_zone(place):
    checks = suite(rule("not_in_future", column="at"), timezone="Europe/Zurich")
    result = dqgate.check(place.put({"at": TABLE["at"]}), checks, **DAY)["not_in_future"]
    assert result.details["samples"] == [{"at": "2026-02-13T00:30:00+01:00"}]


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


def as_text(rows):
    text = rows.replace(" / ", "\n").encode() + b"\n"
    types = dict.fromkeys(rows.split(" / ")[0].split(","), pa.string())
    options = pyarrow.csv.ConvertOptions(column_types=types)
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
    return pyarrow.csv.read_csv(io.BytesIO(text), None, parsing, options)


@on("sqlite", "postgres")
def test_the_cases_for_files_hold_in_columns_of_text(place):
    left_to_ci()
    for rows, check, *expected in COUNTED + VALUED:
        if place.engine == "sqlite" and "'nan'" in str(check):
            continue  # it has no NaN
        keywords = {"now": "2026-02-12T21:00Z", **DAY}
        here, there = (
            dqgate.check(put(as_text(rows)), suite(check), **keywords)[check["name"]]
            for put in (pa.table, place.put)
        )
        for name in ("violations", "evaluated", "value"):
            assert there.details.get(name) == here.details.get(name), (rows, there, expected)
        assert there.outcome == here.outcome, there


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
