"""`reconcile`: its tolerances, and the other side's values in samples and exports."""

import json
import random
from csv import DictReader
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pyarrow as pa
import pytest

import dqgate
from databases import on
from dqgate.gate.evidence.fingerprints import fingerprint
from dqgate.suite.model import Suite
from secrecy import MARKED, SECRETS, leaks, rendered
from support import csv, judge, rule, suite, write


def reconcile(**params):
    return rule("reconcile", **{"to": "truth", "key": "id", "columns": "v"} | params)


def judged(ours, theirs, settings=None, **params):
    return judge(ours, reconcile(**params), settings, ref={"truth": csv(theirs, "truth.csv")})


def exported(cli, data, checks, *flags):
    path = write("suite.yaml", json.dumps(checks))
    done = cli("rows", data, "--suite", path, *flags)
    assert done.code == 0, done.err
    return list(DictReader(done.out.splitlines()))


@pytest.mark.slow
@on("duckdb", "sqlite", "postgres")  # The conformance kit has a case for the others.
@pytest.mark.parametrize("kind", [pa.decimal128(12, 2), pa.float64()], ids=str)
def test_a_difference_within_either_passes_and_is_exact_at_the_limit(place, kind):
    seeded = random.Random(1)
    pairs = []
    for true in ["0", "0.1", "1.1", "-2.3", "3", "7", "-100", "1234"]:
        limit = max(Decimal("0.03"), abs(Decimal(true)) / 100)
        for gap in (limit, limit + Decimal("0.01"), limit - Decimal("0.01")):
            pairs.append((Decimal(true) + seeded.choice([gap, -gap]), Decimal(true)))
    beyond = [
        abs(Fraction(ours - true)) > max(Fraction(3, 100), abs(Fraction(true)) / 100)
        for ours, true in pairs
    ]

    def table(values):
        cells = list(values) if pa.types.is_decimal(kind) else list(map(float, values))
        return place.put({"id": range(len(pairs)), "v": pa.array(cells, kind)})

    ours, theirs = map(table, zip(*pairs, strict=True))
    result = judge(ours, reconcile(within=[0.03, "1%"]), ref={"truth": theirs})
    assert result.details["different"] == sum(beyond) == 8
    for row in result.details["samples"]:
        assert beyond[row["id"]] and row["truth.v"] == float(pairs[row["id"]][1])


def test_each_column_has_its_own_tolerance_and_the_others_must_be_equal():
    result = judged(
        "id,a,b,c / 1,10.5,101,1 / 2,10.6,100,1 / 3,10,101.1,1 / 4,10,100,1.01 / 5,10,100.2,1",
        "id,a,b,c / 1,10,100,1 / 2,10,100,1 / 3,10,100,1 / 4,10,100,1 / 5,10,100,1",
        columns=["a", "b", "c"],
        within={"a": 0.5, "b": [0.2, "1%"]},
    )
    others = [
        (row["id"], name, row[name])
        for row in result.details["samples"]
        for name in row
        if name.startswith("truth.")
    ]
    assert others == [(2, "truth.a", 10), (3, "truth.b", 100), (4, "truth.c", 1)]


def test_a_columns_own_tolerance_is_not_dropped_where_it_holds_text():
    assert judged("id,v / 1,a", "id,v / 1,a", within={"v": 1}).outcome == "error"
    assert judged("id,v / 1,a", "id,v / 1,a", within=[1, "1%"]).outcome == "passed"


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"within": []}, "one amount and one share"),
        ({"within": [1, 2]}, "one amount and one share"),
        ({"within": [1, "x"]}, "write an amount"),
        ({"within": {"v": -1}}, "v: write an amount"),
        ({"within": {"v": {"v": 1}}}, "v: write an amount"),
        ({"within": {"vv": 1}}, "not in `columns`. Did you mean 'v'"),
        ({"within": [1, "1%"], "columns": None}, "within needs `columns`"),
    ],
)
def test_a_tolerance_that_makes_no_sense_is_refused(params, words):
    with pytest.raises(dqgate.SuiteError, match=words):
        Suite.load(suite(reconcile(**params)))


def test_each_form_survives_being_stored():
    for within in (0.5, [0.5, "1%"], {"v": [0.5, "1%"]}):
        loaded = Suite.load(suite(reconcile(within=within)))
        assert Suite.load(json.loads(json.dumps(loaded.to_dict()))).hash == loaded.hash


def test_a_suite_and_an_approval_from_before_the_lists_keep_their_hashes():
    checks = suite(reconcile(within="1%"))
    ref = {"truth": csv("id,v / 1,1 / 3,3", "truth.csv")}
    report = dqgate.check(csv("id,v / 1,2 / 2,2"), checks, ref=ref)
    # Both are as commit c2511bd gives them.
    assert (
        report.suite_hash
        == "sha256:6fdf793d0fc25711db7ceb36f768a909356d1c49855a814d638e493a5d3172ca"
    )
    assert (
        fingerprint({}, report)
        == "7a908174f656f0e167eecffeb0434e3c3dc2b127b7be76aeffc47334c9a64d82"
    )


def test_samples_show_the_true_value_of_different_and_of_missing_rows():
    result = judged("id,v / 1,1.5 / 2, / 3,3 / 9,9", "id,v / 1,1 / 2,2 / 3, / 4,4")
    assert sorted(result.details["samples"], key=lambda row: row["id"]) == [
        {"id": 1, "v": 1.5, "truth.v": 1},
        {"id": 2, "v": None, "truth.v": 2},
        {"id": 3, "v": 3, "truth.v": None},
        {"id": 4, "truth.v": 4},
        {"id": 9, "v": 9},
    ]


@pytest.mark.slow
def test_missing_rows_are_shown_in_the_order_of_their_keys_and_values(place):
    true_rows = [(key, value) for key in range(1, 200) for value in (10, 20, 30)]
    random.Random(1).shuffle(true_rows)
    keys, values = map(list, zip(*true_rows, strict=True))
    ref = {"truth": place.put({"id": keys, "v": values})}

    result = judge(place.put({"id": [1], "v": [10]}), reconcile(), ref=ref)

    shown = [(row["id"], row["truth.v"]) for row in result.details["samples"] if "v" not in row]
    assert shown == [(1, 20), (1, 30), (2, 10), (2, 20)]  # The fifth is the batch's own row.


@pytest.mark.parametrize(("copies", "shown"), [("5 7", 7), ("3 5", 3), ("5 ", None)])
def test_of_several_true_rows_the_one_that_differs_is_shown(copies, shown):
    truth = " / ".join(["id,v", *(f"1,{value}" for value in copies.split(" "))])
    assert judged("id,v / 1,5", truth).details["samples"][0] == {"id": 1, "v": 5, "truth.v": shown}


def test_the_column_at_fault_is_shown_however_many_come_before_it():
    names = [f"c{n}" for n in range(20)]
    start = f"id,{','.join(names)} / 1{',0' * 19}"
    (sample,) = judged(f"{start},1", f"{start},2", columns=names).details["samples"]
    assert list(sample.items())[-2:] == [("c19", 1), ("truth.c19", 2)]


@pytest.mark.slow
def test_values_of_each_type_are_shown_on_each_engine(place):
    def table(n):
        moment = datetime(2026, 2, n, 8, tzinfo=UTC)
        values = {"t": f"x{n}", "b": n == 1, "d": date(2026, 2, n), "at": moment}
        return {"id": [1], **{name: [value] for name, value in values.items()}}

    ref = {"truth": place.put(table(2))}
    result = judge(place.put(table(1)), reconcile(columns=["t", "b", "d", "at"]), ref=ref)
    (sample,) = result.details["samples"]
    assert [sample[f"truth.{name}"] for name in "tbd"] == ["x2", False, "2026-02-02"]
    assert sample["truth.at"].startswith("2026-02-02T08:00")


def test_exported_rows_end_with_the_true_values(cli):
    csv("id,v,w / 1,1,=a / 2,2,b / 3,3,c", "truth.csv")
    data = csv("id,v,w / 1,1.5,a / 2,2,b / 3,3.1,c / 9,9,z")
    loose = reconcile(within=0.2) | {"name": "loose"}
    checks = suite(reconcile(columns=["v", "w"]), loose)
    rows = exported(cli, data, checks, "--ref", "truth=truth.csv", "--good", "good.csv")
    assert list(rows[0]) == [
        *("id", "v", "w", "dq_failed_checks"),
        *("truth.v (reconcile)", "truth.w", "truth.v (loose)"),
    ]
    assert [list(row.values())[4:] for row in rows] == [
        ["1", "'=a", "1"],
        ["3", "c", ""],
        ["", "", ""],
    ]
    assert Path("good.csv").read_text() == "id,v,w\n2,2,b\n"


@on("sqlite", "postgres")
def test_rows_from_a_database_have_their_true_values(cli, place):
    place.put({"id": [1, 1, 1, 2, 3], "v": [5.5, 5.5, 5.5, 2, 4]}, "ours")
    place.put({"id": [1, 1, 2, 3], "v": [1.5, 1.5, 2, None]}, "theirs")
    flags = ["--table", "ours", "--ref", "truth=table:theirs"]
    rows = exported(cli, place.source, suite(reconcile() | {"where": "id > 0"}), *flags)
    assert sorted((row["id"], row["truth.v"]) for row in rows) == [
        *[("1", "1.5")] * 2,
        ("3", ""),
    ]


@pytest.mark.parametrize(
    "marks", [{"columns": MARKED}, {"refs": {"truth": {"columns": MARKED}}}], ids=["ours", "theirs"]
)
def test_the_true_value_is_masked_where_either_side_is_sensitive(cli, marks):
    truth = csv(f"id,ssn / 1,{SECRETS[0]} / 2,{SECRETS[1]}", "truth.csv")
    checks = suite(reconcile(columns="ssn"), **marks)
    report = dqgate.check(csv("id,ssn / 1,5"), checks, ref={"truth": truth})
    samples = report["reconcile"].details["samples"]
    assert samples == [{"id": 1, "ssn": "***", "truth.ssn": "***"}, {"id": 2}]
    assert not leaks(rendered(report))
    (row,) = exported(cli, "data.csv", checks, "--ref", "truth=truth.csv")
    assert row["truth.ssn"] == "***"
