"""Runs a DAG with Airflow's own task runner and scheduling rules."""

import itertools
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from airflow.models.asset import AssetEvent
from airflow.models.dagrun import DagRun
from airflow.sdk import DAG
from sqlalchemy import event, select
from sqlalchemy.orm import Session

ROOT = Path(__file__).parents[3]
RULES = {"mark": {"null_check": {"equal_to": 0}, "max": {"leq_to": 100}}}
GOOD, BAD = [{"name": "Ali", "mark": 82}], [{"name": "Dewi", "mark": 166}]
DAY_AFTER = datetime(2026, 2, 11, tzinfo=UTC)
current = None
_numbers = itertools.count()


def new_dag(**settings):
    return DAG(f"dag_{next(_numbers)}", **settings)


def example(file, dag_id):
    from airflow.dag_processing.dagbag import DagBag

    return DagBag(ROOT / "examples/airflow" / file).dags[dag_id]


def text_at(uri):
    return Path(url2pathname(urlsplit(uri).path)).read_text()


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


def partitioned_run(dag, key, start):
    """`dag.test()` takes no partition, so it is put on the run as the scheduler would."""

    def stamp(_mapper, _connection, run):
        run.partition_key, run.partition_date = key, start

    event.listen(DagRun, "before_insert", stamp)
    try:
        return Finished(dag, logical_date=None, run_after=DAY_AFTER)
    finally:
        event.remove(DagRun, "before_insert", stamp)


def triggered_run(dag, *producers):
    """Runs a DAG with the asset events of these DAGs, attached as the scheduler would."""
    sources = AssetEvent.source_dag_id.in_([producer.dag_id for producer in producers])

    def attach(session, *_):
        for run in [new for new in session.new if isinstance(new, DagRun)]:
            run.consumed_asset_events.extend(session.scalars(select(AssetEvent).where(sources)))

    event.listen(Session, "before_flush", attach)
    try:
        return Finished(dag, logical_date=None)
    finally:
        event.remove(Session, "before_flush", attach)


def _name(instance):
    index = f"[{instance.map_index}]" if instance.map_index >= 0 else ""
    return instance.task_id + index
