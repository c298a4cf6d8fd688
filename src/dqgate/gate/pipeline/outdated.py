"""Which partitions `backfill --outdated` runs again."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from dqgate.errors import Blocked, UsageError
from dqgate.gate import policy
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import INPUTS, Evidence
from dqgate.gate.layout import Span
from dqgate.gate.ledger.records import REFUSED, Record
from dqgate.gate.partition import PartitionKey
from dqgate.gate.runs.past_batches import PastBatch
from dqgate.gate.runs.previous import was_judged_against_other_data
from dqgate.gate.runs.request import RefusedContent
from dqgate.gate.views.recorded import is_data_of
from dqgate.wording import closest

log = logging.getLogger("dqgate")


class Outdated(NamedTuple):
    """A partition that needs another run."""

    latest: Record
    refused: RefusedContent  # which a person has refused, or other content has replaced

    @property
    def failed_its_contract(self) -> bool:
        return any(check["type"] == "matches_contract" for check in self.latest.failed_checks)


def outdated_partitions(
    context: GateContext, dataset: str, span: Span, part: str | None
) -> Iterator[Outdated]:
    """Yields the outdated partitions, oldest first.

    Each is looked at only when its turn comes, since running one can outdate the next.
    """
    context.require_dataset(dataset)
    recorded = []
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            recorded = transaction.layouts.partitions_between(dataset, span.first, span.last)
    parts = {*context.project.dataset(dataset).parts, *(one.part for one in recorded)}
    if part and any(parts) and part not in parts:
        raise UsageError(f"{dataset} has no part {part}. {closest(part, sorted(parts))}")
    for partition in recorded:
        if part in (None, partition.part) and (outdated := _if_outdated(context, partition)):
            yield outdated


def _if_outdated(context: GateContext, partition: PartitionKey) -> Outdated | None:
    with context.ledger.reading() as transaction:
        state = transaction.partitions.state(partition)
        runs = transaction.runs.of_partition(partition)
    if state is None:
        return None
    latest = state.latest
    delivered = {run.gate_id: run.content_hash for run in runs}

    def as_delivered(run: Record) -> str:
        return delivered[run.held_gate_id or run.gate_id]

    refused = {run.content_hash for run in runs if _is_refused(run)}
    # A person's refusal also stands where a later run of the same data was quarantined.
    if as_delivered(latest) in refused:
        return None
    if latest.revoked_with:
        log.warning("%s is revoked with its upstream; build it again, and run it", partition)
    if not _is_outdated(context, latest):
        return None
    released = [as_delivered(run) for run in runs if run.may_flow]  # newest first
    replaced = {one for one in released if one not in (released[0], as_delivered(latest))}
    with_rejected_rows = {run.content_hash for run in runs if run.state == "rejected"}
    flowing = {state.current.content_hash} if state.current else set()
    return Outdated(latest, RefusedContent(refused | replaced, with_rejected_rows - flowing))


def _is_refused(run: Record) -> bool:
    """Returns whether a person has refused all of a run's data, and not just its held rows."""
    has_only_lost_rows = run.state == "rejected" and run.remainder_gate_id
    return run.state in REFUSED and not (run.revoked_with or has_only_lost_rows)


def _is_outdated(context: GateContext, run: Record) -> bool:
    if run.state == "quarantined" or run.stale:
        return True
    # A run that a person approved is left alone, since a new comparison would undo the approval.
    is_by_itself = run.may_flow and not policy.is_approved_by_a_person(run)
    return is_by_itself and was_judged_against_other_data(context, run)


def time_to_judge_at(context: GateContext, earlier: Record, batch: PastBatch) -> datetime:
    """Returns the earlier run's clock for the same files, and never an earlier one for others.

    At the end of its own day, data that came too late would be fresh.
    """
    if earlier.held_gate_id:
        earlier = context.ledger.run(earlier.held_gate_id)
    try:
        clock = datetime.fromisoformat(Evidence(context.store, earlier).json(INPUTS)["now"])
        with suppress(UsageError):  # A table has no hash to compare.
            if is_data_of(context, earlier, batch.data):
                return clock
    except Blocked:  # Its evidence is lost.
        clock = datetime.fromisoformat(earlier.finished_at)
    return max(clock, batch.now, key=datetime.timestamp)
