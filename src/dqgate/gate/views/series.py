"""The dates or periods of one part that a chart shows, with the gaps between them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import takewhile
from typing import NamedTuple

from dqgate.errors import UsageError
from dqgate.gate.layout import Layout
from dqgate.gate.ledger.queries.standings import Standing
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import day_of, label_of, time_of
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.views.absences import CLOSED, MISSING, Absence
from dqgate.gate.views.day_cells import NO_RUN, Arrivals


class Slot(NamedTuple):
    """One date or period, with the run that consumers get, or else its latest."""

    as_of: str
    run: Standing | None
    absence: str = ""  # why it has no run

    @property
    def when(self) -> str:
        return label_of(self.as_of)


@dataclass(frozen=True)
class Series:
    dataset: str
    part: str
    slots: list[Slot]  # oldest first. The first and the last have a run.
    older: str | None  # the `as_of` at which the series before this one ends
    later: list[str]  # the `as_of` of the next runs, up to one more than a series has
    missing_since: str | None  # the first `as_of` after the part's newest run that never arrived

    @property
    def runs(self) -> list[Standing]:
        return [slot.run for slot in self.slots if slot.run]

    @property
    def by_period(self) -> bool:
        return bool(self.slots and time_of(self.slots[-1].as_of))


def series(
    transaction: Transaction,
    dataset: str,
    settings: Dataset,
    part: str,
    last: str,
    size: int,
    now: datetime,
) -> Series:
    """Returns a part's newest `size` dates or periods that have a run, up to the `as_of` `last`."""
    found = transaction.standings.series(dataset, part, last, size + 1)
    later = transaction.standings.as_ofs_after(dataset, part, last, size + 1)
    if not found:
        return Series(dataset, part, [], None, later, None)
    # Whole dates and periods do not share a chart.
    by_period = bool(time_of(found[0].as_of))
    runs = list(takewhile(lambda run: bool(time_of(run.as_of)) == by_period, found[:size]))
    older = found[len(runs)].as_of if found[len(runs) :] else None
    first, newest = runs[-1].as_of, runs[0].as_of

    end = day_of(newest) if later else date.max
    arrivals = Arrivals(transaction, dataset, settings, day_of(first), end)
    slots = {}
    if part:  # Other parts may have arrived where this one was not expected.
        open_days = {run.as_of for run in arrivals.runs if not run.closed_day}
        slots = {as_of: Slot(as_of, None, NO_RUN) for as_of in open_days}
    missing_since = None
    with suppress(UsageError):  # The row of days tells of trouble with the calendar.
        for absence in _of_part(arrivals.absences(now), part):
            if absence.as_of > newest:
                missing_since = absence.as_of if absence.state == MISSING and not later else None
                break
            as_of = _first_period(absence.as_of, settings) if by_period else absence.as_of
            slots[as_of] = Slot(as_of, None, absence.state)
    slots |= {run.as_of: Slot(run.as_of, run) for run in runs}
    shown = [slots[as_of] for as_of in sorted(slots) if first <= as_of <= newest]
    return Series(dataset, part, shown, older, later, missing_since)


def _of_part(absences: Iterator[Absence], part: str) -> Iterator[Absence]:
    """Yields the absences of a part, and of whole dates, on the days that expect data."""
    return (one for one in absences if one.part in ("", part) and one.state != CLOSED)


def _first_period(as_of: str, settings: Dataset) -> str:
    """Returns a period as it is, or the first period of a date that is missing as a whole."""
    return as_of if time_of(as_of) else Layout.of(settings).as_of_texts(day_of(as_of))[0]
