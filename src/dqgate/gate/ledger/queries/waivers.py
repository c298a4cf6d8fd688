"""Waivers, and the runs that each has released."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from sqlalchemy import insert, select, update

from dqgate.gate.ledger.queries.base import Queries
from dqgate.gate.ledger.tables import decisions, runs, waivers
from dqgate.gate.ledger.waiver import WaiverRecord, is_waiver_id, unknown_waiver
from dqgate.gate.partition import PartitionKey


class WaiverQueries(Queries):
    """A list of waivers has the oldest first."""

    def add(self, waiver: WaiverRecord) -> None:
        self._connection.execute(insert(waivers).values(asdict(waiver)))

    def get(self, waiver_id: str) -> WaiverRecord:
        """Returns the waiver with this id. Raises `UnknownWaiver`."""
        found = self.with_ids([waiver_id]) if is_waiver_id(waiver_id) else []
        if not found:
            raise unknown_waiver(waiver_id)
        return found[0]

    def with_ids(self, waiver_ids: Collection[str]) -> list[WaiverRecord]:
        return self._find(waivers.c.waiver_id.in_(waiver_ids))

    def of(self, dataset: str | None) -> list[WaiverRecord]:
        """Returns the waivers of a dataset, or of all, whether or not they are in force."""
        return self._find() if dataset is None else self._find(waivers.c.dataset == dataset)

    def save_revocation(self, waiver: WaiverRecord) -> None:
        names = ("revoked_by", "revoked_at", "revoked_reason")
        self._set(waiver, **{name: getattr(waiver, name) for name in names})

    def mark_end_announced(self, waiver: WaiverRecord) -> None:
        self._set(waiver, is_end_announced=True)

    def releases(self, waiver_ids: Collection[str]) -> list[tuple[str, str, PartitionKey]]:
        """Returns the waiver's id, the gate id and the partition of each run that they approved."""
        query = (
            select(decisions.c.waiver_id, runs.c.gate_id, runs.c.dataset, runs.c.as_of, runs.c.part)
            .join_from(decisions, runs, decisions.c.gate_id == runs.c.gate_id)
            .where(decisions.c.waiver_id.in_(waiver_ids))
        )
        rows = self._connection.execute(query.order_by(runs.c.number))
        return [(waiver_id, gate_id, PartitionKey(*key)) for waiver_id, gate_id, *key in rows]

    def _set(self, waiver: WaiverRecord, **values: Any) -> None:
        row = update(waivers).where(waivers.c.waiver_id == waiver.waiver_id)
        self._connection.execute(row.values(values))

    def _find(self, *conditions: Any) -> list[WaiverRecord]:
        query = select(waivers).where(*conditions).order_by(waivers.c.at, waivers.c.waiver_id)
        return [WaiverRecord(**row) for row in self._connection.execute(query).mappings()]
