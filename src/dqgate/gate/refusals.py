"""Tells whether a person has refused some data, which no waiver and no holding may release."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from dqgate.gate.ledger.records import Revocation
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.gate.partition import PartitionKey


@dataclass(frozen=True)
class Refusals:
    """What people have decided against some content, under any suite and any flags."""

    of_all_rows: str | None = None  # who has rejected or revoked the data, as a phrase
    held_rows_rejected_at: str | None = (
        None  # when its first run whose held rows were rejected ended
    )

    def allow(self, waiver: WaiverRecord) -> bool:
        """Returns whether a waiver may apply. A later one could cover rows that were rejected."""
        is_later = self.held_rows_rejected_at is not None and waiver.at > self.held_rows_rejected_at
        return not (self.of_all_rows or is_later)


def refusals_of(
    transaction: Transaction,
    partition: PartitionKey,
    content_hashes: Collection[str],
    forgotten: Iterable[Revocation],
) -> Refusals:
    """Returns the refusals of this content. `forgotten` are revocations that the ledger lacks."""
    against = [
        one.decision
        for one in forgotten
        if one.partition == partition and one.content_hash in content_hashes
    ]
    held_rows_rejected = []
    for run in transaction.runs.of_partition(partition):
        if run.content_hash not in content_hashes or run.revoked_with:
            continue
        for decision in transaction.decisions.on(run.gate_id):
            # An inherited rejection is judged by the run on which it was made.
            is_own_rejection = decision.state == "rejected" and not decision.inherited_from
            if is_own_rejection and run.remainder_gate_id:
                held_rows_rejected.append(run.finished_at)
            elif is_own_rejection or decision.state == "revoked":
                against.append(decision)
    if against:
        first = against[0]
        return Refusals(f"{first.by} has {first.state} this data (run {first.gate_id})")
    return Refusals(held_rows_rejected_at=min(held_rows_rejected, default=None))
