"""Where each partition stands: its latest run, its current run and its publish target."""

from dataclasses import asdict
from datetime import date
from typing import NamedTuple

from sqlalchemy import exists, func, insert, select, true, update

from dqgate.errors import RunError
from dqgate.gate.ledger.queries.base import (
    CURRENT,
    HAS_STALE_CAUSES,
    IS_HELD,
    LATEST,
    Queries,
    of_periods,
    on_date,
    within,
)
from dqgate.gate.ledger.records import PartitionState
from dqgate.gate.ledger.tables import datasets, dependencies, incidents, partitions, runs
from dqgate.gate.partition import PartitionKey, as_of_text, day_of


class RunNumbers(NamedTuple):
    """The numbers of a partition's latest run, and of the run that consumers get."""

    latest: int
    current: int | None


class PartVerdict(NamedTuple):
    """The latest run of one part of a date."""

    part: str
    number: int
    status: str
    state: str


class PartitionQueries(Queries):
    def state(self, partition: PartitionKey) -> PartitionState | None:
        """Returns where the partition stands, or None if it has no finished run."""
        query = select(partitions).where(within(partitions, partition))
        row = self._connection.execute(query).first()
        if row is None:
            return None
        both = self._find_runs(runs.c.number.in_({row.latest, row.current or row.latest}))
        by_number = {run.number: run for run in both}
        if row.latest not in by_number:
            raise RunError(f"the ledger is damaged: it lacks the newest run of {partition}")
        return PartitionState(
            by_number[row.latest], by_number.get(row.current), row.target, row.published, row.stale
        )

    def save(self, state: PartitionState) -> None:
        partition = state.latest.partition
        values = {
            "latest": state.latest.number,
            "current": state.current.number if state.current else None,
            "target": state.target,
            "published": state.published,
            "stale": state.target_lags,
        }
        row = update(partitions).where(within(partitions, partition))
        if not self._connection.execute(row.values(values)).rowcount:
            self._connection.execute(insert(partitions).values(asdict(partition) | values))

    def mark_lagging(self, partition: PartitionKey) -> None:
        """Records that the partition's target has to be brought up to date."""
        row = update(partitions).where(within(partitions, partition))
        self._connection.execute(row.values(stale=True))

    def set_publication(
        self, partition: PartitionKey, *, target_lags: bool, published: bool
    ) -> None:
        row = update(partitions).where(within(partitions, partition))
        self._connection.execute(row.values(stale=target_lags, published=published))

    def lagging(self) -> dict[PartitionKey, str]:
        """Returns the partitions whose target may be out of date, each with that target's key."""
        rows = self._connection.execute(select(partitions).where(partitions.c.stale == true()))
        return {PartitionKey(row.dataset, row.as_of, row.part): row.target for row in rows}

    def published_in(self, dataset: str, target: str) -> list[PartitionKey]:
        """Returns the partitions that have data in the target, newest first."""
        query = (
            select(partitions.c.dataset, partitions.c.as_of, partitions.c.part)
            .where(partitions.c.dataset == dataset, partitions.c.target == target)
            .where(partitions.c.published)
            .order_by(partitions.c.as_of.desc(), partitions.c.part)
        )
        return [PartitionKey(*row) for row in self._connection.execute(query)]

    def is_date_published(self, partition: PartitionKey, *, in_parts: bool) -> bool:
        """Returns whether the partition's date is published in parts, or else as a whole."""
        query = select(partitions.c.part).where(
            partitions.c.dataset == partition.dataset,
            partitions.c.as_of == partition.as_of,
            partitions.c.published,
            partitions.c.part != "" if in_parts else partitions.c.part == "",
        )
        return self._connection.execute(query.limit(1)).first() is not None

    def is_date_divided_otherwise(self, partition: PartitionKey) -> bool:
        """Returns whether a period's date is published by day, or a whole date by period."""
        query = select(partitions.c.as_of).where(
            partitions.c.dataset == partition.dataset,
            on_date(partitions, partition.day),
            partitions.c.published,
            ~of_periods(partitions) if partition.time else of_periods(partitions),
        )
        return self._connection.execute(query.limit(1)).first() is not None

    def datasets(self) -> list[str]:
        """Returns the datasets that have a finished run."""
        return list(self._connection.scalars(select(datasets.c.dataset)))

    def parts_of_date(self, partition: PartitionKey) -> list[str]:
        """Returns the named parts that have a run on the partition's date."""
        query = select(partitions.c.part).where(
            partitions.c.dataset == partition.dataset, partitions.c.as_of == partition.as_of
        )
        return [part for part in self._connection.scalars(query) if part]

    def newest_released_date(self, dataset: str) -> str | None:
        """Returns the newest date of which consumers can get any part."""
        query = (
            select(partitions.c.as_of)
            .select_from(CURRENT)
            .where(partitions.c.dataset == dataset, ~runs.c.closed_day)
            .order_by(partitions.c.as_of.desc())
        )
        found: str | None = self._connection.scalar(query.limit(1))
        return found

    def newest_date_finished_at(self, dataset: str) -> str | None:
        """Returns when the last run of the dataset's newest date finished."""
        own = partitions.c.dataset == dataset
        newest = self._connection.scalar(select(func.max(partitions.c.as_of)).where(own))
        query = select(func.max(runs.c.finished_at)).select_from(LATEST)
        found: str | None = self._connection.scalar(query.where(own, partitions.c.as_of == newest))
        return found

    def verdicts_if_newest(self, partition: PartitionKey) -> list[PartVerdict]:
        """Returns each part's verdict on this date, or nothing if the dataset has a later date.

        Closed days do not count.
        """
        verdicts = (
            select(runs.c.part, runs.c.number, runs.c.status, runs.c.state)
            .select_from(LATEST)
            .where(partitions.c.dataset == partition.dataset, ~runs.c.closed_day)
        )
        later = verdicts.where(partitions.c.as_of > partition.as_of)
        if self._connection.execute(later.limit(1)).first():
            return []
        rows = self._connection.execute(verdicts.where(partitions.c.as_of == partition.as_of))
        return [PartVerdict(*row) for row in rows]

    def newest_dates(self, dataset: str, count: int) -> list[date]:
        """Returns so many of the newest dates that have a run, oldest first."""
        newest = select(partitions.c.as_of).where(partitions.c.dataset == dataset).distinct()
        newest = newest.order_by(partitions.c.as_of.desc())
        found: set[date] = set()
        older = newest
        # Each query skips the remaining periods of the dates that are known.
        while page := list(self._connection.scalars(older.limit(count - len(found)))):
            found.update(map(day_of, page))
            older = newest.where(partitions.c.as_of < as_of_text(min(found)))
        return sorted(found)

    def recent_and_unsettled(self, dataset: str, since: date) -> list[RunNumbers]:
        """Returns the partitions from a date on, and older ones that are undecided or stale."""
        own = partitions.c.dataset == dataset
        first = as_of_text(since)
        undecided = select(incidents.c.as_of).where(
            incidents.c.dataset == dataset,
            incidents.c.closed_at.is_(None),
            incidents.c.as_of < first,
        )
        numbers = select(partitions.c.latest, partitions.c.current).where(own)
        queries = [
            numbers.where(partitions.c.as_of >= first),
            numbers.where(partitions.c.as_of.in_(undecided)),
        ]
        # The concatenation keeps the database off an index that lists all the dataset's runs.
        held = select(runs.c.as_of).where(IS_HELD, runs.c.dataset.concat("") == dataset)
        queries.append(numbers.where(partitions.c.as_of.in_(held)))
        # This reads all the dataset's current runs, so it is left out where none can be stale.
        if self._connection.scalar(select(exists().where(dependencies.c.dataset == dataset))):
            queries.append(
                numbers.select_from(CURRENT).where(partitions.c.as_of < first, HAS_STALE_CAUSES)
            )
        rows = (row for query in queries for row in self._connection.execute(query).all())
        return list({RunNumbers(*row) for row in rows})
