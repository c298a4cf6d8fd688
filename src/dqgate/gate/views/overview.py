"""A dataset's last days at a glance, for the review site."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from dqgate.errors import UsageError
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import as_of_text, day_of, last_as_of_text, time_of
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.views.day_cells import Arrivals, Cell, by_date, cell_of_day, worst


class Strip(NamedTuple):
    """A dataset's consecutive days, oldest first."""

    dataset: str
    days: list[Cell]
    periods: dict[str, list[Cell]]  # of each of those dates that has any, by its `as_of`
    newest: str | None = None  # the `as_of` of its newest run
    trouble: str = ""  # why its calendar cannot tell which days are missing


def strip(
    transaction: Transaction | None,
    dataset: str,
    settings: Dataset,
    length: int,
    now: datetime,
    until: date = date.max,
) -> Strip:
    """Returns the days up to today, or without a cadence, up to the dataset's newest date.

    `transaction` is None where nothing has been recorded yet. `until` makes them end earlier.
    """
    schedule = settings.schedule
    newest = transaction.listings.date_range(dataset)[1] if transaction else None
    today = now.astimezone(schedule.zone).date() if schedule else now.date()
    last = day_of(newest) if newest else today
    if schedule:
        last = max(last, today)
    last = min(last, until)
    length = min(length, last.toordinal())  # No date lies before the year 1.
    dates = [last - timedelta(days) for days in reversed(range(length))]

    cells: list[Cell] = []
    if transaction and newest:
        span = as_of_text(dates[0]), last_as_of_text(last)
        cells += map(Cell.of, transaction.standings.outcomes(dataset, *span))
    trouble = ""
    try:
        for absence in Arrivals(transaction, dataset, settings, dates[0], last).absences(now):
            cells.append(Cell.of_absence(absence))
    except UsageError as error:
        trouble = str(error)

    of_date = by_date(cells)
    days = [cell_of_day(day, of_date[day]) for day in dates]
    periods = {as_of_text(day): found for day in dates if (found := _periods(of_date[day]))}
    return Strip(dataset, days, periods, newest, trouble)


def days_of_parts(
    transaction: Transaction | None,
    days: Strip,
    settings: Dataset,
    parts: Sequence[str],
    now: datetime,
) -> dict[str, list[Cell]]:
    """Returns the days of a strip for each of some parts."""
    dates = [day_of(cell.as_of) for cell in days.days]
    cells: dict[str, list[Cell]] = {part: [] for part in parts}
    if transaction:
        span = as_of_text(dates[0]), last_as_of_text(dates[-1])
        for outcome in transaction.standings.outcomes_by_part(days.dataset, *span, parts):
            cells[outcome.part].append(Cell.of(outcome))
    arrivals = Arrivals(transaction, days.dataset, settings, dates[0], dates[-1])
    with suppress(UsageError):  # The strip tells of trouble with the calendar.
        for absence in arrivals.absences(now):
            # An absence without a part is that of a whole date or period.
            for part in cells.keys() & {absence.part} if absence.part else parts:
                cells[part].append(Cell.of_absence(absence)._replace(part=part))
    of_dates = {part: by_date(own) for part, own in cells.items()}
    return {part: [cell_of_day(day, own[day]) for day in dates] for part, own in of_dates.items()}


def _periods(cells: list[Cell]) -> list[Cell]:
    """Returns one cell for each period of a date's cells, oldest first."""
    by_period = defaultdict(list)
    for cell in cells:
        if time_of(cell.as_of):
            by_period[cell.as_of].append(cell)
    return [worst(as_of, own) for as_of, own in sorted(by_period.items())]
