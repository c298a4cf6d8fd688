"""The runs that later dates are compared with, and the metrics that their checks stored.

A baseline is a partition's current run, if it passed by itself or was approved as a new baseline.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import exists, insert, select

from dqgate.gate.ledger.queries.base import CURRENT, Queries
from dqgate.gate.ledger.records import FailedCheck, Record
from dqgate.gate.ledger.tables import memories, partitions, runs


class BaselineRun(NamedTuple):
    """As much of a baseline as a check with history needs."""

    number: int
    gate_id: str
    as_of: str
    failed_checks: list[FailedCheck]
    new_baseline: bool
    suite_hash: str
    has_metrics: bool  # under the key that was asked for


class BaselineQueries(Queries):
    def newest(
        self, dataset: str, part: str, limit: int, before: str | None = None
    ) -> list[Record]:
        """Returns the baselines of the newest dates, or of those before a date."""
        numbers = self._connection.scalars(_baselines(dataset, part, before).limit(limit))
        return self._find_runs(runs.c.number.in_(list(numbers)))

    def for_check(
        self, dataset: str, part: str, before: str | None, metrics_key: str, limit: int
    ) -> list[BaselineRun]:
        """Returns the baselines before a date, newest date first."""
        has_metrics = exists().where(memories.c.run == runs.c.number, memories.c.key == metrics_key)
        query = _baselines(dataset, part, before).add_columns(
            runs.c.gate_id,
            runs.c.as_of,
            runs.c.failed_checks,
            runs.c.new_baseline,
            runs.c.suite_hash,
            has_metrics.label("has_metrics"),
        )
        return [BaselineRun(*row) for row in self._connection.execute(query.limit(limit))]

    def metrics(
        self, numbers: Collection[int], keys: Collection[str]
    ) -> dict[tuple[int, str], Any]:
        """Returns the stored metrics of these runs, by the run's number and the check's key."""
        query = select(memories).where(memories.c.run.in_(numbers), memories.c.key.in_(keys))
        return {(row.run, row.key): row.memory for row in self._connection.execute(query)}

    def save_metrics(self, run: Record, metrics: Mapping[str, Any]) -> None:
        for key, value in metrics.items():
            self._connection.execute(insert(memories).values(run=run.number, key=key, memory=value))


def _baselines(dataset: str, part: str, before: str | None) -> Any:
    """Returns a query for the numbers of the baselines, newest date first."""
    query = (
        select(runs.c.number)
        .select_from(CURRENT)
        .where(partitions.c.dataset == dataset, partitions.c.part == part, ~runs.c.closed_day)
        .where((runs.c.state == "released") | runs.c.new_baseline)
        .order_by(partitions.c.as_of.desc())
    )
    return query if before is None else query.where(partitions.c.as_of < before)
