"""The page `/runs`: the runs of all datasets or of one, filtered."""

from datetime import date
from typing import get_args

from fastapi import APIRouter, Request, Response

from dqgate.gate.context import GateContext
from dqgate.gate.ledger.queries.run_search import STALE, RunFilter
from dqgate.gate.ledger.records import State
from dqgate.gate.partition import as_of_text, last_as_of_text
from dqgate.gate.views.failed_checks import failed_names, partitions_by_failure
from dqgate.gate.views.run_list import MOST_SEARCHED, RunList, run_list
from dqgate.web.lookups import Refused, context_of, reading_if_recorded, require_dataset
from dqgate.web.pages.listed_checks import listed_checks
from dqgate.web.pages.parameters import valid_date, valid_part
from dqgate.web.pages.rendering import page
from dqgate.wording import clipped

_RUNS_ON_A_PAGE = 25
_STATES = (*get_args(State), STALE)
_FILTERS = ("dataset", "check", "state", "from", "to", "part")
_RECENT_RUNS = 100  # The form offers the checks that failed in these.
_MOST_PARTS_OFFERED = 200

router = APIRouter()


@router.get("/runs")
def runs(request: Request, before: str = "") -> Response:
    context = context_of(request)
    given = {name: request.query_params.get(name, "") for name in _FILTERS}
    sought = _filter_of(context, given)
    if before and not (before.isdecimal() and len(before) < 10):
        raise Refused(400, "the parameter `before` takes the number of a run")
    found = RunList([], None, is_cut_short=False)
    datasets = set(context.project.datasets)
    parts: list[str] = []
    with reading_if_recorded(context) as transaction:
        if transaction:
            found = run_list(transaction, sought, int(before) if before else None, _RUNS_ON_A_PAGE)
            datasets.update(transaction.partitions.datasets())
            parts = transaction.listings.parts(sought.dataset) if sought.dataset else []
    checks = _checks_to_offer(context, sought.dataset) | {given["check"]}
    return page(
        request,
        "run_list.html",
        given=given,
        is_filtered=any(given.values()),
        is_first_page=not before,
        found=found,
        lines=[(run, failed_names(run.failed_checks, run.row_count)) for run in found.lines],
        most_searched=MOST_SEARCHED,
        datasets=sorted(datasets, key=str.casefold),
        checks=sorted(filter(None, checks), key=str.casefold),
        states=_STATES,
        parts=sorted(filter(None, parts))[:_MOST_PARTS_OFFERED],
    )


def _filter_of(context: GateContext, given: dict[str, str]) -> RunFilter:
    if given["dataset"]:
        require_dataset(context, given["dataset"])
    if given["state"] not in ("", *_STATES):
        raise Refused(400, f"the parameter `state` takes one of {', '.join(_STATES)}")
    dates = None
    if given["from"] or given["to"]:
        first, last = _date(given, "from", date.min), _date(given, "to", date.max)
        if first > last:
            raise Refused(400, f"the first date, {first}, is after the last, {last}")
        dates = as_of_text(first), last_as_of_text(last)
    return RunFilter(
        dataset=given["dataset"] or None,
        part=valid_part(given["part"]) or None,
        dates=dates,
        state=given["state"] or None,
        check=given["check"] or None,
    )


def _date(given: dict[str, str], name: str, default: date) -> date:
    return valid_date(clipped(given[name].strip(), 40), f"the parameter `{name}`", default)


def _checks_to_offer(context: GateContext, dataset: str | None) -> set[str]:
    """Returns the checks that have failed lately, and for one dataset all that it has now."""
    with reading_if_recorded(context) as transaction:
        if not transaction:
            return set()
        if not dataset:
            return {one["name"] for one in transaction.run_search.recent_failures(_RECENT_RUNS)}
        recent = transaction.standings.newest(dataset, 0, _RECENT_RUNS)
    listed = listed_checks(context, [run for run in reversed(recent) if not run.closed_day])
    return {*partitions_by_failure(recent), *(listed.labels if listed else ())}
