"""A default that is meant for other operators releases nothing; one meant for the gate works."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import TaskGroup, task
from dag_runs import BAD, GOOD, RULES, Finished, new_dag

import dqgate
from dqgate.integrations.airflow import QualityGateOperator, ReleaseSensor, lint_dag, quality_gate

DAY = datetime(2026, 2, 12, tzinfo=UTC)


def gate(task_id="gate", **arguments):
    return QualityGateOperator(task_id=task_id, **{"column_mapping": RULES} | arguments)


def found(dag):
    return [(finding.rule, finding.task) for finding in lint_dag(dag)]


def is_released(dataset, part=None):
    try:
        return bool(dqgate.Gate().verify(dataset=dataset, as_of=DAY.date(), part=part))
    except dqgate.Blocked:
        return False


def test_gates_that_inherit_one_partition_are_refused(capfd):
    with new_dag(default_args={"dataset": "analytics"}) as dag:
        customers = quality_gate(task_id="customers", column_mapping=RULES, trigger_rule="all_done")
        gate("orders", data=BAD, as_of="{{ ds }}") >> customers(lambda: GOOD)()
        gate("own", data=GOOD, dataset="own")
        with TaskGroup("group", default_args={"dataset": "each", "part": "eu"}):
            QualityGateOperator.partial(task_id="m", column_mapping=RULES).expand(data=[BAD, GOOD])
    states = Finished(dag, logical_date=DAY).states
    assert [name for name, state in states.items() if state == "success"] == ["own"]
    assert not is_released("analytics") and not is_released("each", "eu")
    assert "default_args gives customers the same dataset as orders" in capfd.readouterr().out
    shared = {task for rule, task in found(dag) if rule == "shared-partition"}
    assert shared == {"orders", "customers", "group.m"}


def test_dags_that_inherit_one_dataset_are_kept_apart():
    states = []
    for rows in (BAD, GOOD):
        with new_dag(default_args={"dataset": "analytics"}) as dag:
            gate(data=rows)
        states.append(Finished(dag, logical_date=DAY).states["gate"])
    assert (states, is_released("analytics")) == (["failed", "failed"], False)


def test_defaults_that_are_meant_for_the_gate_still_work():
    Path("project").mkdir()
    with new_dag(default_args={"dataset": "marks", "project": "project"}) as dag:
        gate(data=GOOD) >> ReleaseSensor(task_id="wait", timeout=1)
        gate("other_part", data=GOOD * 2, part="late")
    assert set(Finished(dag, logical_date=DAY).states.values()) == {"success"}
    assert dqgate.Gate("project/.dqgate").verify(dataset="marks", as_of=DAY.date())
    assert found(dag) == []


def test_an_inherited_template_may_give_each_gate_its_own_dataset():
    with new_dag(default_args={"dataset": "{{ params.table }}"}) as dag:
        gate("orders", data=BAD, params={"table": "orders"})
        gate("customers", data=GOOD, params={"table": "customers"})
        partial = QualityGateOperator.partial(
            task_id="m", column_mapping=RULES, params={"table": "m"}
        )
        partial.expand(data=[GOOD])
    Finished(dag, logical_date=DAY)
    released = is_released("orders"), is_released("customers"), is_released("m", "0")
    assert (released, found(dag)) == ((False, True, True), [])


def test_defaults_for_other_operators_are_not_used(school):
    school.execute("CREATE TABLE marks AS SELECT 82 AS mark")
    school.execute("CREATE TABLE wrong AS SELECT 166 AS mark")
    theirs = {"project": "my-gcp-project", "conn_id": "school", "table": "marks", "data": GOOD}
    theirs |= {"ref": "main", "column": "id", "timeout": timedelta(hours=1), "suite": "smoke"}
    with new_dag(default_args=theirs) as dag:
        gate("rows", data=GOOD * 2, dataset="rows") >> ReleaseSensor(task_id="wait", dataset="rows")
        gate("table", conn_id="school", table="wrong")
        gate("query", conn_id="school", query="SELECT * FROM wrong")
        gate("nothing", data=task(lambda: None, task_id="load")())
        quality_gate(task_id="function", column_mapping=RULES)(lambda: GOOD)()
    run = Finished(dag, logical_date=DAY)
    failed = {name for name, state in run.states.items() if state != "success"}
    assert failed == {"table", "query", "nothing"}
    assert run.xcom("rows")["row_count"] == 2
    assert [run.xcom(name, "contract")["quality_status"] for name in ("table", "query")] == [
        "FAIL",
        "FAIL",
    ]


def test_rules_for_airflows_own_checks_give_way_to_a_suite():
    with new_dag(default_args={"checks": {}, "partition_clause": "a = 1", "accept_none": True}):
        made = QualityGateOperator(task_id="gate", data=GOOD, suite="marks")
    assert (made.checks, made.partition_clause, made.accept_none) == (None, None, None)


def test_an_inherited_soft_fail_does_not_let_a_consumer_past_the_sensor():
    with new_dag(default_args={"soft_fail": True, "timeout": 0.01, "poke_interval": 0.01}) as dag:
        use = EmptyOperator(task_id="use", trigger_rule="none_failed")
        ReleaseSensor(task_id="wait", dataset="absent") >> use
        ReleaseSensor(task_id="quiet", dataset="absent")
    states = Finished(dag, logical_date=DAY).states
    assert states == {"wait": "failed", "use": "upstream_failed", "quiet": "skipped"}


@pytest.mark.parametrize(("own", "is_reported"), [({}, True), ({"where": "mark < 99"}, False)])
def test_the_lint_names_an_inherited_filter(own, is_reported):
    with new_dag(default_args={"where": "mark < 99"}) as dag:
        gate(data="marks.csv", **own)
    assert found(dag) == ([("inherited-argument", "gate")] if is_reported else [])


def test_limits_come_from_the_task_and_never_from_defaults(capfd):
    with new_dag(default_args={"memory_limit": "64Mi", "threads": 0, "explain": True}) as dag:
        gate("inherits", data=GOOD)
    assert Finished(dag, logical_date=DAY).states == {"inherits": "success"}
    assert "SELECT" not in capfd.readouterr().out
    with new_dag() as dag:
        gate("too_small", data=GOOD, memory_limit="64Mi")
        gate("no_threads", data=GOOD, threads=0)
        gate("explained", data=GOOD, memory_limit="1GB", threads=1, explain=True)
    states = Finished(dag, logical_date=DAY).states
    assert states == {"too_small": "failed", "no_threads": "failed", "explained": "success"}
    assert "SELECT" in capfd.readouterr().out
