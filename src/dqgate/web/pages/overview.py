"""`/`: what needs a decision, then the datasets."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from dqgate.gate.views.overview import strip
from dqgate.web.lookups import context_of, reading_if_recorded
from dqgate.web.masking import masked_line
from dqgate.web.pages.rendering import Pager, page

_RUNS_ON_A_PAGE = 10
_DATASETS_ON_A_PAGE = 10
_DAYS_IN_STRIP = 28

router = APIRouter()


def _alphabetical(name: str) -> tuple[str, str]:
    return name.casefold(), name


@router.get("/")
def overview(request: Request, find: str = "") -> Response:
    context = context_of(request)
    now = datetime.now(UTC)
    with reading_if_recorded(context) as transaction:
        waiting = transaction.incidents.count_open() if transaction else 0
        queue = Pager(request, "waiting", _RUNS_ON_A_PAGE, waiting)
        runs = []
        held = transaction.runs.held()[::-1] if transaction else []
        holds = Pager(request, "held", _RUNS_ON_A_PAGE, len(held))
        every = set(context.project.datasets)
        if transaction:
            runs = transaction.incidents.waiting_runs(queue.skip, queue.size) if waiting else []
            every.update(transaction.partitions.datasets())
        sought = find.strip().casefold()
        names = sorted((name for name in every if sought in name.casefold()), key=_alphabetical)
        listing = Pager(request, "datasets", _DATASETS_ON_A_PAGE, len(names))
        strips = [
            strip(transaction, name, context.project.dataset(name), _DAYS_IN_STRIP, now)
            for name in names[listing.skip : listing.skip + listing.size]
        ]
    return page(
        request,
        "overview.html",
        queue=queue,
        runs=[masked_line(context, run) for run in runs],
        holds=holds,
        held=held[holds.skip : holds.skip + holds.size],
        listing=listing,
        strips=strips,
        find=find,
        known=len(every),
    )
