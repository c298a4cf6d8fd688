"""Keeps the rows that a gate holds from the tasks after it."""

from typing import Any

from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.pipeline.results import Runs
from dqgate.gate.views.recorded import Run
from dqgate.integrations.airflow.lint.graph import Graph
from dqgate.integrations.airflow.lint.held_rows import leaks_of, returned_data
from dqgate.integrations.holding import holding_refused, may_hold_rows


def refuse_to_pass_held_rows(
    operator: Any, context: GateContext, dataset: str, returns_data: bool
) -> None:
    """Raises `UsageError` where the gate may hold rows, and its DAG hands the delivery on.

    It does so whatever the data is, so that the fault shows before the first bad row arrives.
    """
    if not may_hold_rows(context, dataset, operator.hold_rows):
        return
    if returns_data:
        leaks = [returned_data(operator.task_id)]
    else:
        graph = Graph(operator.dag)
        leaks = list(leaks_of(graph.tasks[operator.task_id], graph))
    if leaks:
        raise holding_refused(dataset, leaks[0].why, leaks[0].fix)


def published_uris(context: GateContext, made: Run | Runs) -> str | list[str | None] | None:
    """Returns the URI of the data that was published, or a list for parts. None if none was."""
    runs = made.runs if isinstance(made, Runs) else [made]
    records = [context.ledger.run(run.gate_id) for run in runs]
    if not any(record.target for record in records):
        return None
    uris = [Evidence(context.store, record).data_uri() for record in records]
    return uris if isinstance(made, Runs) else uris[0]
