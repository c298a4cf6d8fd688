"""What consumers get of each partition, for the review site's grids, lists and charts."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select

from dqgate.gate.ledger.queries.base import HAS_STALE_CAUSES, Queries
from dqgate.gate.ledger.records import FailedCheck
from dqgate.gate.ledger.tables import partitions, runs

# The queries are built once, since building one takes about as long as running it.
_newer = runs.alias("newer")
_delivery = runs.alias("delivery")
# Each partition with its current run, or else its latest, and the runs that stand beside that.
_JOINED = (
    partitions.join(runs, runs.c.number == func.coalesce(partitions.c.current, partitions.c.latest))
    .outerjoin(
        _newer,
        (partitions.c.latest != partitions.c.current) & (_newer.c.number == partitions.c.latest),
    )
    .outerjoin(_delivery, _delivery.c.gate_id == runs.c.held_gate_id)
)
_OF_DATASET = partitions.c.dataset == bindparam("dataset")
_IN_RANGE = partitions.c.as_of.between(bindparam("first"), bindparam("last"))
_OUTCOME_COLUMNS = (
    partitions.c.as_of,
    runs.c.state,
    runs.c.status,
    runs.c.closed_day,
    HAS_STALE_CAUSES,
    partitions.c.stale,
    _newer.c.state,
    _delivery.c.state,
)
_OUTCOMES = (
    select(*_OUTCOME_COLUMNS, func.min(runs.c.gate_id), func.min(partitions.c.part), func.count())
    .select_from(_JOINED)
    .where(_OF_DATASET, _IN_RANGE)
    .group_by(*_OUTCOME_COLUMNS)
)
_OUTCOMES_BY_PART = _OUTCOMES.group_by(partitions.c.part)
_STANDINGS = (
    select(*_OUTCOME_COLUMNS, runs.c.gate_id, partitions.c.part)
    .add_columns(runs.c.row_count, runs.c.failed_checks, runs.c.stale_causes)
    .add_columns(_newer.c.gate_id, _newer.c.row_count, _newer.c.failed_checks)
    .add_columns(_delivery.c.gate_id, _delivery.c.failed_checks, runs.c.rows_held)
    .select_from(_JOINED)
    .where(_OF_DATASET)
    .order_by(partitions.c.as_of.desc(), partitions.c.part)
)


class Outcome(NamedTuple):
    """The parts of one date or period whose runs have the same state and status."""

    as_of: str
    state: str  # of the run that consumers get, or else of the latest
    status: str
    closed_day: bool
    has_stale_causes: bool
    target_lags: bool
    newer_state: str | None  # of the latest run, where consumers get an earlier one
    held_state: str | None  # of the delivery, where consumers get only its remainder
    gate_id: str  # of one of those runs
    part: str  # one of those parts
    parts: int


class Standing(NamedTuple):
    """One partition, by the run that consumers get, or else by its latest."""

    as_of: str
    state: str
    status: str
    closed_day: bool
    has_stale_causes: bool
    target_lags: bool
    newer_state: str | None
    held_state: str | None
    gate_id: str
    part: str
    row_count: int | None
    failed_checks: list[FailedCheck]
    stale_causes: list[str]
    newer_gate_id: str | None
    newer_row_count: int | None
    newer_failed_checks: list[FailedCheck] | None
    held_gate_id: str | None
    held_failed_checks: list[FailedCheck] | None
    rows_held: int | None


class StandingQueries(Queries):
    """A list of standings has the newest date first."""

    def outcomes(self, dataset: str, first: str, last: str) -> list[Outcome]:
        """Returns the outcomes of the dates and periods from `first` to `last`."""
        return self._outcomes(_OUTCOMES, dataset, first, last)

    def outcomes_by_part(
        self, dataset: str, first: str, last: str, parts: Collection[str] | None = None
    ) -> list[Outcome]:
        """Returns the outcome of each partition in a range, of all parts or only of these."""
        query = _OUTCOMES_BY_PART
        if parts is not None:
            query = query.where(partitions.c.part.in_(parts))
        return self._outcomes(query, dataset, first, last)

    def newest(self, dataset: str, skip: int, limit: int) -> list[Standing]:
        return self._standings(_STANDINGS.offset(skip).limit(limit), dataset)

    def stale(self, dataset: str, limit: int) -> list[Standing]:
        """Returns the partitions whose current run is built on data that has been replaced."""
        query = _STANDINGS.where(partitions.c.current.is_not(None), HAS_STALE_CAUSES)
        return self._standings(query.limit(limit), dataset)

    def series(self, dataset: str, part: str, last: str, limit: int) -> list[Standing]:
        """Returns a part's partitions up to the `as_of` `last`, without closed days."""
        query = _STANDINGS.where(partitions.c.part == part, partitions.c.as_of <= last)
        return self._standings(query.where(~runs.c.closed_day).limit(limit), dataset)

    def as_ofs_after(self, dataset: str, part: str | None, as_of: str, limit: int) -> list[str]:
        """Returns the next dates or periods with a run, of one part or of any, oldest first."""
        query = _as_ofs(part).where(partitions.c.as_of > as_of).order_by(partitions.c.as_of)
        return list(self._connection.scalars(query.limit(limit), {"dataset": dataset}))

    def as_of_before(self, dataset: str, part: str | None, as_of: str) -> str | None:
        """Returns the nearest earlier date or period with a run, of one part or of any."""
        query = _as_ofs(part).where(partitions.c.as_of < as_of).order_by(partitions.c.as_of.desc())
        found: str | None = self._connection.scalar(query.limit(1), {"dataset": dataset})
        return found

    def _outcomes(self, query: Any, dataset: str, first: str, last: str) -> list[Outcome]:
        values = {"dataset": dataset, "first": first, "last": last}
        return [Outcome(*row) for row in self._connection.execute(query, values)]

    def _standings(self, query: Any, dataset: str) -> list[Standing]:
        return [Standing(*row) for row in self._connection.execute(query, {"dataset": dataset})]


def _as_ofs(part: str | None) -> Any:
    query = select(partitions.c.as_of).select_from(_JOINED).where(_OF_DATASET, ~runs.c.closed_day)
    return query if part is None else query.where(partitions.c.part == part)
