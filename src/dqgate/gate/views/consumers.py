"""What consumers get of a partition at this moment, by the same rule as `dqgate verify`."""

from dataclasses import dataclass

from dqgate.errors import DqgateError
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import PartitionState, Record
from dqgate.gate.publish.manifest import may_have_been_published
from dqgate.gate.publish.targets import target_with_key
from dqgate.gate.release import released_run


@dataclass(frozen=True)
class ConsumerView:
    """What the gate answers to consumers, and what they find in the publish target."""

    run: Record | None  # None where the gate blocks them
    why_blocked: str | None  # set where the partition has a current run, which fails the rule
    place: str | None  # of the partition in its target, if it has one
    target_lags: bool
    left_in_target: str | None  # a phrase on blocked data that is still there

    @property
    def may_bypass_the_gate(self) -> bool:
        """Whether the gate blocks consumers, while the target may hold data all the same."""
        is_damaged = bool(self.why_blocked and self.place)
        return not self.run and (is_damaged or self.target_lags or bool(self.left_in_target))


def consumer_view(context: GateContext, state: PartitionState) -> ConsumerView:
    """Applies the release rule, and looks for blocked data in the target. It repairs nothing."""
    run = why_blocked = None
    if state.current:
        try:
            run = released_run(context, state.latest.partition, reads_target=True)
        except DqgateError as error:
            why_blocked = str(error)
    left = None if state.current else _left_in_target(context, state)
    return ConsumerView(run, why_blocked, place_of(context, state), state.target_lags, left)


def place_of(context: GateContext, state: PartitionState) -> str | None:
    """Returns where consumers find a partition, or None if it is not published."""
    if not state.target:
        return None
    return target_with_key(context, state.target).place_of(state.latest.partition)


def _left_in_target(context: GateContext, state: PartitionState) -> str | None:
    if not state.target:
        return None
    with context.ledger.reading() as transaction:
        revoked = transaction.runs.of_partition(state.latest.partition, state="revoked")
    target = target_with_key(context, state.target)
    found = (target.left_of(run) for run in revoked if may_have_been_published(run))
    return next(filter(None, found), None)
