"""What a consumer in an orchestrator is told of the partitions that it waits for."""

from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple

from dqgate.gate.evidence.files import Evidence
from dqgate.gate.layout import expected_partitions
from dqgate.gate.partition import PartitionKey
from dqgate.gate.pipeline.verifying import unless_stale
from dqgate.gate.runs import stated_time
from dqgate.gate.service import GateService
from dqgate.integrations.holding import note_on_held_rows


class Wanted(NamedTuple):
    """A date stands for all of its periods, and no part for all that are expected."""

    as_of: date | str
    part: str | None


def released_contracts(
    gate: GateService, dataset: str, wanted: Iterable[Wanted], strict: bool, log: Any
) -> list[dict[str, Any]]:
    """Returns each partition's contract with its `data_uri`, oldest first. Raises `Blocked`.

    Stale data is blocked with `strict`, and is otherwise a warning in the orchestrator's `log`.
    Waivers and held rows are warnings too.
    """
    context = gate.context
    partitions: set[PartitionKey] = set()
    for as_of, part in wanted:
        expected = expected_partitions(context, dataset, as_of, part)
        if not expected[0].time:
            stated_time.warn_if_given(as_of)
        partitions.update(expected)
    gate.repair(dataset)
    contracts = []
    for partition in sorted(partitions):
        run = unless_stale(gate.verify_partition(partition), strict)
        if run.stale:
            log.warning(f"{partition}: run {run.gate_id} is stale: {run.stale_reason}")
        if run.waiver_ids:
            log.warning(f"{partition}: run {run.gate_id} is waived by {', '.join(run.waiver_ids)}")
        if note := note_on_held_rows(run):
            log.warning(note)
        uri = Evidence(context.store, context.ledger.run(run.gate_id)).data_uri()
        contracts.append(run.to_dict() | {"data_uri": uri})
    return contracts
