"""Approvals, rejections and revocations."""

from dataclasses import asdict, fields

from sqlalchemy import func, insert, select, update

from dqgate.gate.ledger.queries.base import Queries
from dqgate.gate.ledger.records import Decision, State
from dqgate.gate.ledger.tables import decisions, runs


class DecisionQueries(Queries):
    def add(
        self, decision: Decision, state: State | None = None, revoked_with: str | None = None
    ) -> None:
        """Records a decision, and gives its run `state`, which by default is the decided one."""
        self._connection.execute(insert(decisions).values(asdict(decision)))
        run = update(runs).where(runs.c.gate_id == decision.gate_id)
        run = run.values(state=state or decision.state, new_baseline=decision.new_baseline)
        self._connection.execute(run.values(revoked_with=revoked_with))

    def on(self, *gate_ids: str) -> list[Decision]:
        """Returns the decisions on these runs, oldest first."""
        query = select(*(decisions.c[field.name] for field in fields(Decision)))
        query = query.where(decisions.c.gate_id.in_(gate_ids)).order_by(decisions.c.number)
        return [Decision(**row) for row in self._connection.execute(query).mappings()]

    def last_number(self) -> int:
        return self._connection.scalar(select(func.max(decisions.c.number))) or 0

    def gate_ids_after(self, number: int) -> list[str]:
        """Returns the runs with a decision that was recorded after this one, in that order."""
        query = select(decisions.c.gate_id).where(decisions.c.number > number)
        return list(dict.fromkeys(self._connection.scalars(query.order_by(decisions.c.number))))

    def last_on(self, *gate_ids: str) -> Decision | None:
        """Returns the newest decision on any of these runs."""
        made = self.on(*gate_ids)
        return made[-1] if made else None
