"""Baselines from the ledger."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import select
from sqlalchemy.engine import Connection

from dqgate.checks.base import HistoryCheck
from dqgate.evaluation.history import Earlier, Memory, earlier_day, memory_key
from dqgate.gate.evidence import Evidence
from dqgate.gate.ledger.records import baselines
from dqgate.gate.ledger.tables import memories, runs
from dqgate.gate.site import Site
from dqgate.sources.opening import Data
from dqgate.suite.model import CheckSpec

_MOST_PASSED_OVER = 1000
_ABOUT_A_RUN = ("gate_id", "as_of", "failed_checks", "new_baseline")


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
            baselines(self.dataset, self.part, (as_of or date.max).isoformat())
            .add_columns(*(runs.c[name] for name in _ABOUT_A_RUN))
            .limit(depth + _MOST_PASSED_OVER * last_passed)
        )

        def remembered(connection: Connection) -> Iterator[Earlier | None]:
            found = connection.execute(sound).all()
            for batch in (found[at : at + depth] for at in range(0, len(found), depth)):
                numbers = memories.c.run.in_([run.number for run in batch])
                own = select(memories).where(numbers, memories.c.key == memory_key(check))
                kept = {row.run: row.memory for row in connection.execute(own)}
                for run in batch:
                    memory = kept.get(run.number)
                    yield None if memory is None else _earlier(run, memory, check, as_of)

        with self.site.ledger.reading() as connection:
            return to_depth(check, remembered(connection))

    @contextmanager
    def data(self, earlier: Earlier) -> Iterator[Data]:
        kept = Evidence(self.site.store, self.site.record(earlier.facts["gate_id"]))
        with TemporaryDirectory(prefix="dqgate-") as scratch:
            yield kept.data(Path(scratch))


def to_depth(check: CheckSpec, batches: Iterable[Earlier | None]) -> list[Earlier]:
    """What a check is held against. `batches` are newest first, and None where it did not run."""
    assert isinstance(check.params, HistoryCheck)
    found, wanted = [], check.params.depth
    for batch in batches:
        passed_over = batch and check.baseline == "last_passed" and batch.past.failed
        # Without `by`, nothing of a batch in which the check failed is of use.
        if batch and (check.by or not passed_over):
            found.append(batch)
        if not (wanted := wanted - (not passed_over)):
            break
    return found


def _earlier(run: Any, memory: Memory, check: CheckSpec, as_of: date | None) -> Earlier:
    named = any(failure["name"] == check.name for failure in run.failed_checks)
    day = earlier_day(date.fromisoformat(run.as_of), memory, check, as_of, named, run.new_baseline)
    return replace(day, facts=day.facts | {"gate_id": run.gate_id})
