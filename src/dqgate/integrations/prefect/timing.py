"""Finds the as-of value of a flow run that gives the gate none."""

from datetime import date, datetime

from prefect.client.orchestration import get_client
from prefect.logging import get_run_logger
from prefect.runtime import flow_run

from dqgate.gate.context import GateContext
from dqgate.gate.evidence.contract import ContractLike
from dqgate.integrations.run_time import RunTime, as_of_in, note_if_unfinished, stated_in


def default_as_of(
    context: GateContext, dataset: str | None, contract: ContractLike | None
) -> date | None:
    """Returns the date or the period of the flow run's scheduled start.

    It returns None where the contract names the partition, and outside a flow.
    """
    stated = stated_in(contract)
    dataset = dataset or stated.get("dataset_id")
    if not dataset or not flow_run.id or as_of_in(stated, context, dataset):
        return None
    as_of = RunTime.at(_scheduled_start(), context, dataset).as_of(context, dataset)
    if note := note_if_unfinished(context, dataset, as_of):
        get_run_logger().info(note)
    return as_of


def _scheduled_start() -> datetime:
    """Returns when the flow run was due. A subflow has no schedule, so that is its caller's."""
    start: datetime = flow_run.scheduled_start_time
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(flow_run.id)
        while run.parent_task_run_id and not run.deployment_id:
            caller = client.read_task_run(run.parent_task_run_id).flow_run_id
            if caller is None:  # A task outside any flow has called it.
                break
            run = client.read_flow_run(caller)
            start = run.expected_start_time
    return start
