"""Which partitions `backfill --outdated` runs again."""

from collections.abc import Iterator

from dqgate.gate.context import GateContext
from dqgate.gate.partition import PartitionKey
from dqgate.gate.runs.backfill import Span
from dqgate.gate.runs.previous import was_judged_against_other_data

_REFUSED = ("rejected", "revoked")


def outdated_partitions(
    context: GateContext, dataset: str, span: Span, part: str | None
) -> Iterator[PartitionKey]:
    """Yields the outdated partitions, oldest first.

    Each is looked at only when its turn comes, since running one can outdate the next.
    """
    if not context.ledger.exists():
        return
    with context.ledger.reading() as transaction:
        recorded = transaction.layouts.partitions_between(dataset, span.first, span.last)
    for partition in recorded:
        if part in (None, partition.part) and _is_outdated(context, partition):
            yield partition


def _is_outdated(context: GateContext, partition: PartitionKey) -> bool:
    with context.ledger.reading() as transaction:
        state = transaction.partitions.state(partition)
        runs = transaction.runs.of_partition(partition)
    if state is None:
        return False
    latest = state.latest
    # A person's refusal also stands where a later run of the same data was quarantined.
    refused = [run for run in runs if run.state in _REFUSED and not run.revoked_with]
    if any(run.content_hash == latest.content_hash for run in refused):
        return False
    if latest.state == "quarantined" or latest.stale:
        return True
    return latest.may_flow and was_judged_against_other_data(context, latest)
