"""What the queries of several subjects share."""

from dataclasses import dataclass, fields
from datetime import date
from typing import Any

from sqlalchemy import Table, Text, and_, cast, func, literal_column, select
from sqlalchemy.engine import Connection

from dqgate.gate.ledger.records import STARTED, Record, RunStub
from dqgate.gate.ledger.tables import datasets, incidents, partitions, runs
from dqgate.gate.partition import PartitionKey, as_of_text, last_as_of_text

# Each partition joined to its newest run, and to the run that consumers get.
LATEST = partitions.join(runs, partitions.c.latest == runs.c.number)
CURRENT = partitions.join(runs, partitions.c.current == runs.c.number)

# Data that the run is built on has been replaced. PostgreSQL cannot compare JSON but as text.
HAS_STALE_CAUSES = cast(runs.c.stale_causes, Text) != literal_column("'[]'")
# The run's held rows await a decision. All gate ids are hexadecimal, and so lie from "0" to "g".
# Unlike IS NOT NULL, that range makes SQLite use the index that has only the few deliveries in it.
IS_HELD = runs.c.remainder_gate_id.between("0", "g") & (runs.c.state == "held")

KEY_COLUMNS = ("dataset", "part", "as_of")
# Many indexes begin with the dataset. A query of all datasets can use one if it names them so.
ALL_DATASETS = select(datasets.c.dataset)
# These join a partition to each of its runs, and to its open incident.
RUN_OF_PARTITION = and_(*(partitions.c[name] == runs.c[name] for name in KEY_COLUMNS))
OPEN_INCIDENT_OF_PARTITION = and_(
    incidents.c.dataset.in_(ALL_DATASETS),
    incidents.c.closed_at.is_(None),
    *(partitions.c[name] == incidents.c[name] for name in KEY_COLUMNS),
)


@dataclass(frozen=True)
class Queries:
    """The base of a subject's queries, which all run in one open transaction."""

    _connection: Connection

    def _find_runs(self, *conditions: Any) -> list[Record]:
        """Returns the finished runs that meet the conditions, newest first."""
        query = select(*(runs.c[field.name] for field in fields(Record)))
        query = query.where(runs.c.state != STARTED, *conditions).order_by(runs.c.number.desc())
        return [Record(**row) for row in self._connection.execute(query).mappings()]

    def _find_stubs(self, condition: Any) -> list[RunStub]:
        """Returns the runs that meet the condition, whether or not they have finished."""
        names = ("gate_id", "number", "dataset", "as_of", "part", "state", "revoked_with")
        query = select(*(runs.c[name] for name in names))
        stubs = []
        for row in self._connection.execute(query.where(condition)):
            partition = PartitionKey(row.dataset, row.as_of, row.part)
            stubs.append(RunStub(row.gate_id, row.number, partition, row.state, row.revoked_with))
        return stubs


def within(table: Table, partition: PartitionKey) -> Any:
    """Returns the condition that a row of the table is of this partition."""
    return and_(
        table.c.dataset == partition.dataset,
        table.c.part == partition.part,
        table.c.as_of == partition.as_of,
    )


def on_date(table: Table, day: date) -> Any:
    """Returns the condition that a row of the table is of this date, or of one of its periods."""
    return table.c.as_of.between(as_of_text(day), last_as_of_text(day))


def of_periods(table: Table) -> Any:
    """Returns the condition that a row of the table is of a period, and not of a whole date."""
    return func.length(table.c.as_of) > len(as_of_text(date.min))
