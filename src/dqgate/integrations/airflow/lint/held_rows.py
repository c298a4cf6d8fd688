"""Finds the ways in which a DAG hands on a gate's input, which still has the rows that it holds."""

from collections.abc import Iterator
from typing import NamedTuple

from dqgate.errors import UsageError
from dqgate.gate.runs.request import rows_to_hold
from dqgate.integrations.airflow.lint.finding import Finding
from dqgate.integrations.airflow.lint.graph import Graph
from dqgate.integrations.airflow.lint.task import Task, shared
from dqgate.integrations.airflow.lint.usage import Usage, argument, assets
from dqgate.integrations.airflow.running import DATA_URI_KEY


class Leak(NamedTuple):
    """One way in which the whole delivery gets past a gate. `path` ends at the task at fault."""

    path: list[str]
    why: str
    fix: str


def held_row_findings(graph: Graph, file: str, others: list[Graph]) -> Iterator[Finding]:
    """Yields a finding for each leak of a gate that has `hold_rows`."""
    for gate in filter(_may_hold_rows, graph.gates):
        leaks = [*leaks_of(gate, graph), *_leaks_to_other_dags(gate, others)]
        if gate.returns_data:
            leaks.append(returned_data(gate.id))
        for leak in leaks:
            yield Finding(
                rule="held-rows-bypass",
                severity="error",
                dag_id=graph.id,
                file=file,
                gate=gate.id,
                task=leak.path[-1] if leak.path[-1] in graph.tasks else gate.id,
                path=leak.path,
                message=f"{gate.id} has hold_rows, but {leak.why}",
                fix=f"{leak.fix}, or give {gate.id} hold_rows=0",
            )


def leaks_of(gate: Task, graph: Graph) -> Iterator[Leak]:
    """Yields the later tasks that read the gate's input, and the outlets that announce it."""
    # The gate's own XComs are left out, since a gate that holds rows puts no data there.
    delivery = {datum for datum in gate.checked if (datum.kind, datum.name) != ("xcom", gate.id)}
    for task in graph.tasks.values():
        is_consumer = task.may_consume or task.returns_data
        if is_consumer and graph.precedes(gate, task) and (read := task.reading(delivery)):
            yield Leak(
                graph.path(gate.id, task.id),
                f"{task.id} reads {read[0]}, which is the whole delivery",
                f"let {task.id} read the file that the XCom {DATA_URI_KEY} of {gate.id} names",
            )
    for datum in shared(assets(gate.operator.outlets), gate.paths):
        why = f"its outlet announces {datum}, which is the whole delivery"
        yield Leak([gate.id], why, "name the outlet after the publish target")


def returned_data(gate_id: str) -> Leak:
    """Returns the leak of a decorated gate whose function returns the data."""
    return Leak(
        [gate_id],
        f"{gate_id} hands on all that its function returns",
        f"check the data with a QualityGateOperator, and read its XCom {DATA_URI_KEY}",
    )


def _leaks_to_other_dags(gate: Task, others: list[Graph]) -> Iterator[Leak]:
    """Yields the tasks that read the gate's input files in the DAGs that its outlets start."""
    outlets = assets(gate.operator.outlets)
    for other in (other for other in others if other.is_started_by(outlets, set())):
        for task in (task for task in other.tasks.values() if task.may_consume):
            usage = Usage(texts=task.usage.texts)
            for path in gate.paths:
                usage.add_path(path)
            name = f"{other.id}.{task.id}"
            for datum in sorted(usage.reads, key=str)[:1]:
                yield Leak(
                    [gate.id, name],
                    f"{name} reads {datum}, which is the whole delivery",
                    f"let {name} read the data_uri that a ReleaseSensor returns",
                )


def _may_hold_rows(gate: Task) -> bool:
    if "QualityGateOperator" not in gate.kinds:
        return False
    try:
        return bool(rows_to_hold(argument(gate.operator, "hold_rows"), gate.settings))
    except UsageError:  # A template or a task's output has no value yet, and may allow some rows.
        return True
