"""The filtered list of runs on the review site."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Text, cast, func, select, tuple_

from dqgate.gate.ledger.queries.base import (
    ALL_DATASETS,
    HAS_STALE_CAUSES,
    IS_HELD,
    KEY_COLUMNS,
    OPEN_INCIDENT_OF_PARTITION,
    RUN_OF_PARTITION,
    Queries,
)
from dqgate.gate.ledger.records import FLOWING, REFUSED, STARTED, FailedCheck
from dqgate.gate.ledger.tables import decisions, partitions, runs

STALE = "stale"  # It can be asked for like a state.

_FEW_PARTITIONS = 5_000
_LINES = (
    select(runs.c.number, runs.c.gate_id, runs.c.dataset, runs.c.as_of, runs.c.part)
    .add_columns(runs.c.state, runs.c.status, runs.c.closed_day, runs.c.stale_causes)
    .add_columns(runs.c.row_count, runs.c.failed_checks, runs.c.finished_at)
    .add_columns(partitions.c.current, partitions.c.stale)
    .select_from(runs.outerjoin(partitions, RUN_OF_PARTITION))
    .order_by(runs.c.number.desc())
)


@dataclass(frozen=True)
class RunFilter:
    """Which runs are sought. None matches all."""

    dataset: str | None = None
    part: str | None = None
    dates: tuple[str, str] | None = None  # the first and the last `as_of`
    state: str | None = None
    check: str | None = None  # the name of a check that did not pass


class RunLine(NamedTuple):
    number: int
    gate_id: str
    dataset: str
    as_of: str
    part: str
    state: str
    status: str
    closed_day: bool
    stale_causes: list[str]
    row_count: int | None
    failed_checks: list[FailedCheck]
    finished_at: str
    current: int | None  # the number of the run that consumers get of its partition
    target_lags: bool


class RunSearchQueries(Queries):
    """Runs come in the order in which they started, newest first."""

    def candidates(self, sought: RunFilter, before: int | None, limit: int) -> list[int]:
        """Returns the numbers below `before` of the runs that may match, by the indexes alone."""
        query = select(runs.c.number).where(*_of_state(sought.state))
        if sought.dataset is not None:
            query = query.where(runs.c.dataset == sought.dataset)
        elif sought.part is not None:  # The index of the parts begins with the dataset.
            query = query.where(runs.c.dataset.in_(ALL_DATASETS))
        if sought.part is not None:
            query = query.where(runs.c.part == sought.part)
        if sought.dates:
            query = query.where(self._of_dates(sought, *sought.dates))
        if before is not None:
            query = query.where(runs.c.number < before)
        return list(self._connection.scalars(query.order_by(runs.c.number.desc()).limit(limit)))

    def matching(self, sought: RunFilter, candidates: Sequence[int]) -> list[RunLine]:
        """Returns those of the candidates that match."""
        query = _LINES.where(runs.c.number.in_(candidates), *_unindexed(sought))
        return [RunLine(*row) for row in self._connection.execute(query)]

    def recent_failures(self, limit: int) -> list[FailedCheck]:
        """Returns the failed checks of the newest runs of all datasets."""
        query = select(runs.c.failed_checks).order_by(runs.c.number.desc()).limit(limit)
        return [check for checks in self._connection.scalars(query) for check in checks or ()]

    def _of_dates(self, sought: RunFilter, first: str, last: str) -> Any:
        """Returns the condition that a run's `as_of` lies in a range."""
        if sought.dataset is None and sought.part is None:
            # Only the partitions have an index by date. It is the quicker way to few runs.
            of_any_dataset = partitions.c.dataset.in_(ALL_DATASETS)
            in_range = of_any_dataset & partitions.c.as_of.between(first, last)
            beyond_few = select(partitions.c.as_of).where(in_range).offset(_FEW_PARTITIONS).limit(1)
            if self._connection.scalar(beyond_few) is None:
                keys = select(*(partitions.c[name] for name in KEY_COLUMNS)).where(in_range)
                return tuple_(*(runs.c[name] for name in KEY_COLUMNS)).in_(keys)
        return runs.c.as_of.between(first, last)


def _of_state(state: str | None) -> list[Any]:
    """Returns the conditions by which a small table or index leads to the runs of a rare state."""
    if state == "held":
        return [IS_HELD]
    if state in ("approved", *REFUSED):
        return [runs.c.gate_id.in_(select(decisions.c.gate_id).where(decisions.c.state == state))]
    if state == "quarantined":
        return [runs.c.number.in_(select(partitions.c.latest).where(OPEN_INCIDENT_OF_PARTITION))]
    return []


def _unindexed(sought: RunFilter) -> list[Any]:
    """Returns the conditions for which each run has to be read."""
    conditions = [runs.c.state != STARTED]
    if sought.state == STALE:
        conditions += [runs.c.state.in_(FLOWING), HAS_STALE_CAUSES]
    elif sought.state:
        conditions.append(runs.c.state == sought.state)
    if sought.check is not None:
        # Within a JSON string each quote is escaped, so this text can only be a check's name.
        # Unlike LIKE, `replace` has no wildcards, and tells letter case apart in both databases.
        entry = f'"name": {json.dumps(sought.check)}'
        text = cast(runs.c.failed_checks, Text)
        conditions.append(func.replace(text, entry, "") != text)
    return conditions
