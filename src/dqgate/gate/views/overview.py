"""A dataset's last days at a glance, for the review site."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from dqgate.errors import UsageError
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import as_of_text
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.views.status import CLOSED, last_missed, state_without_run

NO_RUN = "no run"  # and none was expected
_WORST_FIRST = ("quarantined", "revoked", "rejected", "approved", "warn", "pass", CLOSED)


class DaySummary(NamedTuple):
    """How one date of a dataset ended. Of several parts, the worst stands for it."""

    as_of: str
    kind: str
    gate_id: str | None = None
    parts: int = 0


class Strip(NamedTuple):
    """A dataset's consecutive days, oldest first."""

    dataset: str
    days: list[DaySummary]
    newest: str | None = None  # the date of its newest run
    trouble: str = ""  # why its calendar cannot tell which days are missing


def kind_of(state: str, status: str, closed_day: bool) -> str:
    """Returns one word for a run: "pass", "warn" or "closed" if it is released, else its state."""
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
    last = date.fromisoformat(newest) if newest else today
    if schedule:
        last = max(last, today)
    length = min(length, last.toordinal())  # No date lies before the year 1.
    dates = [last - timedelta(days) for days in reversed(range(length))]

    found: dict[str, DaySummary] = {}
    if transaction and newest:
        found = _days_with_runs(transaction, dataset, dates[0], last)
    trouble = ""
    if schedule:
        try:
            if settings.starts:
                since = settings.starts
            elif oldest:
                since = date.fromisoformat(oldest)
            else:
                since = last_missed(schedule, today, now)
            for day in dates:
                as_of = as_of_text(day)
                if since <= day <= today and as_of not in found:
                    found[as_of] = DaySummary(
                        as_of, state_without_run(schedule, day, now) or NO_RUN
                    )
        except UsageError as error:
            trouble = str(error)
    days = [found.get(as_of) or DaySummary(as_of, NO_RUN) for as_of in map(as_of_text, dates)]
    return Strip(dataset, days, newest, trouble)


def _days_with_runs(
    transaction: Transaction, dataset: str, first: date, last: date
) -> dict[str, DaySummary]:
    days: dict[str, DaySummary] = {}
    for outcome in transaction.listings.outcomes(dataset, as_of_text(first), as_of_text(last)):
        kind = kind_of(outcome.state, outcome.status, outcome.closed_day)
        day = DaySummary(outcome.as_of, kind, outcome.gate_id, outcome.parts)
        if other := days.get(day.as_of):
            worst = min(other, day, key=lambda one: _WORST_FIRST.index(one.kind))
            day = worst._replace(parts=other.parts + day.parts)
        days[day.as_of] = day
    return days
