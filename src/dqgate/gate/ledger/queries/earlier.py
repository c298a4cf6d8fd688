"""The partitions before a batch, from which a run takes the data that it is compared with."""

from typing import Any, NamedTuple

from sqlalchemy import select

from dqgate.gate.ledger.queries.base import LATEST, Queries
from dqgate.gate.ledger.tables import partitions, runs


class PartitionSummary(NamedTuple):
    """What consumers get of one partition."""

    as_of: str
    part: str
    latest_state: str
    latest_number: int
    settings: dict[str, Any]  # of the latest run
    content_hash: str | None  # of the current run; None where consumers get nothing
    closed_day: bool | None


class EarlierQueries(Queries):
    def before(
        self, dataset: str, part: str | None, as_of: str, limit: int
    ) -> list[PartitionSummary]:
        """Returns the partitions of the `limit` newest dates or periods before one, newest first.

        Without a `part`, all parts are returned.
        """
        own = [partitions.c.dataset == dataset, partitions.c.as_of < as_of]
        if part is not None:
            own.append(partitions.c.part == part)
        newest = select(partitions.c.as_of).where(*own).distinct()
        texts = self._connection.scalars(newest.order_by(partitions.c.as_of.desc()).limit(limit))
        first = min(texts, default=None)
        if first is None:
            return []
        current = runs.alias("current_run")
        query = (
            select(partitions.c.as_of, partitions.c.part)
            .add_columns(runs.c.state, runs.c.number, runs.c.settings)
            .add_columns(current.c.content_hash, current.c.closed_day)
            .select_from(LATEST.outerjoin(current, partitions.c.current == current.c.number))
            .where(*own, partitions.c.as_of >= first)
            .order_by(partitions.c.as_of.desc(), partitions.c.part)
        )
        return [PartitionSummary(*row) for row in self._connection.execute(query)]

    def readers_with_a_copy(self, setting: str) -> dict[str, Any]:
        """Returns a setting of each run that has it and still has a snapshot, by gate id."""
        query = select(runs.c.gate_id, runs.c.settings).where(runs.c.snapshot.isnot(None))
        rows = self._connection.execute(query)
        return {gate_id: settings[setting] for gate_id, settings in rows if setting in settings}
