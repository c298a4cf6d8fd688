"""Paths, lists and records give the same counts in every format."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.sources.formats.json import large_lines
from support import counts, csv, failures, judge, rule, suite, write

EVENTS = [
    {
        "id": 1,
        "user": {"name": "ann", "addr": {"city": "Oslo", "zip": 150}},
        "tags": ["a", "b"],
        "items": [{"sku": "x", "q": 2}, {"sku": "y", "q": -1}],
    },
    {
        "id": 2,
        "user": {"name": "bob", "addr": {"city": " ", "zip": -5}},
        "tags": [],
        "items": [{"sku": "x", "q": 1}],
    },
    {"id": 3, "user": {"name": "ann", "addr": None}, "tags": ["b"], "items": []},
    {"id": 4, "user": None, "tags": None, "items": None},
]
# Each check with its violations and its evaluated rows, which were counted by hand.
CHECKS = [
    (rule("not_null", column="user.addr.city"), (3, 4)),
    (rule("not_null", column="User.Addr"), (2, 4)),
    (rule("not_null", column="tags"), (1, 4)),
    (rule("range", column="user.addr.zip", min=0), (1, 2)),
    (rule("unique_key", key="user.name"), (1, 4)),
    (rule("allowed_values", column="user.name", values=["ann"]), (1, 3)),
    (rule("pattern", column="user.name", regex="b.*"), (2, 3)),
    (rule("not_null", options={"where": "user.name = 'ann'"}, column="user.addr.zip"), (1, 2)),
    (rule("condition", sql="data.user.addr.zip > 0"), (1, 2)),
    (rule("condition", sql="\"user.addr.city\" = 'Oslo'"), (0, 1)),
    (rule("condition", sql="len(tags) > 0"), (1, 3)),
    (rule("condition", sql="tags[1] = 'a'"), (1, 2)),
    (rule("condition", sql="list_contains(tags, 'a')"), (2, 3)),
    (rule("condition", sql="'b' IN tags"), (1, 3)),
    (rule("condition", sql="tags <> []"), (1, 3)),
    (rule("condition", sql="len(coalesce(tags, [])) < 2"), (1, 4)),
    (rule("condition", sql="json_array_length(tags) = 2"), (2, 3)),
    (rule("condition", sql="items[-1].q > 0"), (1, 2)),
    (rule("condition", sql="len(list_filter(items, i -> i.q < 0)) = 0"), (1, 3)),
    (rule("condition", sql="user['name'] = 'ann'"), (1, 3)),
    (rule("query", sql="SELECT d.user.addr.zip FROM data d WHERE user.addr.zip < 0"), (1, 4)),
    (rule("query", sql="FROM (SELECT unnest(items) AS i FROM data) WHERE i.q < 2"), (2, 4)),
    (rule("query", sql="FROM (SELECT tags AS t FROM data) WHERE len(t) = 0"), (1, 4)),
    (rule("query", sql="FROM data EXCEPT SELECT id, user, tags, items FROM data"), (0, 4)),
]
DECLARED = {"user": "record", "user.addr": "record", "tags": "list", "items": "list"}


def lines(records, name="events.jsonl"):
    return write(name, "".join(json.dumps(record) + "\n" for record in records))


def parquet(records, name="events.parquet"):
    pq.write_table(pa.Table.from_pylist(records), write(name, b""))
    return Path(name)


def folder_of_both(records):
    lines(records[:2], "both/a.jsonl")
    pq.write_table(pa.Table.from_pylist(records).slice(2), "both/b.parquet")
    return Path("both")


FORMS = {
    "jsonl": lines,
    "large jsonl": lines,
    "json": lambda records: write("events.json", json.dumps(records)),
    "parquet": parquet,
    "dicts": list,
    "pandas": pd.DataFrame,
    "pandas from parquet": lambda records: pd.read_parquet(parquet(records)),
    "polars": pl.DataFrame,
    "both": folder_of_both,
}


@pytest.fixture(params=FORMS)
def saved(request, monkeypatch):
    if request.param == "large jsonl":
        monkeypatch.setattr(large_lines, "SMALLEST", 0)
    return FORMS[request.param]


def all_checks(**settings):
    named = [check | {"name": f"c{index}"} for index, (check, _) in enumerate(CHECKS)]
    return suite(*named, causes=False, **settings)


def all_counts(report):
    results = [report[f"c{index}"] for index in range(len(CHECKS))]
    return [one.message if one.outcome == "error" else counts(one) for one in results]


@pytest.mark.parametrize("columns", [{}, DECLARED], ids=["undeclared", "declared"])
def test_the_same_counts_in_every_form(saved, columns):
    report = dqgate.check(saved(EVENTS), all_checks(columns=columns))
    assert all_counts(report) == [expected for _, expected in CHECKS]


def test_a_gated_frame_keeps_its_lists_and_records():
    run = dqgate.Gate().run(EVENTS, all_checks(), dataset="events", as_of="2026-02-12")
    assert all_counts(run.report) == [expected for _, expected in CHECKS]


def test_a_declared_list_has_the_same_text_everywhere(saved):
    check = rule("pattern", column="tags", regex=r'\["a", "b"\]|\[\]')
    assert counts(judge(saved(EVENTS), check, {"columns": {"tags": "list"}})) == (1, 3)


def test_a_value_of_another_kind_is_unreadable_or_an_error():
    records = [{"tags": ["a"], "at": {"x": 1}}, {"tags": "a", "at": [1]}, {"tags": 5, "at": None}]
    length = rule("condition", sql="len(tags) = 1")
    for data in (records, lines(records)):
        report = dqgate.check(data, suite(length, columns={"tags": "list", "at": "record"}))
        assert report["valid_values"].details["columns"] == {"tags": 2, "at": 1}
        assert "2 in tags (not a list)" in report["valid_values"].message
        assert "is not a list" in judge(data, length).message
    stored = dqgate.check(parquet(EVENTS), suite(length, columns={"id": "list", "user": "list"}))
    assert stored["valid_values"].details["columns"] == {"id": 4, "user": 3}


def test_json_in_a_cell_is_text_until_it_is_declared_or_looked_into():
    data = csv('tags,at / "[""a""]","{""x"": -1.50}" / [],oops')
    length = rule("condition", sql="len(tags) = 2")
    assert counts(judge(data, length)) == (1, 2)
    assert counts(judge(data, length, {"columns": {"tags": "list"}})) == (2, 2)
    assert counts(judge(data, rule("pattern", column="at.x", regex=r"-1\.50"))) == (0, 1)


def test_a_query_can_name_a_typed_field():
    query = rule("query", sql='SELECT id FROM data WHERE "a.v" < 0')
    records = [{"id": 1, "a": {"v": "-5"}}, {"id": 2, "a": {"v": "n/a"}}]
    assert counts(judge(records, query)) == (1, 2)


def test_a_column_with_the_very_name_wins():
    records = [{"a.b": -1, "a": {"b": 1}}]
    for data in (records, parquet(records)):
        assert counts(judge(data, rule("range", column="a.b", min=0))) == (1, 1)


def test_an_unknown_field_is_an_error_and_a_record_without_values_has_every_field():
    check = rule("not_null", column="user.nmae")
    assert judge(EVENTS, check).outcome == judge(parquet(EVENTS), check).outcome == "error"
    assert counts(judge([{"user": None, "id": 1}], check)) == (1, 1)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"a": {"Price": -1}}, "Give them one key"),
        ({"A": {"price": -1}}, "Give them one key"),
        ({"a.price": -1}, "Give them one key"),
        ({"a": [{"price": -1}]}, "a path does not lead into a list"),
    ],
)
def test_a_field_in_two_forms_is_refused(other, cause, monkeypatch):
    monkeypatch.setattr(large_lines, "SMALLEST", 0)
    records = [{"a": {"price": 1}}, other]
    for data in (records, lines(records)):
        report = dqgate.check(data, suite(rule("range", column="a.price", min=0)))
        assert cause in report["readable"].message


def test_a_lookup_of_a_path_needs_it_in_the_other_table():
    check = rule("condition", sql="user.name IN (SELECT user.name FROM known)")
    assert "no column user in known" in judge(EVENTS, check, ref={"known": [{"k": 1}]}).message
    assert counts(judge(EVENTS, check, ref={"known": EVENTS[:1]})) == (1, 3)


def test_a_path_and_its_mark_follow_a_renamed_record(saved):
    data = saved([{"id": n, "cust": {"ssn": "secret", "age": -1}} for n in (1, 2, 3)])
    checks = [rule("range", column="customer.age", min=0), rule("query", sql="FROM data")]
    mark = {"customer.ssn": {"sensitive": True}}
    by_suite = dqgate.check(data, suite(*checks, columns=mark | {"customer": {"from": "cust"}}))
    by_flag = dqgate.check(data, suite(*checks, columns=mark), column={"customer": "cust"})
    for report in (by_suite, by_flag):
        assert failures(report) == {"range": 3, "query": 3} and "secret" not in report.to_json()


@pytest.mark.parametrize("field", ["user.name", "user['name']", "user->>'name'"])
def test_a_waiver_on_a_marked_field_is_masked(field):
    columns = {"user": "record", "user.name": {"sensitive": True}}
    checks = suite(rule("range", column="id", min=0), columns=columns)
    gate = dqgate.Gate()
    gate.run(lines(EVENTS), checks, dataset="d", as_of="2026-02-12")
    waiver = gate.waive("d", "range", until="2026-02-13", reason="Known.", where=f"{field} = 'ann'")
    assert waiver.where == "***"


def test_a_map_has_its_keys_as_fields():
    kind = pa.map_(pa.string(), pa.int64())
    table = pa.table({"m": pa.array([[("a", -1)], [("b", 1)]], kind)})
    assert counts(judge(table, rule("range", column="m.a", min=0))) == (1, 1)


def test_nested_values_keep_their_digits(saved):
    long, other = Decimal("1234567890123456.78"), Decimal("1234567890123456.79")
    records = [{"a": {"v": value}, "b": {"v": long}} for value in (long, other, long)]
    if saved in (lines, FORMS["json"], folder_of_both):
        line = '{"a":{"v":%s},"b":{"v":%s}}\n'
        data = write("d.jsonl", "".join(line % (one["a"]["v"], long) for one in records))
    else:
        data = saved(records)
    columns = {"a.v": "decimal", "b.v": "decimal"}
    assert counts(judge(data, rule("condition", sql="a.v = b.v"), {"columns": columns})) == (1, 3)


def test_dates_in_records():
    records = [{"a": {"day": date(2026, 2, day)}} for day in (11, 13)]
    for data in (records, pl.DataFrame(records)):
        result = judge(data, rule("not_in_future", column="a.day"), as_of="2026-02-12")
        assert counts(result) == (1, 2)


def test_schema_drift_sees_fields(saved):
    before = parquet([{"a": {"x": 1, "y": "p", "z": 1}}] * 3, "before.parquet")
    now = saved([{"a": {"x": 2, "z": "one", "w": 1}}] * 3)
    details = judge(now, rule("schema_drift"), baseline=before).details
    assert (details["added_columns"], details["removed_columns"]) == (["a.w"], ["a.y"])
    assert [change["column"] for change in details["type_changes"]] == ["a.z"]


def test_a_record_without_values_has_lost_no_field():
    result = judge([{"a": None, "k": 1}], rule("schema_drift"), baseline=[{"a": {"x": 1}, "k": 1}])
    assert result.outcome == "passed"


@pytest.mark.parametrize("form", [lines, parquet])
def test_profile_suggest_and_prove(cli, form):
    data = form([event | {"id": n} for n, event in enumerate(EVENTS[:3] * 20)])
    columns = json.loads(cli("profile", data, "--json").out)["columns"]
    assert {one["name"]: (one["type"], one["missing"]) for one in columns} == {
        "id": ("integer", 0),
        "user": ("record", 0),
        "user.name": ("text", 0),
        "user.addr": ("record", 20),
        "user.addr.city": ("text", 40),
        "user.addr.zip": ("integer", 20),
        "tags": ("list", 0),
        "items": ("list", 0),
    }
    assert cli("suggest", data, "--output", "s.yaml").code == 0
    suggested = dqgate.Suite.load("s.yaml")
    assert (suggested.columns["tags"].type, suggested.columns["user"].type) == ("list", "record")
    assert dqgate.check(data, suggested).status == "PASS"
    renamed = EVENTS[0] | {"user": {"name": "eve", "addr": {"city": "Oslo", "zip": 150}}}
    assert "user_name_values" in failures(dqgate.check([renamed], suggested))
    own = suite(rule("not_null", column="user.name"), rule("condition", sql="len(tags) < 3"))
    proof = json.loads(
        cli("prove", data, "--suite", write("own.yaml", json.dumps(own)), "--json").out
    )
    assert {one["name"]: one["result"] for one in proof["checks"]}["not_null"] == "proven"


@pytest.mark.parametrize("marked", ["user", "user.name", "items.sku"])
def test_a_mark_covers_a_record_and_its_fields(cli, saved, marked):
    records = [
        {"id": n, "user": {"name": "secret"}, "items": [{"sku": "unseen"}]} for n in (1, 2, 3)
    ]
    secret = "unseen" if marked == "items.sku" else "secret"
    checks = [
        rule("allowed_values", column="user.name", values=["x"]),
        rule("condition", sql="user IS NULL AND len(items) = 0"),
        rule("query", "whole", sql="FROM data"),
        rule("query", "field", sql="SELECT user.name, items[1].sku FROM data"),
    ]
    report = dqgate.check(saved(records), suite(*checks, columns={marked: {"sensitive": True}}))
    assert len(report.failures) == 4 and secret not in report.to_json()


def test_suggest_does_not_widen_a_mark_to_the_whole_record(cli):
    given = write("marks.yaml", json.dumps({"columns": {"user.name": {"sensitive": True}}}))
    assert cli("suggest", lines(EVENTS), "--suite", given, "--output", "s.yaml").code == 0
    columns = dqgate.Suite.load("s.yaml").columns
    assert [name for name, spec in columns.items() if spec.sensitive] == ["user.name"]


def test_exported_rows_have_only_the_columns_of_the_data(cli):
    checks = write("s.yaml", json.dumps(suite(rule("range", column="user.addr.zip", min=0))))
    cli("rows", parquet(EVENTS), "--suite", checks, "--output", "bad.csv", "--good", "good.parquet")
    assert pq.read_table("good.parquet").to_pylist() == [EVENTS[0], *EVENTS[2:]]
