"""`/`: what needs a decision, then the datasets."""

from contextlib import nullcontext
from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from dqgate.gate.views.overview import count_waiting, dataset_names, strip, waiting
from dqgate.web.lookups import gate_of
from dqgate.web.masking import masked_line
from dqgate.web.pages.rendering import Pager, page

_WAITING, _DATASETS, _DAYS = 10, 10, 28  # on a page

router = APIRouter()


def _order(name: str) -> tuple[str, str]:
    return name.casefold(), name


@router.get("/")
def overview(request: Request, find: str = "") -> Response:
    site, now = gate_of(request)._site, datetime.now(UTC)
    with site.ledger.reading() if site.ledger.exists() else nullcontext() as connection:
        queue = Pager(request, "waiting", _WAITING, count_waiting(connection) if connection else 0)
        runs = waiting(connection, queue.skip, queue.size) if connection and queue.total else []
        every = {*site.project.datasets, *(dataset_names(connection) if connection else ())}
        sought = find.strip().casefold()
        names = sorted((name for name in every if sought in name.casefold()), key=_order)
        listing = Pager(request, "datasets", _DATASETS, len(names))
        strips = [
            strip(connection, name, site.project.dataset(name), _DAYS, now)
            for name in names[listing.skip : listing.skip + listing.size]
        ]
    return page(
        request,
        "overview.html",
        queue=queue,
        runs=[masked_line(site, run) for run in runs],
        listing=listing,
        strips=strips,
        find=find,
        known=len(every),
    )
