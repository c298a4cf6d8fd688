"""Baselines from the ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import or_, select

from dqgate.checks.base import HistoryCheck
from dqgate.evaluation.history import Earlier, Memory, earlier_day, memory_key
from dqgate.gate.evidence import Evidence
from dqgate.gate.ledger.tables import memories, partitions, runs
from dqgate.gate.site import Site
from dqgate.sources.opening import Data
from dqgate.suite.model import CheckSpec

_MOST_PASSED_OVER = 1000
_ABOUT_A_RUN = ("number", "gate_id", "as_of", "failed_checks", "new_baseline")


@dataclass(frozen=True)
class LedgerHistory:
    site: Site
    dataset: str
    part: str

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        assert isinstance(check.params, HistoryCheck)
        if not self.site.ledger.exists():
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

        earlier: list[Earlier] = []
        wanted = depth
        with self.site.ledger.reading() as connection:
            found = connection.execute(sound).all()
            while wanted and found:
                batch, found = found[:wanted], found[wanted:]
                numbers = memories.c.run.in_([run.number for run in batch])
                own = select(memories).where(numbers, memories.c.key == memory_key(check))
                kept = {row.run: row.memory for row in connection.execute(own)}
                made = [
                    _earlier(r, kept[r.number], check, as_of) for r in batch if r.number in kept
                ]
                wanted = sum(last_passed and one.past.failed for one in made)
                # Without `by`, nothing of a batch in which the check failed is of use.
                earlier += (e for e in made if check.by or not (last_passed and e.past.failed))
        return earlier

    @contextmanager
    def data(self, earlier: Earlier) -> Iterator[Data]:
        kept = Evidence(self.site.store, self.site.record(earlier.facts["gate_id"]))
        with TemporaryDirectory(prefix="dqgate-") as scratch:
            yield kept.data(Path(scratch))


def _earlier(run: Any, memory: Memory, check: CheckSpec, as_of: date | None) -> Earlier:
    named = any(failure["name"] == check.name for failure in run.failed_checks)
    day = earlier_day(date.fromisoformat(run.as_of), memory, check, as_of, named, run.new_baseline)
    return replace(day, facts=day.facts | {"gate_id": run.gate_id})
