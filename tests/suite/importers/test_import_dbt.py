"""Imported dbt tests give dbt's verdicts."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pytest
from dbt_project import ITEMS, STATUS, dbt, dbt_verdicts, project, status, store

import dqgate
from support import csv, write

# The shop's tables, as far as its tests read them.
MODELS = {
    "stg_customers": "SELECT id AS customer_id FROM raw_customers",
    "stg_orders": "SELECT id AS order_id, user_id AS customer_id, status FROM raw_orders",
    "stg_payments": "SELECT id AS payment_id, order_id, payment_method, amount FROM raw_payments",
    "customers": "SELECT * FROM stg_customers",
    "orders": "SELECT o.*, p.* EXCLUDE (order_id) FROM stg_orders o LEFT JOIN ("
    "SELECT order_id, sum(amount) / 100 AS amount, "
    + ", ".join(
        f"sum(if(payment_method = '{way}', amount, 0)) / 100 AS {way}_amount"
        for way in ("credit_card", "coupon", "bank_transfer", "gift_card")
    )
    + " FROM stg_payments GROUP BY 1) p USING (order_id)",
}
MODEL = re.compile(rf"\b({'|'.join(MODELS)})\b")
DAMAGE = """
INSERT INTO raw_customers (id) VALUES (7), (NULL), (NULL);
INSERT INTO raw_orders (id, user_id, status) VALUES (3, 999, 'lost'), (500, NULL, NULL);
UPDATE raw_payments SET payment_method = 'Coupon' WHERE id = 5;
"""
OPTIONS = [
    {},
    {"severity": "warn"},
    {"error_if": ">2"},
    {"error_if": ">=2", "warn_if": ">1"},
    {"error_if": "> 5", "warn_if": ">2"},
    {"warn_if": ">5"},
    {"severity": "WARN", "warn_if": ">1", "error_if": ">0"},
    {"where": "kind = 'y' or parent = 2"},
]
TESTS = [
    ("unique", "id", {}),
    ("not_null", "id", {}),
    ("accepted_values", "kind", {"values": ["a"]}),
    ("relationships", "parent", {"to": "ref('items')", "field": "id"}),
]
ODD_TESTS = [
    ("unique", "nothing", {}),
    ("accepted_values", "nothing", {"values": [1], "quote": False}),
    ("accepted_values", "parent", {"values": [1, 2, 9], "quote": False}),
    ("relationships", "nothing", {"to": "source('raw', 'items')", "field": "id"}),
    ("unique", "id || '-' || kind", {}),
    ("not_null", "coalesce(id, parent)", {}),
]


@pytest.mark.long
def test_jaffle_shop_clean_and_broken(cli, real):
    """dbt is slow to start, so one project holds both shops, the second under other names."""
    shop = real / "general/jaffle_shop"
    project()
    write("models/docs.md", "{% docs orders_status %} {% enddocs %}")
    for file in shop.glob("*.yml"):
        assert cli("import", "dbt", file, "--output", "dq/suites", "--strict").code == 0
    ours = {}
    for prefix, damage in (("", ""), ("broken_", DAMAGE)):
        for file in shop.glob("*.yml"):
            write(f"models/{prefix}{file.name}", MODEL.sub(rf"{prefix}\g<0>", file.read_text()))
        with duckdb.connect("shop.duckdb") as database:
            for seed in shop.glob("*.csv"):
                database.execute(f"CREATE OR REPLACE TABLE {seed.stem} AS FROM '{seed}'")
            database.execute(damage)
            for name, query in MODELS.items():
                store(database, prefix + name, MODEL.sub(rf"{prefix}\g<0>", query))
        refs = {"orders": {"customers": f"{prefix}customers.parquet"}}
        for name in MODELS:
            report = dqgate.check(f"{prefix}{name}.parquet", name, ref=refs.get(name))
            ours |= {(f"model.shop.{prefix}{name}", c.name): status(c) for c in report.checks}
    theirs = {
        (test["attached_node"], f"{test['column_name']}_{test['test_metadata']['name']}"): found
        for test, found in dbt_verdicts()
    }
    assert ours == theirs
    assert len(theirs) == 40
    seen = {("broken" in model, found) for (model, _), found in theirs.items()}
    assert seen == {(False, "PASS"), (True, "PASS"), (True, "FAIL")}


@pytest.mark.long
def test_severities_and_thresholds_in_both_syntaxes(cli):
    cases = [(*TESTS[0], options) for options in OPTIONS]
    cases += [(*test, options) for test in TESTS[1:] for options in OPTIONS[2:5]]
    tests = []
    for n, (kind, column, arguments, options) in enumerate(cases + [(*t, {}) for t in ODD_TESTS]):
        body = {"arguments": arguments, "config": options} if n % 2 else arguments | options
        tests.append({kind: {"name": f"t{n}", "column_name": column, **body}})
    source = {"name": "raw", "schema": "main", "tables": [{"name": "items"}]}
    schema = {"models": [{"name": "items", "data_tests": tests}], "sources": [source]}
    project()
    write("models/schema.yml", json.dumps(schema))
    with duckdb.connect("shop.duckdb") as database:
        store(database, "items", ITEMS)
    assert cli("import", "dbt", "models/schema.yml", "--output", "s.yaml", "--strict").code == 0
    refs = dict.fromkeys(["items", "raw_items"], "items.parquet")
    ours = {c.name: status(c) for c in dqgate.check("items.parquet", "s.yaml", ref=refs).checks}
    assert ours == {node["name"]: verdict for node, verdict in dbt_verdicts()}
    assert set(ours.values()) == {"PASS", "WARN", "FAIL"}


@pytest.mark.long
def test_source_freshness(cli):

    def after(hours):
        return {"count": hours, "period": "hour"}

    own = {
        "inherits": {},
        "relaxed": {"freshness": {"warn_after": {"count": 1, "period": "day"}}},
        "tight": {"config": {"freshness": {"error_after": {"count": 90, "period": "minute"}}}},
        "other_column": {"loaded_at_field": "old::timestamp"},
        "filtered": {"freshness": {"filter": "kind = 'slow'"}},
        "filtered_away": {"freshness": {"filter": "kind = 'none'"}},
        "switched_off": {"freshness": None},
        "no_warning": {"freshness": {"warn_after": None}},
        "only_a_count": {"freshness": {"warn_after": {"count": 99}}},
        "only_a_period": {"freshness": {"warn_after": {"period": "day"}}},
        "in_both_places": {"loaded_at_field": "old", "config": {"loaded_at_field": "loaded"}},
    }
    source = {
        "name": "raw",
        "schema": "main",
        "loaded_at_field": "loaded",
        "freshness": {"warn_after": after(2), "error_after": after(30)},
        "tables": [{"name": name, "identifier": "loads", **more} for name, more in own.items()],
    }
    project()
    write("models/schema.yml", json.dumps({"sources": [source]}))
    now = datetime.now(UTC).replace(tzinfo=None)
    new, old = (f"TIMESTAMP '{now - timedelta(hours=hours)}'" for hours in (5, 50))
    with duckdb.connect("shop.duckdb") as database:
        rows = f"('fast', {new}, {old}), ('slow', {old}, {old})"
        store(database, "loads", f"FROM (VALUES {rows}) AS t(kind, loaded, old)")
    dbt("source", "freshness")
    results = json.loads(Path("target/sources.json").read_text())["results"]
    theirs = {f"raw_{r['unique_id'].split('.')[-1]}": STATUS[r["status"]] for r in results}
    assert cli("import", "dbt", "models/schema.yml", "--output", "suites", "--strict").code == 0
    ours = {p.stem: dqgate.check("loads.parquet", p).status for p in Path("suites").iterdir()}
    assert ours == theirs
    assert set(ours.values()) == {"PASS", "WARN", "FAIL"}


@pytest.mark.parametrize(
    "schema",
    [
        "models: [{name: m, quote_columns: true, columns: COLUMNS}]",
        "sources: [{name: s, quoting: {column: true}, tables: [{name: t, columns: COLUMNS}]}]",
    ],
)
def test_a_test_is_of_the_column_above_it_even_where_the_table_quotes_it(cli, schema):
    columns = "[{name: a-b, tests: [not_null: {column_name: b}]}]"
    write("schema.yml", schema.replace("COLUMNS", columns))
    assert cli("import", "dbt", "schema.yml", "--output", "s.yaml", "--strict").code == 0
    assert dqgate.check(csv("a,b,a-b / 1,1,"), "s.yaml").checks[0].details["violations"] == 1


# Each test of dbt-utils, with rows of `a,b` that pass it and rows that fail it. `other` is 1, 2.
@pytest.mark.parametrize(
    ("test", "good", "bad"),
    [
        ("accepted_range: {column_name: a, min_value: 0, max_value: 5}", "0,1 / 5,1", "6,1"),
        ("accepted_range: {column_name: a, min_value: 0, inclusive: false}", ",1", "0,1"),
        ("accepted_range: {column_name: a, max_value: b}", "9,10 / 1,", "10,9"),
        (
            "accepted_range: {column_name: a, min_value: \"'2026-01-02'\"}",
            "2026-01-02,1",
            "2026-01-01,1",
        ),
        ("expression_is_true: {expression: a + 1 = b}", "1,2 / ,3", "1,3"),
        ("expression_is_true: {column_name: a, expression: '> 1', where: b = 1}", "0,2", "0,1"),
        ("unique_combination_of_columns: {combination_of_columns: [a, b]}", "1,1 / 1,2", "1, / 1,"),
        ("not_null_proportion: {column_name: a, at_least: 0.5}", "1,1 / ,1", "1,1 / ,1 / ,1"),
        ("at_least_one: {column_name: a, group_by_columns: [b]}", "1,1 / ,1", "1,1 / ,2"),
        ("not_constant: {column_name: a}", "1,1 / 2,1", "1,1 / ,1"),
        ('not_accepted_values: {column_name: a, values: ["it\'s", "no"]}', "x,1 / ,1", "it's,1"),
        ("equal_rowcount: {compare_model: ref('other')}", "7,7 / 8,8", "1,1"),
        ("fewer_rows_than: {compare_model: ref('other')}", "1,1", "7,7 / 8,8"),
        ("equality: {compare_model: ref('other'), compare_columns: [a]}", "2,0 / 1,0", "1,0"),
        (
            "cardinality_equality: {column_name: b, to: ref('other'), field: a}",
            "0,2 / 0,1",
            "0,2 / 0,1 / 0,1",
        ),
        (
            "relationships_where: {column_name: b, to: ref('other'), field: a, "
            "from_condition: a > 0, to_condition: a < 2}",
            "1,1 / 0,2 / 1,",
            "1,2",
        ),
        ("sequential_values: {column_name: a, interval: 2}", "10,1 / 8,1", "1,1 / 2,1"),
        (
            "mutually_exclusive_ranges: {lower_bound_column: a, upper_bound_column: b}",
            "9,10 / 2,9",
            "9,10 / 2,11",
        ),
        (
            "recency: {field: a, datepart: hour, interval: 3}",
            "2026-03-01 09:00,1",
            "2026-03-01 08:59,1",
        ),
    ],
    ids=lambda value: value.partition(":")[0],
)
def test_dbt_utils(cli, test, good, bad):
    write("schema.yml", f"models:\n- name: m\n  tests:\n  - dbt_utils.{test}")
    assert cli("import", "dbt", "schema.yml", "--output", "s.yaml", "--strict").code == 0
    refs = {"other": csv("a / 1 / 2", "other.csv")} if "other" in test else {}
    for rows, expected in ((good, "PASS"), (bad, "FAIL")):
        report = dqgate.check(csv(f"a,b / {rows}"), "s.yaml", ref=refs, now="2026-03-01T12:00Z")
        assert list(map(status, report.checks)) == [expected]


def test_constraints_and_switched_off_tests(cli):
    write(
        "schema.yml",
        """
        models:
        - name: m
          constraints: [{type: primary_key, columns: [a, b]}, {type: check, expression: a < 5}]
          columns:
          - {name: Order, quote: true, tests: [not_null, not_null, dbt_utils.not_empty_string]}
          - {name: a, tests: [{unique: {config: {enabled: false}}}]}
        """,
    )
    assert cli("import", "dbt", "schema.yml", "--output", "s.yaml", "--strict").code == 0
    report = dqgate.check(csv("a,b,Order / 1,1,x / 1,1,x / 7,,x"), "s.yaml")
    assert {check.name for check in report.failures} == {"a_b_primary_key", "b_not_null", "check"}


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        ("my_macro", "does not know this test"),
        ("dbt_utils.not_empty_string", "blank text"),
        ("dbt_utils.expression_is_true: {expression: \"<> ''\"}", "blank text"),
        ("dbt_utils.accepted_range: {max_value: current_date}", "different verdicts"),
        ("dbt_utils.sequential_values: {datepart: day}", "its argument datepart"),
        ("dbt_utils.not_constant: {error_if: '>3'}", "other than 0"),
        ("unique: {error_if: '=3'}", "not a limit"),
        ("unique: {error_if: '>3', limit: 3}", "its limit"),
        ("unique: {config: {fail_calc: sum(n_records)}}", "fail_calc"),
        ("unique: {config: {severity: \"{{ var('s') }}\"}}", "Jinja"),
        ("accepted_values: {values: \"{{ var('v') }}\"}", "Jinja"),
        ("relationships: {to: db.other, field: a}", "not a plain ref()"),
    ],
)
def test_what_is_not_translated_is_listed(cli, test, reason):
    head = "models:\n- name: m\n  columns:\n  - name: a\n    tests:\n    - unique\n"
    write("schema.yml", f"{head}    - {test}")
    done = cli("import", "dbt", "schema.yml", "--output", "s.yaml")
    assert done.out == "wrote s.yaml: 1 check, 1 rule not translated\n"
    for text in (done.err, Path("s.yaml").read_text()):
        assert f"schema.yml:7:7: {test.partition(':')[0]} of a: " in text
        assert reason in text
