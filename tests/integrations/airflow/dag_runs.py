"""Runs a DAG with Airflow's own task runner and scheduling rules."""

import itertools
from pathlib import Path

from airflow.sdk import DAG

ROOT = Path(__file__).parents[3]
RULES = {"mark": {"null_check": {"equal_to": 0}, "max": {"leq_to": 100}}}
GOOD, BAD = [{"name": "Ali", "mark": 82}], [{"name": "Dewi", "mark": 166}]
current = None
_numbers = itertools.count()


def new_dag(**settings):
    return DAG(f"dag_{next(_numbers)}", **settings)


def example(file, dag_id):
    from airflow.dag_processing.dagbag import DagBag

    return DagBag(ROOT / "examples/airflow" / file).dags[dag_id]


class Finished:
    def __init__(self, dag, **options):
        global current
        current = dag
        self._run = dag.test(**options)
        self.state, self.run_id = self._run.state, self._run.run_id
        instances = self._run.get_task_instances()
        self.states = {_name(one): one.state for one in instances}
        self.tries = {_name(one): one.try_number for one in instances}

    def xcom(self, task, key="return_value"):
        return self._run.get_task_instance(task).xcom_pull(task_ids=task, key=key)


def _name(instance):
    index = f"[{instance.map_index}]" if instance.map_index >= 0 else ""
    return instance.task_id + index
