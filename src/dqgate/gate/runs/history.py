"""Gives a check with history its baselines: the dataset's earlier runs in the ledger."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from dqgate.checks.base import HistoryCheck
from dqgate.checks.by_period import BatchPeriod
from dqgate.errors import DqgateError
from dqgate.evaluation.history import (
    Earlier,
    Memory,
    as_earlier_period,
    earlier_day,
    memory_key,
    same_measure,
)
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.layout import Layout, present_layout
from dqgate.gate.ledger.queries.baselines import BaselineRun, Series
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import as_of_text, day_of, time_of
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec, Suite

_MOST_PASSED_OVER = 1000  # failed runs that `baseline: last_passed` looks beyond


@dataclass(frozen=True)
class LedgerHistory:
    """The earlier runs of one part of a dataset."""

    context: GateContext
    dataset: str
    part: str
    time: datetime | None = None  # the start of the batch's period, where that is not a whole day

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        """Returns what the check is compared with, newest first."""
        assert isinstance(check.params, HistoryCheck)
        ledger = self.context.ledger
        if not ledger.exists():
            return []
        limit = check.params.depth
        if check.baseline == "last_passed":
            limit += _MOST_PASSED_OVER
        before = as_of_text(as_of, self.time) if as_of else None
        own_key = memory_key(check)
        layout = present_layout(self.context, self.dataset)
        if as_of and not self.time:  # This is a whole day, whatever the dataset's cadence is now.
            layout = Layout()
        series = series_of(self.dataset, self.part, layout)._replace(check=check.name)
        further = further_as_ofs(check, BatchPeriod.of(layout.periods, self.time))
        with ledger.reading() as transaction:
            newest = transaction.baselines.for_check(series, before, own_key, limit)
            others = transaction.baselines.among(series, further, own_key) if further else []
        runs = [*newest, *others]
        # One run of each earlier suite shows under which key that suite stored the same measure.
        examples = {run.suite_hash: run.gate_id for run in runs if not run.has_metrics}
        former_keys = {suite: self._former_key(check, run) for suite, run in examples.items()}
        keys = {
            run.number: own_key if run.has_metrics else former_keys[run.suite_hash] for run in runs
        }
        with ledger.reading() as transaction:

            def batches(of: list[BaselineRun]) -> Iterator[Earlier | None]:
                for run, memory in _stored_metrics(transaction, of, keys, check):
                    yield None if memory is None else _earlier(run, memory, check, as_of, self.time)

            return with_further(to_depth(check, batches(newest)), batches(others))

    def _former_key(self, check: CheckSpec, gate_id: str) -> str | None:
        """Returns the check's key in the suite of an earlier run, which may spell it otherwise."""
        try:
            suite = Suite.load(
                Evidence(self.context.store, self.context.ledger.run(gate_id)).json(SUITE)
            )
        except DqgateError:  # Its suite is gone or needs a plugin, so it is no baseline.
            return None
        enabled = (other for other in suite.checks if other.enabled)
        return next((memory_key(other) for other in enabled if same_measure(check, other)), None)

    @contextmanager
    def data(self, earlier: Earlier) -> Iterator[Source]:
        """Yields the data of an earlier run."""
        kept = Evidence(self.context.store, self.context.ledger.run(earlier.facts["gate_id"]))
        with TemporaryDirectory(prefix="dqgate-") as scratch:
            yield kept.data(Path(scratch))


def series_of(dataset: str, part: str, layout: Layout) -> Series:
    """Returns the partitions that are baselines for those of this layout."""
    return Series(dataset, part, layout.periods.minutes if layout.periods else None)


def further_as_ofs(check: CheckSpec, period: BatchPeriod | None) -> set[str]:
    """Returns the earlier periods that the check looks at besides the newest."""
    choose = check.params.type_traits.further_periods
    if not (period and choose):
        return set()
    return {as_of_text(period.clock(start).date(), start) for start in choose(period)}


def with_further(newest: list[Earlier], further: Iterable[Earlier | None]) -> list[Earlier]:
    """Returns the newest batches, and then the further periods that are not among them."""
    known = {batch.past.as_of_time for batch in newest}
    others = [batch for batch in further if batch and batch.past.as_of_time not in known]
    if not others:
        return newest
    return sorted([*newest, *others], key=lambda batch: batch.facts["as_of_time"], reverse=True)


def to_depth(check: CheckSpec, batches: Iterable[Earlier | None]) -> list[Earlier]:
    """Returns as many of the earlier batches as the check looks back.

    `batches` are newest first, and None where the check did not run.
    """
    assert isinstance(check.params, HistoryCheck)
    found = []
    remaining = check.params.depth
    for batch in batches:
        is_passed_over = batch and check.baseline == "last_passed" and batch.past.failed
        # With `by`, the groups that passed in a failed batch are still of use.
        if batch and (check.by or not is_passed_over):
            found.append(batch)
        if not is_passed_over:
            remaining -= 1
        if remaining == 0:
            break
    return found


def _stored_metrics(
    transaction: Transaction,
    runs: list[BaselineRun],
    keys: dict[int, str | None],
    check: CheckSpec,
) -> Iterator[tuple[BaselineRun, Memory | None]]:
    """Yields what each run stored under its key. It reads only as far as the caller goes."""
    assert isinstance(check.params, HistoryCheck)
    for start in range(0, len(runs), check.params.depth):
        batch = runs[start : start + check.params.depth]
        numbers = [run.number for run in batch]
        wanted = {key for number in numbers if (key := keys[number])}
        metrics = transaction.baselines.metrics(numbers, wanted)
        for run in batch:
            key = keys[run.number]
            yield run, metrics.get((run.number, key)) if key else None


def _earlier(
    run: BaselineRun, memory: Memory, check: CheckSpec, as_of: date | None, time: datetime | None
) -> Earlier:
    has_failed = any(failure["name"] == check.name for failure in run.failed_checks)
    batch = earlier_day(day_of(run.as_of), memory, check, as_of, has_failed, run.new_baseline)
    if start := time_of(run.as_of):
        batch = as_earlier_period(batch, start, time)
    return replace(batch, facts=batch.facts | {"gate_id": run.gate_id})
