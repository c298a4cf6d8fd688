"""Runs checks on broken copies, through the normal evaluation."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from dqgate.authoring.prove.copies import NO_FAULT, Copy, Fault, reading_of_copy, write_copy
from dqgate.checks.base import HistoryCheck, Past
from dqgate.checks.builtin.custom import Condition
from dqgate.checks.builtin.temporal import PartitionMatches
from dqgate.columns import EVERY_COLUMN, Column
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.history import Earlier, Memory, memory_key
from dqgate.evaluation.job import Job, quiet
from dqgate.reports.model import CheckResult
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec

SAMPLE_ROWS = 20_000
STEADY_DAYS = 28  # of the history that an `anomaly` is given
Results = dict[str, CheckResult]
# One bad row fails these, however many good rows stand beside it.
_ROW_BY_ROW = frozenset(
    {
        *("not_null", "range", "close_positive", "close_between_low_high", "allowed_values"),
        *("pattern", "reference", "not_in_future", "unique_key", "schema_required_columns"),
        *("schema_drift", "readable", "not_empty", "valid_values", "all_checks_ran"),
    }
)


def suits_a_sample(spec: CheckSpec) -> bool:
    check = spec.params
    if spec.tolerance or isinstance(spec.critical_above, int):
        return False
    if spec.filter and spec.filter.has_subquery:
        return False
    if isinstance(check, Condition):
        return not (check.parsed.windowed or check.parsed.has_subquery)
    if isinstance(check, PartitionMatches):
        return check.rows == "all"
    return spec.type in _ROW_BY_ROW


def with_checks(job: Job, checks: Iterable[CheckSpec]) -> Job:
    suite = job.suite.model_copy(update={"checks": tuple(checks), "causes": False})
    return replace(job, suite=suite, progress=quiet)


@dataclass
class _HealthyPast:
    """A history in which each earlier batch was the healthy copy."""

    memories: dict[str, Memory] = field(default_factory=dict)

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        if (memory := self.memories.get(memory_key(check))) is None:
            return []
        label, facts = "in the healthy data", {"source": "the healthy data"}
        if check.type != "anomaly" or as_of is None:
            return [Earlier(Past(memory, label), facts)]
        ages = range(1, STEADY_DAYS + 1)
        return [Earlier(Past(memory, label, as_of - timedelta(age), age), facts) for age in ages]

    def data(self, earlier: Earlier) -> AbstractContextManager[Source]:
        raise LookupError("no cause is looked for in a copy")


class Bench:
    """The copies of one batch. Large data has two: a sample, and the whole of it."""

    def __init__(self, job: Job, folder: Path, engine: DuckEngine, seed: int) -> None:
        self.job, self.engine, self.seed = job, engine, seed
        self.batch, view = write_copy(job, path := folder / "whole.parquet")
        self.whole = self.sample = Copy.at(path, engine, seed, view)
        if self.whole.rows > 2 * SAMPLE_ROWS:
            self.sample = self.whole.sampled(SAMPLE_ROWS, engine)
        self.constants = {n for n, spec in job.reading.columns.items() if spec.value is not None}
        self.columns = {  # those that a fault can reach
            column.name: column
            for column in self.batch.layout
            if not column.stand_in and column.name not in self.constants
        }
        self.today = job.as_of or job.now.date()
        self._on_copy = replace(job, reading=reading_of_copy(job, self.batch), where=None)
        self._pasts = {self.sample: _HealthyPast(), self.whole: _HealthyPast()}

    def column(self, name: str | None) -> Column | None:
        """By any of the suite's spellings, if a fault can reach it."""
        found = self.batch.columns.get(name or "")
        return self.columns.get(found.name if found else name or "")

    def read_by(self, spec: CheckSpec) -> list[Column]:
        names = [*spec.needs(), *spec.mentions()]
        if EVERY_COLUMN in names or not names or spec.type == "query":
            names += self.columns
        return list(dict.fromkeys(filter(None, map(self.column, names))))

    def one(self, select: str, copy: Copy | None = None, rest: str = "") -> tuple[Any, ...]:
        return self.engine.fetch(f"SELECT {select} FROM {(copy or self.sample).scan} {rest}").rows[
            0
        ]

    def run(self, checks: Sequence[CheckSpec], fault: Fault, copy: Copy) -> Results:
        job = replace(with_checks(self._on_copy, checks), data=copy.broken(fault))
        with evaluate(job, self._pasts[copy]) as evaluation:
            if fault is NO_FAULT:
                self._pasts[copy].memories |= evaluation.memories
            results = {result.name: result for result in evaluation.report.checks}
        if evaluation.measurer is None and not fault.cut_short:  # or it would count as caught
            raise RunError(f"cannot read the copy with {fault.text}")
        return results

    def control(self, checks: Sequence[CheckSpec], copy: Copy) -> Results:
        """The results on the unbroken copy, which is also its own baseline."""
        results = self.run(checks, NO_FAULT, copy) if checks else {}
        if again := [check for check in checks if isinstance(check.params, HistoryCheck)]:
            results |= self.run(again, NO_FAULT, copy)
        return results

    def copy_for(self, spec: CheckSpec) -> Copy:
        return self.sample if suits_a_sample(spec) else self.whole


def found_fault(result: CheckResult) -> bool:
    """Whether it failed for what it saw. Even an idle check fails when it can see nothing."""
    saw_nothing = result.details.get("violations") == 0 or (
        result.type == "metric" and result.details.get("value", 0) is None
    )
    return result.outcome == "failed" and not saw_nothing
