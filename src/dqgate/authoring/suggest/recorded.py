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
        """Returns how the newest run read its data. What was sensitive stays so under any suite."""
        recorded = reading_from(self.newest.json(SUITE))["columns"]
        hidden = [name for name, spec in recorded.items() if spec.get("sensitive")]
        hidden += self.marked
        reading = reading_from(suite or self.newest.json(SUITE), [*hidden, *sensitive])
        options = self.newest.report().options
        if "read" in options:
            reading["read"] = reading.get("read", {}) | options["read"]
        columns = reading["columns"]
        for name, source in options.get("column", {}).items():
            columns[name] = columns.get(name, {}) | {"from": source}
        for name, value in options.get("constant", {}).items():
            columns[name] = columns.get(name, {}) | {"value": value}
        return reading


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
            if kept.is_filtered():
                raise UsageError(f"run {run.gate_id} checked only some rows, with --where")
            data = replace(kept.data(scratch), label=str(run.partition))
        except UsageError as error:
            lost.append(str(error))
            continue
        batches.append(Batch(data, run.partition.day))
        evidence.append(kept)
    if not batches:
        raise UsageError(f"no partition of {dataset} can be read again: {lost[-1]}")
    notes = [f"{counted(len(lost), 'partition')} left out, such as: {lost[-1]}"] if lost else []
    # A suite that cannot be loaded may be the very reason why a new one is asked for.
    marks = current_marks(context, dataset) or Marks()
    marked = [name for name, spec in marks.columns.items() if not spec.optional]
    return Released(batches, evidence[-1], notes, marked)
