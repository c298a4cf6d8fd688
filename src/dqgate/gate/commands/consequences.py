"""Works out what consumers would get after a decision, so that a person can see it first."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from dqgate.errors import Blocked, DqgateError, UsageError
from dqgate.gate.commands.decide import DecisionRequest, require_possible
from dqgate.gate.commit import Committer
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import REFUSED, PartitionState, Record, State
from dqgate.gate.partition import PartitionKey
from dqgate.gate.refusals import known_refusals
from dqgate.gate.release import require_sound_evidence
from dqgate.gate.views.consumers import place_of


@dataclass(frozen=True)
class PartitionChange:
    """A partition's current run before and after a decision."""

    partition: PartitionKey
    before: Record | None
    after: Record | None
    place: str | None  # of the partition in its target, if it has one
    why_blocked: str | None  # set where `after` is a damaged run, which consumers will not get

    @property
    def is_same_run(self) -> bool:
        return bool(self.before and self.after and self.before.gate_id == self.after.gate_id)


@dataclass(frozen=True)
class Consequences:
    """What a decision would do."""

    state: State
    chosen: list[tuple[Record, PartitionChange]]  # the runs that can take it
    refused: list[tuple[Record, str]]  # the others, each with the reason
    also_revoked: list[Record]  # other runs of the chosen runs' partitions
    downstream: list[PartitionChange]  # of the partitions that are built on those
    # For an approval: the upstream runs that had blocked the chosen ones, as they stand today.
    upstream: list[Record]

    @property
    def digest(self) -> str:
        """A text that changes when anything changes that a person would decide on."""
        changes = [*(change for _, change in self.chosen), *self.downstream]
        facts = [
            self.state,
            [(run.gate_id, run.state, run.stale_causes) for run, _ in self.chosen],
            [(run.gate_id, run.state) for run in self.upstream],
            [(_id(one.before), _id(one.after), bool(one.why_blocked)) for one in changes],
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def consequences_of(
    committer: Committer, gate_ids: Sequence[str], asked: DecisionRequest
) -> Consequences:
    """Makes the decision in a transaction that is rolled back, and returns what it did."""
    context = committer.context
    possible = []
    refused = []
    for run in map(context.ledger.run, gate_ids):
        try:
            require_possible(context, run, asked.on(run))
            if asked.state == "approved" and len(gate_ids) > 1:
                _require_never_refused(context, run)
            possible.append(run)
        except DqgateError as error:
            refused.append((run, str(error)))
    if not possible:
        return Consequences(
            asked.state, chosen=[], refused=refused, also_revoked=[], downstream=[], upstream=[]
        )

    preview = committer.preview([asked.on(run) for run in possible])
    possible_ids = {run.gate_id for run in possible}
    changes = {
        before.latest.partition: _change(context, before, after, possible_ids)
        for before, after in preview.partitions
    }
    own = {run.partition for run in possible}
    also_revoked = [
        before
        for before, after in preview.runs
        if after.state == "revoked" and after.partition in own and after.gate_id not in possible_ids
    ]
    upstream = _blocking_upstream(context, possible) if asked.state == "approved" else []
    return Consequences(
        asked.state,
        chosen=[(run, changes[run.partition]) for run in possible],
        refused=refused,
        also_revoked=also_revoked,
        downstream=[change for partition, change in changes.items() if partition not in own],
        upstream=[run for run in upstream if run.gate_id not in possible_ids],
    )


def _require_never_refused(context: GateContext, run: Record) -> None:
    """Keeps a decision on many runs from overriding a person's decision on one of them."""
    if why := known_refusals(context, run.partition, [run.content_hash]).reason:
        raise UsageError(f"{why}. It can be approved only by itself, on its own page")
    for upstream in _blocking_upstream(context, [run]):
        if upstream.state in REFUSED:
            raise UsageError(
                f"it is built on {upstream.partition}, whose run {upstream.gate_id} is "
                f"{upstream.state}. It can be approved only by itself, on its own page"
            )


def _blocking_upstream(context: GateContext, runs: list[Record]) -> list[Record]:
    """Returns the upstream runs that were not released when these runs were checked."""
    links = (link for run in runs for link in run.links if link.status != "used")
    gate_ids = dict.fromkeys(link.gate_id for link in links if link.gate_id)
    # A run may have more links than a database takes parameters, so each is looked up by itself.
    with context.ledger.reading() as transaction:
        return [run for gate_id in gate_ids for run in transaction.runs.with_ids([gate_id])]


def _change(
    context: GateContext, before: PartitionState, after: PartitionState, chosen_ids: set[str]
) -> PartitionChange:
    why_blocked = None
    # An approval has looked at the evidence of its own run already.
    if after.current and after.current.gate_id not in chosen_ids:
        try:
            require_sound_evidence(Evidence(context.store, after.current))
        except Blocked as error:
            why_blocked = str(error)
    partition = after.latest.partition
    place = place_of(context, after)
    return PartitionChange(partition, before.current, after.current, place, why_blocked)


def _id(run: Record | None) -> str | None:
    return run.gate_id if run else None
