"""Applies the release policy to the ledger. Each function runs within one write transaction."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from dqgate.errors import UsageError
from dqgate.gate import policy
from dqgate.gate.ledger.records import Decision, PartitionState, Record, Revocation
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey
from dqgate.reports.model import Report


def finish(
    transaction: Transaction,
    run: Record,
    report: Report,
    forgotten: Iterable[Revocation],
    approvals: Collection[str] | None,
) -> PartitionState:
    """Records a run's verdict, with any decision that it inherits from an identical run.

    `forgotten` are the revocations that only the store's journal has. `approvals`, where given,
    are the only approved runs from which this one may inherit.
    """
    others = transaction.runs.of_partition(run.partition)
    identical = policy.runs_to_inherit_from(run, others, approvals)
    inherited = transaction.decisions.last_on(*(other.gate_id for other in identical))
    transaction.runs.finish(replace(run, state=policy.state_of(report, inherited)))
    if inherited:
        _apply(transaction, inherited, run)
    _apply_forgotten(transaction, run.gate_id, forgotten)
    return _update_partition(transaction, run.partition)


def require_decidable(transaction: Transaction, run: Record, decision: Decision) -> None:
    """Raises `UsageError` unless the run is in a state that allows this decision."""
    allowed = policy.DECIDABLE_STATES[decision.state]
    if run.state in allowed:
        return
    partition = transaction.partitions.state(run.partition)
    if run.state == "superseded" and partition:
        newer = partition.latest.gate_id
        raise UsageError(f"{run.gate_id} is superseded: the newer run is {newer}")
    made = transaction.decisions.last_on(run.gate_id)
    state = f"already {run.state} by {made.by}" if made else run.state
    raise UsageError(
        f"{run.gate_id} is {state}; only a {' or '.join(allowed)} run can be {decision.state}"
    )


def decide(
    transaction: Transaction, decision: Decision, forgotten: Iterable[Revocation] = ()
) -> PartitionState:
    """Records an approval, a rejection or a revocation."""
    run = transaction.runs.get(decision.gate_id)
    require_decidable(transaction, run, decision)
    _apply(transaction, decision, run)
    if decision.state == "revoked":
        _revoke_same_data(transaction, decision, run)
    _apply_forgotten(transaction, run.gate_id, forgotten)
    return _update_partition(transaction, run.partition)


def runs_covered_by(transaction: Transaction, revocation: Revocation) -> list[Record]:
    """Returns the runs to which a revocation from the store's journal has yet to be applied."""
    runs = transaction.runs.of_partition(revocation.partition)
    return [run for run in runs if policy.is_revoked_by(revocation, run)]


def revoke_again(transaction: Transaction, revocation: Revocation) -> PartitionState | None:
    """Applies a revocation from the store's journal. Returns None if that changes nothing."""
    covered = runs_covered_by(transaction, revocation)
    if not covered:
        return None
    for run in covered:
        _apply(transaction, revocation.decision, run)
    for run in covered:
        _revoke_same_data(transaction, revocation.decision, run)
    return _update_partition(transaction, revocation.partition)


def _apply_forgotten(
    transaction: Transaction, gate_id: str, forgotten: Iterable[Revocation]
) -> None:
    """Revokes a run that has just released the data of a revocation that the ledger lacks."""
    for revocation in forgotten:
        run = transaction.runs.get(gate_id)
        if policy.is_revoked_by(revocation, run):
            _apply(transaction, revocation.decision, run)


def _revoke_same_data(transaction: Transaction, decision: Decision, revoked: Record) -> None:
    others = transaction.runs.of_partition(revoked.partition)
    for other in policy.runs_revoked_with(revoked, others):
        _apply(transaction, decision, other)


def _apply(transaction: Transaction, decision: Decision, run: Record) -> None:
    """Records a decision on the run. One that was made on another run is marked as inherited."""
    if decision.gate_id != run.gate_id:
        origin = decision.inherited_from or decision.gate_id
        decision = replace(decision, gate_id=run.gate_id, inherited_from=origin)
    transaction.decisions.add(decision)


def _update_partition(transaction: Transaction, partition: PartitionKey) -> PartitionState:
    """Derives where the partition stands from its runs, and records that."""
    runs = transaction.runs.of_partition(partition)
    state = policy.partition_state(runs, before=transaction.partitions.state(partition))
    transaction.runs.supersede_before(state.latest)
    transaction.partitions.save(state)
    return state
