"""Accepts alarms of `anomaly` and `monitor`, from a run's page or from the queue."""

from fastapi import APIRouter, Request, Response

from dqgate.errors import DqgateError, UsageError
from dqgate.gate.commands.accept import AcceptanceRequest
from dqgate.web.forms import PostedForm
from dqgate.web.lookups import Refused, gate_of
from dqgate.web.pages.queue import alarm_named
from dqgate.web.pages.rendering import status_of
from dqgate.web.pages.results import Result, redirect_with
from dqgate.wording import counted

router = APIRouter()


@router.post("/decisions/accept")
def accept(request: Request, form: PostedForm) -> Response:
    """Accepts each selected alarm that can be accepted, and names the others."""
    alarms = list(map(alarm_named, form.words("run")))
    if not alarms:
        raise Refused(422, "no alarm is selected. Tick the alarms that were expected")
    reason = form.checked_reason()
    refusals: list[DqgateError] = []
    for gate_id, check in alarms:
        asked = AcceptanceRequest(
            gate_id=gate_id,
            check=check,
            reason=reason,
            by=request.state.identity.name,
            new_baseline=bool(form.get("new_baseline")),
        )
        try:
            _accept(request, asked)
        except DqgateError as error:
            refusals.append(error)
    if len(refusals) == len(alarms):
        raise Refused(status_of(refusals[0]), str(refusals[0]))
    done = f"Accepted {counted(len(alarms) - len(refusals), 'alarm')}."
    result = Result(done, warnings=[f"Not accepted: {error}" for error in refusals])
    return redirect_with(result, form.back_to_queue or f"/runs/{alarms[0][0]}")


def _accept(request: Request, asked: AcceptanceRequest) -> None:
    """Records an acceptance. Raises `UsageError` where another one holds already."""
    holding = gate_of(request).accept(asked).acceptance
    if (holding.by, holding.reason) != (asked.by, asked.reason):
        raise UsageError(
            f"{holding.by} has accepted the alarm of {asked.check} in run {asked.gate_id} already"
        )
