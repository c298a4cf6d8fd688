"""The JSON API, for ticket systems and process engines."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.security import HTTPBearer

from dqgate.errors import Blocked, RunError, UsageError
from dqgate.evaluation.parsing import parse_date, time_in
from dqgate.gate.commands.people import NotAnApprover
from dqgate.gate.context import GateContext
from dqgate.gate.layout import partition_to_read
from dqgate.gate.ledger.records import Record, State
from dqgate.gate.partition import dataset_id, fields_of
from dqgate.gate.pipeline.results import Runs
from dqgate.gate.pipeline.selection import Selection
from dqgate.gate.pipeline.verifying import (
    Verification,
    covers_several_partitions,
    verify_each,
    verify_one,
)
from dqgate.gate.runs import stated_time
from dqgate.gate.views.recorded import Run, document_of
from dqgate.gate.views.status import PartitionStatus, status, status_document
from dqgate.web import documents
from dqgate.web.documents import Approval, Reason, errors
from dqgate.web.lookups import Refused, context_of, gate_of, record_of
from dqgate.web.masking import masked_run
from dqgate.wording import counted, some

BEARER = Depends(HTTPBearer(auto_error=False))  # for the document; the guard does the checking
_RUN_ERRORS = errors(404, 409)
_DECISION_ERRORS = errors(403, 404, 409, 413)

router = APIRouter(prefix="/api", dependencies=[BEARER], responses=errors(400, 401, 422, 503))


@router.get("/runs", response_model=documents.Runs, responses=errors(404))
def list_runs(
    request: Request,
    dataset: str | None = None,
    as_of: Annotated[str | None, Query(description="A date, or a time within a period.")] = None,
    state: State | None = None,
    before: Annotated[str | None, Query(description="Only runs older than this gate id.")] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
) -> Response:
    """Newest first. `state=quarantined` and `state=held` give what awaits a decision."""
    ledger = context_of(request).ledger
    if dataset is not None:
        dataset = dataset_id(dataset)
    day = None if as_of is None else parse_date(as_of, "as_of")
    number = None if before is None else record_of(request, before).number
    found = []
    if ledger.exists():
        periods = _periods_named(context_of(request), dataset, as_of)
        with ledger.reading() as transaction:
            # One run more than the page holds shows whether there is a next page.
            found = transaction.runs.search(
                dataset=dataset,
                day=day,
                periods=periods,
                state=state,
                before=number,
                limit=limit + 1,
            )
    following = found[limit - 1].gate_id if len(found) > limit else None
    return json_response({"runs": list(map(_line, found[:limit])), "next": following})


def _periods_named(context: GateContext, dataset: str | None, as_of: str | None) -> dict[str, str]:
    """Returns the period that a time names, for the dataset or each dataset that has periods."""
    if as_of is None or not time_in(as_of):
        return {}
    with context.ledger.reading() as transaction:
        names = [dataset] if dataset else transaction.partitions.datasets()
    named = (partition_to_read(context, name, as_of, None) for name in names)
    return {partition.dataset: partition.as_of for partition in named if partition.time}


@router.get("/runs/{gate_id}", response_model=documents.Run, responses=_RUN_ERRORS)
def show_run(request: Request, gate_id: str) -> Response:
    """Its contract, state, report and decisions."""
    gate = gate_of(request)
    return _in_full(request, gate.show(record_of(request, gate_id).gate_id))


@router.get("/runs/{gate_id}/verify", response_model=documents.Standing, responses=_RUN_ERRORS)
def verify_run(request: Request, gate_id: str) -> Response:
    """200 only if this very run is what consumers may read."""
    gate = gate_of(request)
    run = gate.verify(gate.show(record_of(request, gate_id).gate_id).contract)
    return json_response(masked_run(gate.context, run).to_dict())


@router.get(
    "/verify", response_model=documents.Standing | documents.Standings, responses=errors(409)
)
def verify(
    request: Request,
    dataset: str,
    as_of: Annotated[str, Query(description="A date stands for all of its periods and parts.")],
    part: str | None = None,
    strict: Annotated[bool, Query(description="Whether stale data is blocked too.")] = False,
) -> Response:
    """200 only if each partition has a run that consumers may read."""
    gate = gate_of(request)
    parse_date(as_of, "as_of")  # This refuses a wrong one by the parameter's own name.
    asked = Verification(
        selection=Selection.of(dataset),
        contract=None,
        as_of=as_of,
        part=part,
        data=None,
        strict=strict,
    )
    if covers_several_partitions(gate, asked):
        runs = _all_released(verify_each(gate, asked))
        document = {"runs": [masked_run(gate.context, run).to_dict() for run in runs]}
    else:
        runs = [verify_one(gate, asked)]
        document = masked_run(gate.context, runs[0]).to_dict()
    if not runs[0].report.as_of_time and (notes := stated_time.notes(time_in(as_of))):
        return json_response(document | {"warnings": notes})
    return json_response(document)


def _all_released(results: Runs) -> list[Run]:
    """Returns the runs, or raises the worst error. Its message has no text of any report."""
    if results.may_flow:
        return results.runs
    reasons = [result.reason for result in results if result.exit_code]
    error = {2: UsageError, 3: RunError}.get(results.exit_code, Blocked)
    share = f"{len(reasons):,} of {counted(len(results.results), 'partition')}"
    raise error(f"{share} may not be read: {some(reasons)}")


@router.get("/status", response_model=list[PartitionStatus], responses=errors(404))
def list_partitions(
    request: Request,
    dataset: str | None = None,
    last: Annotated[int | None, Query(ge=1, le=1000, description="Dates of each dataset.")] = None,
) -> Response:
    """As `dqgate status --json`: where each partition stands, and which never arrived."""
    name = None if dataset is None else dataset_id(dataset)
    try:
        lines = status(context_of(request), name, last, datetime.now(UTC))
    except UsageError as error:
        raise Refused(404, str(error)) from None
    return json_response(list(map(status_document, lines)))


@router.post("/runs/{gate_id}/approve", response_model=documents.Run, responses=_DECISION_ERRORS)
def approve(request: Request, gate_id: str, body: Approval) -> Response:
    """Releases a quarantined run, or a delivery with its held rows. Its report stays FAIL."""
    return _decide(request, gate_id, "approved", body.reason, body.new_baseline)


@router.post("/runs/{gate_id}/reject", response_model=documents.Run, responses=_DECISION_ERRORS)
def reject(request: Request, gate_id: str, body: Reason) -> Response:
    """Closes a quarantined run or held rows without releasing them."""
    return _decide(request, gate_id, "rejected", body.reason)


@router.post("/runs/{gate_id}/revoke", response_model=documents.Run, responses=_DECISION_ERRORS)
def revoke(request: Request, gate_id: str, body: Reason) -> Response:
    """Takes back a released or approved run."""
    return _decide(request, gate_id, "revoked", body.reason)


def _decide(
    request: Request, gate_id: str, state: State, reason: str, new_baseline: bool = False
) -> Response:
    gate = gate_of(request)
    name = request.state.identity.name
    record_of(request, gate_id)  # This refuses an unknown run.
    try:
        return _in_full(request, gate.decide(gate_id, state, reason, name, new_baseline))
    except UsageError as error:  # The gate has refused, and this only picks the status.
        raise Refused(403 if isinstance(error, NotAnApprover) else 409, str(error)) from None


def _line(run: Record) -> dict[str, Any]:
    return {
        "gate_id": run.gate_id,
        "dataset_id": run.dataset,
        **fields_of(run.as_of),
        "part": run.part or None,
        "state": run.state,
        "quality_status": run.status,
        "row_count": run.row_count,
        "failed_checks": [check["name"] for check in run.failed_checks],
        "finished_at": run.finished_at,
        "stale": run.stale,
        "waiver_ids": run.waiver_ids,
        "rows_held": run.rows_held or 0,
    }


def _in_full(request: Request, run: Run) -> Response:
    return json_response(document_of(masked_run(context_of(request), run)))


def json_response(document: Any) -> Response:
    """Returns the document in ASCII, since a file's name in a report need not be valid UTF-8."""
    return Response(json.dumps(document, allow_nan=False), media_type="application/json")
