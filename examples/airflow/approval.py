"""A person decides on a blocked batch in Airflow's UI, and a second DAG waits for the release.

Trigger `marks_approval` with {"dewi": 166}, and answer under Required Actions.
"""

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import DAG, Param, task

import dqgate
from dqgate.integrations.airflow import QualityGateOperator, ReleaseSensor

RULES = {"mark": {"null_check": {"equal_to": 0}, "min": {"geq_to": 0}, "max": {"leq_to": 100}}}


@task
def load(params=None):
    marks = {"Ali": 82, "Budi": 74, "Citra": 91, "Dewi": params["dewi"], "Eka": 78}
    return [{"name": name, "mark": mark} for name, mark in marks.items()]


@task
def record(answer, ti=None):
    """Puts the approval in the ledger. It fails if the gate left no verdict to approve."""
    contract = ti.xcom_pull(task_ids="gate", key="contract")
    if not contract:
        raise RuntimeError("the gate gave no verdict, so there is nothing to approve")
    reason, user = answer["params_input"]["reason"], answer["responded_by_user"]["name"]
    dqgate.Gate().approve(contract["gate_id"], reason, by=user)


@task
def summary(marks):
    average = sum(row["mark"] for row in marks) / len(marks)
    print(f"Class average: {average:.1f}")
    return average


@task(trigger_rule="one_success")
def released():
    """Joins the two ways to a release. As a parent of `summary`, `load` would count as one."""


with DAG("marks_approval", params={"dewi": Param(66, type=["integer", "null"])}):
    marks = load()
    gate = QualityGateOperator(task_id="gate", data=marks, column_mapping=RULES, dataset="reviewed")
    review = ApprovalOperator(
        task_id="review",
        trigger_rule="one_failed",
        subject="The marks failed their gate. Release them all the same?",
        body="Report: {{ (ti.xcom_pull('gate', key='contract') or {}).get('dq_report_uri') }}",
        params={"reason": Param("", type="string", description="It goes on the record")},
        fail_on_reject=True,
    )
    gate >> review
    [gate, record(review.output)] >> released() >> summary(marks)


@task
def announce(contract):
    print(f"The marks of {contract['as_of_date']} are {contract['state']}")


with DAG("marks_report"):
    wait = ReleaseSensor(task_id="wait", dataset="reviewed", mode="reschedule", timeout=86_400)
    announce(wait.output)
