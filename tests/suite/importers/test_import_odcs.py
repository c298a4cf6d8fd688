"""Contracts in the Open Data Contract Standard. The counts are worked out from ROWS."""

import json
from pathlib import Path

import pytest

import dqgate
from support import csv, failures, write

# Of five rows, `code` has one missing, one repeat, and one N/A.
ROWS = "code,n,none / AB,10, / AB,20, / N/A,30, / ,40, / xy7,50,"


def contract(cli, table, *flags, **more):
    content = {"apiVersion": "v3.1.0", "version": "1.10", "schema": [{"name": "t", **table}]}
    write("contract.yaml", json.dumps(content | more))
    return cli("import", "odcs", "contract.yaml", "--output", "s.yaml", *flags)


def passes(cli, table, **keywords):
    done = contract(cli, table, "--strict")
    assert done.code == 0, done.err
    report = dqgate.check(csv(ROWS), "s.yaml", **keywords)
    assert "all_checks_ran" not in failures(report), report.failures
    return report.passed


@pytest.mark.parametrize(
    ("name", "rules", "passed"),
    [
        ("absent", {}, False),
        ("other", {"physicalName": "n", "required": True}, True),
        ("n", {"physicalName": "other", "required": True}, True),
        ("code", {"required": True}, False),
        ("code", {"unique": True}, False),
        ("none", {"unique": True, "enum": [1], "logicalTypeOptions": {"minimum": 1}}, True),
        ("n", {"primaryKey": True, "logicalType": "integer"}, True),
        ("code", {"primaryKey": True}, False),
        ("code", {"logicalType": "number"}, False),
        ("code", {"enum": [{"value": "AB"}]}, False),
        ("n", {"logicalTypeOptions": {"minimum": 10, "maximum": 50, "multipleOf": 10}}, True),
        ("n", {"logicalTypeOptions": {"multipleOf": 20}}, False),
        ("n", {"logicalTypeOptions": {"exclusiveMaximum": 50}}, False),
        ("n", {"logicalTypeOptions": {"minimum": 10, "exclusiveMinimum": True}}, False),
        ("n", {"logicalTypeOptions": {"minimum": 10, "exclusiveMinimum": False}}, True),
        ("code", {"logicalTypeOptions": {"minLength": 2, "maxLength": 3, "pattern": "A|7"}}, True),
        ("code", {"logicalTypeOptions": {"maxLength": 2}}, False),
        ("code", {"logicalTypeOptions": {"pattern": "^A|^7"}}, False),
        ("code", {"logicalTypeOptions": {"format": "email"}}, False),
    ],
)
def test_properties(cli, name, rules, passed):
    assert passes(cli, {"properties": [{"name": name, **rules}]}) is passed


@pytest.mark.parametrize(
    ("rule", "number"),
    [
        ({"metric": "nullValues"}, 1),
        ({"metric": "nullValues", "unit": "percent"}, 20),
        ({"metric": "missingValues", "arguments": {"missingValues": [None, "", "N/A"]}}, 2),
        ({"metric": "duplicateValues"}, 1),
        ({"rule": "duplicateCount", "unit": "percent"}, 20),
        ({"metric": "invalidValues", "arguments": {"validValues": ["AB", None]}}, 2),
        ({"metric": "invalidValues", "arguments": {"validValues": ["AB"]}, "unit": "percent"}, 40),
        ({"metric": "invalidValues", "arguments": {"pattern": "^[A-Z/]+$"}}, 1),
        ({"metric": "rowCount"}, 5),
        ({"type": "sql", "query": "SELECT sum(n) FROM {object};"}, 150),
        ({"type": "sql", "query": "SELECT count(*) FROM ${object} WHERE ${property} = 'AB'"}, 2),
        ({"type": "sql", "query": "SELECT max(t.n) FROM t -- its own name"}, 50),
    ],
    ids=str,
)
def test_every_operator_on_every_metric(cli, rule, number):
    verdicts = [
        ("mustBe", number, True),
        ("mustBe", 0, False),
        ("mustNotBe", number, False),
        ("mustNotBe", 0, True),
        ("mustBeLessOrEqualTo", number, True),
        ("mustBeLessOrEqualTo", number - 0.5, False),
        ("mustBeLessThan", number, False),
        ("mustBeLessThan", number + 0.5, True),
        ("mustBeGreaterThan", number, False),
        ("mustBeGreaterOrEqualTo", number, True),
        ("mustBeBetween", [0, number], False),
        ("mustBeBetween", [0, number + 1], True),
        ("mustNotBeBetween", [0, number], True),
        ("mustNotBeBetween", [0, number + 1], False),
    ]
    quality = [{**rule, "id": f"q{n}", key: bound} for n, (key, bound, _) in enumerate(verdicts)]
    passes(cli, {"properties": [{"name": "code", "quality": quality}]})
    report = dqgate.check(csv(ROWS), "s.yaml")
    assert [report[q["id"]].passed for q in quality] == [passed for *_, passed in verdicts]


@pytest.mark.parametrize(
    ("name", "logical", "tokens", "number"),
    [("n", "integer", ["N/A", 10], 1), ("code", "string", [0], 1), ("none", "date", ["n/a"], 5)],
)
def test_missing_values_are_of_the_propertys_type(cli, name, logical, tokens, number):
    rule = {"metric": "missingValues", "arguments": {"missingValues": tokens}, "mustBe": number}
    assert passes(cli, {"properties": [{"name": name, "logicalType": logical, "quality": [rule]}]})


def test_rules_of_a_table_and_their_severity(cli):
    repeats = {"metric": "duplicateValues", "mustBe": 0}
    quality = [
        {**repeats, "id": "pair", "arguments": {"properties": ["code", "n"]}},
        {**repeats, "id": "one", "arguments": {"properties": ["code"]}, "severity": "warning"},
        {"id": "truth", "query": "SELECT min(n) > 5 FROM {object}", "mustBe": True},
    ]
    assert contract(cli, {"quality": quality}, "--strict").code == 0
    report = dqgate.check(csv(ROWS), "s.yaml")
    assert (report.status, failures(report), report.dq_suite_version) == (
        "WARN",
        {"one": 1},
        "1.10",
    )


@pytest.mark.parametrize(("known", "passed"), [("AB / N/A / xy7", True), ("AB", False)])
def test_relationships(cli, known, passed):
    table = {"properties": [{"name": "code", "relationships": [{"to": "codes.id"}]}]}
    assert passes(cli, table, ref={"codes": csv(f"id / {known}", "codes.csv")}) is passed


@pytest.mark.parametrize(("now", "passed"), [("10:00", True), ("10:01", False)])
def test_latency(cli, now, passed):
    level = {"property": "latency", "value": 4, "unit": "hours", "element": "t.at"}
    table = {"properties": [{"name": "at", "logicalType": "date", "physicalType": "datetime"}]}
    assert contract(cli, table, "--strict", slaProperties=[level]).code == 0
    report = dqgate.check(csv("at / 2026-03-01 06:00"), "s.yaml", now=f"2026-03-01T{now}Z")
    assert report.passed is passed


def test_latency_of_several_columns_and_without_the_only_object(cli):
    level = {"property": "Latency", "value": 1, "unit": "d", "element": "t.new, old"}
    table = {"properties": [{"name": "new"}, {"name": "old"}]}
    assert contract(cli, table, "--strict", slaProperties=[level]).code == 0
    report = dqgate.check(csv("new,old / 2026-03-01,2026-02-01"), "s.yaml", now="2026-03-01T12:00Z")
    assert list(failures(report)) == ["old_Latency"]


def test_what_is_not_translated_is_listed(cli):
    quality = [
        {"type": "text", "description": "Checked by\nphone"},
        {"type": "custom", "engine": "soda"},
        {"metric": "entropy", "mustBe": 0},
        {"metric": "rowCount"},
        {"type": "sql", "query": "DELETE FROM {object}", "mustBe": 0},
    ]
    nested = {"name": "home", "logicalType": "object", "properties": [{"name": "zip"}]}
    price = {"name": "price", "logicalTypeOptions": {"multipleOf": 0.01}}
    table = {"properties": [nested, price], "quality": quality}
    done = contract(cli, table, "--json", slaProperties=[{"property": "retention"}])
    listed = [rule["rule"] for rule in json.loads(done.out)["not_translated"]]
    assert listed == [
        *("logicalType of home", "rules of home.zip", "multipleOf of price", "text rule"),
        *("custom rule", "entropy", "rowCount", "sql rule", "service level retention"),
    ]
    assert all(f": {rule}: " in Path("s.yaml").read_text() for rule in listed)


def test_nested_properties_are_listed_with_what_to_write_instead(cli):
    city = {"name": "city", "required": True}
    properties = [
        {"name": "addr", "logicalType": "object", "properties": [city]},
        {"name": "stops", "logicalType": "array", "items": {"properties": [city]}},
        {"name": "opens", "logicalType": "time"},
    ]
    done = contract(cli, {"properties": properties}, "--json")
    reasons = {one["rule"]: one["reason"] for one in json.loads(done.out)["not_translated"]}
    assert "declare addr as `record`" in reasons["logicalType of addr"]
    assert "declare stops as `list`" in reasons["logicalType of stops"]
    assert "write a check on the column addr.city" in reasons["rules of addr.city"]
    assert "in SQL" in reasons["rules of stops[].city"]
    assert reasons["logicalType of opens"] == "dqgate has no column type for time"


def test_the_standards_own_examples(cli, real):
    examples = real / "general/odcs"
    for file in examples.iterdir():
        assert cli("import", "odcs", file, "--output", file.name.split(".")[0]).code == 0
    assert cli("lint", *Path().glob("*/*.yaml")).out.count("ok  ") == 4
    report = dqgate.check(csv("UniqueID,x / 1,1 / ,1"), "column-completeness/Air_Quality.yaml")
    assert failures(report) == {"UniqueID_not_null": 1, "UniqueID_nullValues": 1}
    payments = csv(
        "txn_ref_dt,rcvr_id,rcvr_cntry_code / 2022-10-03,r1,DE / 2022-10-03,r2,FR", "p.csv"
    )
    receivers = csv("id,country_code / r1,DE / r2,DE")
    report = dqgate.check(payments, "full-example/tbl.yaml", ref={"receivers": receivers})
    assert failures(report) == {"rcvr_id_rcvr_cntry_code_in_receivers": 1, "rowCount": None}
