"""Gates and sensors that name only a dataset of `dqgate.yaml`, with periods, parts and events."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import Asset, CronPartitionTimetable, CronTriggerTimetable, task
from dag_runs import Finished, new_dag, partitioned_run, triggered_run

import dqgate
from dqgate.integrations.airflow import QualityGateOperator, ReleaseSensor, lint_dag

DAY = datetime(2026, 2, 10, tzinfo=UTC)
QUICK = {"timeout": 0.01, "poke_interval": 0.01}
PROJECT = """
datasets:
  daily: {suite: s.yaml, data: "in/{as_of}.csv"}
  hours: {suite: s.yaml, data: "in/{as_of:%dT%H}.csv", cadence: hourly, timezone: Europe/Berlin}
  parts: {suite: s.yaml, data: "in/{part}.csv", parts: [us, eu]}
  halves: {suite: s.yaml, data: "in/us.csv", cadence: every 12h}
  marks: {suite: s.yaml, table: marks}
"""


@pytest.fixture(autouse=True)
def project(own_folder):
    Path("in").mkdir()
    Path("dqgate.yaml").write_text(PROJECT)
    Path("s.yaml").write_text("suite_version: '1'\nchecks: [{name: close_positive}]")


def deliver(name, close=1):
    Path(f"in/{name}.csv").write_text(f"close\n{close}\n")


def gate(dataset, task_id=None, **arguments):
    return QualityGateOperator(task_id=task_id or dataset, dataset=dataset, **arguments)


def sensor(dataset):
    return ReleaseSensor(task_id=f"wait_{dataset}", dataset=dataset, **QUICK)


def test_a_dataset_is_enough_and_stands_in_for_no_lost_data(school):
    school.execute("CREATE TABLE marks AS SELECT 82 AS close")
    deliver("2026-02-10")
    deliver("us")
    deliver("eu", -1)
    with new_dag() as dag:
        gate("daily")
        gate("daily", "lost", data=task(lambda: None, task_id="load")(), part="lost")
        gate("marks", conn_id="school")
        gate("parts")
        task.quality_gate(lambda: deliver("10T00"), task_id="hours", dataset="hours")()
    run = Finished(dag, logical_date=DAY)
    assert [name for name, state in sorted(run.states.items()) if state != "success"] == [
        "lost",
        "parts",
    ]
    assert (run.xcom("daily")["as_of_date"], run.xcom("marks")["row_count"]) == ("2026-02-10", 1)
    assert run.xcom("hours", "contract")["as_of_time"] == "2026-02-10T00:00:00Z"
    states = {one["part"]: one["state"] for one in run.xcom("parts", "contract")["runs"]}
    assert states == {"us": "released", "eu": "quarantined"}


def test_a_data_interval_chooses_the_periods():
    deliver("10T09")
    with new_dag(schedule=hourly_over(1)) as dag:
        gate("hours")
    run = Finished(dag, logical_date=DAY.replace(hour=10))
    assert run.xcom("hours")["as_of_time"] == "2026-02-10T09:00:00Z"
    with new_dag(schedule=hourly_over(2)) as dag:
        gate("hours")
        sensor("hours")
    run = Finished(dag, logical_date=DAY.replace(hour=11))
    assert run.states == {"hours": "failed", "wait_hours": "failed"}


def hourly_over(hours):
    return CronTriggerTimetable("0 * * * *", timezone="UTC", interval=timedelta(hours=hours))


def test_the_key_of_the_hour_that_occurs_twice_is_not_what_decides():
    deliver("26T01")
    with new_dag(schedule=CronPartitionTimetable("0 * * * *", timezone="Europe/Berlin")) as dag:
        gate("hours")
    run = partitioned_run(dag, "2025-10-26T02:00:00", datetime(2025, 10, 26, 1, tzinfo=UTC))
    assert run.xcom("hours")["as_of_time"] == "2025-10-26T01:00:00Z"


def test_the_sensor_waits_for_what_the_events_name():
    for name in ("10T09", "10T10", "us", "eu", "2026-02-10"):
        deliver(name)
    with new_dag() as producer:
        for hour in ("09", "10"):
            gate("hours", f"h{hour}", as_of=f"2026-02-10T{hour}:00Z", outlets=[Asset("hours")])
        gate("parts", outlets=[Asset("parts")])
    Finished(producer, logical_date=DAY)
    service = dqgate.Gate()
    service.run(dataset="daily", as_of="2026-02-10")
    service.run(dataset="halves", as_of="2026-02-10T00:00")
    with new_dag() as consumer:
        for dataset in ("hours", "parts", "daily", "halves"):
            sensor(dataset)
    run = triggered_run(consumer, producer)
    times = [contract["as_of_time"] for contract in run.xcom("wait_hours")["runs"]]
    assert times == ["2026-02-10T09:00:00Z", "2026-02-10T10:00:00Z"]
    assert [contract["part"] for contract in run.xcom("wait_parts")["runs"]] == ["eu", "us"]
    assert run.xcom("wait_daily")["data_uri"].endswith("2026-02-10.csv")
    assert run.states["wait_halves"] == "failed"  # One event is of the date, and half is missing.


def test_an_event_that_names_no_partition_leaves_the_sensor_with_the_runs_date(capfd):
    today = datetime.now(UTC).date()
    deliver(today)
    dqgate.Gate().run(dataset="daily", as_of=today)
    with new_dag() as producer:
        task(lambda: None, task_id="copy", outlets=[Asset("copied")])()
    Finished(producer, logical_date=DAY)
    with new_dag() as consumer:
        sensor("daily")
    assert triggered_run(consumer, producer).states == {"wait_daily": "success"}
    assert f"from {producer.dag_id}.copy names no partition" in "".join(capfd.readouterr())


def test_two_dags_may_inherit_a_dataset_for_different_periods():
    deliver("10T09")
    deliver("10T10")
    hours = {"first": (9,), "second": (9, 10)}
    runs = {}
    for name, own in hours.items():
        with new_dag(default_args={"dataset": "hours"}) as dag:
            for hour in own:
                as_of = DAY.replace(hour=hour)
                QualityGateOperator(task_id=f"h{hour}", suite="s.yaml", as_of=as_of)
        runs[name] = Finished(dag, logical_date=DAY).states
    assert runs == {"first": {"h9": "success"}, "second": {"h9": "failed", "h10": "success"}}


@pytest.mark.parametrize(
    ("dataset", "schedule", "warns"),
    [("hours", "@hourly", False), ("hours", "*/15 * * * *", True), ("daily", "@hourly", True)],
)
def test_the_lint_knows_the_cadence(dataset, schedule, warns):
    with new_dag(schedule=schedule) as dag:
        gate(dataset)
    assert [finding.rule for finding in lint_dag(dag)] == ["replaced-partition"] * warns


@pytest.mark.parametrize(
    ("dataset", "command"),
    [
        ("daily", "wc in/{{ ds }}.csv"),
        ("hours", "wc in/{{ logical_date.strftime('%dT%H') }}.csv"),
        ("marks", "sqlite3 school.db 'SELECT * FROM marks'"),
    ],
)
def test_the_lint_knows_the_data(dataset, command):
    with new_dag() as dag:
        gate(dataset) >> BashOperator(task_id="waits", bash_command=command)
        BashOperator(task_id="beside", bash_command=command)
        BashOperator(task_id="unrelated", bash_command="wc other/{{ ds }}.csv")
    assert [(one.rule, one.task) for one in lint_dag(dag)] == [("side-branch", "beside")]


def test_a_gate_gives_the_suite_its_variables():
    check = "{name: close_positive, params: {min: $least}}"
    Path("s.yaml").write_text(f"suite_version: '1'\nvars: {{least: 0}}\nchecks: [{check}]")
    deliver("2026-02-10", 5)
    with new_dag() as dag:
        gate("daily", "low", part="low", var={"least": 1})
        gate("daily", "high", part="high", var={"least": 9})
    assert Finished(dag, logical_date=DAY).states == {"low": "success", "high": "failed"}
