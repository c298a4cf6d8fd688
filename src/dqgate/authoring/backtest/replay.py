"""Judges past batches in order, each against those before it, as the gate would have."""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple, Self

from dqgate.checks.by_period import BatchPeriod
from dqgate.errors import NoSuchData
from dqgate.evaluation.earlier_data import EarlierPartition, EarlierPartitions, FindEarlier, Gap
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.history import Earlier, as_earlier_period, earlier_day, memory_key
from dqgate.evaluation.job import Job
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.progress import Progress
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.partition import as_of_text
from dqgate.gate.runs.history import further_as_ofs, to_depth, with_further
from dqgate.gate.runs.past_batches import PastBatch
from dqgate.periods import Periods
from dqgate.reports.model import Report
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec, Suite


class BatchKey(NamedTuple):
    """A replayed day or period, and its part."""

    as_of: str  # as `as_of_text` writes it
    part: str | None

    @classmethod
    def of(cls, batch: PastBatch) -> Self:
        return cls(as_of_text(batch.as_of, batch.time), batch.part)


Reports = dict[BatchKey, Report]
# It returns a batch's options. The data of their refs can be read until the stack is closed.
OptionsOfBatch = Callable[[PastBatch, ExitStack], RunOptions]


class _Judged(NamedTuple):
    batch: PastBatch
    report: Report
    memories: dict[str, Any]


@dataclass(frozen=True)
class _ReplayedHistory:
    """What one batch is compared with."""

    sound: Mapping[str, _Judged]  # the baselines of its part by their `as_of`, oldest first
    period: BatchPeriod | None

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        newest = (self._earlier(one, check, as_of) for one in reversed(list(self.sound.values())))
        further = further_as_ofs(check, self.period) & self.sound.keys()
        others = (self._earlier(self.sound[one], check, as_of) for one in further)
        return with_further(to_depth(check, newest), others)

    def _earlier(self, judged: _Judged, check: CheckSpec, as_of: date | None) -> Earlier | None:
        memory = judged.memories.get(memory_key(check))
        if memory is None:
            return None
        has_failed = not judged.report[check.name].passed
        earlier = earlier_day(judged.batch.as_of, memory, check, as_of, has_failed)
        if self.period and judged.batch.time:
            return as_earlier_period(earlier, judged.batch.time, self.period.own.start)
        return earlier

    def data(self, earlier: Earlier) -> AbstractContextManager[Source]:
        raise NoSuchData("a replay keeps no rows")


class _ReplayedRows:
    """The data of one part's batches so far, of which consumers would have got those that pass."""

    def __init__(self) -> None:
        self._released: deque[tuple[EarlierPartition, int]] = deque()  # with the failures before
        self._failed: list[str] = []
        self._most_wanted = 1

    def add(self, job: Job, report: Report) -> None:
        partition = EarlierPartition(
            data=job.data, day=job.as_of, time=job.as_of_time, part=job.part, options=report.options
        )
        if not report.passed:
            self._failed.append(partition.when)
        elif not report.summary.closed_day:
            self._released.appendleft((partition, len(self._failed)))
            if len(self._released) > self._most_wanted:  # This frees what was downloaded for it.
                self._released.pop()

    def newest(self, count: int) -> EarlierPartitions:
        self._most_wanted = count
        return EarlierPartitions(
            [
                replace(partition, gap=Gap(undecided=tuple(self._failed[failed_before:])))
                for partition, failed_before in self._released
            ]
        )


def replay(
    batches: Sequence[PastBatch],
    suite: Suite,
    periods: Periods | None,
    options_of: OptionsOfBatch,
    progress: Progress,
) -> Reports:
    """Returns the report of each batch that has data."""
    sound: dict[str | None, dict[str, _Judged]] = defaultdict(dict)  # by part
    rows: dict[str | None, _ReplayedRows] = defaultdict(_ReplayedRows)
    reports = {}
    suite = suite.model_copy(update={"causes": False})
    for done, batch in enumerate(batches):
        progress("replaying", done, len(batches))
        if not batch.data:
            continue
        key = BatchKey.of(batch)
        history = _ReplayedHistory(sound[batch.part], BatchPeriod.of(periods, batch.time))
        with ExitStack() as stack:
            job = _job(batch, suite, periods, options_of(batch, stack), rows[batch.part].newest)
            with evaluate(job, history) as evaluation:
                report = reports[key] = evaluation.report
                # Only PASS and WARN are baselines, as nobody can approve a FAIL.
                if report.passed and not report.summary.closed_day:
                    sound[batch.part][key.as_of] = _Judged(batch, report, evaluation.memories)
            if job.reads_own_partitions:
                rows[batch.part].add(job, report)
    return reports


def _job(
    batch: PastBatch,
    suite: Suite,
    periods: Periods | None,
    options: RunOptions,
    find_earlier: FindEarlier,
) -> Job:
    # The suite of --against may be from before a variable was declared.
    var = {name: value for name, value in (options.var or {}).items() if name in suite.vars}
    return prepare_job(
        batch.data,
        suite,
        replace(options, now=batch.now, var=var),
        as_of=batch.as_of,
        as_of_time=batch.time,
        periods=periods,
        part=batch.part,
        find_earlier=find_earlier,
    )
