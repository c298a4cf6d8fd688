"""Runs checks on broken copies, through the normal evaluation."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from dqgate.authoring.prove.copies import Copy
from dqgate.authoring.prove.copying import reading_of_copy, write_copy
from dqgate.authoring.prove.faults import NO_FAULT, Fault
from dqgate.checks.base import EarlierSummary, HistoryCheck
from dqgate.checks.hints import ProofContext, ProofHints
from dqgate.columns import EVERY_COLUMN, Column
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError
from dqgate.evaluation.earlier_data import BatchReading, EarlierData, EarlierPartition
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.history import Earlier, Memory, memory_key
from dqgate.evaluation.job import Job
from dqgate.evaluation.progress import quiet
from dqgate.reports.model import CheckResult
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec

SAMPLE_ROWS = 20_000
STEADY_DAYS = 28  # of the history for a check that learns from many batches
Results = dict[str, CheckResult]


def with_checks(job: Job, checks: Iterable[CheckSpec]) -> Job:
    """Returns the job with these checks alone, and without progress or a search for causes."""
    suite = job.suite.model_copy(update={"checks": tuple(checks), "causes": False})
    return replace(job, suite=suite, progress=quiet)


@dataclass
class _HealthyHistory:
    """A history in which each earlier batch was the healthy copy."""

    memories: dict[str, Memory] = field(default_factory=dict)

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        if (memory := self.memories.get(memory_key(check))) is None:
            return []
        label = "in the healthy data"
        facts = {"source": "the healthy data"}
        if not check.params.type_traits.learns_from_history:
            return [Earlier(EarlierSummary(memory, label), facts)]
        ages = range(1, STEADY_DAYS + 1)
        return [
            Earlier(EarlierSummary(memory, label, as_of and as_of - timedelta(age), age), facts)
            for age in ages
        ]

    def data(self, earlier: Earlier) -> AbstractContextManager[Source]:
        raise LookupError("no cause is looked for in a copy")


class Harness:
    """Holds the copies of one batch, and runs checks on them with a fault.

    Large data has two copies, `sample` and `whole`. For small data these are the same.
    """

    def __init__(self, job: Job, folder: Path, engine: DuckEngine, seed: int) -> None:
        self.job = job
        self.engine = engine
        self.seed = seed
        path = folder / "whole.parquet"
        self.batch, view = write_copy(job, path)
        self.whole = self.sample = Copy.at(path, engine, seed, view)
        self.whole.in_json = frozenset(c.name for c in self.batch.layout if c.json_structure)
        if self.whole.rows > 2 * SAMPLE_ROWS:
            self.sample = self.whole.sampled(SAMPLE_ROWS, engine)
        self.constants = {n for n, spec in job.reading.columns.items() if spec.value is not None}
        self.columns = {  # those that a fault can change
            column.name: column
            for column in self.batch.layout
            if not column.stand_in and column.name not in self.constants
        }
        names = [*self.batch.columns, *self.columns]
        self._by_spelling = {name: column for name in names if (column := self.column(name))}
        self.today = job.as_of or job.now.date()
        self._on_copy = replace(job, reading=reading_of_copy(job, self.batch), where=None)
        self._histories = {self.sample: _HealthyHistory(), self.whole: _HealthyHistory()}

    def column(self, name: str) -> Column | None:
        """Returns a column by any of the suite's spellings, if a fault can change it."""
        found = self.batch.columns.get(name)
        return self.columns.get(found.name if found else name)

    def read_by(self, spec: CheckSpec) -> list[Column]:
        """Returns the columns that a check may read and that a fault can change."""
        names = [*spec.needs(), *spec.mentions()]
        if EVERY_COLUMN in names or not names or spec.params.type_traits.runs_a_query:
            names += self.columns
        return list(dict.fromkeys(filter(None, map(self.column, names))))

    def hints(self, spec: CheckSpec) -> ProofHints:
        """Returns what a check says about how to make it fail."""
        spellings = self.batch.columns
        needed = {spellings[name].name for name in spec.needs() if name in spellings}
        context = ProofContext(
            today=self.today,
            columns=self._by_spelling,
            layout=list(self.columns.values()),
            read=self.read_by(spec),
            constants_read=sorted(needed) if needed <= self.constants else [],
            has_where=bool(spec.where),
            tolerance=spec.tolerance,
            critical_above=spec.critical_above,
        )
        return spec.params.proof_hints(context)

    def fetch_one(self, select: str, rest: str = "") -> tuple[Any, ...]:
        """Returns the values of some aggregates over the sample."""
        [row] = self.engine.fetch(f"SELECT {select} FROM {self.sample.scan} {rest}").rows
        return row

    def previous_tables(self, spec: CheckSpec) -> list[EarlierData]:
        """Returns the tables such as `previous` that a check reads."""
        tables = (self.job.earlier_refs.get(name) for name in spec.refs())
        return [table for table in tables if table and table.read_as]

    def _refs(self, copy: Copy, is_repeated: bool) -> dict[str, Source]:
        """Returns the refs, with the healthy copy in place of each previous table that is absent.

        With `is_repeated`, it takes the place of the others too.
        """
        refs = dict(self.job.refs)
        for name, table in self.job.earlier_refs.items():
            if table.read_as and (is_repeated or not table.partitions):
                healthy = EarlierPartition(data=copy.broken(NO_FAULT), day=self.today)
                read_as = BatchReading(self._on_copy.reading, where=None)
                refs[name] = EarlierData.of("the healthy data", [healthy], read_as=read_as)
        return refs

    def run(
        self, checks: Sequence[CheckSpec], fault: Fault, copy: Copy, is_repeated: bool = False
    ) -> Results:
        """Returns the results of the checks, and of failed guards, on a copy with a fault.

        With `is_repeated`, the earlier partitions hold the healthy rows of this same batch.
        """
        job = with_checks(self._on_copy, checks)
        job = replace(job, data=copy.broken(fault), refs=self._refs(copy, is_repeated))
        with evaluate(job, self._histories[copy]) as evaluation:
            if fault is NO_FAULT:
                self._histories[copy].memories |= evaluation.memories
            results = {result.name: result for result in evaluation.report.checks}
        # An unreadable copy fails a guard, and the fault would wrongly count as caught.
        if evaluation.measurer is None and not fault.cut_short:
            raise RunError(f"cannot read the copy with {fault.text}")
        return results

    def control(self, checks: Sequence[CheckSpec], copy: Copy) -> Results:
        """Returns the results on the unbroken copy, which is also its own baseline."""
        results = self.run(checks, NO_FAULT, copy) if checks else {}
        if again := [check for check in checks if isinstance(check.params, HistoryCheck)]:
            results |= self.run(again, NO_FAULT, copy)
        return results

    def copy_for(self, spec: CheckSpec) -> Copy:
        """Returns the sample if a check's verdict does not depend on the other rows, else all."""
        depends_on_size = spec.tolerance or isinstance(spec.critical_above, int)
        if depends_on_size or (spec.filter and spec.filter.has_subquery):
            return self.whole
        return self.sample if self.hints(spec).suits_a_sample else self.whole

    def found_fault(self, spec: CheckSpec, result: CheckResult) -> bool:
        """Returns whether a check failed for what it saw. Even a useless one fails on nothing."""
        if result.outcome != "failed" or result.details.get("violations") == 0:
            return False
        has_no_value = "value" in result.details and result.details["value"] is None
        return not (has_no_value and self.hints(spec).fails_without_a_value)
