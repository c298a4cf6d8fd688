"""No value or bound is rounded on its way to a comparison."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from databases import elsewhere, on
from support import DUCKDB_1, counts, csv, failures, judge, rule, suite, write

BIG = 2**53 + 1  # the first whole number that no double holds
SENT, RECEIVED = 1770000000000000100, 1770000000000000050
TEN_O_CLOCK = 1770890400 * 10**9  # 2026-02-12 10:00 UTC, in nanoseconds
ZONED_NANOSECONDS = pytest.mark.skipif(DUCKDB_1, reason="DuckDB 1.x has no such type")


def decimals(*values, precision=18, scale=2):
    return pa.array(map(Decimal, values), pa.decimal128(precision, scale))


def table(**columns):
    return pa.table(columns)


def nanoseconds(*offsets, zone=None):
    return pa.array([TEN_O_CLOCK + offset for offset in offsets], pa.timestamp("ns", zone))


def in_format(form, **columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if form == "csv":
        return csv(" / ".join(",".join(map(str, r)) for r in [columns, *map(dict.values, rows)]))
    return rows if form == "records" else write("data.json", json.dumps(rows))


@pytest.mark.parametrize("form", ["csv", "json", "records"])
@pytest.mark.parametrize("first", [SENT, 2**64 - 2, 10**30, -(2**63)])
def test_long_integers_stay_whole_whichever_checks_read_them(form, first):
    data = in_format(form, id=[first, first + 1], other=[first + 1, first])
    known = csv(f"id / {first}", "known.csv")
    checks = suite(
        rule("condition", sql="other >= id"),
        rule("range", column="id", max=str(first)),
        rule("unique_key", key="id"),
        rule("reference", column="id", to="known"),
        rule("allowed_values", column="id", values=[str(first)]),
    )
    report = dqgate.check(data, checks, ref={"known": known})
    assert failures(report) == {"condition": 1, "range": 1, "reference": 1, "allowed_values": 1}


@pytest.mark.parametrize("other", ["5.0", "1.5", "1e3", "1e30", "007"])
def test_one_other_number_does_not_round_long_integers(other):
    rows = f"sent,recv / {SENT},{RECEIVED} / {other},{other}"
    assert counts(judge(rows, rule("condition", sql="recv >= sent"))) == (1, 2)


def test_long_integers_with_marks_between_thousands_stay_whole():
    rows = f'k,v / 1,"{SENT:,}" / 2,"{RECEIVED:,}"'
    assert counts(judge(rows, rule("range", column="v", min=str(SENT)))) == (1, 2)


def test_a_declared_integer_has_64_bits_with_or_without_a_sign():
    data = csv(f"v / {2**64 - 1} / {-(2**63)} / {2**64} / {-(2**63) - 1}")
    checks = suite(rule("range", column="v", below=str(2**64 - 1)), columns={"v": "integer"})
    assert failures(dqgate.check(data, checks)) == {"valid_values": 2, "range": 1}


def test_a_declared_number_in_text_is_the_nearest_double():
    result = judge(
        f"v / {BIG} / {BIG - 1}", rule("unique_key", key="v"), {"columns": {"v": "number"}}
    )
    assert counts(result) == (1, 2)


BOUNDED = [
    (pa.array([BIG, BIG - 1]), {"max": f"{BIG - 1}.5"}, 1),
    (pa.array([2**63 - 1, -(2**63)]), {"below": str(2**63), "above": str(-(2**63) - 1)}, 0),
    (pa.array([2**63 - 1, 0]), {"max": str(2**63 - 2), "min": "1e-30"}, 2),
    (pa.array([1, None]), {"min": "1e300"}, 1),
    (pa.array([16777216, 0.1], pa.float32()), {"min": "16777217"}, 2),
    (pa.array([2.0**31, 0.1], pa.float32()), {"min": "0.1", "max": str(2**31 - 1)}, 1),
    (pa.array([0.1], pa.float32()), {"min": "0.100000001"}, 1),
    (pa.array([2.0**53, 2.0**53 + 2]), {"min": str(BIG)}, 1),
    (pa.array([0.1, 1e23]), {"min": "0.1", "max": "1e23"}, 0),
]


def test_bounds_are_exact_on_every_engine(place):
    columns = {
        f"v{n}": pa.concat_arrays([v, pa.nulls(2 - len(v), v.type)])
        for n, (v, *_) in enumerate(BOUNDED)
    }
    checks = [rule("range", f"v{n}", column=f"v{n}", **b) for n, (_, b, _) in enumerate(BOUNDED)]
    report = dqgate.check(place.put(columns), suite(*checks))
    assert [counts(report[name])[0] for name in columns] == [bad for *_, bad in BOUNDED]


@pytest.mark.parametrize(
    ("values", "check", "violations"),
    [
        (decimals("9999999999999999.99"), rule("range", column="v", max="9999999999999999.98"), 1),
        (decimals("9999999999999999.99"), rule("range", column="v", max="9999999999999999.99"), 0),
        (decimals("0.10"), rule("range", column="v", min="0.1000000000000000000001"), 1),
        (decimals("9" * 38, precision=38, scale=0), rule("range", column="v", max="0.5"), 1),
        (decimals("1.5", precision=38, scale=37), rule("range", column="v", max="100"), 0),
        (
            decimals("99999999.99"),
            rule("close_positive", column="v", min="99999999.989999999999"),
            0,
        ),
        (
            decimals("9999999999999999.99", "9999999999999999.98"),
            rule("allowed_values", column="v", values=["9999999999999999.98", "0.001"]),
            1,
        ),
        (pa.array([BIG, BIG - 1]), rule("allowed_values", column="v", values=[BIG, "1e-20"]), 1),
        (pa.array([2**64 - 1], pa.uint64()), rule("range", column="v", max=str(2**64 - 2)), 1),
        (
            pa.array([16777216], pa.float32()),
            rule("allowed_values", column="v", values=16777217),
            1,
        ),
        (nanoseconds(1, 2), rule("range", column="v", max="2026-02-12 10:00:00.000000001"), 1),
        (nanoseconds(0, 1), rule("range", column="v", max="2026-02-12T11:00:00+01:00"), 1),
        (nanoseconds(1), rule("range", column="v", max="9999-12-31 00:00:00"), 0),
        (nanoseconds(14 * 3600 * 10**9 - 1), rule("range", column="v", min="2026-02-13"), 1),
        (
            nanoseconds(1, 2),
            rule("allowed_values", column="v", values="2026-02-12 10:00:00.000000001"),
            1,
        ),
        pytest.param(
            nanoseconds(1, 2, zone="UTC"),
            rule("range", column="v", above="2026-02-12T10:00:00.000000001Z"),
            1,
            marks=ZONED_NANOSECONDS,
        ),
    ],
)
def test_stored_values_meet_constants_exactly(values, check, violations):
    pq.write_table(table(v=values), "data.parquet")
    assert counts(judge(["data.parquet"], check)) == (violations, len(values))


@pytest.mark.parametrize("as_file", [False, True])
def test_nanoseconds_with_a_zone_are_kept_or_their_loss_is_noted(as_file):
    pq.write_table(data := table(t=nanoseconds(1, 2, zone="UTC")), "data.parquet")
    report = dqgate.check("data.parquet" if as_file else data, suite(rule("unique_key", key="t")))
    is_noted = "cut to microseconds" in " ".join(report.notes)
    assert is_noted == DUCKDB_1
    assert report["unique_key"].passed != is_noted


@ZONED_NANOSECONDS
def test_pandas_keeps_nanoseconds_with_a_zone():
    times = pd.to_datetime([TEN_O_CLOCK + 1, TEN_O_CLOCK + 2], utc=True).tz_convert("Asia/Tokyo")
    check = rule("range", column="t", max="2026-02-12T10:00:00.000000001Z")
    assert counts(judge(pd.DataFrame({"t": times}), check)) == (1, 2)


def test_numbers_too_long_to_compare_are_unreadable():
    values = [Decimal("0.5"), Decimal(10**40 + 1)]
    pq.write_table(table(v=pa.array(values, pa.decimal256(50, 1))), "data.parquet")
    checks = suite(rule("range", column="v", max=str(10**40)))
    for data in ("data.parquet", in_format("csv", v=values)):
        assert failures(dqgate.check(data, checks)) == {"valid_values": 1}


def test_a_bound_in_yaml_keeps_its_digits():
    checks = write(
        "suite.yaml",
        'suite_version: "1"\nchecks:\n'
        "- {name: a, type: range, params: {column: a, max: 9999999999999999.98}}\n"
        "- {name: t, type: range, params: {column: t, min: 2026-02-12 10:00:00.000000002}}\n",
    )
    data = table(a=decimals("9999999999999999.99"), t=nanoseconds(1))
    assert failures(dqgate.check(data, checks)) == {"a": 1, "t": 1}
    assert failures(dqgate.check(data, dqgate.Suite.load(checks).to_dict())) == {"a": 1, "t": 1}


def test_a_bound_with_nanoseconds_meets_microseconds_on_every_engine(place):
    data = place.put({"v": [datetime(2026, 2, 12, 10)]})
    result = judge(data, rule("range", column="v", min="2026-02-12 10:00:00.000000001"))
    assert counts(result) == (1, 1)


@pytest.mark.parametrize(
    ("values", "token"),
    [
        (decimals("9999999999999999.99", "9999999999999999.98"), "9999999999999999.980"),
        (pa.array([2**64 - 1, 2**64 - 2], pa.uint64()), str(2**64 - 1)),
        (pa.array([str(SENT), str(RECEIVED)]), str(SENT)),
    ],
)
def test_a_missing_token_hides_no_neighbour(values, token):
    result = judge(table(v=values), rule("range", column="v", max=0), {"read": {"missing": token}})
    assert counts(result) == (1, 1)


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        (pa.array([2.0**53]), {"min": str(BIG)}),
        (pa.array([16777216], pa.float32()), {"min": "16777217"}),
        (nanoseconds(1), {"max": "2026-02-12 10:00:00"}),
        (nanoseconds(1), {"min": "2026-02-12T10:00:00.000000002Z"}),
    ],
)
def test_a_metric_meets_its_bounds_exactly(values, bounds):
    assert judge(table(v=values), rule("metric", sql="max(v)", **bounds)).outcome == "failed"


def test_the_two_hours_that_share_a_clock_time_differ(place):
    first, second = (datetime(2025, 10, 26, hour, 30, tzinfo=UTC) for hour in (0, 1))
    checks = suite(
        rule("unique_key", key="t"),
        rule("range", column="t", min="2025-10-26T02:45:00+02:00", max="2025-10-26T02:40:00+01:00"),
        rule("metric", sql="min(t)", min="2025-10-26 02:30:00"),
        timezone="Europe/Berlin",
        columns={"t": "timestamp"},
    )
    report = dqgate.check(place.put({"t": [first, second]}), checks)
    assert failures(report) == {"range": 1, "metric": None}


@pytest.mark.parametrize("zone", ["", pytest.param("Z", marks=ZONED_NANOSECONDS)])
def test_nanoseconds_in_text_are_kept(zone):
    times = [f"2026-02-12 23:59:59.999999{digits}{zone}" for digits in ("1", "999", "999", "")]
    checks = suite(
        rule("unique_key", key="t"),
        rule("range", column="t", max=times[0]),
        rule("partition_matches", column="t"),
        rule("freshness", column="t", max_age="1m"),
    )
    data = csv(" / ".join(["t", *times]))
    report = dqgate.check(data, checks, as_of="2026-02-12", now="2026-02-13T00:00:01Z")
    assert failures(report) == {"unique_key": 1, "range": 2}
    assert "59.999999999" in report["range"].details["samples"][0]["t"]


@elsewhere
def test_nanoseconds_that_an_engine_cannot_hold_are_unreadable(place):
    data = place.put({"t": ["2026-02-12 10:00:00.000000100", "2026-02-12 10:00:00.000001000"]})
    report = dqgate.check(data, suite(rule("range", column="t", max="2026-02-12 10:00:00")))
    assert failures(report) == {"valid_values": 1, "range": 1}


@elsewhere
def test_long_integers_in_a_text_column_of_a_database(place):
    data = place.put({"a": [str(SENT), str(RECEIVED)], "b": [str(2**64 - 1), str(2**63 - 1)]})
    checks = suite(
        rule("range", "a", column="a", min=str(SENT)),
        rule("range", "b", column="b", above=str(2**63 - 1), below=str(2**64 - 1)),
        rule("unique_key", key="b"),
    )
    beyond = {"valid_values": 1, "b": 1} if place.engine == "sqlite" else {"b": 2}
    assert failures(dqgate.check(data, checks)) == {"a": 1, **beyond}


@on("sqlite")
def test_sqlite_integers_beside_reals_are_not_rounded(place):
    with place.connect() as connection:
        connection.executescript(f"CREATE TABLE t (v); INSERT INTO t VALUES ({BIG}), (0.5)")
    result = judge(dqgate.Table(place.source, "t"), rule("range", column="v", max=str(BIG - 1)))
    assert counts(result) == (1, 2)


@on("sqlite")
def test_a_constant_that_sqlite_would_round_is_an_error(place):
    result = judge(place.put({"v": [SENT]}), rule("condition", sql=f"v < {SENT - 1}.5"))
    assert result.outcome == "error"


@on("postgres", "spark")
def test_long_decimals_in_a_database(place):
    select = (
        "SELECT CAST(9999999999999999.99 AS DECIMAL(18, 2)) AS v,"
        " CAST(-0.4 AS DECIMAL(38, 10)) AS close, CAST(0 AS DECIMAL(38, 0)) AS low"
    )
    checks = suite(
        rule("range", column="v", max="9999999999999999.98"),
        rule("close_between_low_high", high="v"),
    )
    report = dqgate.check(place.source, checks, query=select)
    assert failures(report) == {"range": 1, "close_between_low_high": 1}


PAIRS = [  # In each, the first values are equal and the second are not.
    (pa.array([5, BIG]), pa.array([5.0, 2.0**53])),
    (pa.array([5, 2**63 - 1]), pa.array([5.0, 2.0**63])),
    (pa.array([5, 2**64 - 1], pa.uint64()), pa.array([5, -1])),
    (pa.array([0.1, 16777216], pa.float32()), pa.array([0.1, 16777217.0])),
    (pa.array([5, 16777216], pa.float32()), pa.array([5, 16777217])),
    (decimals("0.10", "9999999999999999.99"), pa.array([0.1, 1e16])),
    (decimals("5", "0.4", precision=38, scale=10), decimals("5", "0", precision=38, scale=0)),
    (nanoseconds(0, 1001), nanoseconds(0, 1000).cast(pa.timestamp("us", "UTC"))),
]


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("pair", PAIRS)
def test_a_batch_and_a_ref_of_different_types(pair, swapped):
    ours, theirs = (table(k=[1, 2], v=values) for values in (pair[::-1] if swapped else pair))
    checks = suite(
        rule("reference", column="v", to="truth"),
        rule("reconcile", "as_value", to="truth", key="k", columns="v"),
        rule("reconcile", "as_key", to="truth", key="v"),
    )
    report = dqgate.check(ours, checks, ref={"truth": theirs})
    assert failures(report) == {"reference": 1, "as_value": 1, "as_key": 2}


def test_a_stored_decimal_meets_all_the_digits_of_a_text_ref():
    ours = table(
        k=[1, 2], v=decimals("0.333333333333333333", "0.333333333333333333", precision=38, scale=18)
    )
    truth = csv("k,v / 1,0.333333333333333333 / 2,0.333333333333333334")
    check = rule("reconcile", to="truth", key="k", columns="v")
    assert counts(judge(ours, check, ref={"truth": truth})) == (1, 2)


def test_integers_meet_doubles_on_every_engine(place):
    data = place.put({"k": [1, 2], "n": [BIG - 1, BIG], "x": [2.0**53] * 2, "low": [0, 0]})
    truth = table(k=[1, 2], n=[2.0**53] * 2)
    checks = suite(
        rule("close_between_low_high", close="n", high="x"),
        rule("reference", column="n", to="truth"),
        rule("reconcile", to="truth", key="k", columns="n", within="0.5"),
    )
    report = dqgate.check(data, checks, ref={"truth": truth})
    assert failures(report) == {"close_between_low_high": 1, "reference": 1, "reconcile": 1}


@elsewhere
def test_a_ref_that_the_database_would_round_is_an_error(place):
    data = place.put({"t": pa.array([datetime(2026, 2, 12, 10)])})
    check = rule("reference", column="t", to="truth")
    result = judge(
        data, check, {"columns": {"t": "timestamp"}}, ref={"truth": table(t=nanoseconds(1))}
    )
    assert result.outcome == "error"


def test_steps_between_long_integers_are_exact(place):
    columns = {
        "k": [1, 2, 3],
        "amount": [SENT, SENT + 10, SENT + 21],
        "share": [10**18, 11 * 10**17, 121 * 10**16 + 1],
        "double": [2.0**60, 2.0**60 + 256, 2.0**60 + 768],
    }
    limits = {"amount": "10", "share": "10%", "double": "256"}
    checks = [rule("step_change", n, column=n, order_by="k", max_change=limits[n]) for n in limits]
    assert failures(dqgate.check(place.put(columns), suite(*checks))) == dict.fromkeys(limits, 1)


@pytest.mark.parametrize(
    ("values", "most"),
    [
        (decimals("9999999999999999.90", "9999999999999999.91", "9999999999999999.93"), "0.01"),
        (pa.array([1e308, 1e308, -1e308]), "1"),
        (pa.array([-(2**63), 0, 2**63 - 1]), "100%"),
    ],
)
def test_steps_at_the_ends_of_a_type(values, most):
    check = rule("step_change", column="v", order_by="k", max_change=most)
    assert counts(judge(table(k=[1, 2, 3], v=values), check)) == (1, 2)
