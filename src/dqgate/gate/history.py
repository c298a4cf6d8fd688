"""Baselines from the ledger."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import or_, select

from dqgate.checks.base import HistoryCheck, Past
from dqgate.evaluation.history import Earlier, memory_key
from dqgate.gate.ledger.connection import Ledger
from dqgate.gate.ledger.tables import memories, partitions, runs
from dqgate.suite.model import CheckSpec

_MOST_PASSED_OVER = 1000
_ABOUT_A_RUN = ("number", "gate_id", "as_of", "failed_checks", "new_baseline")


@dataclass(frozen=True)
class LedgerHistory:
    ledger: Ledger
    dataset: str
    part: str

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        assert isinstance(check.params, HistoryCheck)
        if not self.ledger.exists():
            return []
        depth, last_passed = check.params.depth, check.baseline == "last_passed"
        sound = (
            select(*(runs.c[name] for name in _ABOUT_A_RUN))
            .join_from(partitions, runs, partitions.c.current == runs.c.number)
            .where(partitions.c.dataset == self.dataset, partitions.c.part == self.part)
            .where(partitions.c.as_of < (as_of or date.max).isoformat())
            .where(or_(runs.c.state == "released", runs.c.new_baseline), ~runs.c.closed_day)
            .order_by(partitions.c.as_of.desc())
            .limit(depth + _MOST_PASSED_OVER * last_passed)
        )

        def failed(run: Any) -> bool:
            return not run.new_baseline and any(c["name"] == check.name for c in run.failed_checks)

        with self.ledger.reading() as connection:
            rows = connection.execute(sound)
            found = [run for run in rows if not (last_passed and failed(run))][:depth]
            own = (
                memories.c.run.in_([run.number for run in found]),
                memories.c.key == memory_key(check),
            )
            kept = {row.run: row.memory for row in connection.execute(select(memories).where(*own))}
        earlier = []
        for run in (run for run in found if run.number in kept):
            day = date.fromisoformat(run.as_of)
            age = (as_of - day).days if as_of else None
            past = Past(kept[run.number], f"on {day}", day, age or 0, failed(run))
            earlier.append(
                Earlier(past, {"as_of_date": run.as_of, "age_days": age, "gate_id": run.gate_id})
            )
        return earlier
