"""The summaries that `init` keeps of the partitions that it has learned from. They are no runs."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import delete, exists, insert, select

from dqgate.gate.ledger.queries.base import Queries
from dqgate.gate.ledger.tables import partitions, summaries
from dqgate.gate.partition import as_of_text


class Summary(NamedTuple):
    """What the checks that learn from history have measured of one partition."""

    day: date | None
    memories: Mapping[str, Any]  # by each check's key


class SummaryPlace(NamedTuple):
    """Where a summary stands among those of its dataset."""

    position: int  # the oldest has the lowest
    as_of: str | None


class SummaryQueries(Queries):
    def replace(self, dataset: str, oldest_first: Sequence[Summary]) -> None:
        """Makes these the dataset's only summaries."""
        self._connection.execute(delete(summaries).where(summaries.c.dataset == dataset))
        for position, (day, memories) in enumerate(oldest_first):
            place = {"dataset": dataset, "position": position, "as_of": day and as_of_text(day)}
            for key, memory in memories.items():
                self._connection.execute(insert(summaries).values(key=key, memory=memory, **place))

    def newest(self, dataset: str, key: str, before: str | None, limit: int) -> list[SummaryPlace]:
        """Returns the summaries before an `as_of`, newest first, and then those without a date.

        A date that has a run has no summary, whatever has become of that run.
        """
        has_a_run = exists().where(
            partitions.c.dataset == dataset,
            partitions.c.part == "",
            partitions.c.as_of == summaries.c.as_of,
        )
        is_undated = summaries.c.as_of.is_(None)
        query = (
            select(summaries.c.position, summaries.c.as_of)
            .where(summaries.c.dataset == dataset, summaries.c.key == key, ~has_a_run)
            .order_by(is_undated, summaries.c.as_of.desc(), summaries.c.position.desc())
        )
        if before is not None:
            query = query.where(is_undated | (summaries.c.as_of < before))
        return [SummaryPlace(*row) for row in self._connection.execute(query.limit(limit))]

    def memories(self, dataset: str, key: str, positions: Collection[int]) -> dict[int, Any]:
        """Returns what these summaries hold under a check's key, by their positions."""
        query = select(summaries.c.position, summaries.c.memory).where(
            summaries.c.dataset == dataset,
            summaries.c.key == key,
            summaries.c.position.in_(positions),
        )
        return {row.position: row.memory for row in self._connection.execute(query)}
