"""Which date and part a gate records, and what the lint says where they would collide."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from airflow.providers.standard.operators.python import BranchPythonOperator
from airflow.sdk import (
    Asset,
    AssetOrTimeSchedule,
    CronPartitionTimetable,
    CronTriggerTimetable,
    MultipleCronTriggerTimetable,
    task,
)
from dag_runs import BAD, GOOD, RULES, Finished, new_dag, partitioned_run

import dqgate
from dqgate.gate.service import GateService
from dqgate.integrations.airflow import QualityGateOperator, ReleaseSensor, lint_dag

DAY = datetime(2026, 2, 10, tzinfo=UTC)
HOURLY = CronTriggerTimetable("0 * * * *", timezone="UTC")


def gate(task_id="gate", **arguments):
    return QualityGateOperator(task_id=task_id, **{"column_mapping": RULES} | arguments)


def rules_found(source):
    return [finding.rule for finding in lint_dag(source)]


def test_ds_stays_the_logical_date_under_another_as_of(school):
    school.execute("CREATE TABLE marks AS SELECT '2026-02-09' AS day, 82 AS mark")
    school.execute("INSERT INTO marks VALUES ('2026-02-10', 166)")
    today = {"conn_id": "school", "table": "marks", "partition_clause": "day = '{{ ds }}'"}
    with new_dag() as dag:
        gate("argument", as_of="{{ macros.ds_add(ds, -1) }}", **today)
        gate("contract", contract={"as_of_date": "2026-02-09"}, **today)
    run = Finished(dag, logical_date=DAY)
    for name in ("argument", "contract"):
        contract = run.xcom(name, "contract")
        assert (contract["quality_status"], contract["as_of_date"]) == ("FAIL", "2026-02-09")


@pytest.mark.parametrize(("zone", "hours_ahead"), [("UTC", 0), ("Asia/Tokyo", 9)])
def test_a_partitioned_run_is_recorded_under_its_partition(zone, hours_ahead):
    daily = CronPartitionTimetable("0 0 * * *", timezone=zone, run_offset=-1)
    with new_dag(schedule=daily) as dag:
        gate(data=GOOD, dataset="m") >> ReleaseSensor(task_id="wait", dataset="m", timeout=1)
    run = partitioned_run(dag, "2026-02-10T00:00:00", DAY - timedelta(hours=hours_ahead))
    assert [run.xcom(name)["as_of_date"] for name in ("gate", "wait")] == ["2026-02-10"] * 2


def test_a_partition_that_is_no_date_needs_a_part():
    with new_dag(schedule=CronPartitionTimetable("0 0 * * *", timezone="UTC")) as dag:
        gate("without", data=GOOD)
        gate("with", data=GOOD, part="{{ partition_key }}")
    assert partitioned_run(dag, "eu", None).states == {"without": "failed", "with": "success"}


def test_a_dataset_of_whole_dates_is_told_no_time(monkeypatch):
    told, run = [], GateService.run

    def recording(self, data, suite, arguments, options):
        told.append(arguments.as_of)
        return run(self, data, suite, arguments, options)

    monkeypatch.setattr(GateService, "run", recording)
    with new_dag() as dag:
        gate(data=GOOD, dataset="m")
    Finished(dag, logical_date=DAY.replace(hour=23))
    assert told == [DAY.date()]
    assert dqgate.Gate().verify(dataset="m", as_of=date(2026, 2, 10))


def test_a_query_in_a_file(school, tmp_path):
    school.execute("CREATE TABLE marks AS SELECT '2026-02-10' AS day, 82 AS mark")
    school.execute("INSERT INTO marks VALUES ('2026-02-09', 166)")
    Path("today.sql").write_text(
        "-- The day's marks\nSELECT * FROM marks WHERE day = '{{ ds }}';\n"
    )
    with new_dag(template_searchpath=[str(tmp_path)]) as dag:
        gate(conn_id="school", query="today.sql")
    assert Finished(dag, logical_date=DAY).xcom("gate")["row_count"] == 1
    with dag:
        gate("absent", conn_id="school", query="absent.sql")
    with pytest.raises(dqgate.UsageError, match=r"absent\.sql"):
        lint_dag(dag)


@pytest.mark.parametrize(
    ("schedule", "part", "warns"),
    [
        ("@hourly", None, True),
        ("0 9,17 * * 1-5", "eu", True),
        (timedelta(hours=6), "{{ ds_nodash }}", True),
        ("*/15 * * * *", "{{ logical_date.strftime('%H') }}", True),
        (HOURLY, "{{ var.value.region }}", True),
        (AssetOrTimeSchedule(timetable=HOURLY, assets=[Asset("a")]), None, True),
        (MultipleCronTriggerTimetable("0 9 * * *", "0 17 * * *", timezone="UTC"), None, True),
        (MultipleCronTriggerTimetable("0 9 * * 1", "0 17 * * 2", timezone="UTC"), None, False),
        ("@hourly", "{{ logical_date.strftime('%H') }}", False),
        ("*/15 * * * *", "{{ ts_nodash }}", False),
        ("@hourly", "{{ run_id[-14:] }}", False),
        ("30 6 * * *", None, False),
        (timedelta(days=1), None, False),
        ("@once", None, False),
        ([Asset("a")], None, False),
    ],
)
def test_a_schedule_of_several_runs_a_day_needs_a_part_that_varies(schedule, part, warns):
    with new_dag(schedule=schedule) as dag:
        gate(data="marks.csv", part=part)
    expected = [("replaced-partition", "warning")] if warns else []
    assert [(finding.rule, finding.severity) for finding in lint_dag(dag)] == expected


def test_two_gates_on_one_partition_are_an_error_and_do_release_bad_data():
    with new_dag() as dag:
        gate("a", data=BAD, dataset="m") >> gate(
            "b", data=GOOD, dataset="m", trigger_rule="all_done"
        )
    assert rules_found(dag).count("shared-partition") == 2
    Finished(dag, logical_date=DAY)
    assert dqgate.Gate().verify(dataset="m", as_of=DAY.date())


def test_gates_that_may_share_a_dataset():
    with new_dag() as dag:
        repair = task(lambda: GOOD, task_id="repair", trigger_rule="one_failed")()
        gate("first", data="a.csv", dataset="repaired") >> repair
        gate("second", data=repair, dataset="repaired")
        branch = BranchPythonOperator(task_id="branch", python_callable=lambda: "full")
        branch >> [gate(name, data=f"{name}.csv", dataset="either") for name in ("full", "delta")]
        for name in ("us", "eu"):
            gate(name, data=f"{name}.csv", dataset="parts", part=name)
            gate(f"{name}_2", data=f"{name}_2.csv", dataset="{{ task.task_id }}")
        partial = QualityGateOperator.partial(task_id="each", column_mapping=RULES, part="")
        partial.expand_kwargs([{"data": f"{name}.csv", "dataset": name} for name in "xy"])
    assert "shared-partition" not in rules_found(dag)


def test_the_lint_sees_a_dataset_that_two_dags_inherit():
    Path("both.py").write_text(
        "from airflow.sdk import DAG\n"
        "from dqgate.integrations.airflow import QualityGateOperator\n"
        "for name in ('orders', 'customers'):\n"
        "    with DAG(name, default_args={'dataset': 'analytics'}):\n"
        "        QualityGateOperator(task_id='gate', data=f'{name}.csv', suite='basic')\n"
    )
    assert rules_found("both.py") == ["shared-partition"] * 2
