"""Which runs still have a copy of their data in the store, and which of those may be deleted."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import and_, func, or_, select, update

from dqgate.gate.ledger.queries.base import Queries
from dqgate.gate.ledger.records import AWAITING, STARTED, Record, RunStub
from dqgate.gate.ledger.tables import partitions, runs

_CURRENT_RUNS = select(partitions.c.current).where(partitions.c.current.isnot(None))
_others = runs.alias("current_run")
_CURRENT_IDS = select(_others.c.gate_id).where(_others.c.number.in_(_CURRENT_RUNS))


class Cutoffs(NamedTuple):
    """The timestamps before which a run's data may be deleted."""

    finished_before: str
    started_before: str  # for a run that never finished


class SnapshotQueries(Queries):
    """Data expires with its age, unless its run is current or awaits a decision."""

    def expired(self, cutoffs: Cutoffs) -> list[RunStub]:
        """Returns the runs, finished or killed, whose data has expired."""
        return self._find_stubs(or_(_unneeded(cutoffs), _killed(cutoffs)))

    def expired_and_finished(self, cutoffs: Cutoffs, spared: Collection[str]) -> list[Record]:
        return self._find_runs(_unneeded(cutoffs), runs.c.gate_id.not_in(spared))

    def current_without_copy(self) -> list[Record]:
        """Returns the current runs whose consumers read the data where the run found it."""
        return self._find_runs(runs.c.number.in_(_CURRENT_RUNS), runs.c.snapshot.is_(None))

    def detach(self, cutoffs: Cutoffs, spared: Collection[str]) -> None:
        """Makes the ledger forget expired data, and lists that data for deletion."""
        expired = update(runs).where(
            or_(_unneeded(cutoffs), _killed(cutoffs)), runs.c.gate_id.not_in(spared)
        )
        self._connection.execute(expired.values(snapshot=None, snapshot_left=True))

    def awaiting_deletion(self) -> list[RunStub]:
        return self._find_stubs(runs.c.snapshot_left)

    def mark_deleted(self, gate_id: str) -> None:
        run = update(runs).where(runs.c.gate_id == gate_id)
        self._connection.execute(run.values(snapshot_left=False))


def _unneeded(cutoffs: Cutoffs) -> Any:
    return and_(
        runs.c.snapshot.isnot(None),
        runs.c.state.not_in(AWAITING),
        # A later run may have superseded the held rows, and then have been revoked.
        or_(
            runs.c.state != "superseded",
            func.coalesce(runs.c.remainder_gate_id, "").not_in(_CURRENT_IDS),
        ),
        runs.c.number.not_in(_CURRENT_RUNS),
        runs.c.finished_at < cutoffs.finished_before,
    )


def _killed(cutoffs: Cutoffs) -> Any:
    return and_(
        runs.c.state == STARTED,
        runs.c.started_at < cutoffs.started_before,
        runs.c.snapshot_left.is_(None),
    )
