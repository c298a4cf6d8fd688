"""A dataset's last days at a glance, for the review site."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from dqgate.errors import UsageError
from dqgate.gate.layout import Layout
from dqgate.gate.ledger.records import FLOWING
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import as_of_text, day_of, last_as_of_text, time_of
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.views.absences import CLOSED, DUE, MISSING, Arrival, absences, first_expected

NO_RUN = "no run"  # and none was expected
_WORST_FIRST = (
    "quarantined",
    "revoked",
    "rejected",
    MISSING,
    "stale",
    DUE,
    "approved",
    "warn",
    "pass",
    CLOSED,
)


class Cell(NamedTuple):
    """How one date or period ended. Of several periods or parts, the worst stands for it."""

    as_of: str
    kind: str
    gate_id: str | None = None
    partitions: int = 0


class Strip(NamedTuple):
    """A dataset's consecutive days, oldest first."""

    dataset: str
    days: list[Cell]
    periods: dict[str, list[Cell]]  # of each of those dates that has any, by its `as_of`
    newest: str | None = None  # the `as_of` of its newest run
    trouble: str = ""  # why its calendar cannot tell which days are missing


def kind_of(state: str, status: str, closed_day: bool, has_stale_causes: bool) -> str:
    """Returns one word for a run: its state, or "stale", "pass", "warn" or "closed" if it flows."""
    if has_stale_causes and state in FLOWING:
        return "stale"
    if state != "released":
        return state
    return CLOSED if closed_day else status.lower()


def strip(
    transaction: Transaction | None, dataset: str, settings: Dataset, length: int, now: datetime
) -> Strip:
    """Returns the days up to today, or without a cadence, up to the dataset's newest date.

    `transaction` is None where nothing has been recorded yet.
    """
    schedule = settings.schedule
    oldest, newest = transaction.listings.date_range(dataset) if transaction else (None, None)
    today = now.astimezone(schedule.zone).date() if schedule else now.date()
    last = day_of(newest) if newest else today
    if schedule:
        last = max(last, today)
    length = min(length, last.toordinal())  # No date lies before the year 1.
    dates = [last - timedelta(days) for days in reversed(range(length))]
    first, end = as_of_text(dates[0]), last_as_of_text(last)

    cells = []
    arrivals: Sequence[Arrival] = []
    if transaction and newest:
        for outcome in transaction.listings.outcomes(dataset, first, end):
            kind = kind_of(
                outcome.state, outcome.status, outcome.closed_day, outcome.has_stale_causes
            )
            cells.append(Cell(outcome.as_of, kind, outcome.gate_id, outcome.parts))
        newest_layout = Layout.recorded_in(transaction.layouts.of_newest_date(dataset) or {})
        # A dataset may have thousands of parts a day, which are read only if some are expected.
        each_part = bool(settings.parts or newest_layout.parts)
        arrivals = transaction.listings.arrivals(dataset, first, end, each_part)
    trouble = ""
    try:
        since = max(first_expected(settings, oldest, now), first)
        for absence in absences(settings, arrivals, since, now):
            cells.append(Cell(absence.as_of, absence.state, partitions=1))
    except UsageError as error:
        trouble = str(error)

    by_date = _by_date(cells)
    days = [_day(day, by_date[day]) for day in dates]
    periods = {as_of_text(day): found for day in dates if (found := _periods(by_date[day]))}
    return Strip(dataset, days, periods, newest, trouble)


def _by_date(cells: list[Cell]) -> defaultdict[date, list[Cell]]:
    by_date = defaultdict(list)
    for cell in cells:
        by_date[day_of(cell.as_of)].append(cell)
    return by_date


def _day(day: date, cells: list[Cell]) -> Cell:
    # Today always has a period that is due, which must not hide how the others ended.
    ended = [cell for cell in cells if not (cell.kind == DUE and time_of(cell.as_of))]
    return _worst(as_of_text(day), ended or cells)


def _periods(cells: list[Cell]) -> list[Cell]:
    """Returns one cell for each period of a date's cells, oldest first."""
    by_period = defaultdict(list)
    for cell in cells:
        if time_of(cell.as_of):
            by_period[cell.as_of].append(cell)
    return [_worst(as_of, own) for as_of, own in sorted(by_period.items())]


def _worst(as_of: str, cells: list[Cell]) -> Cell:
    if not cells:
        return Cell(as_of, NO_RUN)
    worst = min(cells, key=lambda cell: _WORST_FIRST.index(cell.kind))
    return worst._replace(as_of=as_of, partitions=sum(cell.partitions for cell in cells))
