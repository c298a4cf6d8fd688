"""Grants and ends waivers."""

import re
from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from dqgate.errors import DqgateError, UsageError
from dqgate.gate.commands.waive import WaiverRequest, waiver_terms
from dqgate.gate.context import GateContext
from dqgate.gate.views.waivers import waivers_of
from dqgate.web.forms import PostedForm
from dqgate.web.lookups import Refused, gate_of, require_dataset, waiver_of
from dqgate.web.pages.decisions.repeats import one_at_a_time
from dqgate.web.pages.rendering import status_of
from dqgate.web.pages.results import Result, collected_warnings, redirect_with
from dqgate.web.pages.waivers import new_waiver_page

# The gate's messages name the command's flags, which are these fields of the form.
_FIELDS = {"--from": "“From”", "--until": "“Until”", "--where": "“Rows”"}
_FLAG = re.compile("|".join(_FIELDS))

router = APIRouter()


@router.post("/decisions/waive")
def waive(request: Request, form: PostedForm) -> Response:
    gate = gate_of(request)
    asked = WaiverRequest(
        dataset=form.get("dataset"),
        check=form.get("check"),
        start=form.get("from"),
        until=form.get("until"),
        where=form.get("where").strip() or None,
        reason=form.checked_reason(),
        by=request.state.identity.name,
    )
    require_dataset(gate.context, asked.dataset)
    with one_at_a_time(form), collected_warnings() as warnings:
        try:
            waiver_id = _granted_already(gate.context, asked)
            if not waiver_id:
                _require_as_seen(gate.context, asked.dataset, form.get("seen"))
                waiver_id = gate.waive(asked).waiver_id
        except DqgateError as error:
            refusal = Refused(status_of(error), _with_field_names(str(error)))
            return new_waiver_page(request, asked.dataset, form, refusal)
    result = Result("The waiver is granted.", list(map(_with_field_names, warnings)))
    return redirect_with(result, f"/waivers/{waiver_id}")


@router.post("/decisions/end-waiver")
def end_waiver(request: Request, form: PostedForm) -> Response:
    name = request.state.identity.name
    reason = form.checked_reason()
    with one_at_a_time(form), collected_warnings() as warnings:
        waiver = waiver_of(request, form.get("waiver"))
        if (waiver.revoked_by, waiver.revoked_reason) != (name, reason):
            try:
                gate_of(request).revoke_waiver(waiver.waiver_id, reason, name)
            except UsageError as error:
                raise Refused(409, str(error)) from None
    return redirect_with(Result("The waiver has ended.", warnings), f"/waivers/{waiver.waiver_id}")


def _granted_already(context: GateContext, asked: WaiverRequest) -> str | None:
    """Returns the id of the same waiver, if it is in force, as after a double click."""
    wanted = (asked.check, asked.start, asked.until, asked.by, asked.reason)
    for one in waivers_of(context, asked.dataset, datetime.now(UTC), ended_too=True):
        is_usable = one.state not in ("revoked", "lapsed")
        if is_usable and (one.check, one.start, one.until, one.by, one.reason) == wanted:
            # The waiver as it is shown may have its condition masked.
            condition = context.ledger.waiver(one.waiver_id).condition
            if condition == asked.where:
                return one.waiver_id
    return None


def _require_as_seen(context: GateContext, dataset: str, seen: str) -> None:
    """Refuses a form that was opened under another suite, or before another waiver was granted."""
    if seen and seen != waiver_terms(context, dataset).digest:
        raise UsageError(
            "the dataset's suite or its waivers have changed since this page was loaded, so "
            "nothing was recorded. Look at them before you grant this one"
        )


def _with_field_names(message: str) -> str:
    return _FLAG.sub(lambda flag: _FIELDS[flag[0]], message)
