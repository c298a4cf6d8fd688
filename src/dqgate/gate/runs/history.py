"""Baselines from the ledger."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.engine import Connection

from dqgate.checks.base import HistoryCheck
from dqgate.errors import DqgateError
from dqgate.evaluation.history import Earlier, Memory, earlier_day, memory_key, same_measure
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.ledger.records import baselines
from dqgate.gate.ledger.tables import memories, runs
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec, Suite

_MOST_PASSED_OVER = 1000
_ABOUT_A_RUN = ("gate_id", "as_of", "failed_checks", "new_baseline", "suite_hash")


@dataclass(frozen=True)
class LedgerHistory:
    site: GateContext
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

        own_key = memory_key(check)
        has_own_key = exists().where(memories.c.run == runs.c.number, memories.c.key == own_key)
        with self.site.ledger.reading() as connection:
            found = connection.execute(sound.add_columns(has_own_key.label("has_own_key"))).all()
        others = {run.suite_hash: run.gate_id for run in found if not run.has_own_key}
        former = {suite: self._former_key(check, gate_id) for suite, gate_id in others.items()}
        keys = {run.number: own_key if run.has_own_key else former[run.suite_hash] for run in found}

        def remembered(connection: Connection) -> Iterator[Earlier | None]:
            for batch in (found[at : at + depth] for at in range(0, len(found), depth)):
                numbers = memories.c.run.in_([run.number for run in batch])
                wanted = memories.c.key.in_({keys[run.number] for run in batch} - {None})
                rows = connection.execute(select(memories).where(numbers, wanted))
                kept = {(row.run, row.key): row.memory for row in rows}
                for run in batch:
                    memory = kept.get((run.number, keys[run.number]))
                    yield None if memory is None else _earlier(run, memory, check, as_of)

        with self.site.ledger.reading() as connection:
            return to_depth(check, remembered(connection))

    def _former_key(self, check: CheckSpec, gate_id: str) -> str | None:
        """Returns the check's key in the suite of an earlier run, which may spell it otherwise."""
        try:
            suite = Suite.load(Evidence(self.site.store, self.site.record(gate_id)).json(SUITE))
        except DqgateError:  # its suite is gone or needs a plugin, so it is no baseline
            return None
        enabled = (other for other in suite.checks if other.enabled)
        return next((memory_key(other) for other in enabled if same_measure(check, other)), None)

    @contextmanager
    def data(self, earlier: Earlier) -> Iterator[Source]:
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
