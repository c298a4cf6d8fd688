"""A dataset's newest released partitions, from the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dqgate.authoring.suggest.partitions import Batch, reading_from
from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.layout import Layout
from dqgate.gate.partition import dataset_id, part_id
from dqgate.gate.runs.history import series_of
from dqgate.gate.views.sensitive_columns import Marks, current_marks
from dqgate.suite.model import SuiteLike
from dqgate.wording import counted


@dataclass(frozen=True)
class Released:
    batches: list[Batch]  # oldest first
    newest: Evidence
    notes: list[str]
    marked: list[str]  # as sensitive by the dataset's current suite, which no run may have used

    def reading(self, suite: SuiteLike | None, sensitive: Sequence[str]) -> dict[str, Any]:
        """Returns how the newest run read its data, or how the given suite would."""
        return reading_of_run(self.newest, suite, [*self.marked, *sensitive])


def released(
    context: GateContext, dataset: str, part: str | None, last: int, scratch: Path
) -> Released:
    """Returns the `last` partitions that passed. One that was merely approved is left out."""
    dataset = dataset_id(dataset)
    part = part_id(part)
    found = []
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            layout = Layout.recorded_in(transaction.layouts.of_newest_date(dataset) or {})
            found = transaction.baselines.newest(series_of(dataset, part, layout), last)
    if not found:
        raise UsageError(f"{dataset} has no released partition; `dqgate status` lists the runs")
    batches = []
    evidence = []
    lost = []  # why each unreadable partition is left out
    for run in sorted(found, key=lambda run: run.partition):
        kept = Evidence(context.store, run)
        try:
            batches.append(batch_of(kept, scratch))
        except UsageError as error:
            lost.append(str(error))
            continue
        evidence.append(kept)
    if not batches:
        raise UsageError(f"no partition of {dataset} can be read again: {lost[-1]}")
    notes = [f"{counted(len(lost), 'partition')} left out, such as: {lost[-1]}"] if lost else []
    return Released(batches, evidence[-1], notes, marked_columns(current_marks(context, dataset)))


def batch_of(kept: Evidence, scratch: Path) -> Batch:
    """Returns the data of a run. Raises `UsageError` if it cannot be read again."""
    if kept.is_filtered():
        raise UsageError(f"run {kept.run.gate_id} checked only some rows, with --where")
    partition = kept.run.partition
    return Batch(replace(kept.data(scratch), label=str(partition)), partition.day)


def marked_columns(marks: Marks | None) -> list[str]:
    """Returns the columns that the dataset's current suite marks as sensitive."""
    # A suite that cannot be loaded may be the very reason why a new one is asked for.
    return [name for name, spec in (marks or Marks()).columns.items() if not spec.optional]


def reading_of_run(
    kept: Evidence, suite: SuiteLike | None, sensitive: Sequence[str]
) -> dict[str, Any]:
    """Returns how a run read its data. What was sensitive stays so under any suite."""
    recorded = reading_from(kept.json(SUITE))["columns"]
    hidden = [name for name, spec in recorded.items() if spec.get("sensitive")]
    reading = reading_from(suite or kept.json(SUITE), [*hidden, *sensitive])
    options = kept.report().options
    if "read" in options:
        reading["read"] = reading.get("read", {}) | options["read"]
    columns = reading["columns"]
    for name, source in options.get("column", {}).items():
        columns[name] = columns.get(name, {}) | {"from": source}
    for name, value in options.get("constant", {}).items():
        columns[name] = columns.get(name, {}) | {"value": value}
    return reading
