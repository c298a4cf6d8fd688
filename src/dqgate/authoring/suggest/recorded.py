"""A dataset's newest released partitions, from the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from dqgate.authoring.suggest.partitions import Batch, reading_from
from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.ledger.records import baselines, find_runs
from dqgate.gate.ledger.tables import runs
from dqgate.gate.partition import dataset_id, part_id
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
        """As the newest run read its data. What was sensitive then stays so under any suite."""
        recorded = reading_from(self.newest.json(SUITE))["columns"]
        hidden = [name for name, spec in recorded.items() if spec.get("sensitive")]
        hidden += self.marked
        reading = reading_from(suite or self.newest.json(SUITE), [*hidden, *sensitive])
        options, columns = self.newest.report().options, reading["columns"]
        for name, source in options.get("column", {}).items():
            columns[name] = columns.get(name, {}) | {"from": source}
        for name, value in options.get("constant", {}).items():
            columns[name] = columns.get(name, {}) | {"value": value}
        return reading


def released(
    site: GateContext, dataset: str, part: str | None, last: int, scratch: Path
) -> Released:
    """What was let through by exception is not taken for healthy."""
    dataset, part = dataset_id(dataset), part_id(part)
    found = []
    if site.ledger.exists():
        newest = baselines(dataset, part).limit(last)
        with site.ledger.reading() as connection:
            found = find_runs(connection, runs.c.number.in_(list(connection.scalars(newest))))
    if not found:
        raise UsageError(f"{dataset} has no released partition; `dqgate status` lists the runs")
    batches, evidence, lost = [], [], []
    for run in sorted(found, key=lambda run: run.as_of):
        kept = Evidence(site.store, run)
        try:
            if kept.is_filtered():
                raise UsageError(f"run {run.gate_id} checked only some rows, with --where")
            data = replace(kept.data(scratch), label=str(run.partition))
        except UsageError as error:
            lost.append(str(error))
            continue
        batches.append(Batch(data, date.fromisoformat(run.as_of)))
        evidence.append(kept)
    if not batches:
        raise UsageError(f"no partition of {dataset} can be read again: {lost[-1]}")
    notes = [f"{counted(len(lost), 'partition')} left out, such as: {lost[-1]}"] if lost else []
    marks = current_marks(site, dataset) or Marks()  # a broken suite may be why one is asked for
    marked = [name for name, spec in marks.columns.items() if not spec.optional]
    return Released(batches, evidence[-1], notes, marked)
