"""Incidents. A partition has one open incident for as long as it awaits a decision."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import and_, insert, select, update

from dqgate.gate.ledger.queries.base import Queries, within
from dqgate.gate.ledger.records import Record, timestamp
from dqgate.gate.ledger.tables import incidents
from dqgate.gate.partition import PartitionKey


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


def _open_for(partition: PartitionKey) -> Any:
    return and_(within(incidents, partition), incidents.c.closed_at.is_(None))
