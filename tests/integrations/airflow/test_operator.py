import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from airflow.models.asset import AssetEvent
from airflow.sdk import Asset, task
from airflow.sdk.exceptions import AirflowSkipException
from airflow.utils.session import create_session
from dag_runs import BAD, GOOD, RULES, Finished, new_dag
from sqlalchemy import select

import dqgate
from dqgate.integrations.airflow import QualityGateOperator, ReleaseSensor, quality_gate

DAY = datetime(2026, 2, 12, tzinfo=UTC)
RETRIES = {"retries": 1, "retry_delay": timedelta(0)}
SUITE = {
    "suite_version": "1",
    "checks": [{"name": "some", "type": "row_count", "params": {"min": 1}}],
}


def gate(task_id="gate", **arguments):
    return QualityGateOperator(task_id=task_id, **{"column_mapping": RULES} | arguments)


def test_only_trouble_is_retried_and_a_failure_leaves_its_rows_and_contract(capfd, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_FILES", '{"conn_type": "fs"}')
    with new_dag(default_args=RETRIES) as dag:
        gate("verdict", data=BAD)
        gate("no_file", data="missing.csv")
        gate("no_data")
        gate("no_rows", data=[])
        gate("no_database", conn_id="files", table="marks")
        gate("wrong_rule", data=GOOD, column_mapping={"mark": {"maks": {"leq_to": 1}}})
    run = Finished(dag)
    assert set(run.states.values()) == {"failed"}
    assert run.tries == dict.fromkeys(run.tries, 1) | {"no_file": 2}
    assert "name=Dewi" in capfd.readouterr().out
    contract = run.xcom("verdict", "contract")
    assert (contract["quality_status"], contract["may_flow"]) == ("FAIL", False)
    assert (contract["run_id"], run.xcom("verdict")) == (run.run_id, None)


def test_a_path_from_a_task_templates_a_project_and_an_asset():
    Path("project").mkdir()
    Path("project/dqgate.yaml").write_text("datasets: {marks: {suite: s.yaml, publish_to: lake}}")
    Path("project/s.yaml").write_text(json.dumps(SUITE))
    Path("project/marks.csv").write_text("name,mark\nAli,82\n")
    with new_dag(params={"set": "marks"}) as dag:
        path = task(lambda: "marks.csv", task_id="load")()
        names = {"dataset": "{{ params.set }}", "project": "project"}
        checked = gate(data=path, column_mapping=None, outlets=[Asset("marks")], **names)
        checked >> ReleaseSensor(task_id="wait", **names)
    run = Finished(dag, logical_date=DAY)
    assert Path("project/lake/as_of_date=2026-02-12/marks.csv").exists()
    assert run.xcom("gate") == run.xcom("gate", "contract")
    assert run.xcom("wait")["data_uri"].endswith("marks.csv")
    with create_session() as session:
        (event,) = session.scalars(select(AssetEvent).filter_by(source_dag_id=dag.dag_id))
        assert event.extra["gate_id"] == run.xcom("gate")["gate_id"]


def test_old_checks_move_over_and_a_run_without_a_logical_date_has_its_own(school):
    school.execute("CREATE TABLE marks AS SELECT '2026-02-12' AS day, 82 AS mark")
    school.execute("INSERT INTO marks VALUES ('2026-02-11', 166)")
    with new_dag(params={"top": 100}) as dag:
        old = {"conn_id": "school", "table": "marks", "column_mapping": None}
        old["checks"] = {"top": {"check_statement": "mark <= {{ params.top }}"}}
        old["partition_clause"] = "day = '{{ ds }}'"
        gate("today", **old)
        gate("yesterday", as_of="2026-02-11", **old)
    run = Finished(dag, logical_date=None, run_after=DAY)
    assert run.states == {"today": "success", "yesterday": "failed"}
    today, yesterday = (run.xcom(name, "contract") for name in ("today", "yesterday"))
    assert (today["as_of_date"], today["dataset_id"]) == ("2026-02-12", f"{dag.dag_id}.today")
    assert (today["suite_hash"], yesterday["quality_status"]) == (yesterday["suite_hash"], "FAIL")


def test_mapped_gates_keep_apart_and_mapped_loads_make_one_batch():
    with new_dag() as dag:
        partial = QualityGateOperator.partial(task_id="each", column_mapping=RULES, dataset="m")
        partial.expand(data=[BAD, GOOD])
        gate("all", data=task(lambda rows: rows, task_id="load").expand(rows=[GOOD, GOOD]))
    run = Finished(dag, logical_date=DAY)
    assert (run.states["each[0]"], run.states["each[1]"]) == ("failed", "success")
    assert run.xcom("all")["row_count"] == 2
    assert dqgate.Gate().verify(dataset="m", as_of=DAY.date(), part="1")
    with pytest.raises(dqgate.Blocked):
        dqgate.Gate().verify(dataset="m", as_of=DAY.date(), part="0")


def test_the_decorator_hands_on_only_what_may_flow():
    def checked(rows, ds=None):
        if rows is None:
            raise AirflowSkipException
        return [row | {"day": ds} for row in rows]

    with new_dag() as dag:
        task.quality_gate(checked, task_id="good", column_mapping=RULES)(GOOD)
        quality_gate(task_id="bad", column_mapping=RULES)(checked)(rows=BAD)
        quality_gate(task_id="skips", column_mapping=RULES)(checked)(None)
    run = Finished(dag, logical_date=DAY)
    assert run.states == {"good": "success", "bad": "failed", "skips": "failed"}
    assert run.xcom("good") == [{"name": "Ali", "mark": 82, "day": "2026-02-12"}]
    assert (run.xcom("bad"), run.xcom("bad", "contract")["state"]) == (None, "quarantined")


def test_the_sensor_waits_for_a_release():
    dqgate.Gate().run([], SUITE, dataset="held", as_of=DAY.date())
    with new_dag(default_args={"timeout": 0.01, "poke_interval": 0.01}) as dag:
        ReleaseSensor(task_id="held", dataset="held")
        ReleaseSensor(task_id="absent", dataset="absent")
    assert Finished(dag, logical_date=DAY).states == {"held": "failed", "absent": "failed"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"suite": "eod_prices"}, "not both"),
        ({"column_mapping": None}, "give suite"),
        ({"column_mapping": None, "suite": "s", "partition_clause": "a"}, "use where"),
    ],
)
def test_a_wrong_call_is_refused_when_the_dag_is_parsed(arguments, message):
    with pytest.raises(dqgate.UsageError, match=message):
        gate(data=GOOD, **arguments)


def test_a_dag_file_loads_no_data_library():
    script = (
        "import sys; from airflow.sdk import BaseOperator; before = set(sys.modules)\n"
        "from dqgate.integrations.airflow import QualityGateOperator as Gate\n"
        "Gate(task_id='gate', data='x.csv', column_mapping={'a': {}})\n"
        "added = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "assert not added & {'duckdb', 'sqlglot', 'numpy', 'ruamel', 'alembic'}, added"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
