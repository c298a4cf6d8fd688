"""Applies the release policy to the ledger. Each function runs within one write transaction."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from dqgate.errors import UsageError
from dqgate.gate import policy
from dqgate.gate.ledger.records import Decision, Record, Revocation
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey
from dqgate.reports.model import Report


def finish(
    transaction: Transaction,
    run: Record,
    report: Report,
    forgotten: Iterable[Revocation],
    approvals: Collection[str] | None,
) -> None:
    """Records a run's verdict, with any decision that it inherits from an identical run.

    `forgotten` are the revocations that only the store's journal has. `approvals`, where given,
    are the only approved runs from which this one may inherit.
    """
    others = transaction.runs.of_partition(run.partition)
    identical = policy.runs_to_inherit_from(run, others, approvals)
    inherited = transaction.decisions.last_on(*(other.gate_id for other in identical))
    transaction.runs.finish(replace(run, state=policy.state_of(report, inherited)))
    transaction.dependencies.add(run)
    if inherited:
        _apply(transaction, inherited, run)
    _apply_forgotten(transaction, run.gate_id, forgotten)
    update_partition(transaction, run.partition)


def require_decidable(transaction: Transaction, run: Record, decision: Decision) -> None:
    """Raises `UsageError` unless the run is in a state that allows this decision."""
    allowed = policy.DECIDABLE_STATES[decision.state]
    if run.state in allowed or (decision.state == "approved" and run.stale):
        return
    partition = transaction.partitions.state(run.partition)
    if run.state == "superseded" and partition:
        newer = partition.latest.gate_id
        raise UsageError(f"{run.gate_id} is superseded: the newer run is {newer}")
    made = transaction.decisions.last_on(run.gate_id)
    state = f"already {run.state} by {made.by}" if made else run.state
    if run.revoked_with and decision.state == "approved":
        raise UsageError(
            f"{run.gate_id} is revoked with its upstream run {run.revoked_with}. To release the "
            "same data, release the upstream, run this data again, and approve that run"
        )
    raise UsageError(
        f"{run.gate_id} is {state}; only a {' or '.join(allowed)} run can be {decision.state}"
    )


def decide(
    transaction: Transaction, decision: Decision, forgotten: Iterable[Revocation] = ()
) -> None:
    """Records an approval, a rejection or a revocation."""
    run = transaction.runs.get(decision.gate_id)
    require_decidable(transaction, run, decision)
    if decision.state == "approved" and run.stale:
        # It keeps its state, and with that its place among the baselines.
        new_baseline = decision.new_baseline or run.new_baseline
        transaction.decisions.add(replace(decision, new_baseline=new_baseline), run.state)
    else:
        _apply(transaction, decision, run)
    if decision.state == "revoked":
        _revoke_same_data(transaction, decision, run)
    _apply_forgotten(transaction, run.gate_id, forgotten)
    update_partition(transaction, run.partition)


def runs_covered_by(transaction: Transaction, revocation: Revocation) -> list[Record]:
    """Returns the runs to which a revocation from the store's journal has yet to be applied."""
    runs = transaction.runs.of_partition(revocation.partition)
    return [run for run in runs if policy.is_revoked_by(revocation, run)]


def revoke_again(transaction: Transaction, revocation: Revocation) -> None:
    """Applies a revocation from the store's journal."""
    covered = runs_covered_by(transaction, revocation)
    for run in covered:
        _apply(transaction, revocation.decision, run)
    for run in covered:
        _revoke_same_data(transaction, revocation.decision, run)
    update_partition(transaction, revocation.partition)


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


def update_partition(transaction: Transaction, partition: PartitionKey) -> None:
    """Derives where the partition stands from its runs, and records that."""
    runs = transaction.runs.of_partition(partition)
    state = policy.partition_state(runs, before=transaction.partitions.state(partition))
    transaction.runs.supersede_before(state.latest)
    transaction.partitions.save(state)
