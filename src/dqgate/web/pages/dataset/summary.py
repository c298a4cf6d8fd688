"""The page `/datasets/ID`: one dataset's days, trends, runs, checks and decisions."""

from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Request, Response

from dqgate.gate.layout import present_layout
from dqgate.gate.ledger.queries.standings import Standing
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.schedule import AFTER_THE_END
from dqgate.gate.views.day_cells import Cell
from dqgate.gate.views.failed_checks import failed_names, partitions_by_failure
from dqgate.gate.views.overview import Strip, days_of_parts, strip
from dqgate.gate.views.waivers import waivers_of
from dqgate.web.lookups import context_of, reading_if_recorded, require_dataset
from dqgate.web.pages.dataset import grids
from dqgate.web.pages.dataset.parameters import ChartRange, part_to_chart
from dqgate.web.pages.dataset.related import STALE_SHOWN, related
from dqgate.web.pages.listed_checks import listed_checks
from dqgate.web.pages.rendering import Pager, page
from dqgate.web.pages.trends import trends

_DAYS_IN_STRIP = 28  # The strip shows the state of each recent day.
_PERIODS_ON_A_PAGE = 200  # A page of the grid has as many whole days as fit, and at least one.
_MOST_DAYS_OF_PERIODS = 7
_PARTS_ON_A_PAGE = 10
_PARTITIONS_COUNTED = 100  # for the commonest failures
_FAILURES_SHOWN = 8

router = APIRouter()


class _CommonFailures(NamedTuple):
    among: int  # how many partitions were looked at
    checks: list[tuple[str, list[Standing]]]  # each check's name, and where it failed


class _PagedGrid(NamedTuple):
    grid: grids.Grid
    pager: Pager


@router.get("/datasets/{name}")
def dataset(
    request: Request, name: str, part: str = "", to: str = "", last: str = "", find: str = ""
) -> Response:
    context = context_of(request)
    require_dataset(context, name)
    now = datetime.now(UTC)
    settings = context.project.dataset(name)
    charted_part = part_to_chart(context, name, part)
    charted = ChartRange.parse(context, name, to, last)
    periods = present_layout(context, name).periods
    zone = periods.zone if periods else ZoneInfo(settings.timezone)
    history = {}
    with reading_if_recorded(context) as transaction:
        days = strip(transaction, name, settings, _DAYS_IN_STRIP, now, charted.last_day)
        recorded_parts = transaction.listings.parts(name) if transaction else []
        parts = [one for one in {*settings.parts, *recorded_parts} if one]
        part_grid = _part_grid(request, transaction, days, parts, find, now) if parts else None
        relatives = related(request, transaction, name, _DAYS_IN_STRIP, now, charted.last_day)
        if transaction and days.newest:
            history = _history(request, transaction, name)
            history["series"] = charted.read(context, transaction, name, charted_part, now)
    if history:
        history["trends"] = trends(context, history["series"])
        history["checks"] = listed_checks(context, history["series"].runs)
    return page(
        request,
        "dataset.html",
        name=name,
        part=charted_part,
        chosen_part=charted_part if part else "",
        find=find,
        charted=charted,
        settings=settings,
        zone=zone.key,
        due=_due_in_words(settings),
        strip=days,
        period_grid=_period_grid(request, days, zone) if days.periods else None,
        part_grid=part_grid,
        part_count=len(parts),
        related=relatives,
        stale_shown=STALE_SHOWN,
        waivers=waivers_of(context, name, now),
        **history,
    )


def _due_in_words(settings: Dataset) -> str:
    if not settings.due.startswith("+"):
        return f"due at {settings.due} {settings.timezone}"
    unit = "period" if settings.schedule and settings.schedule.periods else "day"
    after = "at" if settings.due == AFTER_THE_END else f"{settings.due[1:]} after"
    return f"due {after} the end of each {unit} in {settings.timezone}"


def _period_grid(request: Request, days: Strip, zone: ZoneInfo) -> _PagedGrid:
    newest_first = sorted(days.periods.items(), reverse=True)
    fitting = _PERIODS_ON_A_PAGE // max(map(len, days.periods.values()))
    size = min(max(fitting, 1), _MOST_DAYS_OF_PERIODS)
    pager = Pager(request, "periods", size, len(newest_first))
    shown = dict(newest_first[pager.skip : pager.skip + pager.size])
    return _PagedGrid(grids.by_periods(shown, zone), pager)


def _part_grid(
    request: Request,
    transaction: Transaction | None,
    days: Strip,
    parts: list[str],
    find: str,
    now: datetime,
) -> _PagedGrid:
    sought = find.strip().casefold()
    found = [part for part in parts if sought in part.casefold()]
    # A part of just that name comes first, however many others contain it.
    found.sort(key=lambda part: (part.casefold() != sought, part.casefold(), part))
    pager = Pager(request, "parts", _PARTS_ON_A_PAGE, len(found))
    settings = context_of(request).project.dataset(days.dataset)
    shown = found[pager.skip : pager.skip + pager.size]
    cells = days_of_parts(transaction, days, settings, shown, now)
    return _PagedGrid(grids.by_days(cells, days.days), pager)


def _history(request: Request, transaction: Transaction, name: str) -> dict[str, Any]:
    """Returns the template's lists for a dataset that has runs."""
    listings = transaction.listings
    pagers = {
        "runs": Pager(request, "runs", 10),
        "suites": Pager(request, "suites", 5),
        "exceptions": Pager(request, "exceptions", 5),
    }
    runs = pagers["runs"].fetch(partial(transaction.standings.newest, name))
    recent = transaction.standings.newest(name, 0, _PARTITIONS_COUNTED)
    quarantined, held = listings.count_waiting(name)
    return {
        "pagers": pagers,
        "waiting": quarantined,
        "held": held,
        "lagging": sorted(key for key in transaction.partitions.lagging() if key.dataset == name),
        "runs": [
            (run, Cell.of(run), failed_names(run.failed_checks, run.row_count)) for run in runs
        ],
        "suites": pagers["suites"].fetch(partial(listings.suite_changes, name)),
        "exceptions": pagers["exceptions"].fetch(partial(listings.decisions, name)),
        "failures": _CommonFailures(
            len(recent), list(partitions_by_failure(recent).items())[:_FAILURES_SHOWN]
        ),
    }
