"""Which runs are built on which partitions, and what follows from that for each run."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import insert, select, update

from dqgate.gate.ledger.queries.base import LATEST, Queries, within
from dqgate.gate.ledger.records import Link, Record
from dqgate.gate.ledger.tables import dependants, dependencies, partitions, runs
from dqgate.gate.partition import PartitionKey


class DependencyQueries(Queries):
    def add(self, run: Record) -> None:
        """Lists a new run under each partition and each dataset that it is built on."""
        upstream = {link.partition for link in run.links}
        if not upstream:
            return
        rows = [asdict(partition) | {"run": run.number} for partition in sorted(upstream)]
        self._connection.execute(insert(dependants), rows)
        known = select(dependencies.c.upstream).where(dependencies.c.dataset == run.dataset)
        names = {partition.dataset for partition in upstream}
        for name in names.difference(self._connection.scalars(known)):
            self._connection.execute(
                insert(dependencies).values(dataset=run.dataset, upstream=name)
            )

    def partitions_built_on(self, upstream: PartitionKey) -> list[PartitionKey]:
        """Returns the partitions that have a run which is directly built on this one."""
        query = (
            select(runs.c.dataset, runs.c.as_of, runs.c.part)
            .join_from(dependants, runs, dependants.c.run == runs.c.number)
            .where(within(dependants, upstream))
        )
        return sorted({PartitionKey(*row) for row in self._connection.execute(query)})

    def datasets_above(self, dataset: str) -> set[str]:
        """Returns the datasets that any run of this one is built on, directly or not."""
        found: set[str] = set()
        newest = {dataset}
        while newest:
            query = select(dependencies.c.upstream).where(dependencies.c.dataset.in_(newest))
            newest = set(self._connection.scalars(query)) - found
            found |= newest
        return found

    def revoked_with(self, run: Record) -> list[Record]:
        """Returns the runs of other datasets that were revoked with this run, oldest first."""
        gate_ids = [run.gate_id, run.partner_id or run.gate_id]
        return self._find_runs(runs.c.revoked_with.in_(gate_ids))[::-1]

    def newest_as_of(self, dataset: str, first: str, last: str) -> str | None:
        """Returns the newest date or period in a range that has a run. Closed days do not count."""
        query = (
            select(partitions.c.as_of)
            .select_from(LATEST)
            .where(partitions.c.dataset == dataset, partitions.c.as_of.between(first, last))
            .where(~runs.c.closed_day)
            .order_by(partitions.c.as_of.desc())
        )
        found: str | None = self._connection.scalar(query.limit(1))
        return found

    def set_links(self, run: Record, links: list[Link]) -> None:
        """Replaces a run's links with others to the same partitions."""
        self._set(run, upstream=[link.to_dict() for link in links])

    def set_stale_causes(self, run: Record, causes: list[str]) -> None:
        self._set(run, stale_causes=causes)

    def _set(self, run: Record, **values: Any) -> None:
        self._connection.execute(update(runs).where(runs.c.number == run.number).values(values))
