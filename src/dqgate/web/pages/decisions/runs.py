"""Approves, rejects and revokes runs, and shows first what consumers would get afterwards.

A form says in its field `seen` which consequences its page has shown. If they are different by
the time it arrives, nothing is recorded, and the person is shown the new ones.
"""

from typing import Literal

from fastapi import APIRouter, Request, Response

from dqgate.errors import DqgateError
from dqgate.gate.commands.choosing import Choice
from dqgate.gate.commands.decide import DecisionRequest
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import State
from dqgate.gate.views.queue import cause_of
from dqgate.web.forms import FormFields, PostedForm
from dqgate.web.lookups import Refused, context_of, gate_of, record_of
from dqgate.web.masking import masked_messages
from dqgate.web.pages.decisions.repeats import one_at_a_time
from dqgate.web.pages.rendering import page, status_of
from dqgate.web.pages.results import Result, collected_warnings, redirect_with
from dqgate.web.pages.run.summary import run_page
from dqgate.wording import counted

Verb = Literal["approve", "reject", "revoke"]
_STATES: dict[Verb, State] = {"approve": "approved", "reject": "rejected", "revoke": "revoked"}
_MOST_RUNS = 200  # in one decision
_CHANGED = (
    "something has changed since this page was loaded, so nothing was recorded. The page now "
    "shows what the decision would do"
)

router = APIRouter()


@router.post("/runs/{gate_id}/{verb}")
def decide_on_one(request: Request, gate_id: str, verb: Verb, form: PostedForm) -> Response:
    """Carries out a form of a run's page. A refusal shows that page again, with the reason."""
    record_of(request, gate_id)  # This refuses an unknown run.
    try:
        result = _decide(request, [gate_id], verb, form)
    except Refused as refusal:
        return run_page(request, gate_id, form, refusal)
    return redirect_with(result, f"/runs/{gate_id}")


@router.post("/decisions/{verb}/preview")
def preview(request: Request, verb: Verb, form: PostedForm) -> Response:
    """Shows what the decision would do to the selected runs, and asks for a confirmation."""
    return _confirmation_page(request, verb, form)


@router.post("/decisions/{verb}/confirm")
def confirm(request: Request, verb: Verb, form: PostedForm) -> Response:
    """Carries out a confirmed decision, and goes back to where it began."""
    gate_ids = _selected(request, form)
    try:
        result = _decide(request, gate_ids, verb, form)
    except Refused as refusal:
        return _confirmation_page(request, verb, form, refusal)
    if not form.back_to_queue:
        return redirect_with(result, f"/runs/{gate_ids[0]}")
    done = f"{_STATES[verb].capitalize()} {counted(len(gate_ids), 'run')}."
    return redirect_with(Result(done, result.warnings, result.failure), form.back_to_queue)


def _selected(request: Request, form: FormFields) -> list[str]:
    gate_ids = form.words("run")
    if not gate_ids:
        raise Refused(422, "no run is selected. Tick the runs that you want to decide on")
    if len(gate_ids) > _MOST_RUNS:
        raise Refused(422, f"one decision takes at most {_MOST_RUNS} runs")
    runs = [record_of(request, gate_id) for gate_id in gate_ids]
    return [run.gate_id for run in sorted(runs, key=lambda run: (run.as_of, run.partition))]


def _request_of(request: Request, verb: Verb, form: FormFields) -> DecisionRequest:
    return DecisionRequest(
        state=_STATES[verb],
        reason=form.reason.strip(),
        by=request.state.identity.name,
        new_baseline=verb == "approve" and bool(form.get("new_baseline")),
    )


def _decide(request: Request, gate_ids: list[str], verb: Verb, form: FormFields) -> Result:
    """Records the decision on all the runs. Raises `Refused` unless all of them have it then."""
    gate = gate_of(request)
    asked = _request_of(request, verb, form)
    form.checked_reason()  # This refuses one that cannot be recorded.
    with one_at_a_time(form):
        if _is_recorded(gate.context, gate_ids, asked):
            return Result()
        _require_as_seen(request, gate_ids, asked, form.get("seen"))
        with collected_warnings() as warnings:
            try:
                gate.decide_each(Choice(gate_ids=gate_ids), asked)
            except DqgateError as error:
                if not _is_recorded(gate.context, gate_ids, asked):
                    raise Refused(status_of(error), str(error)) from None
                return Result(warnings=warnings, failure=str(error))
    return Result(warnings=warnings)


def _is_recorded(context: GateContext, gate_ids: list[str], asked: DecisionRequest) -> bool:
    """Returns whether this very decision is the last one on each run, as after a double click."""
    with context.ledger.reading() as transaction:
        last = {made.gate_id: made for made in transaction.decisions.on(*gate_ids)}
        runs = transaction.runs.with_ids(gate_ids)
    # An approved run that has become stale since can be approved again, even in the same words.
    if asked.state == "approved" and any(run.stale for run in runs):
        return False
    wanted = (asked.state, asked.by, asked.reason)
    return len(last) == len(gate_ids) and all(
        (made.state, made.by, made.reason) == wanted for made in last.values()
    )


def _require_as_seen(
    request: Request, gate_ids: list[str], asked: DecisionRequest, seen: str
) -> None:
    """Refuses a decision whose consequences are not those that its page has shown."""
    if not seen:  # A program's request comes from no page, and is taken as the API takes it.
        return
    gate = gate_of(request)
    for dataset in {record_of(request, gate_id).dataset for gate_id in gate_ids}:
        gate.repair(dataset)  # The decision would do this first, and it may revoke a run.
    consequences = gate.consequences(gate_ids, asked)
    if consequences.refused and len(gate_ids) == 1:
        _, why = consequences.refused[0]
        raise Refused(409, f"nothing was recorded: {why}")
    if consequences.digest != seen:
        raise Refused(409, _CHANGED)


def _confirmation_page(
    request: Request, verb: Verb, form: FormFields, refusal: Refused | None = None
) -> Response:
    context = context_of(request)
    gate_ids = _selected(request, form)
    with collected_warnings() as warnings:
        consequences = gate_of(request).consequences(gate_ids, _request_of(request, verb, form))
    findings = {}
    for run, _ in consequences.chosen:
        messages = masked_messages(context, run.gate_id)
        findings[run.gate_id] = {check: messages.get(check, "") for check in cause_of(run)}
    return page(
        request,
        "confirm.html",
        refusal.status_code if refusal else 200,
        verb=verb,
        consequences=consequences,
        findings=findings,
        warnings=warnings,
        refusal=refusal.detail if refusal else "",
        form=form,
        back=form.back_to_queue or f"/runs/{gate_ids[0]}",
    )
