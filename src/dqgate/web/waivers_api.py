"""The JSON API's routes for waivers."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from dqgate.errors import UsageError
from dqgate.gate.commands.people import NotAnApprover
from dqgate.gate.commands.waive import WaiverRequest
from dqgate.gate.partition import dataset_id
from dqgate.gate.views.waivers import Waiver
from dqgate.web import documents
from dqgate.web.api import BEARER, json_response
from dqgate.web.documents import errors
from dqgate.web.lookups import Refused, context_of, gate_of, require_dataset, waiver_of

router = APIRouter(
    prefix="/api/waivers", dependencies=[BEARER], responses=errors(400, 401, 404, 422, 503)
)


@router.get("", response_model=documents.Waivers)
def list_waivers(
    request: Request,
    dataset: str | None = None,
    all: Annotated[bool, Query(description="Also those that have expired or are revoked.")] = False,
) -> Response:
    """The waivers that have not ended, oldest first."""
    if dataset is not None:
        require_dataset(context_of(request), dataset_id(dataset))
    waivers = gate_of(request).waivers(dataset, ended_too=all)
    return json_response({"waivers": [waiver.to_dict() for waiver in waivers]})


@router.post("", response_model=Waiver, responses=errors(403, 409, 413))
def grant_waiver(request: Request, body: documents.NewWaiver) -> Response:
    """Approves a check's failures in later runs, up to a date. Their reports stay FAIL."""
    require_dataset(context_of(request), dataset_id(body.dataset))
    asked = WaiverRequest(**body.model_dump(), by=request.state.identity.name)
    try:
        return json_response(gate_of(request).waive(asked).to_dict())
    except NotAnApprover as error:
        raise Refused(403, str(error)) from None


@router.get("/{waiver_id}", response_model=Waiver)
def show_waiver(request: Request, waiver_id: str) -> Response:
    """Its state, and the runs that it has released."""
    return json_response(waiver_of(request, waiver_id).to_dict())


@router.post("/{waiver_id}/revoke", response_model=Waiver, responses=errors(403, 409, 413))
def revoke_waiver(request: Request, waiver_id: str, body: documents.Reason) -> Response:
    """Ends a waiver. The runs that it has released stay released."""
    waiver_of(request, waiver_id)
    try:
        ended = gate_of(request).revoke_waiver(waiver_id, body.reason, request.state.identity.name)
    except UsageError as error:
        raise Refused(409, str(error)) from None
    return json_response(ended.to_dict())
