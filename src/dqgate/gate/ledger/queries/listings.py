"""The lists on a dataset's pages. No query reads more than a page shows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select

from dqgate.gate.ledger.queries.base import HAS_STALE_CAUSES, LATEST, Queries, of_periods, within
from dqgate.gate.ledger.records import STARTED, FailedCheck
from dqgate.gate.ledger.tables import decisions, partitions, runs
from dqgate.gate.partition import PartitionKey

Rows = Sequence[Any]  # each row has the selected columns as attributes

# The queries are built once, since building one takes about as long as running it.
_DATASET = bindparam("dataset", type_=runs.c.dataset.type)
_OF_DATASET = partitions.c.dataset == _DATASET
_SUMMARY = [
    runs.c[name]
    for name in ("gate_id", "as_of", "part", "state", "status", "closed_day", "row_count")
]
_NEWEST = (
    select(*_SUMMARY, runs.c.failed_checks, runs.c.stale_causes)
    .select_from(LATEST)
    .where(_OF_DATASET)
    .order_by(partitions.c.as_of.desc(), partitions.c.part)
)
_SUITES = (
    select(
        runs.c.number,
        runs.c.suite_hash,
        func.lag(runs.c.suite_hash).over(order_by=runs.c.number).label("hash_before"),
        func.lag(runs.c.suite_version).over(order_by=runs.c.number).label("version_before"),
    )
    .where(runs.c.dataset == _DATASET, runs.c.suite_hash.is_not(None))
    .subquery()
)
_SUITE_CHANGES = (
    select(*_SUMMARY, runs.c.suite_version, runs.c.suite_hash, _SUITES.c.version_before)
    .join_from(_SUITES, runs, _SUITES.c.number == runs.c.number)
    .where(_SUITES.c.suite_hash != func.coalesce(_SUITES.c.hash_before, ""))
    .order_by(runs.c.number.desc())
)
_DECISIONS = (
    select(decisions, runs.c.as_of, runs.c.part)
    .join_from(runs, decisions, runs.c.gate_id == decisions.c.gate_id)
    .where(runs.c.dataset == _DATASET)
    .order_by(decisions.c.number.desc())
)
_IN_RANGE = partitions.c.as_of.between(bindparam("first"), bindparam("last"))
_ARRIVAL = (runs.c.number, runs.c.as_of, runs.c.part, runs.c.settings)
_ARRIVALS = select(*_ARRIVAL).select_from(LATEST).where(_OF_DATASET, _IN_RANGE)
_LAST_ARRIVALS = select(*_ARRIVAL).where(
    runs.c.number.in_(
        select(func.max(partitions.c.latest))
        .where(_OF_DATASET, _IN_RANGE)
        .group_by(partitions.c.as_of)
    )
)
_OUTCOME = (partitions.c.as_of, runs.c.state, runs.c.status, runs.c.closed_day)
_OUTCOMES = (
    select(*_OUTCOME, HAS_STALE_CAUSES, func.min(runs.c.gate_id), func.count())
    .select_from(LATEST)
    .where(_OF_DATASET, _IN_RANGE)
    .group_by(*_OUTCOME, HAS_STALE_CAUSES)
)
# In a subquery of its own, each end is one step in an index.
_DATE_RANGE = select(
    select(func.min(partitions.c.as_of)).where(_OF_DATASET).scalar_subquery(),
    select(func.max(partitions.c.as_of)).where(_OF_DATASET).scalar_subquery(),
)


class DateOutcome(NamedTuple):
    """The parts of one date or period whose latest runs ended alike."""

    as_of: str
    state: str
    status: str
    closed_day: bool
    has_stale_causes: bool
    gate_id: str  # of one of those runs
    parts: int


class ListingQueries(Queries):
    def newest_partitions(self, dataset: str, skip: int, limit: int) -> Rows:
        """Returns the latest run of each partition, newest date first."""
        return self._page(_NEWEST, dataset, skip, limit)

    def suite_changes(self, dataset: str, skip: int, limit: int) -> Rows:
        """Returns the runs whose suite was not that of the run before, newest first."""
        return self._page(_SUITE_CHANGES, dataset, skip, limit)

    def decisions(self, dataset: str, skip: int, limit: int) -> Rows:
        """Returns the decisions, newest first, each with its run's date and part."""
        return self._page(_DECISIONS, dataset, skip, limit)

    def recent_failures(self, dataset: str, limit: int) -> list[list[FailedCheck]]:
        """Returns the failed checks of each of the newest partitions."""
        query = _NEWEST.with_only_columns(runs.c.failed_checks)
        return [row.failed_checks for row in self._page(query, dataset, 0, limit)]

    def row_counts(self, dataset: str, part: str, limit: int, by_period: bool) -> Rows:
        """Returns one part's newest days, or periods, that have rows to count, oldest first."""
        query = _NEWEST.with_only_columns(
            runs.c.gate_id, runs.c.as_of, runs.c.status, runs.c.row_count
        ).where(partitions.c.part == part, ~runs.c.closed_day, runs.c.row_count.is_not(None))
        query = query.where(of_periods(partitions) == by_period)
        return list(reversed(self._page(query, dataset, 0, limit)))

    def reruns(self, partition: PartitionKey, limit: int) -> Rows:
        """Returns the partition's finished runs, newest first."""
        query = select(*_SUMMARY, runs.c.finished_at)
        query = query.where(within(runs, partition), runs.c.state != STARTED)
        return self._connection.execute(query.order_by(runs.c.number.desc()).limit(limit)).all()

    def date_range(self, dataset: str) -> tuple[str | None, str | None]:
        """Returns the oldest and the newest `as_of` that has a run."""
        oldest, newest = self._connection.execute(_DATE_RANGE, {"dataset": dataset}).one()
        return oldest, newest

    def outcomes(self, dataset: str, first: str, last: str) -> list[DateOutcome]:
        """Returns how the dates from `first` to `last` ended."""
        values = {"dataset": dataset, "first": first, "last": last}
        return [DateOutcome(*row) for row in self._connection.execute(_OUTCOMES, values)]

    def arrivals(self, dataset: str, first: str, last: str, each_part: bool) -> Rows:
        """Returns the latest run of each partition in a range, or only of each `as_of`."""
        values = {"dataset": dataset, "first": first, "last": last}
        return self._connection.execute(_ARRIVALS if each_part else _LAST_ARRIVALS, values).all()

    def _page(self, query: Any, dataset: str, skip: int, limit: int) -> Rows:
        return self._connection.execute(query.offset(skip).limit(limit), {"dataset": dataset}).all()
