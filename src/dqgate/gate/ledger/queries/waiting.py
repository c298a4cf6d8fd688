"""The runs that wait for a person. Each list has the oldest date first."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Text, and_, cast, or_, select

from dqgate.gate.ledger.queries.base import (
    HAS_STALE_CAUSES,
    IS_HELD,
    OPEN_INCIDENT_OF_PARTITION,
    RUN_OF_PARTITION,
    Queries,
)
from dqgate.gate.ledger.records import REFUSED, FailedCheck
from dqgate.gate.ledger.tables import acceptances, incidents, partitions, runs
from dqgate.gate.partition import PartitionKey, as_of_text


class WaitingRun(NamedTuple):
    """What a list shows of a run."""

    gate_id: str
    dataset: str
    part: str
    as_of: str
    row_count: int | None
    rows_held: int | None
    failed_checks: list[FailedCheck]
    stale_causes: list[str]
    since: str  # when it began to wait

    @property
    def partition(self) -> PartitionKey:
        return PartitionKey(self.dataset, self.as_of, self.part)


_COLUMNS = [runs.c[name] for name in WaitingRun._fields if name != "since"]
_RUNS = select(*_COLUMNS, runs.c.finished_at)
_IN_QUARANTINE = select(*_COLUMNS, incidents.c.opened_at).where(
    OPEN_INCIDENT_OF_PARTITION, partitions.c.latest == runs.c.number
)
_STALE = _RUNS.where(HAS_STALE_CAUSES, RUN_OF_PARTITION, partitions.c.current == runs.c.number)


class WaitingQueries(Queries):
    def in_quarantine(self, dataset: str | None = None) -> list[WaitingRun]:
        """Returns the latest run of each partition that has an open incident."""
        if dataset is None:
            return self._list(_IN_QUARANTINE)
        return self._list(_IN_QUARANTINE.where(incidents.c.dataset == dataset))

    def first_in_quarantine(self) -> WaitingRun | None:
        found = self._list(_IN_QUARANTINE.order_by(incidents.c.as_of).limit(1))
        return found[0] if found else None

    def held(self) -> list[WaitingRun]:
        """Returns the deliveries whose held rows await a decision."""
        return self._list(_RUNS.where(IS_HELD))

    def stale(self) -> list[WaitingRun]:
        """Returns the runs that consumers get, and that are built on data that was replaced."""
        return self._list(_STALE)

    def recent_failures(
        self, types: Collection[str], since: Mapping[str, date]
    ) -> list[WaitingRun]:
        """Returns the runs that may have failed a check of these types, since a dataset's date.

        Only each partition's latest and current run count, unless a person has refused them.
        """
        by_first_date = defaultdict(list)
        for dataset, day in since.items():
            by_first_date[as_of_text(day)].append(dataset)
        failed_checks = cast(runs.c.failed_checks, Text)
        query = _RUNS.where(
            or_(runs.c.number == partitions.c.latest, runs.c.number == partitions.c.current),
            runs.c.state.not_in(REFUSED),
            or_(*(failed_checks.contains(f'"{name}"') for name in types)),
        )
        found = []
        for first, names in by_first_date.items():
            is_recent = and_(partitions.c.dataset.in_(names), partitions.c.as_of >= first)
            found += self._list(query.where(is_recent))
        return sorted(found, key=_oldest_first)

    def accepted_alarms(self) -> set[tuple[str, str]]:
        """Returns the gate id and the check of each alarm that a person has accepted."""
        rows = self._connection.execute(select(acceptances.c.gate_id, acceptances.c.check_name))
        return {(gate_id, check) for gate_id, check in rows}

    def _list(self, query: Any) -> list[WaitingRun]:
        found = (WaitingRun(*row) for row in self._connection.execute(query))
        return sorted(found, key=_oldest_first)


def _oldest_first(run: WaitingRun) -> tuple[str, str, str]:
    return run.as_of, run.dataset, run.part
