"""`/runs/GATE_ID`: a run's report, and the forms that decide on it."""

from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from dqgate.errors import Blocked, DqgateError, UsageError
from dqgate.gate.commands.decide import recordable
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.content import MEASURES
from dqgate.gate.evidence.files import CONTRACT, Evidence
from dqgate.gate.ledger.records import Record, decisions_on, find_runs, standing
from dqgate.gate.ledger.tables import runs
from dqgate.gate.views import timeline
from dqgate.reports import phrases
from dqgate.reports.model import Report
from dqgate.web.lookups import Refused, gate_of, record_of
from dqgate.web.masking import contract_to_show, report_to_show
from dqgate.web.pages.rendering import page, status_of
from dqgate.web.pages.trends import figures_in

_RERUNS_SHOWN = 20

router = APIRouter()


@router.get("/runs/{gate_id}")
def run(request: Request, gate_id: str) -> Response:
    return _run_page(request, gate_id)


@router.post("/runs/{gate_id}/approve")
async def approve(request: Request, gate_id: str) -> Response:
    return await run_in_threadpool(_decide, request, gate_id, "approve", await request.body())


@router.post("/runs/{gate_id}/reject")
async def reject(request: Request, gate_id: str) -> Response:
    return await run_in_threadpool(_decide, request, gate_id, "reject", await request.body())


@router.post("/runs/{gate_id}/revoke")
async def revoke(request: Request, gate_id: str) -> Response:
    return await run_in_threadpool(_decide, request, gate_id, "revoke", await request.body())


def _decide(request: Request, gate_id: str, verb: str, body: bytes) -> Response:
    gate, by = gate_of(request), request.state.identity.name
    record_of(request, gate_id)
    try:
        form = dict(parse_qsl(body.decode(), errors="strict"))
    except ValueError:
        raise Refused(400, "the form is not in UTF-8") from None
    reason = form.get("reason", "").replace("\r\n", "\n")
    try:
        recordable(reason, "the reason")
    except UsageError as error:
        return _run_page(request, gate_id, 422, str(error), form)
    try:
        if verb == "approve":
            gate.approve(gate_id, reason, by=by, new_baseline="new_baseline" in form)
        else:
            (gate.reject if verb == "reject" else gate.revoke)(gate_id, reason, by=by)
    except DqgateError as error:
        return _run_page(request, gate_id, status_of(error), str(error), form)
    return RedirectResponse(f"/runs/{gate_id}", 303)


def _run_page(
    request: Request,
    gate_id: str,
    status: int = 200,
    refusal: str = "",
    form: dict[str, str] | None = None,
) -> Response:
    site, record = gate_of(request)._site, record_of(request, gate_id)
    with site.ledger.reading() as connection:
        stands = standing(connection, record.partition)
        reruns = timeline.runs_of(connection, record.partition, _RERUNS_SHOWN)
        decisions = decisions_on(connection, gate_id)
    try:
        kept = _kept(site, record)
    except Blocked as error:  # it can still be rejected or revoked
        kept = {"report": None, "damage": str(error)}
    target = record.target and site.store.target_at(record.target)
    return page(
        request,
        "run.html",
        status,
        run=record,
        stands=stands,
        reruns=reruns,
        decisions=decisions,
        destination=target.path(record.partition.folder) if target else None,
        approvers=site.project.for_the_record(record.dataset, record.settings)["approvers"],
        has_rows=bool(record.row_count) and not record.content_hash.startswith(MEASURES),
        refusal=refusal,
        form=form or {},
        **kept,
    )


def _kept(site: GateContext, record: Record) -> dict[str, Any]:
    kept = Evidence(site.store, record)
    report = report_to_show(site, record, kept.report())
    return {
        "report": report,
        "size": phrases.size(report),
        "contract": contract_to_show(kept.json(CONTRACT), report),
        "files": kept.content().files,
        "baseline": _baseline(site, record, report),
    }


def _baseline(site: GateContext, record: Record, report: Report) -> dict[str, Any] | None:
    """The run that its checks compared it with, or else the last sound one before it."""
    named = (check.details.get("baseline", {}).get("gate_id") for check in report.checks)
    with site.ledger.reading() as connection:
        if gate_id := next(filter(None, named), None):
            earlier = next(iter(find_runs(connection, runs.c.gate_id == gate_id)), None)
        else:
            earlier = timeline.released_before(connection, record.partition)
    if earlier is None or record.row_count is None:
        return None
    with suppress(Blocked):
        then, now = figures_in(Evidence(site.store, earlier).report()), figures_in(report)
        lines = [
            ("Rows", earlier.row_count, record.row_count),
            ("Coverage", now.covered_before or then.coverage, now.coverage),
            ("Score", then.score, now.score),
            ("Checks failed", len(earlier.failed_checks), len(record.failed_checks)),
        ]
        return {"run": earlier, "lines": [line for line in lines if None not in line]}
    return None
