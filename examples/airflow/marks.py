"""Load five marks, gate them, and print the class average: in memory, and on SQLite.

Trigger either DAG with {"dewi": 166} or {"dewi": null} to see the gate stop it.
"""

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, Param, task

from dqgate.integrations.airflow import QualityGateOperator

PARAMS = {"dewi": Param(66, type=["integer", "null"])}
RULES = {"mark": {"null_check": {"equal_to": 0}, "min": {"geq_to": 0}, "max": {"leq_to": 100}}}


@task
def load(params=None):
    marks = {"Ali": 82, "Budi": 74, "Citra": 91, "Dewi": params["dewi"], "Eka": 78}
    return [{"name": name, "mark": mark} for name, mark in marks.items()]


@task
def summary(marks):
    average = sum(row["mark"] for row in marks) / len(marks)
    print(f"Class average: {average:.1f}")
    return average


with DAG("marks", params=PARAMS):
    marks = load()
    gate = QualityGateOperator(task_id="gate", data=marks, column_mapping=RULES, dataset="marks")
    gate >> summary(marks)


@task(task_id="summary")
def summary_of_table():
    from airflow.providers.sqlite.hooks.sqlite import SqliteHook

    (average,) = SqliteHook("school").get_first("SELECT avg(mark) FROM marks")
    print(f"Class average: {average:.1f}")
    return average


with DAG("marks_sqlite", params=PARAMS):
    load_table = SQLExecuteQueryOperator(
        task_id="load",
        conn_id="school",
        sql=[
            "DROP TABLE IF EXISTS marks",
            "CREATE TABLE marks (name TEXT, mark INTEGER)",
            "INSERT INTO marks VALUES ('Ali', 82), ('Budi', 74), ('Citra', 91), "
            "('Dewi', {{ 'NULL' if params.dewi is none else params.dewi }}), ('Eka', 78)",
        ],
    )
    gate = QualityGateOperator(
        task_id="gate", conn_id="school", table="marks", column_mapping=RULES, dataset="marks_table"
    )
    load_table >> gate >> summary_of_table()
