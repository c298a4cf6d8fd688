"""`/datasets/ID`: how one dataset has fared."""

from contextlib import nullcontext
from datetime import UTC, datetime
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy.engine import Connection

from dqgate.errors import UsageError
from dqgate.gate.partition import part_id
from dqgate.gate.views import timeline
from dqgate.gate.views.overview import dataset_names, strip
from dqgate.web.lookups import Refused, gate_of
from dqgate.web.pages.rendering import Pager, page
from dqgate.web.pages.trends import trends

_DAYS, _CHARTED = 28, 30
_COUNTED, _CHECKS = 100, 8  # failures are counted in so many runs, and shown for so many checks
_LISTS = {
    "runs": (timeline.newest_partitions, 10),
    "suites": (timeline.suite_changes, 5),
    "exceptions": (timeline.past_decisions, 5),
}

router = APIRouter()


@router.get("/datasets/{name}")
def dataset(request: Request, name: str, part: str = "") -> Response:
    site, now = gate_of(request)._site, datetime.now(UTC)
    try:
        part = part_id(part.strip() or None)
    except UsageError as error:
        raise Refused(400, str(error)) from None
    settings, past = site.project.dataset(name), {}
    with site.ledger.reading() if site.ledger.exists() else nullcontext() as connection:
        if connection and name in dataset_names(connection):
            past = _past(request, connection, name, part)
        elif name not in site.project.datasets:
            raise Refused(404, "this store has no dataset of that name")
        days = strip(connection, name, settings, _DAYS, now)
    if past:
        past["trends"] = trends(site, past.pop("series"))
    return page(request, "dataset.html", name=name, settings=settings, strip=days, **past)


def _past(request: Request, connection: Connection, name: str, part: str) -> dict[str, Any]:
    pagers = {key: Pager(request, key, size) for key, (_, size) in _LISTS.items()}
    lists = {
        key: pagers[key].fetch(partial(query, connection, name))
        for key, (query, _) in _LISTS.items()
    }
    part = part or next((run.part for run in lists["runs"]), "")
    return {
        "pagers": pagers,
        "part": part,
        "failures": timeline.commonest_failures(connection, name, _COUNTED, _CHECKS),
        "series": timeline.series(connection, name, part, _CHARTED),
        **lists,
    }
