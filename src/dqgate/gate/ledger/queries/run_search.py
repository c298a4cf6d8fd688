"""The filtered list of runs on the review site."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Text, cast, func, select

from dqgate.gate.ledger.queries.base import HAS_STALE_CAUSES, IS_HELD, Queries
from dqgate.gate.ledger.records import FLOWING, REFUSED, STARTED, FailedCheck
from dqgate.gate.ledger.tables import datasets, decisions, incidents, partitions, runs

STALE = "stale"  # It can be asked for like a state.

_OF_RUN = (
    (partitions.c.dataset == runs.c.dataset)
    & (partitions.c.part == runs.c.part)
    & (partitions.c.as_of == runs.c.as_of)
)
_LINES = (
    select(runs.c.number, runs.c.gate_id, runs.c.dataset, runs.c.as_of, runs.c.part)
    .add_columns(runs.c.state, runs.c.status, runs.c.closed_day, runs.c.stale_causes)
    .add_columns(runs.c.row_count, runs.c.failed_checks, runs.c.finished_at)
    .add_columns(partitions.c.current, partitions.c.stale)
    .select_from(runs.outerjoin(partitions, _OF_RUN))
    .order_by(runs.c.number.desc())
)


@dataclass(frozen=True)
class RunFilter:
    """Which runs are sought. None matches all."""

    dataset: str | None = None
    part: str | None = None
    dates: tuple[str, str] | None = None  # the first and the last `as_of`
    state: str | None = None
    check: str | None = None  # the name of a check that did not pass


class RunLine(NamedTuple):
    number: int
    gate_id: str
    dataset: str
    as_of: str
    part: str
    state: str
    status: str
    closed_day: bool
    stale_causes: list[str]
    row_count: int | None
    failed_checks: list[FailedCheck]
    finished_at: str
    current: int | None  # the number of the run that consumers get of its partition
    target_lags: bool


class RunSearchQueries(Queries):
    """Runs come in the order in which they started, newest first. `before` is a run's number."""

    def lines(
        self, sought: RunFilter, before: int | None, after: int | None, limit: int
    ) -> list[RunLine]:
        """Returns the runs that match, among those that lie between two numbers."""
        numbers = _candidates(sought, before).where(*_unindexed(sought))
        if after is not None:
            numbers = numbers.where(runs.c.number > after)
        query = _LINES.where(runs.c.number.in_(numbers.limit(limit).correlate(None)))
        return [RunLine(*row) for row in self._connection.execute(query)]

    def first_beyond(self, sought: RunFilter, before: int | None, count: int) -> int | None:
        """Returns the number of the run that a search would look at after `count` others."""
        query = _candidates(sought, before).offset(count).limit(1)
        found: int | None = self._connection.scalar(query)
        return found

    def recent_failures(self, limit: int) -> list[FailedCheck]:
        """Returns the failed checks of the newest runs of all datasets."""
        newest = _candidates(RunFilter(), None).limit(limit).correlate(None)
        query = select(runs.c.failed_checks).where(
            runs.c.number.in_(newest), runs.c.status != "PASS"
        )
        return [check for checks in self._connection.scalars(query) for check in checks]


def _candidates(sought: RunFilter, before: int | None) -> Any:
    """Returns a query for the numbers of the runs that may match, as far as an index can tell."""
    query = select(runs.c.number).order_by(runs.c.number.desc())
    if sought.dataset is not None:
        query = query.where(runs.c.dataset == sought.dataset)
    if sought.part is not None:
        query = query.where(runs.c.part == sought.part)
    if before is not None:
        query = query.where(runs.c.number < before)
    if sought.dates:
        # Only the partitions have an index by date, and it begins with the dataset.
        names = [sought.dataset] if sought.dataset else select(datasets.c.dataset)
        query = query.join(partitions, _OF_RUN).where(
            partitions.c.dataset.in_(names), partitions.c.as_of.between(*sought.dates)
        )
    if sought.state == "held":
        return query.where(IS_HELD)
    if sought.state in ("approved", *REFUSED):
        decided = select(decisions.c.gate_id).where(decisions.c.state == sought.state)
        return query.where(runs.c.gate_id.in_(decided))
    if sought.state == "quarantined":
        return query.where(runs.c.number.in_(_with_an_open_incident()))
    return query


def _with_an_open_incident() -> Any:
    """Returns a query for the numbers of the runs whose partition awaits a decision."""
    waiting = partitions.alias("waiting")
    return select(waiting.c.latest).where(
        incidents.c.dataset.in_(select(datasets.c.dataset)),
        incidents.c.closed_at.is_(None),
        *(waiting.c[name] == incidents.c[name] for name in ("dataset", "part", "as_of")),
    )


def _unindexed(sought: RunFilter) -> list[Any]:
    """Returns the conditions for which each run has to be read."""
    conditions = [runs.c.state != STARTED]
    if sought.state == STALE:
        conditions += [runs.c.state.in_(FLOWING), HAS_STALE_CAUSES]
    elif sought.state:
        conditions.append(runs.c.state == sought.state)
    if sought.check is not None:
        # Within a JSON string each quote is escaped, so this text can only be a check's name.
        # Unlike LIKE, `replace` has no wildcards, and tells letter case apart in both databases.
        entry = f'"name": {json.dumps(sought.check)}'
        text = cast(runs.c.failed_checks, Text)
        conditions.append(func.replace(text, entry, "") != text)
    return conditions
