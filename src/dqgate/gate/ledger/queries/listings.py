"""The lists on a dataset's pages. No query reads more than a page shows."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select

from dqgate.gate.ledger.queries.base import IS_HELD, Queries, within
from dqgate.gate.ledger.records import STARTED
from dqgate.gate.ledger.tables import datasets, decisions, dependencies, incidents, partitions, runs
from dqgate.gate.partition import PartitionKey, day_of

Rows = Sequence[Any]  # each row has the selected columns as attributes

# The queries are built once, since building one takes about as long as running it.
_DATASET = bindparam("dataset", type_=runs.c.dataset.type)
_OF_DATASET = partitions.c.dataset == _DATASET
_SUMMARY = [
    runs.c[name]
    for name in ("gate_id", "as_of", "part", "state", "status", "closed_day", "row_count")
]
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
_PARTITIONS = select(partitions.c.latest, partitions.c.as_of, partitions.c.part).where(
    _OF_DATASET, _IN_RANGE
)
_LAST_ARRIVALS = select(
    runs.c.number, runs.c.as_of, runs.c.part, runs.c.settings, runs.c.closed_day
).where(
    runs.c.number.in_(
        select(func.max(partitions.c.latest))
        .where(_OF_DATASET, _IN_RANGE)
        .group_by(partitions.c.as_of)
    )
)
# In a subquery of its own, each end is one step in an index.
_DATE_RANGE = select(
    select(func.min(partitions.c.as_of)).where(_OF_DATASET).scalar_subquery(),
    select(func.max(partitions.c.as_of)).where(_OF_DATASET).scalar_subquery(),
)
_NEWEST_DATES = select(
    datasets.c.dataset,
    select(func.max(partitions.c.as_of))
    .where(partitions.c.dataset == datasets.c.dataset)
    .scalar_subquery(),
)
# Each step finds the next part in the index, and so passes over all the dates of the one before.
_FIRST_PART = select(func.min(partitions.c.part).label("part")).where(_OF_DATASET)
_part = _FIRST_PART.cte("parts", recursive=True)
_NEXT_PART = _FIRST_PART.where(partitions.c.part > _part.c.part).scalar_subquery()
_parts = _part.union_all(select(_NEXT_PART).where(_part.c.part.is_not(None)))
_PARTS = select(_parts.c.part).where(_parts.c.part.is_not(None))
_WAITING = select(
    select(func.count())
    .where(incidents.c.dataset == _DATASET, incidents.c.closed_at.is_(None))
    .scalar_subquery(),
    # The concatenation keeps the database off an index that lists all the dataset's runs.
    select(func.count()).where(IS_HELD, runs.c.dataset.concat("") == _DATASET).scalar_subquery(),
)


class LatestRun(NamedTuple):
    """A partition's latest run. The last two fields are of the last run of its date or period."""

    number: int
    as_of: str
    part: str
    settings: dict[str, Any]
    closed_day: bool


class ListingQueries(Queries):
    def suite_changes(self, dataset: str, skip: int, limit: int) -> Rows:
        """Returns the runs whose suite was not that of the run before, newest first."""
        return self._page(_SUITE_CHANGES, dataset, skip, limit)

    def decisions(self, dataset: str, skip: int, limit: int) -> Rows:
        """Returns the decisions, newest first, each with its run's date and part."""
        return self._page(_DECISIONS, dataset, skip, limit)

    def reruns(self, partition: PartitionKey, limit: int) -> Rows:
        """Returns the partition's finished runs, newest first."""
        query = select(*_SUMMARY, runs.c.finished_at)
        query = query.where(within(runs, partition), runs.c.state != STARTED)
        return self._connection.execute(query.order_by(runs.c.number.desc()).limit(limit)).all()

    def date_range(self, dataset: str) -> tuple[str | None, str | None]:
        """Returns the oldest and the newest `as_of` that has a run."""
        oldest, newest = self._connection.execute(_DATE_RANGE, {"dataset": dataset}).one()
        return oldest, newest

    def newest_dates(self, names: Collection[str] | None = None) -> dict[str, date]:
        """Returns the newest date of each dataset that has a run, or of each of these."""
        query = (
            _NEWEST_DATES if names is None else _NEWEST_DATES.where(datasets.c.dataset.in_(names))
        )
        rows = self._connection.execute(query)
        return {dataset: day_of(as_of) for dataset, as_of in rows if as_of}

    def arrivals(self, dataset: str, first: str, last: str, each_part: bool) -> list[LatestRun]:
        """Returns the latest run of each partition in a range, or only of each `as_of`."""
        values = {"dataset": dataset, "first": first, "last": last}
        newest = [LatestRun(*row) for row in self._connection.execute(_LAST_ARRIVALS, values)]
        if not each_part:
            return newest
        # A run's settings list all the parts, so they are read only once for each `as_of`.
        of_date = {run.as_of: run for run in newest}
        return [
            LatestRun(number, as_of, part, of_date[as_of].settings, of_date[as_of].closed_day)
            for number, as_of, part in self._connection.execute(_PARTITIONS, values)
            if as_of in of_date  # Another run may have finished between the two queries.
        ]

    def parts(self, dataset: str) -> list[str]:
        """Returns the parts that have a run. "" stands for dates that are not divided."""
        return list(self._connection.scalars(_PARTS, {"dataset": dataset}))

    def count_waiting(self, dataset: str) -> tuple[int, int]:
        """Returns how many of the dataset's runs are in quarantine, and how many have held rows."""
        quarantined, held = self._connection.execute(_WAITING, {"dataset": dataset}).one()
        return quarantined, held

    def dependencies(self) -> list[tuple[str, str]]:
        """Returns each dataset with each one that any of its runs is directly built on."""
        return [tuple(row) for row in self._connection.execute(select(dependencies))]

    def _page(self, query: Any, dataset: str, skip: int, limit: int) -> Rows:
        return self._connection.execute(query.offset(skip).limit(limit), {"dataset": dataset}).all()
