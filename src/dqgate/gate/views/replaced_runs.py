"""Finds the run that a later run of the same partition replaced."""

from dqgate.gate.ledger.records import AWAITING, Decision, Record
from dqgate.gate.ledger.transaction import Transaction


def replaced_run(transaction: Transaction, record: Record) -> Record | None:
    """Returns the run that consumers got before this one, or else the partition's previous run.

    For a run that awaits a decision, that is the run which an approval would replace. A delivery
    and its remainder do not replace each other, as they are halves of one run.
    """
    earlier = [
        run
        for run in transaction.runs.of_partition(record.partition)
        if run.number < record.number and run.gate_id != record.partner_id
    ]
    if not earlier:
        return None
    for run in earlier:
        if run.may_flow or (run.state == "revoked" and _flowed_until(transaction, run, record)):
            return run
    return earlier[0]


def _flowed_until(transaction: Transaction, revoked: Record, later: Record) -> bool:
    """Returns whether a revoked run was still released when the later one took effect."""
    if later.state in AWAITING:
        return False
    decisions = transaction.decisions.on(revoked.gate_id)
    if revoked.status == "FAIL" and not _times_of("approved", decisions):
        return False
    approvals = _times_of("approved", transaction.decisions.on(later.gate_id))
    took_effect = max([later.finished_at, *approvals[:1]])
    return all(at > took_effect for at in _times_of("revoked", decisions))


def _times_of(state: str, decisions: list[Decision]) -> list[str]:
    return [decision.at for decision in decisions if decision.state == state]
