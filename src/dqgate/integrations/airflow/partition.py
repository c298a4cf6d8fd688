"""Decides which partition a gate's task records."""

from datetime import date
from typing import Any

from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.runs.request import RunArguments
from dqgate.integrations.airflow.lint.schedule import runs_of_one_day
from dqgate.integrations.airflow.running import partition_time
from dqgate.integrations.airflow.timing import run_time_of
from dqgate.integrations.run_time import (
    as_of_in,
    note_if_unfinished,
    periods_of,
    stated_in,
)


def partition_of(operator: Any, context: Any, gate: GateContext) -> RunArguments:
    """Returns the `dataset`, `as_of` and `part` of this run. Raises `UsageError`.

    The defaults differ between gates, or else one that passes would release another's failure.
    """
    stated = stated_in(operator.contract)
    dataset = stated.get("dataset_id") if operator.dataset is None else operator.dataset
    if dataset is None:
        dataset = f"{operator.dag_id}.{operator.task_id}"
    as_of = as_of_in(stated, gate, dataset) if operator.as_of is None else operator.as_of
    part = stated.get("part") if operator.part is None else operator.part
    key = context.get("partition_key")
    is_named_partition = key and partition_time(context) is None
    if is_named_partition and part is None:
        if key in gate.project.dataset(dataset).parts:
            part = key
        elif as_of is None and key not in str(dataset):
            raise UsageError(
                f"this run is for the partition {key!r}, and would replace the verdicts of the "
                "day's other partitions. Give the gate part='{{ partition_key }}', or part=''"
            )
    index = context["ti"].map_index
    if part is None and index is not None and index >= 0:
        part = index
    part = None if part in (None, "") else str(part)
    if as_of is None:
        as_of = run_time_of(context).as_of(gate, dataset)
        if note := note_if_unfinished(gate, dataset, as_of):
            operator.log.info(note)
        if part is None and not periods_of(gate, dataset):
            _warn_of_frequent_runs(operator, dataset, as_of)
    return RunArguments(dataset=dataset, as_of=as_of, part=part)


def _warn_of_frequent_runs(operator: Any, dataset: str, day: date) -> None:
    if runs_of_one_day(operator.dag.schedule):
        operator.log.warning(
            "This DAG runs several times a day, and each run replaces the last as %s %s. "
            "To keep them apart, give the dataset a cadence such as `hourly` in dqgate.yaml",
            dataset,
            day,
        )
