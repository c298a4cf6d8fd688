"""Alarms that people have accepted as expected."""

from collections.abc import Collection

from sqlalchemy import insert, select

from dqgate.gate.ledger.acceptance import Acceptance, KeyedAcceptance
from dqgate.gate.ledger.queries.base import Queries
from dqgate.gate.ledger.tables import acceptances


class AcceptanceQueries(Queries):
    """A list of acceptances has the oldest first."""

    def add(self, key: str, acceptance: Acceptance) -> None:
        values = acceptance.to_dict()
        values["check_name"] = values.pop("check")
        self._connection.execute(insert(acceptances).values(key=key, **values))

    def on(self, gate_id: str) -> list[Acceptance]:
        return [one.acceptance for one in self.with_keys([gate_id])]

    def with_keys(self, gate_ids: Collection[str]) -> list[KeyedAcceptance]:
        """Returns the acceptances on these runs, each with the key of its check's memory."""
        query = select(acceptances).where(acceptances.c.gate_id.in_(gate_ids))
        return [
            KeyedAcceptance(
                row.key,
                Acceptance(
                    gate_id=row.gate_id,
                    check=row.check_name,
                    new_baseline=row.new_baseline,
                    by=row.by,
                    at=row.at,
                    reason=row.reason,
                    inherited_from=row.inherited_from,
                ),
            )
            for row in self._connection.execute(query.order_by(acceptances.c.number))
        ]
