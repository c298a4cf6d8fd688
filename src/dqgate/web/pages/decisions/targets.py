"""Tries again to bring a publish target up to date, as the next command would."""

from fastapi import APIRouter, Request, Response

from dqgate.web.forms import PostedForm
from dqgate.web.lookups import context_of, gate_of, record_of
from dqgate.web.pages.results import Result, collected_warnings, redirect_with

router = APIRouter()


@router.post("/decisions/update-target")
def update_target(request: Request, form: PostedForm) -> Response:
    run = record_of(request, form.get("run"))
    with collected_warnings() as warnings:
        gate_of(request).repair(run.dataset)
    state = context_of(request).ledger.state(run.partition)
    done = "" if state and state.target_lags else "The publish target is up to date."
    return redirect_with(Result(done, warnings), f"/runs/{run.gate_id}")
