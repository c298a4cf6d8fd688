"""Makes the job of a call that names a dataset, from its settings and its earlier runs."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Self

from dqgate.errors import UsageError
from dqgate.evaluation.earlier_data import no_history
from dqgate.evaluation.job import Job
from dqgate.evaluation.parsing import parse_date
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.progress import Progress
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.commit import Committer
from dqgate.gate.context import GateContext
from dqgate.gate.layout import partition_to_run, present_layout
from dqgate.gate.partition import PartitionKey, dataset_id, part_id
from dqgate.gate.runs.batch_time import BatchTime
from dqgate.gate.runs.history import LedgerHistory
from dqgate.gate.runs.references import References
from dqgate.gate.settings.options import with_dataset_data, with_dataset_settings
from dqgate.periods import Periods
from dqgate.suite.model import SuiteLike


@dataclass(frozen=True)
class Batch:
    """Which data a call is of. A run states a whole partition, and `check` may state less."""

    dataset: str | None
    as_of: date | str | None  # a date, which `check` may be given with a time that is not used
    time: datetime | None = None  # the start, in UTC, of a period that is shorter than a day
    part: str | None = None

    @classmethod
    def of(cls, partition: PartitionKey) -> Self:
        return cls(partition.dataset, partition.day, partition.time, partition.part or None)

    @classmethod
    def named(
        cls, context: GateContext, dataset: str | None, as_of: date | str | None, part: str | None
    ) -> Self:
        """Returns the batch of a call that records nothing. Raises `UsageError`."""
        if dataset is None:
            return cls(None, as_of, part=part)
        layout = present_layout(context, dataset_id(dataset))
        if as_of is None or not layout.periods:
            return cls(dataset, as_of, part=part_id(part) or None)
        partition, _ = partition_to_run(context, dataset, as_of, part, layout)
        return cls.of(partition)

    def periods(self, context: GateContext) -> Periods | None:
        """Returns how its dataset divides a day, if the batch is of a period."""
        return present_layout(context, self.dataset).periods if self.dataset and self.time else None

    def history(self, context: GateContext) -> LedgerHistory | None:
        """Returns the earlier runs of its dataset and part, if it has a dataset."""
        if self.dataset is None:
            return None
        return LedgerHistory(context, self.dataset, self.part or "", self.time)


def job_for(
    committer: Committer,
    batch: Batch,
    data: Any,
    suite: SuiteLike | None,
    options: RunOptions,
    stack: ExitStack,
    progress: Progress,
) -> Job:
    """Returns the batch's job. Data from the store can be read until `stack` is closed."""
    project = committer.context.project
    if suite is None:
        if batch.dataset is None:
            raise UsageError("say which suite: --suite NAME, such as eod_prices or a path")
        suite = project.suite_of(batch.dataset)
    data, options = with_dataset_data(project, batch.dataset, data, options)
    references = _references(committer, batch, stack)
    options = with_dataset_settings(project, batch.dataset, options)
    options = _with_refs_resolved(options, references, is_replayed=False)
    job = prepare_job(
        data,
        suite,
        options,
        as_of=batch.as_of,
        as_of_time=batch.time,
        periods=batch.periods(committer.context),
        part=batch.part,
        find_earlier=references.own_partitions if batch.dataset else no_history,
        progress=progress,
    )
    return replace(job, notes=(*references.notes, *job.notes), warnings=tuple(references.warnings))


def resolve_options(
    committer: Committer, batch: Batch, options: RunOptions, stack: ExitStack
) -> RunOptions:
    """Returns a replayed batch's options, with the dataset's settings and its refs looked up."""
    options = with_dataset_settings(committer.context.project, batch.dataset, options)
    return _with_refs_resolved(options, _references(committer, batch, stack), is_replayed=True)


def _references(committer: Committer, batch: Batch, stack: ExitStack) -> References:
    time = None
    if batch.as_of is not None:
        time = BatchTime(parse_date(batch.as_of), batch.time, batch.periods(committer.context))
    return References(committer, batch.dataset, batch.part or "", time, stack)


def _with_refs_resolved(
    options: RunOptions, references: References, is_replayed: bool
) -> RunOptions:
    given = options.ref or {}
    refs = {name: references.resolved(name, data, is_replayed) for name, data in given.items()}
    return replace(options, ref=refs)
