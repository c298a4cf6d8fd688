"""Incidents. A partition has one open incident for as long as it awaits a decision."""

from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import and_, func, insert, select, update

from dqgate.gate.ledger.queries.base import Queries, within
from dqgate.gate.ledger.records import FailedCheck, Record, timestamp
from dqgate.gate.ledger.tables import datasets, incidents, partitions, runs
from dqgate.gate.partition import PartitionKey

# Naming the datasets lets the index skip the closed incidents.
_OPEN = and_(incidents.c.dataset.in_(select(datasets.c.dataset)), incidents.c.closed_at.is_(None))


class WaitingRun(NamedTuple):
    """The latest run of a partition that awaits a decision."""

    gate_id: str
    dataset: str
    part: str
    as_of: str
    failed_checks: list[FailedCheck]
    opened_at: str


class IncidentQueries(Queries):
    def open_id(self, partition: PartitionKey) -> str | None:
        """Returns the id of the partition's open incident."""
        query = select(incidents.c.id).where(_open_for(partition))
        found: str | None = self._connection.scalar(query)
        return found

    def open(self, run: Record) -> None:
        """Opens an incident, whose id is the run's gate id."""
        values = {"id": run.gate_id, "opened_at": timestamp(), **asdict(run.partition)}
        self._connection.execute(insert(incidents).values(values))

    def close(self, run: Record) -> None:
        """Closes the open incident of the run's partition."""
        incident = update(incidents).where(_open_for(run.partition))
        self._connection.execute(incident.values(closed_at=timestamp(), closed_by=run.gate_id))

    def count_open(self) -> int:
        query = select(func.count()).select_from(incidents).where(_OPEN)
        return self._connection.scalar(query) or 0

    def waiting_runs(self, skip: int, limit: int) -> list[WaitingRun]:
        """Returns a page of the runs that await a decision, oldest date first."""
        order = ("as_of", "opened_at", "id")
        oldest = select(incidents).where(_OPEN).order_by(*(incidents.c[name] for name in order))
        page = oldest.offset(skip).limit(limit).subquery()
        query = (
            select(runs.c.gate_id, runs.c.dataset, runs.c.part, runs.c.as_of)
            .add_columns(runs.c.failed_checks, page.c.opened_at)
            .where(*(partitions.c[name] == page.c[name] for name in ("dataset", "part", "as_of")))
            .where(partitions.c.latest == runs.c.number)
            .order_by(*(page.c[name] for name in order))
        )
        return [WaitingRun(*row) for row in self._connection.execute(query)]


def _open_for(partition: PartitionKey) -> Any:
    return and_(within(incidents, partition), incidents.c.closed_at.is_(None))
