"""Gives a check with history its baselines: the dataset's earlier runs in the ledger.

A check that learns from history also gets the summaries that `init` has kept, and the runs in which
its alarm was accepted.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from dqgate.checks.base import EarlierSummary, HistoryCheck
from dqgate.checks.by_period import BatchPeriod
from dqgate.errors import DqgateError, NoSuchData
from dqgate.evaluation.history import (
    Accepted,
    Earlier,
    Memory,
    as_earlier_period,
    earlier_day,
    is_passed_over,
    memory_key,
    same_measure,
)
from dqgate.gate.acceptances import in_force
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.layout import Layout, present_layout
from dqgate.gate.ledger.queries.baselines import BaselineRun, Series
from dqgate.gate.ledger.queries.summaries import SummaryPlace
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import as_of_text, day_of, time_of
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec, Suite

_MOST_PASSED_OVER = 1000  # failed runs that `baseline: last_passed` looks beyond
_FROM_INIT = {"source": "init"}  # among a baseline's facts, in place of a gate id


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
        depth = limit = check.params.depth
        if check.baseline == "last_passed":
            limit += _MOST_PASSED_OVER
        before = as_of_text(as_of, self.time) if as_of else None
        key = memory_key(check)
        layout = present_layout(self.context, self.dataset)
        if as_of and not self.time:  # This is a whole day, whatever the dataset's cadence is now.
            layout = Layout()
        series = series_of(self.dataset, self.part, layout)._replace(check=check.name)
        further = further_as_ofs(check, BatchPeriod.of(layout.periods, self.time))
        learns = check.params.type_traits.learns_from_history
        # A summary is of a whole day's data, and so says nothing of a part or of a period.
        takes_summaries = learns and not self.part and not layout.periods
        with ledger.reading() as transaction:
            newest = transaction.baselines.for_check(series, before, key, limit)
            others = transaction.baselines.among(series, further, key) if further else []
            alarmed = transaction.baselines.accepted(series, before, key, depth) if learns else []
            summaries = []
            if takes_summaries:
                summaries = transaction.summaries.newest(self.dataset, key, before, depth)
        keys = self._keys(check, [*newest, *others, *alarmed])
        with ledger.reading() as transaction:
            reader = _Reader(transaction, self, check, as_of, keys)
            accepted = reader.accepted_among(alarmed)
            found = to_depth(check, reader.batches([*_one_each(newest, accepted), *summaries]))
            if not further:
                return found
            # A new normal at one time of day also bears on the others.
            wanted = [run for run in accepted if run.as_of in further or reader.is_new_normal(run)]
            since = min(further)
            wanted = [run for run in wanted if run.as_of >= since]
            return with_further(found, reader.batches(_one_each(others, wanted)))

    def _keys(self, check: CheckSpec, runs: Sequence[BaselineRun]) -> dict[int, str | None]:
        """Returns the key under which each run has stored what the check measures, by number."""
        # One run of each earlier suite shows under which key that suite stored the same measure.
        examples = {run.suite_hash: run.gate_id for run in runs if not run.has_metrics}
        former_keys = {suite: self._former_key(check, run) for suite, run in examples.items()}
        own_key = memory_key(check)
        return {
            run.number: own_key if run.has_metrics else former_keys[run.suite_hash] for run in runs
        }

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
        if "gate_id" not in earlier.facts:
            raise NoSuchData("`init` keeps a summary of a partition, and none of its rows")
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
        is_failed = batch and is_passed_over(batch.past, check)
        # With `by`, the groups that passed in a failed batch are still of use.
        if batch and (check.by or not is_failed):
            found.append(batch)
        if not is_failed:
            remaining -= 1
        if remaining == 0:
            break
    return found


def _one_each(baselines: list[BaselineRun], accepted: list[BaselineRun]) -> list[BaselineRun]:
    """Returns the newest of these runs for each partition."""
    in_order = sorted([*baselines, *accepted], key=lambda run: run.number)
    return list({run.as_of: run for run in in_order}.values())


class _Reader:
    """Reads what one check has stored of earlier batches, within one transaction."""

    def __init__(
        self,
        transaction: Transaction,
        history: LedgerHistory,
        check: CheckSpec,
        as_of: date | None,
        keys: dict[int, str | None],
    ) -> None:
        self._transaction = transaction
        self._history = history
        self._check = check
        self._as_of = as_of
        self._keys = keys
        self._accepted: dict[int, Accepted] = {}  # by the run's number

    def accepted_among(self, runs: list[BaselineRun]) -> list[BaselineRun]:
        """Returns the runs in which this check's alarm was accepted, and notes how."""
        if not runs:
            return []
        made = self._transaction.acceptances.with_keys([run.gate_id for run in runs])
        for number, memory in self._memories_of(runs).items():
            gate_id = next(run.gate_id for run in runs if run.number == number)
            own = [one for one in made if one.acceptance.gate_id == gate_id]
            if found := in_force(own, self._check.name, str(self._keys[number]), memory):
                self._accepted[number] = "new normal" if found.new_baseline else "once"
        return [run for run in runs if run.number in self._accepted]

    def is_new_normal(self, run: BaselineRun) -> bool:
        return self._accepted.get(run.number) == "new normal"

    def batches(self, stored: Iterable[BaselineRun | SummaryPlace]) -> Iterator[Earlier | None]:
        """Yields each batch, newest first, and None where the check did not run.

        Summaries without a date come last. It reads only as far as the caller goes.
        """
        assert isinstance(self._check.params, HistoryCheck)
        depth = self._check.params.depth
        newest_first = sorted(stored, key=lambda one: one.as_of or "", reverse=True)
        for start in range(0, len(newest_first), depth):
            page = newest_first[start : start + depth]
            of_runs = self._memories_of([one for one in page if isinstance(one, BaselineRun)])
            of_summaries = self._summaries([one for one in page if isinstance(one, SummaryPlace)])
            for one in page:
                if isinstance(one, BaselineRun):
                    memory = of_runs.get(one.number)
                    yield None if memory is None else self._of_run(one, memory)
                else:
                    memory = of_summaries.get(one.position)
                    yield None if memory is None else self._of_summary(one, memory)

    def _memories_of(self, runs: list[BaselineRun]) -> dict[int, Memory]:
        """Returns what each run has stored under its key, by the run's number."""
        keys = {run.number: key for run in runs if (key := self._keys[run.number])}
        metrics = self._transaction.baselines.metrics(list(keys), set(keys.values()))
        return {number: kept for (number, key), kept in metrics.items() if key == keys[number]}

    def _summaries(self, places: list[SummaryPlace]) -> dict[int, Memory]:
        if not places:
            return {}
        positions = [place.position for place in places]
        key = memory_key(self._check)
        return self._transaction.summaries.memories(self._history.dataset, key, positions)

    def _of_run(self, run: BaselineRun, memory: Memory) -> Earlier:
        check = self._check
        has_failed = any(failure["name"] == check.name for failure in run.failed_checks)
        accepted = self._accepted.get(run.number)
        batch = earlier_day(
            day_of(run.as_of), memory, check, self._as_of, has_failed, run.new_baseline, accepted
        )
        if start := time_of(run.as_of):
            batch = as_earlier_period(batch, start, self._history.time)
        return replace(batch, facts=batch.facts | {"gate_id": run.gate_id})

    def _of_summary(self, place: SummaryPlace, memory: Memory) -> Earlier:
        if place.as_of is None:
            return Earlier(EarlierSummary(memory, "in the data that `init` read"), dict(_FROM_INIT))
        batch = earlier_day(day_of(place.as_of), memory, self._check, self._as_of, failed=False)
        return replace(batch, facts=batch.facts | _FROM_INIT)
