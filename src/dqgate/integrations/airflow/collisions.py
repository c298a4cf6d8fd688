"""Refuses a run where `default_args` has put different batches into one partition."""

from typing import Any

from dqgate.errors import UsageError
from dqgate.gate.partition import PartitionKey
from dqgate.gate.service import GateService
from dqgate.integrations.airflow.lint.graph import Graph
from dqgate.integrations.airflow.lint.partitions import rivals_of
from dqgate.integrations.airflow.lint.usage import is_inherited

DAG_FIELD = "airflow_dag_id"  # of the contract, where the dataset came from `default_args`
_PARTITION_ARGUMENTS = ("dataset", "part", "contract")


def refuse_rival_in_dag(operator: Any) -> None:
    """Raises `UsageError` where `default_args` gives two gates of a DAG the same partition.

    Gates that name one partition themselves are left to `lint-dag`.
    """
    tasks = operator.dag.tasks
    if not any(is_inherited(task, name) for task in tasks for name in _PARTITION_ARGUMENTS):
        return
    graph = Graph(operator.dag)
    gate = graph.tasks[operator.task_id]
    for rival in rivals_of(gate, graph):
        both = (gate.operator, graph.tasks.get(rival, gate).operator)
        names = [
            name for name in _PARTITION_ARGUMENTS if any(is_inherited(one, name) for one in both)
        ]
        if names:
            raise UsageError(
                f"default_args gives {gate.id} the same {' and '.join(names)} as {rival}, so a "
                f"PASS of one would release a FAIL of the other. Give each gate its own "
                f"{names[0]}=, or {names[0]}=None"
            )


def refuse_rival_dag(gate: GateService, partition: PartitionKey, dag_id: str) -> None:
    """Raises `UsageError` where another DAG has recorded this partition.

    DAGs often share their `default_args`, and only the ledger shows that.
    """
    ledger = gate.context.ledger
    if not ledger.exists():
        return
    with ledger.reading() as transaction:
        state = transaction.partitions.state(partition)
    other = state and gate.show(state.latest.gate_id).contract.get(DAG_FIELD)
    if other and other != dag_id:
        raise UsageError(
            f"default_args gives this gate the dataset {partition.dataset}, and the DAG {other} "
            f"has recorded {partition} too. Write dataset= on the gate, or dataset=None"
        )
