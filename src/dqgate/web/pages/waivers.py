"""`/waivers`: the list of waivers, one waiver, and the form for a new one."""

from datetime import UTC, date, datetime, timedelta
from functools import partial

from fastapi import APIRouter, Request, Response

from dqgate.errors import DqgateError
from dqgate.gate.commands.waive import waiver_terms
from dqgate.gate.views.recurring import recurring_failures
from dqgate.gate.views.waivers import page_of_waivers
from dqgate.web.forms import FormFields, PostedForm
from dqgate.web.lookups import (
    Refused,
    context_of,
    dataset_names,
    gate_of,
    record_of,
    require_dataset,
    waiver_of,
)
from dqgate.web.pages.rendering import Pager, page

_WAIVERS_ON_A_PAGE = 10
_RELEASED_ON_A_PAGE = 50
_SUGGESTED_LENGTH = timedelta(days=7)

router = APIRouter()


@router.get("/waivers")
def waivers(request: Request, dataset: str = "", ended: bool = False) -> Response:
    context = context_of(request)
    if dataset:
        require_dataset(context, dataset)
    newest = partial(page_of_waivers, context, dataset or None, datetime.now(UTC), ended)
    pager = Pager(request, "page", _WAIVERS_ON_A_PAGE)
    return page(
        request,
        "waivers.html",
        waivers=pager.fetch(newest),
        pager=pager,
        dataset=dataset,
        datasets=dataset_names(context),
        ended=ended,
    )


@router.api_route("/waivers/new", methods=["GET", "POST"])
def new_waiver(
    request: Request, form: PostedForm, dataset: str = "", check: str = "", run: str = ""
) -> Response:
    """Shows the form, filled in with a posted one or else for the failure of a run's check."""
    if form.fields:
        return new_waiver_page(request, dataset, form)
    first = datetime.now(UTC).date()
    condition = ""
    if run:
        record = record_of(request, run)
        dataset = record.dataset
        first = record.partition.day
        condition = recurring_failures(context_of(request), record).get(check, "")
    last = min(first, date.max - _SUGGESTED_LENGTH) + _SUGGESTED_LENGTH
    suggested = {"check": check, "from": str(first), "until": str(last), "where": condition}
    return new_waiver_page(request, dataset, FormFields(tuple(suggested.items())))


def new_waiver_page(
    request: Request, dataset: str, form: FormFields, refusal: Refused | None = None
) -> Response:
    if not dataset:
        raise Refused(400, "a waiver belongs to one dataset. Choose it on the page of waivers")
    context = context_of(request)
    require_dataset(context, dataset)
    try:
        terms = waiver_terms(context, dataset)
    except DqgateError as error:
        raise Refused(409, f"the suite of {dataset} cannot be loaded: {error}") from None
    return page(
        request,
        "new_waiver.html",
        refusal.status_code if refusal else 200,
        dataset=dataset,
        terms=terms,
        form=form,
        refusal=refusal.detail if refusal else "",
    )


@router.api_route("/waivers/{waiver_id}", methods=["GET", "POST"])
def waiver(request: Request, waiver_id: str, form: PostedForm) -> Response:
    """Shows a waiver. A posted form decides nothing, and only fills in the page's own."""
    found = waiver_of(request, waiver_id)
    pager = Pager(request, "released", _RELEASED_ON_A_PAGE, len(found.released))
    newest_first = list(reversed(found.released.items()))
    return page(
        request,
        "waiver.html",
        waiver=found,
        released=newest_first[pager.skip : pager.skip + pager.size],
        pager=pager,
        still_waiting=len(gate_of(request).runs_that_came_before(found)),
        form=form,
    )
