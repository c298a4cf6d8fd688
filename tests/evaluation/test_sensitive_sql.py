"""A sensitive column's values appear in no output, whatever SQL reads them."""

import json
import sqlite3
from contextlib import closing
from typing import ClassVar

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqgate
from dqgate.checks import Aggregate, Check, Query, Verdict, registry
from dqgate.checks.base import HistoryCheck
from gating import Receiver, project
from secrecy import MARKED, PEOPLE, SECRETS, evidence, leaks, rendered, samples_of
from support import THOROUGH, csv, rule, suite

JOINED = "data JOIN (SELECT id, ssn AS name FROM data) x USING (id)"


def test_a_column_renamed_in_a_join_is_in_no_report_measure_or_notice(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", "for-signing")
    checks = suite(
        rule("query", sql=f"SELECT x.name FROM {JOINED}"),
        rule("metric", sql=f"(SELECT max(CAST(x.name AS BIGINT)) FROM {JOINED})", max=0),
        rule("anomaly", sql=f"(SELECT max(CAST(x.name AS BIGINT)) FROM {JOINED})"),
        columns=MARKED,
    )
    with Receiver() as receiver:
        gate = project(notify={"ops": {"webhook": receiver.url, "secret": "${HOOK_SECRET}"}})
        run = gate.run(csv(PEOPLE), checks, dataset="people", as_of="2026-02-12")
    assert [check.outcome for check in run.report.checks[-3:]] == ["failed", "failed", "error"]
    assert receiver.notices
    assert not leaks(rendered(run.report), evidence(), receiver.notices)


@pytest.mark.parametrize(
    ("sql", "first"),
    [
        ("SELECT * FROM data", {"id": "1", "name": "ann", "ssn": "***"}),
        ("SELECT upper(name) AS who, ssn AS name FROM data", {"who": "ANN", "name": "***"}),
        ("SELECT name AS ssn FROM data WHERE ssn <> ''", {"ssn": "ann"}),
        ("SELECT * FROM data t(a, b, c)", {"a": "1", "b": "ann", "c": "***"}),
        (
            "WITH t(ssn, id, name) AS (FROM data) SELECT id, name FROM t",
            {"id": "ann", "name": "***"},
        ),
        ("SELECT * EXCLUDE (id) REPLACE (ssn AS name) FROM data", {"name": "***", "ssn": "***"}),
        ("SELECT * EXCLUDE (id, name) RENAME (ssn AS id) FROM data", {"id": "***"}),
        ("SELECT * EXCLUDE (ssn) FROM data", {"id": "1", "name": "ann"}),
        ("SELECT COLUMNS('name|ssn') FROM data", {"name": "ann", "ssn": "***"}),
        ("SELECT name, d AS whole FROM data d", {"name": "ann", "whole": "***"}),
        ("SELECT #2 AS a, #3 AS b FROM data", {"a": "ann", "b": "***"}),
        ("SELECT ssn AS a, a AS b, name AS c FROM data", {"a": "***", "b": "***", "c": "ann"}),
        ("SELECT min(name) AS a, count(DISTINCT ssn) AS n FROM data", {"a": "ann", "n": 2}),
        (f"SELECT data.name AS a, x.name AS b FROM {JOINED} ORDER BY 1", {"a": "ann", "b": "***"}),
        (
            "SELECT name, id FROM data UNION ALL SELECT name, ssn FROM data ORDER BY 1",
            {"name": "ann", "id": "***"},
        ),
        (
            "SELECT name, row_number() OVER (PARTITION BY ssn) AS n FROM data ORDER BY 1",
            {"name": "ann", "n": 1},
        ),
    ],
)
def test_what_comes_from_harmless_columns_still_shows(sql, first):
    assert samples_of(sql)[0] == first


def test_column_names_that_come_from_a_secret_are_replaced():
    samples = samples_of("SELECT * FROM (PIVOT data ON ssn USING count(*))")
    assert list(samples[0]) == ["id", "name", "column2", "column3"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT other.code FROM other JOIN data ON code = ssn",
        "SELECT code FROM other WHERE code IN (SELECT ssn FROM data)",
        "SELECT code FROM other INTERSECT SELECT ssn FROM data",
        "SELECT code FROM other SEMI JOIN (SELECT ssn AS code FROM data) USING (code)",
    ],
)
def test_a_column_that_is_matched_with_a_secret_is_masked(sql):
    other = csv(f"code,ssn / {SECRETS[0]},0", "other.csv")
    sql = sql.replace("= ssn", "= data.ssn")
    assert samples_of(sql, ref={"other": other}) == [{"code": "***"}]


@pytest.mark.parametrize(
    "settings",
    [
        {"refs": {"people": {"columns": MARKED}}},
        {"columns": MARKED},
        {"columns": MARKED, "refs": {"people": {"columns": {"ssn": "text"}}}},
    ],
)
def test_a_mark_holds_in_a_ref(settings):
    checks = suite(
        rule("query", sql="SELECT p.name, p.ssn AS id FROM data JOIN people p USING (id)"),
        rule("metric", sql="(SELECT max(CAST(c AS BIGINT)) FROM people t(a, b, c))", max=0),
        **settings,
    )
    report = dqgate.check(csv("id / 1"), checks, ref={"people": csv(PEOPLE, "people.csv")})
    assert report["query"].details["samples"] == [{"name": "ann", "id": "***"}]
    assert report["metric"].outcome == "failed"
    assert not leaks(report.to_json())


def test_an_aggregate_of_harmless_columns_keeps_its_value():
    sql = "max(id) FILTER (WHERE ssn IS NOT NULL) + count(DISTINCT ssn)"
    report = dqgate.check(csv(PEOPLE), suite(rule("metric", sql=sql, max=0), columns=MARKED))
    assert report["metric"].details["value"] == 4


def test_a_query_in_a_database_is_traced_too():
    with closing(sqlite3.connect("people.db")) as database:
        database.execute(f"CREATE TABLE t AS SELECT 1 AS id, 'ann' AS name, '{SECRETS[0]}' AS ssn")
    sql = f"SELECT data.name AS who, x.name FROM {JOINED}"
    checks = suite(rule("query", sql=sql), rule("metric", sql="max(id)", max=0), columns=MARKED)
    report = dqgate.check("people.db", checks, table="t")
    assert report["query"].details["samples"] == [{"who": "ann", "name": "***"}]
    assert report["metric"].details["value"] == 1


def test_a_mark_changes_nothing_for_checks_of_other_columns():
    rows = "id,kind,at,v,ssn / 1,a,2026-02-09 10:00,1.5,0 / 2,b,2026-02-11 10:00,2.5,0"
    checks = [
        rule("freshness", column="at", max_age="1h"),
        rule("no_gaps", column="at"),
        rule("partition_matches", column="at", rows="newest"),
        rule("reconcile", to="truth", key=["id"], columns=["v"]),
        rule("coverage_drop", column="kind"),
        rule("distribution_drift", column="v"),
        rule("distribution_drift", "categories", column="id", kind="category"),
        rule("metric", sql="avg(v * id) / (SELECT max(v) FROM truth)", max=0),
    ]
    other = csv(f"{rows} / 3,c,2026-02-11 10:00,9,0", "other.csv")
    call = {"ref": {"truth": other}, "baseline": other, "as_of": "2026-02-12", "now": "2026-02-13"}
    plain, marked = (
        dqgate.check(csv(rows), suite(*checks, columns=columns), **call) for columns in ({}, MARKED)
    )
    assert plain["reconcile"].details["samples"] == [{"id": 3, "truth.v": 9}]
    assert marked.checks == plain.checks


class Renaming(Check):
    type: ClassVar[str] = "renaming"

    def measures(self, context):
        secret = context["ssn"].written
        return {"bad": Query(f"SELECT {secret} AS id, name FROM {context.batch.name}")}

    def judge(self, values, context):
        return Verdict.counted(values["bad"], "some rows")


class Largest(Check):
    type: ClassVar[str] = "largest"

    def measures(self, context):
        return {"value": Aggregate(f"max({context['ssn'].sql})")}

    def judge(self, values, context):
        return Verdict(False, f"it is {values['value']}", values)


class LargestBefore(HistoryCheck, Largest):
    type: ClassVar[str] = "largest_before"

    def remember(self, values, context):
        return values["value"]


def test_the_measures_of_a_plugin_are_traced(monkeypatch):
    plugins = (Renaming, Largest, LargestBefore)
    for plugin in plugins:
        monkeypatch.setattr(registry, "BUILT_IN", {**registry.BUILT_IN, plugin.type: plugin})
    checks = suite(*(rule(plugin.type) for plugin in plugins), columns=MARKED)
    report = dqgate.Gate().run(csv(PEOPLE), checks, dataset="people", as_of="2026-02-12").report
    assert report["renaming"].details["samples"][0] == {"id": "***", "name": "ann"}
    assert (report["largest"].outcome, report["largest_before"].outcome) == ("failed", "error")
    assert not leaks(report.to_json(), evidence())


# Each step reads a table `{t}` of three text columns `id`, `name` and `ssn`, and gives such a
# table again. Between them, the steps move the secret through every column.
WRAPPERS = [
    "{}",
    "upper({})",
    "{}.upper()",
    "coalesce(NULL, {})",
    "CASE WHEN TRUE THEN {} END",
    "[{}][1]",
    "list_transform([{}], x -> x)[1]",
    "list_transform([1], x -> {})[1]",
    "[x FOR x IN [{}]][1]",
    "struct_pack(id := {}).id",
    "({{'name': {}}}).name",
    "(SELECT {})",
    "(SELECT name FROM (SELECT {} AS name))",
    "CAST(to_json({}) -> '$' AS VARCHAR)",
    "concat_ws('', {}, '')",
]
STEPS = [
    "SELECT {a} AS id, {b} AS name, {c} AS ssn FROM {t} t",
    "SELECT * FROM {t} t({x}, {y}, {z})",
    "WITH u({x}, {y}, {z}) AS (FROM {t}) SELECT id, name, ssn FROM u",
    "WITH data AS (SELECT {a} AS id, {b} AS name, {c} AS ssn FROM {t} t) FROM data",
    "SELECT * REPLACE ({a} AS {x}, {b} AS {y}) FROM {t} t",
    "SELECT * RENAME ({x} AS {y}, {y} AS {x}) FROM {t} t",
    "SELECT * EXCLUDE ({x}), {a} AS {x} FROM {t} t",
    "SELECT t.* EXCLUDE (t.{x}), {a} AS {x} FROM {t} t",
    "SELECT #3 AS {x}, #1 AS {y}, #2 AS {z} FROM {t} t",
    "SELECT id, name, ssn FROM data UNION ALL SELECT {a}, {b}, {c} FROM {t} t",
    "FROM data UNION ALL BY NAME SELECT {a} AS {x}, {b} AS {y}, {c} AS {z} FROM {t} t",
    "SELECT COLUMNS('{x}') AS {y}, COLUMNS('{y}') AS {x}, {z} FROM {t} t",
    "SELECT upper(COLUMNS(*)) FROM {t} t",
    "SELECT concat(*COLUMNS(*)) AS {x}, {y}, {z} FROM {t} t",
    "SELECT r.{x} AS {y}, r.{y} AS {z}, r.{z} AS {x} FROM (SELECT t AS r FROM {t} t)",
    "SELECT unnest(t) FROM {t} t",
    "SELECT r.* FROM (SELECT {{'id': {a}, 'name': {b}, 'ssn': {c}}} AS r FROM {t} t)",
    "SELECT CAST(t AS VARCHAR) AS {x}, {y}, {z} FROM {t} t",
    "SELECT p AS {x}, {y}, {z} FROM (SELECT {a} AS o, o AS p, {y}, {z} FROM {t} t)",
    "SELECT v.{x}, t.{y}, t.{z} FROM {t} t, LATERAL (SELECT {a} AS {x}) v",
    "SELECT v.{x}, t.{y}, t.{z} FROM {t} t, unnest([{a}]) v({x})",
    "SELECT v.{x}, t.{y}, t.{z} FROM {t} t, (VALUES ({a})) v({x})",
    "SELECT d.{x}, t.{x} AS {y}, t.{y} AS {z} FROM data d POSITIONAL JOIN {t} t",
    "SELECT {x}, d.{y}, t.{z} FROM data d FULL JOIN {t} t USING ({x})",
    "SELECT * FROM data NATURAL FULL JOIN {t} t",
    "SELECT {x}_1 AS {y}, {y}_1 AS {z}, {z}_1 AS {x} FROM (SELECT * FROM data, {t} t)",
    "SELECT t.* FROM (data d CROSS JOIN {t} t)",
    "SELECT min({a}) AS id, string_agg({b}, ' ') AS name, arg_max({c}, id) AS ssn FROM {t} t",
    "SELECT lag({a}) OVER () AS id, max({b}) OVER () AS name, ssn FROM {t} t",
    "SELECT v AS {x}, k AS {y}, {z} FROM {t} UNPIVOT (v FOR k IN ({x}, {y}))",
    "SELECT min AS {x}, max AS {y}, column_name AS {z} FROM (SUMMARIZE FROM {t})",
    "WITH RECURSIVE r(n, id, name, ssn) AS (SELECT 0, id, name, ssn FROM {t} UNION ALL"
    " SELECT n + 1, name, ssn, id FROM r WHERE n < 2) SELECT id, name, ssn FROM r",
]
ENDINGS = [
    "SELECT * FROM {t}",
    "SELECT {x} FROM {t}",
    "SELECT {a}, {b} AS {y} FROM {t} t",
    "SELECT {x}, * FROM {t} t, data d(p, q, r)",
    "SELECT * FROM (PIVOT {t} ON {x} USING count(*))",
]


@st.composite
def filled(draw, templates, table):
    x, y, z = draw(st.permutations(["id", "name", "ssn"]))
    columns = st.sampled_from(["id", "name", "ssn", "t.id", "t.name", "t.ssn"])
    a, b, c = (draw(st.sampled_from(WRAPPERS)).format(draw(columns)) for _ in range(3))
    return draw(st.sampled_from(templates)).format(t=table, x=x, y=y, z=z, a=a, b=b, c=c)


@st.composite
def checks_on_a_renamed_table(draw):
    table = "data"
    for _ in range(draw(st.integers(1, 3))):
        table = f"({draw(filled(STEPS, table))})"
    digits = "TRY_CAST(regexp_extract({a}, '[0-9]{{9}}') AS BIGINT)"
    number = draw(filled([f"(SELECT max({digits}) FROM {{t}} t)"], table))
    text = draw(filled(["(SELECT max({a}) FROM {t} t)"], table))
    by = {"by": [draw(st.sampled_from(["id", "name", "ssn"]))]}
    return [
        rule("query", "rows", sql=draw(filled(ENDINGS, table))),
        rule("query", "each", sql=f"SELECT id, name, ssn FROM {table}"),
        rule("metric", "number", sql=number, max=-1),
        rule("metric", "text", by, sql=f"max({text})", max=-1),
        rule("anomaly", sql=number),
        rule("condition", "broken", by, sql=f"{text} IS NULL AND ssn IS NULL"),
        rule("condition", "failing", sql=f"CAST({text} || 'x' AS INTEGER) > 0"),
        rule("row_count", options={"where": f"CAST({text} || 'x' AS INTEGER) > 0"}, max=0),
    ]


def test_a_planted_secret_appears_in_no_output():
    columns = {"id": "text", "name": "text", "ssn": {"type": "text", "sensitive": True}}
    samples = []

    @settings(max_examples=600 if THOROUGH else 25)
    @given(checks_on_a_renamed_table())
    def holds(checks):
        queries = []
        run = gate.run(
            csv(PEOPLE),
            suite(*checks, columns=columns),
            dataset="people",
            as_of="2026-02-12",
            explain=queries.append,
        )
        assert not leaks(run.report.to_json(), run, queries), checks
        samples.append(json.dumps(run.report["each"].details.get("samples")))

    gate = dqgate.Gate()
    holds()
    assert not leaks(evidence())
    # The generator's SQL runs, and the trace does not simply mask everything.
    assert sum("***" in shown for shown in samples) > len(samples) / 2
    assert sum("ann" in shown for shown in samples) > len(samples) / 10


@pytest.mark.parametrize(
    "test",
    [
        "NOT who <> ssn",
        "NOT who IS DISTINCT FROM ssn",
        "CASE who WHEN ssn THEN TRUE END",
        "nullif(who, ssn) IS NULL",
        "who LIKE ssn",
        "list_contains([ssn], who)",
        "starts_with(who, ssn)",
    ],
)
def test_each_way_to_test_for_equality_masks_the_other_side(test):
    ref = {"guests": [{"who": secret} for secret in SECRETS]}
    assert samples_of(f"SELECT who FROM data, guests WHERE {test}", ref=ref)[0] == {"who": "***"}
