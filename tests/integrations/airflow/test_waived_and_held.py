"""Waived runs flow, and no task after a gate gets a held row."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from airflow.models.asset import AssetEvent
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import Asset, task
from airflow.utils.session import create_session
from dag_runs import Finished, new_dag, text_at
from sqlalchemy import select

import dqgate
from dqgate.integrations.airflow import QualityGateOperator, ReleaseSensor, lint_dag

DAY = datetime(2026, 2, 10, tzinfo=UTC)
ROWS = [{"close": 1}, {"close": -2}, {"close": 3}]
PROJECT = """
datasets:
  parts: {suite: s.yaml, data: "in/{part}.csv", parts: [us, eu], publish_to: lake/p, hold_rows: 1}
  held: {suite: s.yaml, data: in/us.csv, publish_to: lake/h, hold_rows: 1}
  waived: {suite: s.yaml, data: in/us.csv}
"""


@pytest.fixture(autouse=True)
def project(own_folder):
    Path("dqgate.yaml").write_text(PROJECT)
    Path("s.yaml").write_text("suite_version: '1'\nchecks: [{name: close_positive}]")
    Path("in").mkdir()
    Path("in/us.csv").write_text("close\n1\n-2\n3\n")
    Path("in/eu.csv").write_text("close\n4\n")


def gate(task_id, dataset="held", **arguments):
    return QualityGateOperator(task_id=task_id, dataset=dataset, **arguments)


def extras_of(dag):
    with create_session() as session:
        events = session.scalars(select(AssetEvent).where(AssetEvent.source_dag_id == dag.dag_id))
        return {event.source_task_id: event.extra for event in events}


def test_consumers_get_the_remainder_and_are_told_of_both_exceptions():
    dqgate.Gate().run(dataset="waived", as_of="2026-02-09")
    waiver = dqgate.Gate().waive("waived", "close_positive", until="2026-02-10", reason="known")
    read = task(lambda uris: [text_at(uri) for uri in uris], task_id="read")
    with new_dag() as dag:
        parts = gate("parts", "parts", outlets=[Asset("parts")])
        read(parts.output["data_uri"])
        parts >> ReleaseSensor(task_id="wait", dataset="parts", part="us", timeout=0.01)
        gate("waived", "waived", outlets=[Asset("waived")])
        task.quality_gate(lambda: print("written"), task_id="writes", dataset="held")()
    run = Finished(dag, logical_date=DAY)
    assert set(run.states.values()) == {"success"}
    assert run.xcom("read") == ["close\n1\n3\n", "close\n4\n"]
    assert text_at(run.xcom("wait")["data_uri"]) == "close\n1\n3\n"
    assert text_at(run.xcom("writes", "data_uri")) == "close\n1\n3\n"
    extras = extras_of(dag)
    us, eu = extras["parts"]["runs"]
    assert (us["rows_held"], "rows_held" in eu) == (1, False)
    assert dqgate.Gate().show(us["held_gate_id"]).state == "held"
    assert extras["waived"]["waiver_ids"] == run.xcom("waived")["waiver_ids"] == [waiver.waiver_id]


def test_a_dag_that_would_pass_held_rows_on_is_found_and_refused(capfd):
    with new_dag(default_args={"retries": 1}) as dag:
        gate("file", part="a") >> BashOperator(task_id="cat", bash_command="cat in/us.csv")
        rows = task(lambda: ROWS, task_id="load")()
        gate("xcom", part="b", data=rows) >> task(lambda rows: rows, task_id="use")(rows)
        task.quality_gate(lambda: ROWS, task_id="returns", dataset="held", part="c")()
        gate(
            "outlet", "waived", data="in/eu.csv", hold_rows="{{ 1 }}", outlets=[Asset("in/eu.csv")]
        )
    found = {(one.gate, one.task) for one in lint_dag(dag) if one.rule == "held-rows-bypass"}
    assert found == {("file", "cat"), ("xcom", "use"), ("returns", "returns"), ("outlet", "outlet")}
    run = Finished(dag, logical_date=DAY)
    assert {(run.states[name], run.tries[name]) for name, _ in found} == {("failed", 1)}
    assert "".join(capfd.readouterr()).count("held rows would be passed on") >= 4
    assert not Path(".dqgate").exists()


def test_a_gate_can_turn_holding_off():
    with new_dag() as dag:
        task.quality_gate(lambda: ROWS, task_id="gate", dataset="held", hold_rows=0)()
    assert lint_dag(dag) == []
    run = Finished(dag, logical_date=DAY)
    assert (run.xcom("gate", "contract")["state"], run.xcom("gate")) == ("quarantined", None)


def test_the_lint_follows_an_outlet_to_a_reader_of_the_delivery():
    Path("dags.py").write_text("""
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, Asset
from dqgate.integrations.airflow import QualityGateOperator

with DAG("first"):
    QualityGateOperator(task_id="gate", dataset="held", outlets=[Asset("held")])
with DAG("second", schedule=[Asset("held")]):
    BashOperator(task_id="cat", bash_command="cat in/us.csv")
""")
    (finding,) = lint_dag("dags.py")
    assert (finding.rule, finding.path) == ("held-rows-bypass", ["gate", "second.cat"])
