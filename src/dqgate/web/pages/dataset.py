"""The page `/datasets/ID`: one dataset's runs, trends, failures and decisions."""

from collections import Counter
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from dqgate.errors import UsageError
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import part_id, time_of
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.schedule import AFTER_THE_END
from dqgate.gate.views.overview import strip
from dqgate.gate.views.waivers import waivers_of
from dqgate.web.lookups import Refused, context_of, reading_if_recorded
from dqgate.web.pages.rendering import Pager, page
from dqgate.web.pages.trends import trends

_DAYS_IN_STRIP = 28  # The strip shows the state of each recent day.
_DAYS_OF_PERIODS = 3  # on one page
_RUNS_CHARTED = 30
_PERIODS_CHARTED = 72
_PARTITIONS_COUNTED = 100  # for the commonest failures
_FAILURES_SHOWN = 8

router = APIRouter()


class _CommonFailures(NamedTuple):
    among: int  # how many partitions were looked at
    checks: list[tuple[str, int]]  # each check's name, and how often it failed


@router.get("/datasets/{name}")
def dataset(request: Request, name: str, part: str = "") -> Response:
    context = context_of(request)
    try:
        part = part_id(part.strip() or None)
    except UsageError as error:
        raise Refused(400, str(error)) from None
    settings = context.project.dataset(name)
    history = {}
    with reading_if_recorded(context) as transaction:
        if transaction and name in transaction.partitions.datasets():
            history = _history(request, transaction, name, part)
        elif name not in context.project.datasets:
            raise Refused(404, "this store has no dataset of that name")
        days = strip(transaction, name, settings, _DAYS_IN_STRIP, datetime.now(UTC))
    if history:
        history["trends"] = trends(context, history.pop("series"))
    periods = sorted(days.periods.items(), reverse=True)
    pager = Pager(request, "periods", _DAYS_OF_PERIODS, len(periods))
    return page(
        request,
        "dataset.html",
        name=name,
        settings=settings,
        due=_due_in_words(settings),
        strip=days,
        waivers=waivers_of(context, name, datetime.now(UTC)),
        periods=periods[pager.skip : pager.skip + pager.size],
        period_pager=pager,
        **history,
    )


def _due_in_words(settings: Dataset) -> str:
    if not settings.due.startswith("+"):
        return f"due at {settings.due} {settings.timezone}"
    unit = "period" if settings.schedule and settings.schedule.periods else "day"
    after = "at" if settings.due == AFTER_THE_END else f"{settings.due[1:]} after"
    return f"due {after} the end of each {unit} in {settings.timezone}"


def _history(request: Request, transaction: Transaction, name: str, part: str) -> dict[str, Any]:
    """Returns the template's values for a dataset that has runs."""
    listings = transaction.listings
    pagers = {
        "runs": Pager(request, "runs", 10),
        "suites": Pager(request, "suites", 5),
        "exceptions": Pager(request, "exceptions", 5),
    }
    runs = pagers["runs"].fetch(partial(listings.newest_partitions, name))
    if runs and not part:
        part = runs[0].part
    by_period = bool(time_of(listings.date_range(name)[1] or ""))
    charted = _PERIODS_CHARTED if by_period else _RUNS_CHARTED
    recent = listings.recent_failures(name, _PARTITIONS_COUNTED)
    counts = Counter(check["name"] for failed in recent for check in failed)
    return {
        "pagers": pagers,
        "part": part,
        "runs": runs,
        "suites": pagers["suites"].fetch(partial(listings.suite_changes, name)),
        "exceptions": pagers["exceptions"].fetch(partial(listings.decisions, name)),
        "failures": _CommonFailures(len(recent), counts.most_common(_FAILURES_SHOWN)),
        "by_period": by_period,
        "series": listings.row_counts(name, part, charted, by_period),
    }
