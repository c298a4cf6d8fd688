"""An imported setting either takes effect or is reported."""

import json
from pathlib import Path

import duckdb
import pytest
from dbt_project import ITEMS, dbt_verdicts, project, status, store

import dqgate
from support import csv, write


def model(test="not_null", column=None, **table):
    columns = [{"name": "id", "data_tests": [test, "unique"], **(column or {})}]
    return {"models": [{"name": "m", "columns": columns, **table}]}


def source(table=None, **more):
    tables = [{"name": "t", "columns": [{"name": "id", "tests": ["unique"]}], **(table or {})}]
    return {"sources": [{"name": "s", "loaded_at_field": "at", "tables": tables, **more}]}


def contract(rule=None, column=None, table=None, **more):
    quality = [{"metric": "nullValues", "mustBe": 0, **(rule or {})}]
    properties = [{"name": "id", "quality": quality, **(column or {})}]
    schema = [{"name": "t", "properties": properties, **(table or {})}]
    return {"apiVersion": "v3.1.0", "schema": schema, **more}


def operator(**more):
    return {"task_id": "t", "column_mapping": {"id": {"null_check": {"equal_to": 0}}}, **more}


HOUR = {"count": 1, "period": "hour"}
WARN = {"severity": "warn"}
LATENCY = {"property": "latency", "value": 1, "unit": "d", "element": "t.id"}
UNREAD = {
    "severty of not_null": ("dbt", model({"not_null": {"config": {"severty": "warn"}}})),
    "config of not_null": (
        "dbt",
        model({"not_null": {"config": WARN, "arguments": {"config": {}}}}),
    ),
    "severity of not_null": ("dbt", model({"not_null": {"config": WARN, "severity": "error"}})),
    "only value is NULL": ("dbt", model({"accepted_values": {"values": [None]}})),
    "test of id": ("dbt", model(column={"test": ["not_null"]})),
    "data_tests of id": ("dbt", model(column={"config": {"data_tests": ["not_null"]}})),
    "enabled of m": ("dbt", model(config={"enabled": False})),
    "contract": ("dbt", model(contract={"enforced": True})),
    "expression of a unique": (
        "dbt",
        model(column={"constraints": [{"type": "unique", "expression": "NULLS NOT DISTINCT"}]}),
    ),
    "seed of the file": ("dbt", model() | {"seed": [{"name": "s", "tests": ["x"]}]}),
    "singular tests": ("dbt", model() | {"data_tests": [{"name": "assert_total"}]}),
    "error_afer of freshness": ("dbt", source(freshness={"error_afer": HOUR})),
    "freshnes of s_t": ("dbt", source({"freshnes": {"error_after": HOUR}})),
    "requird of id": ("odcs", contract(column={"requird": True})),
    "maxLength of id": ("odcs", contract(column={"maxLength": 3})),
    "primaryKey of t": ("odcs", contract(table={"primaryKey": ["id"]})),
    "filter of nullValues": ("odcs", contract({"filter": "id > 0"})),
    "missingValues of nullValues": ("odcs", contract({"arguments": {"missingValues": ["-"]}})),
    "properties of duplicateValues": (
        "odcs",
        contract({"metric": "duplicateValues", "arguments": {"properties": ["id", "day"]}}),
    ),
    "valueExt of service level": ("odcs", contract(slaProperties=[LATENCY | {"valueExt": 2}])),
    "slaproperties of the contract": ("odcs", contract(slaproperties=[LATENCY])),
    "pass_value": ("airflow", operator(sql="SELECT count(*) FROM t", pass_value=3)),
    "row_filter": ("airflow", operator(row_filter="id > 0")),
    "give it to --query": ("airflow", operator(table="(SELECT * FROM t WHERE id > 0) AS t")),
    "under default_args": ("airflow", operator(default_args={"partition_clause": "id > 0"})),
}


@pytest.mark.parametrize("named", UNREAD)
def test_a_setting_that_is_not_read_is_listed_and_fails_strict(cli, named):
    tool, content = UNREAD[named]
    write("rules.yaml", json.dumps(content))
    lenient = cli("import", tool, "rules.yaml")
    assert lenient.code == 0 and named in lenient.err and named in lenient.out
    assert cli("import", tool, "rules.yaml", "--strict").code == 2


@pytest.mark.parametrize(
    ("tool", "content", "named"),
    [
        ("dbt", model({"not_null": {"config": {"store_failures": True}}}), "store_failures"),
        ("dbt", source(freshness={"warn_after": {"count": 1}}), "needs a count and a period"),
        ("odcs", contract(column={"classification": "restricted"}), "sensitive: true"),
        ("odcs", contract({"scheduler": "cron", "schedule": "0 1 * * *"}), "schedule is not used"),
        ("airflow", operator(conn_id="db", retries=2), "conn_id, retries"),
    ],
)
def test_a_setting_that_changes_no_verdict_is_noted_and_passes_strict(cli, tool, content, named):
    write("rules.yaml", json.dumps(content))
    done = cli("import", tool, "rules.yaml", "--strict")
    assert done.code == 0 and named in done.out


def test_a_rule_of_another_check_operator_is_refused_in_code():
    with pytest.raises(dqgate.SuiteError, match="min_threshold"):
        dqgate.Suite.from_airflow(**operator(min_threshold=1))


@pytest.mark.long
def test_config_under_arguments_and_a_repeated_key_are_read_as_dbt_reads_them(cli):
    project()
    write(
        "models/schema.yml",
        """
models:
  - name: items
    columns:
      - name: kind
        data_tests: [unique]
        data_tests:
          - not_null:
              arguments: {name: mild, config: {severity: warn}}
          - accepted_values:
              name: scoped
              arguments: {values: [x], config: {where: "parent = 9"}}
          - accepted_values:
              name: counted
              config: {severity: warn}
              arguments: {values: [a], config: {error_if: ">1"}}
""",
    )
    with duckdb.connect("shop.duckdb") as database:
        store(database, "items", ITEMS)
    done = cli("import", "dbt", "models/schema.yml", "--output", "s.yaml")
    assert done.code == 0 and "schema.yml:6:9: data_tests: the key comes again" in done.err
    ours = {check.name: status(check) for check in dqgate.check("items.parquet", "s.yaml").checks}
    assert ours == {node["name"]: verdict for node, verdict in dbt_verdicts()}
    assert ours == {"mild": "WARN", "scoped": "PASS", "counted": "FAIL"}


@pytest.mark.parametrize(("second_month", "passed"), [(2, True), (1, False)])
def test_ranges_partitioned_by_an_expression(cli, second_month, passed):
    ranges = {"lower_bound_column": "low", "upper_bound_column": "high"}
    ranges["partition_by"] = "shop, CONCAT(year, '-', month)"
    tests = [{"dbt_utils.mutually_exclusive_ranges": ranges}]
    write("schema.yml", json.dumps({"models": [{"name": "m", "tests": tests}]}))
    assert cli("import", "dbt", "schema.yml", "--output", "s.yaml", "--strict").code == 0
    data = csv(f"shop,year,month,low,high / a,2026,1,0,5 / a,2026,{second_month},3,9")
    (check,) = dqgate.check(data, Path("s.yaml")).checks
    assert check.outcome == ("passed" if passed else "failed")
