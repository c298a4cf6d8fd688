"""The release policy: which state a run gets, and which run consumers get.

These functions read and write nothing. `transitions.py` applies their answers to the ledger.
"""

from collections.abc import Collection, Sequence

from dqgate.gate.ledger.records import (
    AWAITING,
    COMPARED_WITH,
    PartitionState,
    Record,
    Revocation,
    State,
)
from dqgate.reports.model import Report


def state_of(report: Report) -> State:
    """Returns the state that a new run has by its verdict alone."""
    return "quarantined" if report.status == "FAIL" else "released"


def can_be(run: Record, decided: State) -> bool:
    """Returns whether a person can give the run the state "approved", "rejected" or "revoked"."""
    if decided == "revoked":
        return run.is_revocable
    return run.state in AWAITING or (decided == "approved" and run.stale)


def is_approved_by_a_person(run: Record) -> bool:
    return run.state == "approved" and not run.waived


def runs_to_inherit_from(
    run: Record, others: Sequence[Record], approvals: Collection[str] | None = None
) -> list[Record]:
    """Returns the partition's other runs whose newest decision also holds for this new run.

    `approvals`, where given, are the gate ids of the only approved runs that may be among them.
    """
    # Whether a revocation upstream also holds for this run depends on its own upstream runs.
    others = [other for other in others if not other.revoked_with]
    # A waiver has to cover each run anew.
    others = [other for other in others if not (other.waived and other.may_flow)]
    is_on_revoked_data = any(link.status == "revoked" for link in run.links)
    if run.upstream and (run.status != "FAIL" or is_on_revoked_data):
        # A stale run's approval is kept in its links, and revoked data needs a new approval.
        others = [other for other in others if not other.may_flow]
    revoked = [other for other in others if other.state == "revoked" and is_same_data(other, run)]
    identical = revoked or [other for other in others if other.fingerprint == run.fingerprint]
    if approvals is None:
        return identical
    return [other for other in identical if other.state != "approved" or other.gate_id in approvals]


def is_same_data(revoked: Record | Revocation, other: Record) -> bool:
    """Returns whether another run has the data that was revoked."""
    if revoked.fingerprint == other.fingerprint:
        return True
    if (revoked.content_hash, revoked.template_hash) != (other.content_hash, other.template_hash):
        return False
    # Data that was revoked although it passed stays revoked, whatever a rerun's flags or warnings.
    # So does data whose failures may differ only through variables, through its upstream, or
    # through the earlier partitions that it is compared with.
    has_other_variables = revoked.suite_hash != other.suite_hash
    reads_other_runs = revoked.has_upstream or COMPARED_WITH in other.settings
    has_passed = revoked.status != "FAIL" or bool(revoked.remainder_gate_id)
    return has_passed or has_other_variables or reads_other_runs


def is_revoked_by(revocation: Revocation, run: Record) -> bool:
    """Returns whether a revocation applies to a run whose state does not show it yet."""
    if run.gate_id == revocation.decision.gate_id:
        return run.state != "revoked" or bool(run.revoked_with)
    is_in_use = run.partition == revocation.partition and run.is_revocable
    return is_in_use and is_same_data(revocation, run)


def runs_revoked_with(revoked: Record, others: Sequence[Record]) -> list[Record]:
    """Returns the runs that would otherwise take a revoked run's place with the same data.

    A delivery counts as its remainder's data, whichever of its rows were held.
    """
    found = []
    for other in others:
        is_earlier_copy = (
            other.number < revoked.number and other.content_hash == revoked.content_hash
        )
        if other.is_revocable and (is_earlier_copy or is_same_data(revoked, other)):
            found.append(other)
    return found


def current_run(newest_first: Sequence[Record]) -> Record | None:
    """Returns the run of a partition whose data consumers get, if there is one."""
    for position, run in enumerate(newest_first):
        if run.may_flow:
            # An earlier run takes the place of a blocked one only while its own data is kept.
            is_available = position == 0 or (run.target and run.snapshot)
            return run if is_available else None
        if not run.target:
            return None  # Without a target, this run's data has overwritten the earlier run's.
    return None


def runs_that_count(newest_first: Sequence[Record]) -> Sequence[Record]:
    """Returns a partition's runs without those of a closed day, unless it has no others.

    A delivery whose rows were held is left out too, unless it is approved. Its remainder stands
    for it.
    """
    runs = [run for run in newest_first if run.may_flow or not run.remainder_gate_id]
    return [run for run in runs if not run.closed_day] or runs


def partition_state(
    newest_first: Sequence[Record], before: PartitionState | None
) -> PartitionState:
    """Returns where a partition stands, in whatever order its runs have finished."""
    runs = runs_that_count(newest_first)
    current = current_run(runs)
    target = next((run.target for run in runs if run.target), None)
    has_data_to_publish = bool(current and current.target and not current.closed_day)
    published = has_data_to_publish or bool(before and before.published)
    has_changed = (
        before is None or before.target_lags or _number(before.current) != _number(current)
    )
    return PartitionState(
        runs[0], current, target, published, target_lags=published and has_changed
    )


def _number(run: Record | None) -> int | None:
    return run.number if run else None
