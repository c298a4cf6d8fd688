"""Applies the release policy to the ledger. Each function runs within one write transaction."""

from collections.abc import Iterable
from dataclasses import replace

from dqgate.errors import UsageError
from dqgate.gate import policy
from dqgate.gate.ledger.records import Decision, Record, Revocation
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey


def require_decidable(transaction: Transaction, run: Record, decision: Decision) -> None:
    """Raises `UsageError` unless the run is in a state that allows this decision."""
    if policy.can_be(run, decision.state):
        return
    if run.held_gate_id and run.may_flow:
        raise UsageError(
            f"{run.gate_id} is the part of the data that is published already. Its held rows are "
            f"decided on the run {run.held_gate_id}"
        )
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
    allowed = "released or approved" if decision.state == "revoked" else "quarantined"
    raise UsageError(f"{run.gate_id} is {state}; only a {allowed} run can be {decision.state}")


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
        apply(transaction, decision, run)
    if decision.state == "revoked":
        _revoke_same_data(transaction, decision, run)
    apply_forgotten(transaction, run.gate_id, forgotten)
    update_partition(transaction, run.partition)


def runs_covered_by(transaction: Transaction, revocation: Revocation) -> list[Record]:
    """Returns the runs to which a revocation from the store's journal has yet to be applied."""
    runs = transaction.runs.of_partition(revocation.partition)
    return [run for run in runs if policy.is_revoked_by(revocation, run)]


def revoke_again(transaction: Transaction, revocation: Revocation) -> None:
    """Applies a revocation from the store's journal."""
    covered = runs_covered_by(transaction, revocation)
    for run in covered:
        apply(transaction, revocation.decision, run)
    for run in covered:
        _revoke_same_data(transaction, revocation.decision, run)
    update_partition(transaction, revocation.partition)


def apply_forgotten(
    transaction: Transaction, gate_id: str, forgotten: Iterable[Revocation]
) -> None:
    """Revokes a run that has just released the data of a revocation that the ledger lacks."""
    for revocation in forgotten:
        run = transaction.runs.get(gate_id)
        if policy.is_revoked_by(revocation, run):
            apply(transaction, revocation.decision, run)
            _revoke_partner(transaction, revocation.decision, run)


def _revoke_same_data(transaction: Transaction, decision: Decision, revoked: Record) -> None:
    """Revokes the other runs of a revoked run's data, and the other half of each that is split."""
    _revoke_partner(transaction, decision, revoked)
    others = transaction.runs.of_partition(revoked.partition)
    copies = policy.runs_revoked_with(revoked, others)
    for other in copies:
        apply(transaction, decision, other)
    for other in copies:
        _revoke_partner(transaction, decision, other)


def _revoke_partner(transaction: Transaction, decision: Decision, revoked: Record) -> None:
    """Revokes a revoked delivery's remainder, or the reverse, with the runs of that one's data."""
    for partner in transaction.runs.with_ids([revoked.partner_id or ""]):
        if partner.state != "revoked":
            is_named = decision.gate_id == revoked.gate_id
            apply(transaction, on_partner(decision, partner) if is_named else decision, partner)
            _revoke_same_data(transaction, decision, partner)


def on_partner(decision: Decision, partner: Record) -> Decision:
    """Returns a revocation as the other half of its run gets it, on a record of its own."""
    return replace(
        decision, gate_id=partner.gate_id, run_id=partner.run_id, dq_report_uri=partner.report_uri
    )


def apply(transaction: Transaction, decision: Decision, run: Record) -> None:
    """Records a decision on the run. One that was made on another run is marked as inherited."""
    if decision.gate_id != run.gate_id:
        origin = decision.inherited_from or decision.gate_id
        decision = replace(decision, gate_id=run.gate_id, inherited_from=origin)
    transaction.decisions.add(decision)


def update_partition(transaction: Transaction, partition: PartitionKey) -> None:
    """Derives where the partition stands from its runs, and records that."""
    runs = transaction.runs.of_partition(partition)
    state = policy.partition_state(runs, before=transaction.partitions.state(partition))
    transaction.runs.supersede_before(state.latest, "quarantined")
    # Held rows wait whenever consumers get their remainder.
    if state.current and any(run.state == "held" for run in runs):
        transaction.runs.supersede_before(state.current, "held")
    if state.current and state.current.held_gate_id:
        transaction.runs.hold_again(state.current.held_gate_id)
    transaction.partitions.save(state)
