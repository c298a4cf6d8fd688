"""`/queue`: all that waits for a person, grouped by cause, with one form to decide on many."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Query, Request, Response

from dqgate.gate.context import GateContext
from dqgate.gate.ledger.queries.waiting import WaitingRun
from dqgate.gate.partition import as_of_text, last_as_of_text
from dqgate.gate.views.queue import DAYS_OF_ALARMS, Cause, Group, QueueName, groups_in
from dqgate.web.forms import PostedForm
from dqgate.web.lookups import Refused, context_of, reading_if_recorded
from dqgate.web.masking import masked_messages
from dqgate.web.pages.links import url
from dqgate.web.pages.parameters import valid_date
from dqgate.web.pages.rendering import Pager, page

_CAUSES_ON_A_PAGE = 5
_RUNS_OF_EACH_CAUSE = 30
_RUNS_OF_ONE_CAUSE = 100  # on a page, where only one cause is listed

router = APIRouter()


@dataclass(frozen=True)
class ShownGroup:
    """The part of a group that is on a page."""

    whole: Group
    choices: dict[str, WaitingRun]  # by the value of each one's checkbox
    messages: dict[str, str]  # of the first of those, by the name of each check

    @property
    def key(self) -> str:
        return cause_key(self.whole.cause)

    @property
    def first(self) -> WaitingRun:
        return next(iter(self.choices.values()))


@dataclass(frozen=True)
class _Filter:
    """Which runs are listed. An empty dataset, check or cause matches all."""

    dataset: str
    check: str
    cause: str  # as `cause_key` gives it
    first: str  # an `as_of`
    last: str

    def apply(self, groups: list[Group]) -> list[Group]:
        chosen = (group for group in groups if self.cause in ("", cause_key(group.cause)))
        narrowed = (Group(one.cause, list(filter(self._matches, one.runs))) for one in chosen)
        return [group for group in narrowed if group.runs and self.check in ("", *group.cause)]

    def _matches(self, run: WaitingRun) -> bool:
        return self.dataset in ("", run.dataset) and self.first <= run.as_of <= self.last


@router.api_route("/queue", methods=["GET", "POST"])
def queue(
    request: Request,
    form: PostedForm,
    show: QueueName = "quarantined",
    dataset: str = "",
    check: str = "",
    cause: str = "",
    start: Annotated[str, Query(alias="from")] = "",
    end: Annotated[str, Query(alias="to")] = "",
) -> Response:
    """Shows a queue. A posted form decides nothing, and only fills in the page's own."""
    context = context_of(request)
    first = as_of_text(valid_date(start, "From", date.min))
    last = last_as_of_text(valid_date(end, "To", date.max))
    if first > last:
        raise Refused(400, "the date under From is later than the one under To")
    with reading_if_recorded(context) as transaction:
        every = groups_in(transaction, show) if transaction else []
    groups = _Filter(dataset, check, cause, first, last).apply(every)
    if len(groups) == 1:
        pager = Pager(request, "page", _RUNS_OF_ONE_CAUSE, len(groups[0].runs))
        shown = shown_groups(context, groups, show, pager.skip, pager.size)
    else:
        pager = Pager(request, "page", _CAUSES_ON_A_PAGE, len(groups))
        on_page = groups[pager.skip : pager.skip + pager.size]
        shown = shown_groups(context, on_page, show, 0, _RUNS_OF_EACH_CAUSE)
    filters = {"dataset": dataset, "check": check, "from": start, "to": end}
    return page(
        request,
        "queue.html",
        show=show,
        groups=groups,
        shown=shown,
        pager=pager,
        filters=filters,
        is_filtered=bool(cause) or any(filters.values()),
        total=sum(len(group.runs) for group in every),
        datasets=sorted({dataset, *(name for group in every for name in group.datasets)} - {""}),
        checks=sorted({check, *(name for group in every for name in group.cause)} - {""}),
        days_of_alarms=DAYS_OF_ALARMS,
        form=form,
        ticked=form.words("run"),
        # After a decision, the other causes are next, so the way back leaves this one out.
        back=url("/queue", show=show, **filters),
    )


def shown_groups(
    context: GateContext, groups: Sequence[Group], queue: QueueName, skip: int, limit: int
) -> list[ShownGroup]:
    """Returns some runs of each group, with the messages of the first."""
    shown = []
    for group in groups:
        runs = group.runs[skip : skip + limit]
        if queue == "alarms":
            choices = {alarm_value(run.gate_id, group.cause[0]): run for run in runs}
        else:
            choices = {run.gate_id: run for run in runs}
        messages = {} if queue == "stale" else masked_messages(context, runs[0].gate_id)
        shown.append(ShownGroup(group, choices, messages))
    return shown


def cause_key(cause: Cause) -> str:
    """Returns a short name of a cause, for an address."""
    return hashlib.sha256(ascii(cause).encode()).hexdigest()[:12]


def alarm_value(gate_id: str, check: str) -> str:
    """Returns one word that names a check's alarm in a run, for a form."""
    return f"{gate_id}:{quote(check, safe='')}"


def alarm_named(value: str) -> tuple[str, str]:
    """Returns the gate id and the check's name in a word that `alarm_value` has made."""
    gate_id, _, check = value.partition(":")
    return gate_id, unquote(check)
