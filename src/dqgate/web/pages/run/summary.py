"""`/runs/GATE_ID`: a run's report, what consumers get, and the forms that decide on it."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from dqgate.errors import Blocked, DqgateError
from dqgate.gate import policy
from dqgate.gate.commands.accept import open_alarms
from dqgate.gate.commands.consequences import Consequences
from dqgate.gate.commands.decide import DecisionRequest
from dqgate.gate.commands.waive import can_be_waived
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import CONTRACT, Evidence
from dqgate.gate.ledger.records import PartitionState, Record, State
from dqgate.gate.views.consumers import ConsumerView, consumer_view
from dqgate.gate.views.recorded import remarks_on
from dqgate.reports import phrases
from dqgate.web.forms import FormFields, PostedForm
from dqgate.web.lookups import Refused, context_of, gate_of, record_of
from dqgate.web.masking import contract_to_show, report_to_show
from dqgate.web.pages.queue import alarm_value
from dqgate.web.pages.rendering import page
from dqgate.web.pages.results import collected_warnings
from dqgate.web.pages.run.lost import lost_values_label
from dqgate.web.pages.run.related import beside_baseline, related_runs

router = APIRouter()


@dataclass(frozen=True)
class _Offer:
    """A decision that the run's state allows, with what it would do or why it cannot be made."""

    consequences: Consequences | None
    why_not: str
    warnings: list[str]


@router.api_route("/runs/{gate_id}", methods=["GET", "POST"])
def run(request: Request, gate_id: str, form: PostedForm) -> Response:
    """Shows a run. A posted form decides nothing, and only fills in the page's own."""
    return run_page(request, gate_id, form)


def run_page(
    request: Request, gate_id: str, form: FormFields, refusal: Refused | None = None
) -> Response:
    context = context_of(request)
    record = record_of(request, gate_id)
    with context.ledger.reading() as transaction:
        stands = transaction.partitions.state(record.partition)
        assert stands  # The run has finished.
        decisions = transaction.decisions.on(gate_id)
        remarks = remarks_on(transaction, record)
        related = related_runs(transaction, record)
    try:
        kept = _from_evidence(context, record)
    except Blocked as error:  # The run can still be rejected or revoked.
        kept = {"report": None, "damage": str(error)}
    with collected_warnings() as target_warnings:
        consumers = consumer_view(context, stands)
    may_decide = request.state.identity.may_decide
    alarms = open_alarms(context, record) if may_decide else []
    waivable = [check["name"] for check in record.failed_checks if can_be_waived(check)]
    return page(
        request,
        "run.html",
        refusal.status_code if refusal else 200,
        run=record,
        headline=_headline(record, stands, consumers),
        stands=stands,
        consumers=consumers,
        target_warnings=target_warnings,
        decisions=decisions,
        remarks=remarks,
        related=related,
        approval=_offer(request, record, "approved"),
        revocation=_offer(request, record, "revoked"),
        alarms={check: alarm_value(gate_id, check) for check in alarms},
        waivable=waivable if may_decide else [],
        refusal=refusal.detail if refusal else "",
        form=form,
        **kept,
    )


def _headline(run: Record, stands: PartitionState, consumers: ConsumerView) -> tuple[str, str]:
    """Returns the word that heads the page, and its tone. Only data that flows gets its verdict."""
    if run.state == "quarantined":
        return "FAIL", "FAIL"
    if not run.may_flow:
        return run.state.upper(), {"held": "WARN", "superseded": "SKIP"}.get(run.state, "FAIL")
    if stands.current != run:
        return "REPLACED", "SKIP"
    if not consumers.run:
        return "BLOCKED", "FAIL"
    if run.stale or run.state == "approved":
        return "STALE" if run.stale else "APPROVED", "WARN"
    return run.status, run.status


def _offer(request: Request, run: Record, state: State) -> _Offer | None:
    identity = request.state.identity
    if not (identity.may_decide and policy.can_be(run, state)):
        return None
    asked = DecisionRequest(state=state, reason=None, by=identity.name)
    with collected_warnings() as warnings:
        try:
            consequences = gate_of(request).consequences([run.gate_id], asked)
        except DqgateError as error:  # The ledger may be read-only.
            return _Offer(None, str(error), warnings)
    if consequences.refused:
        _, why_not = consequences.refused[0]
        return _Offer(None, why_not, warnings)
    return _Offer(consequences, "", warnings)


def _from_evidence(context: GateContext, record: Record) -> dict[str, Any]:
    """Returns the template's values that come from the run's files. Raises `Blocked`."""
    kept = Evidence(context.store, record)
    report = report_to_show(context, record, kept.report())
    return {
        "report": report,
        "size": phrases.size(report),
        "contract": contract_to_show(kept.json(CONTRACT), report),
        "lost_values": {check.name: lost_values_label(check) for check in report.checks},
        "baseline": beside_baseline(context, record, report),
    }
