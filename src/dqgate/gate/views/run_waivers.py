"""Finds the waivers that covered violations of a recorded run."""

from dqgate.gate.context import GateContext
from dqgate.gate.evidence.check_definition import has_lapsed
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import Record
from dqgate.gate.ledger.waiver import WaiverRecord

# A run's remarks name each waiver that was in force and covered nothing, in these words.
_COVERED_NOTHING = ("does not apply", "is known to lie only in the rows of")


def waivers_used_by(context: GateContext, run: Record) -> list[WaiverRecord]:
    """Returns the waivers that released a run, or that covered a part of one that stayed blocked.

    The ledger lists only the former. The latter are those that were in force when the run finished.
    """
    with context.ledger.reading() as transaction:
        if run.waived:
            return transaction.waivers.with_ids(run.waiver_ids)
        # No waiver is applied to a run that inherits a decision.
        if any(decision.inherited_from for decision in transaction.decisions.on(run.gate_id)):
            return []
        waivers = transaction.waivers.of(run.dataset)
    if run.unjudged or any(remark.startswith("no waiver") for remark in run.remarks):
        return []
    critical = {check["name"] for check in run.failed_checks if check["severity"] == "CRITICAL"}
    used = [one for one in waivers if one.check_name in critical and _was_used(one, run)]
    if not used:
        return []
    suite = Evidence(context.store, run).suite()
    return [waiver for waiver in used if not has_lapsed(waiver, suite)]


def _was_used(waiver: WaiverRecord, run: Record) -> bool:
    was_revoked = waiver.revoked_at is not None and waiver.revoked_at < run.finished_at
    if was_revoked or waiver.at > run.finished_at or not waiver.covers(run.partition.day):
        return False
    remarks = " ".join(remark for remark in run.remarks if waiver.waiver_id in remark)
    return not any(words in remarks for words in _COVERED_NOTHING)
