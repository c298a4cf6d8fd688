"""How a dataset's dates are divided: their partitions, and the settings that runs recorded."""

from datetime import date
from typing import Any

from sqlalchemy import select

from dqgate.gate.ledger.queries.base import LATEST, Queries, on_date
from dqgate.gate.ledger.tables import partitions, runs
from dqgate.gate.partition import PartitionKey


class LayoutQueries(Queries):
    def of_newest_date(self, dataset: str) -> dict[str, Any] | None:
        """Returns the settings of the newest run of the dataset's newest date or period."""
        query = (
            select(runs.c.settings)
            .select_from(LATEST)
            .where(partitions.c.dataset == dataset)
            .order_by(partitions.c.as_of.desc(), partitions.c.latest.desc())
        )
        found: dict[str, Any] | None = self._connection.scalar(query.limit(1))
        return found

    def of_date(self, dataset: str, day: date) -> dict[str, dict[str, Any]]:
        """Returns the settings of the newest run of each `as_of` of a date, in the runs' order."""
        query = (
            select(partitions.c.as_of, runs.c.settings)
            .select_from(LATEST)
            .where(partitions.c.dataset == dataset, on_date(partitions, day))
            .order_by(partitions.c.latest)
        )
        found: dict[str, dict[str, Any]] = {}
        for as_of, settings in self._connection.execute(query):
            found.pop(as_of, None)  # This moves it to the end.
            found[as_of] = settings
        return found

    def partitions_between(self, dataset: str, first: str, last: str) -> list[PartitionKey]:
        """Returns the partitions from one `as_of` to another that have a run, oldest first."""
        query = select(partitions.c.as_of, partitions.c.part).where(
            partitions.c.dataset == dataset, partitions.c.as_of.between(first, last)
        )
        return sorted(PartitionKey(dataset, *row) for row in self._connection.execute(query))
