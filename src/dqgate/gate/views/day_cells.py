"""The cell that stands for a date, a period or a part on the review site."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import takewhile
from typing import NamedTuple

from dqgate.gate.layout import Layout
from dqgate.gate.ledger.queries.listings import LatestRun
from dqgate.gate.ledger.queries.standings import Outcome, Standing
from dqgate.gate.ledger.records import FLOWING
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import as_of_text, day_of, last_as_of_text, time_of
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.views.absences import CLOSED, DUE, MISSING, Absence, absences, first_expected

NO_RUN = "no run"  # and none was expected
TARGET_LAGS = "target lags"  # The publish target may hold other data than the ledger says.
WORST_FIRST = (
    TARGET_LAGS,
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
    NO_RUN,
)


class Cell(NamedTuple):
    """What consumers get of a date or period. Of several partitions, the worst stands for it."""

    as_of: str
    kind: str
    gate_id: str | None = None  # of the run that consumers get, or else of the latest
    partitions: int = 0
    part: str = ""
    newer_run_waits: bool = False  # Data flows, and a later run awaits a decision.
    held_rows_wait: bool = False

    @classmethod
    def of(cls, one: Outcome | Standing) -> "Cell":
        kind = kind_of(one.state, one.status, one.closed_day, one.has_stale_causes)
        return cls(
            one.as_of,
            TARGET_LAGS if one.target_lags else kind,
            one.gate_id,
            one.parts if isinstance(one, Outcome) else 1,
            one.part,
            newer_run_waits=one.newer_state == "quarantined",
            held_rows_wait=one.held_state == "held",
        )

    @classmethod
    def of_absence(cls, absence: Absence) -> "Cell":
        return cls(absence.as_of, absence.state, partitions=1, part=absence.part)

    @property
    def waits(self) -> bool:
        """Whether something awaits a decision beside data that flows."""
        return self.newer_run_waits or self.held_rows_wait

    @property
    def urgency(self) -> tuple[int, bool]:
        """A key that sorts the worst cell first."""
        return WORST_FIRST.index(self.kind), not self.waits


def kind_of(state: str, status: str, closed_day: bool, has_stale_causes: bool) -> str:
    """Returns one word for a run: its state, or "stale", "pass", "warn" or "closed" if it flows."""
    if has_stale_causes and state in FLOWING:
        return "stale"
    if state != "released":
        return state
    return CLOSED if closed_day else status.lower()


def worst(as_of: str, cells: list[Cell]) -> Cell:
    """Returns the one cell that stands for several."""
    if not cells:
        return Cell(as_of, NO_RUN)
    return min(cells, key=lambda cell: cell.urgency)._replace(
        as_of=as_of,
        partitions=sum(cell.partitions for cell in cells),
        newer_run_waits=any(cell.newer_run_waits for cell in cells),
        held_rows_wait=any(cell.held_rows_wait for cell in cells),
    )


def cell_of_day(day: date, cells: list[Cell]) -> Cell:
    """Returns the cell that stands for all the periods and parts of a date."""
    # Today always has a period that is due, which must not hide how the others ended.
    ended = [cell for cell in cells if not (cell.kind == DUE and time_of(cell.as_of))]
    return worst(as_of_text(day), ended or cells)


def by_date(cells: Iterable[Cell]) -> defaultdict[date, list[Cell]]:
    found = defaultdict(list)
    for cell in cells:
        found[day_of(cell.as_of)].append(cell)
    return found


class Arrivals:
    """What has arrived of a dataset from one date to another, and so what has not."""

    def __init__(
        self,
        transaction: Transaction | None,
        dataset: str,
        settings: Dataset,
        first: date,
        last: date,
    ) -> None:
        self._settings = settings
        self._first, self._last = as_of_text(first), last_as_of_text(last)
        self._oldest = transaction.listings.date_range(dataset)[0] if transaction else None
        self.runs: list[LatestRun] = []
        if transaction and self._oldest:
            self.runs = transaction.listings.arrivals(dataset, self._first, self._last, False)
            # A dataset may have thousands of parts a day, which are read only if some are expected.
            if any(Layout.recorded_in(run.settings).parts for run in self.runs):
                self.runs = transaction.listings.arrivals(dataset, self._first, self._last, True)

    def absences(self, now: datetime) -> Iterator[Absence]:
        """Yields the partitions without a run, oldest first. Raises `UsageError`."""
        since = max(first_expected(self._settings, self._oldest, now), self._first)
        if since <= self._last:
            found = absences(self._settings, self.runs, since, now)
            yield from takewhile(lambda absence: absence.as_of <= self._last, found)
