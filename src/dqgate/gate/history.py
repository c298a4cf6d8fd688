"""Baselines from the ledger."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import or_, select

from dqgate.evaluation.history import Baseline, memory_key
from dqgate.gate.ledger.connection import Ledger
from dqgate.gate.ledger.tables import memories, partitions, runs
from dqgate.suite.model import CheckSpec

_MOST_PASSED_OVER = 1000


@dataclass(frozen=True)
class LedgerHistory:
    ledger: Ledger
    dataset: str
    part: str

    def baseline_for(self, check: CheckSpec, as_of: date | None) -> Baseline | None:
        if not self.ledger.exists():
            return None
        sound = or_(runs.c.state == "released", runs.c.new_baseline)
        earlier = (
            select(
                runs.c.number,
                runs.c.gate_id,
                runs.c.as_of,
                runs.c.failed_checks,
                runs.c.new_baseline,
            )
            .join_from(partitions, runs, partitions.c.current == runs.c.number)
            .where(partitions.c.dataset == self.dataset, partitions.c.part == self.part)
            .where(partitions.c.as_of < (as_of or date.max).isoformat())
            .where(sound, ~runs.c.closed_day)
            .order_by(partitions.c.as_of.desc())
            .limit(_MOST_PASSED_OVER if check.baseline == "last_passed" else 1)
        )
        with self.ledger.reading() as connection:
            for run in connection.execute(earlier).all():
                failed = any(found["name"] == check.name for found in run.failed_checks)
                if check.baseline == "last_passed" and failed and not run.new_baseline:
                    continue
                kept = memories.c.run == run.number, memories.c.key == memory_key(check)
                if (memory := connection.scalar(select(memories.c.memory).where(*kept))) is None:
                    return None
                age = as_of and (as_of - date.fromisoformat(run.as_of)).days
                facts = {"as_of_date": run.as_of, "age_days": age, "gate_id": run.gate_id}
                return Baseline(memory, f"on {run.as_of}", facts)
        return None
