"""Tells whether a person has refused some data, which no waiver and no holding may release."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from dqgate.gate.context import GateContext
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger.records import Revocation
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.gate.partition import PartitionKey


@dataclass(frozen=True)
class Refusals:
    """What people have decided against some content, under any suite and any flags."""

    who_refused: str | None = None  # a phrase, if someone has rejected or revoked all of the data
    # If its held rows were rejected, the waivers that applied to its other rows at the time.
    only_waivers: frozenset[str] | None = None
    rejected_deliveries: tuple[str, ...] = ()  # the gate ids of the runs that held those rows
    rejected_rows: frozenset[int] = frozenset()  # their numbers, which only the store has

    @property
    def reason(self) -> str | None:
        """A phrase on what was refused, whether all of the data or only its held rows."""
        if self.who_refused or self.only_waivers is None:
            return self.who_refused
        return "the bad rows of this data were held and rejected"

    def allow(self, waiver: WaiverRecord) -> bool:
        """Returns whether a waiver may apply. A further one could cover the rejected rows."""
        is_further = self.only_waivers is not None and waiver.waiver_id not in self.only_waivers
        return not (self.who_refused or is_further)


def known_refusals(
    context: GateContext, partition: PartitionKey, content_hashes: Collection[str]
) -> Refusals:
    """Returns the refusals of this content that the ledger or the store's journal knows."""
    journal = Journal(context)
    revocations = journal.forgotten_revocations(partition.dataset)
    with context.ledger.reading() as transaction:
        refusals = refusals_of(transaction, partition, content_hashes, revocations)
    rejections = journal.forgotten_rejections(partition)
    # A run whose hash is unknown may have had this content.
    lost = [gate_id for gate_id, own in rejections.items() if own in (None, *content_hashes)]
    if lost:
        refusals = replace(refusals, only_waivers=frozenset())
    for gate_id in (*refusals.rejected_deliveries, *lost):
        rows = journal.rows_held_from(partition, gate_id)
        if not rows:
            why = "the ledger has lost that" if gate_id in lost else "its evidence is damaged"
            return Refusals(f"run {gate_id} of this data was rejected, though {why}")
        refusals = replace(refusals, rejected_rows=refusals.rejected_rows.union(rows))
    return refusals


def refusals_of(
    transaction: Transaction,
    partition: PartitionKey,
    content_hashes: Collection[str],
    forgotten: Iterable[Revocation],
) -> Refusals:
    """Returns the refusals in the ledger. `forgotten` are revocations that the ledger lacks."""
    against = [
        one.decision
        for one in forgotten
        if one.partition == partition and one.content_hash in content_hashes
    ]
    waivers_at_the_time = {}  # by each delivery whose held rows were rejected
    for run in transaction.runs.of_partition(partition):
        if run.content_hash not in content_hashes or run.revoked_with:
            continue
        for decision in transaction.decisions.on(run.gate_id):
            # An inherited rejection is judged by the run on which it was made.
            is_own_rejection = decision.state == "rejected" and not decision.inherited_from
            if is_own_rejection and run.remainder_gate_id:
                remainder = transaction.runs.get(run.remainder_gate_id)
                waivers_at_the_time[run.gate_id] = frozenset(remainder.waiver_ids)
            elif is_own_rejection or decision.state == "revoked":
                against.append(decision)
    if against:
        first = against[0]
        return Refusals(f"{first.by} has {first.state} this data (run {first.gate_id})")
    if waivers_at_the_time:
        common = frozenset.intersection(*waivers_at_the_time.values())
        return Refusals(only_waivers=common, rejected_deliveries=tuple(waivers_at_the_time))
    return Refusals()
