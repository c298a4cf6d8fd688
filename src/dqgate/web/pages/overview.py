"""`/`: what needs a decision, then the datasets."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from dqgate.gate.views.overview import strip
from dqgate.gate.views.queue import groups_in
from dqgate.web.lookups import context_of, dataset_names, reading_if_recorded
from dqgate.web.pages.queue import shown_groups
from dqgate.web.pages.rendering import Pager, page

_CAUSES_SHOWN = 5  # of each queue
_LAGGING_SHOWN = 10
_DATASETS_ON_A_PAGE = 10
_DAYS_IN_STRIP = 28

router = APIRouter()


@router.get("/")
def overview(request: Request, find: str = "") -> Response:
    context = context_of(request)
    now = datetime.now(UTC)
    every = dataset_names(context)
    blocked, held, lagging = [], [], []
    with reading_if_recorded(context) as transaction:
        if transaction:
            blocked = groups_in(transaction, "quarantined")
            held = groups_in(transaction, "held")
            lagging = sorted(transaction.partitions.lagging())
        sought = find.strip().casefold()
        names = [name for name in every if sought in name.casefold()]
        listing = Pager(request, "datasets", _DATASETS_ON_A_PAGE, len(names))
        strips = [
            strip(transaction, name, context.project.dataset(name), _DAYS_IN_STRIP, now)
            for name in names[listing.skip : listing.skip + listing.size]
        ]
    return page(
        request,
        "overview.html",
        blocked=blocked,
        blocked_shown=shown_groups(context, blocked[:_CAUSES_SHOWN], "quarantined", 0, 1),
        held=held,
        held_shown=shown_groups(context, held[:_CAUSES_SHOWN], "held", 0, 1),
        lagging_count=len(lagging),
        lagging=[context.ledger.state(partition) for partition in lagging[:_LAGGING_SHOWN]],
        listing=listing,
        strips=strips,
        find=find,
        known=len(every),
    )
