"""Records the verdict of a new run, with any decision, waiver or holding that applies to it.

Each function runs within one write transaction. What the run worked out earlier is tested again
here, since a person may have refused the data or revoked a waiver while it was being checked.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from dqgate.gate import acceptances, policy, transitions
from dqgate.gate.ledger.records import Decision, Record, Revocation, timestamp
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.gate.refusals import refusals_of
from dqgate.reports.model import Report

if TYPE_CHECKING:
    from dqgate.suite.model import Suite


@dataclass(frozen=True, kw_only=True)
class CheckedRun:
    """A run that has its verdict and its evidence, and is not in the ledger yet."""

    record: Record
    report: Report
    suite: "Suite"
    metrics: Mapping[str, Any]  # what its checks keep for later runs, by each check's key
    approvals: Collection[str] | None  # if given, the only runs whose approval it may inherit
    content_hashes: Collection[str]  # all under which a person may have refused its data
    waivers: Sequence[WaiverRecord]  # which together cover all its CRITICAL failures


def finish(
    transaction: Transaction,
    delivery: CheckedRun,
    remainder: CheckedRun | None,
    forgotten: Sequence[Revocation],
) -> CheckedRun:
    """Records a run, and its remainder if rows can still be held. Returns the one to tell of.

    `forgotten` are the revocations that only the store's journal has.
    """
    if remainder is None:
        _finish(transaction, delivery, forgotten)
        return delivery
    if why_not := _why_not_released(transaction, remainder, forgotten):
        # The remainder stays unfinished, like a run that was killed.
        _finish(transaction, _with_remark(delivery, f"no row is held: {why_not}"), forgotten)
        return delivery
    held = replace(
        delivery.record,
        state="held",
        rows_held=remainder.record.rows_held,
        remainder_gate_id=remainder.record.gate_id,
    )
    _finish(transaction, remainder, forgotten)
    _finish(transaction, replace(delivery, record=held), forgotten)
    return remainder


def _finish(transaction: Transaction, run: CheckedRun, forgotten: Sequence[Revocation]) -> None:
    others = transaction.runs.of_partition(run.record.partition)
    identical = policy.runs_to_inherit_from(run.record, others, run.approvals)
    inherited = transaction.decisions.last_on(*(other.gate_id for other in identical))
    waivers = () if inherited else run.waivers
    if waivers and (why_not := _why_not_released(transaction, run, forgotten)):
        run, waivers = _with_remark(run, f"no waiver applies: {why_not}"), ()
    waived = [{"waiver_id": one.waiver_id, "check": one.check_name} for one in waivers]
    record = replace(run.record, waived=waived)
    transaction.runs.finish(record)
    transaction.dependencies.add(record)
    transaction.baselines.save_metrics(record, run.metrics)
    for other in acceptances.with_same_data(record, others):
        acceptances.carry_over(transaction, other, record)
    if inherited:
        transitions.apply(transaction, inherited, record)
    for waiver in waivers:
        transaction.decisions.add(_approval_by(waiver, record))
    transitions.apply_forgotten(transaction, record.gate_id, forgotten)
    transitions.update_partition(transaction, record.partition)


def _why_not_released(
    transaction: Transaction, run: CheckedRun, forgotten: Sequence[Revocation]
) -> str | None:
    """Returns why an exception can no longer release the run, or None if it can."""
    refusals = refusals_of(transaction, run.record.partition, run.content_hashes, forgotten)
    if refusals.who_refused:
        return refusals.who_refused
    for waiver in run.waivers:
        if transaction.waivers.get(waiver.waiver_id).revoked_at:
            return f"waiver {waiver.waiver_id} was revoked during the run"
        if not refusals.allow(waiver):
            return refusals.reason
    return None


def _with_remark(run: CheckedRun, remark: str) -> CheckedRun:
    return replace(run, record=replace(run.record, remarks=[*run.record.remarks, remark]))


def _approval_by(waiver: WaiverRecord, run: Record) -> Decision:
    return Decision(
        run.gate_id,
        "approved",
        waiver.by,
        timestamp(),
        waiver.reason,
        run.run_id,
        run.report_uri,
        waiver_id=waiver.waiver_id,
    )
