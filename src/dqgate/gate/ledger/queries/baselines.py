"""The runs that later dates are compared with, and the metrics that their checks stored.

A baseline is a partition's current run, if it passed by itself or was approved as a new baseline.
One that a waiver has released is a baseline for all checks but the waived one.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import exists, insert, select

from dqgate.gate.ledger.queries.base import CURRENT, Queries, of_periods
from dqgate.gate.ledger.records import REFUSED, FailedCheck, Record
from dqgate.gate.ledger.tables import acceptances, decisions, memories, partitions, runs, waivers


class Series(NamedTuple):
    """The partitions that are compared with each other."""

    dataset: str
    part: str
    minutes: int | None  # the length of their periods, or None for whole days
    check: str | None = None  # the name of the check that compares them, if it is just one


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
    def newest(self, series: Series, limit: int, before: str | None = None) -> list[Record]:
        """Returns the baselines of the newest dates, or of those before a date."""
        numbers = self._connection.scalars(_baselines(series, before).limit(limit))
        return self._find_runs(runs.c.number.in_(list(numbers)))

    def for_check(
        self, series: Series, before: str | None, metrics_key: str, limit: int
    ) -> list[BaselineRun]:
        """Returns the baselines before an `as_of`, newest first."""
        return self._for_check(_baselines(series, before).limit(limit), metrics_key)

    def among(self, series: Series, as_ofs: Collection[str], metrics_key: str) -> list[BaselineRun]:
        """Returns those of these partitions' runs that are baselines, newest first."""
        query = _baselines(series, before=None).where(partitions.c.as_of.in_(as_ofs))
        return self._for_check(query, metrics_key)

    def accepted(
        self, series: Series, before: str | None, metrics_key: str, limit: int
    ) -> list[BaselineRun]:
        """Returns the runs with an accepted alarm before an `as_of`, newest first.

        Each is its partition's latest or current run. It need not be a baseline, as where it is
        quarantined, but nobody has rejected or revoked it.
        """
        stands = (partitions.c.latest == runs.c.number) | (partitions.c.current == runs.c.number)
        of_run = (
            (partitions.c.dataset == runs.c.dataset)
            & (partitions.c.part == runs.c.part)
            & (partitions.c.as_of == runs.c.as_of)
        )
        query = (
            select(runs.c.number)
            .select_from(runs.join(partitions, of_run))
            .where(runs.c.gate_id.in_(select(acceptances.c.gate_id)))
            .where(stands, runs.c.state.not_in(REFUSED))
        )
        # A partition may have two such runs.
        return self._for_check(_of_series(query, series, before).limit(2 * limit), metrics_key)

    def _for_check(self, baselines: Any, metrics_key: str) -> list[BaselineRun]:
        has_metrics = exists().where(memories.c.run == runs.c.number, memories.c.key == metrics_key)
        query = baselines.add_columns(
            runs.c.gate_id,
            runs.c.as_of,
            runs.c.failed_checks,
            runs.c.new_baseline,
            runs.c.suite_hash,
            has_metrics.label("has_metrics"),
        )
        return [BaselineRun(*row) for row in self._connection.execute(query)]

    def metrics(
        self, numbers: Collection[int], keys: Collection[str]
    ) -> dict[tuple[int, str], Any]:
        """Returns the stored metrics of these runs, by the run's number and the check's key."""
        query = select(memories).where(memories.c.run.in_(numbers), memories.c.key.in_(keys))
        return {(row.run, row.key): row.memory for row in self._connection.execute(query)}

    def metrics_of(self, run: Record) -> dict[str, Any]:
        """Returns all that the checks of a run have stored, by each check's key."""
        query = select(memories).where(memories.c.run == run.number)
        return {row.key: row.memory for row in self._connection.execute(query)}

    def save_metrics(self, run: Record, metrics: Mapping[str, Any]) -> None:
        for key, value in metrics.items():
            self._connection.execute(insert(memories).values(run=run.number, key=key, memory=value))


def _baselines(series: Series, before: str | None) -> Any:
    """Returns a query for the numbers of the baselines, newest date first."""
    check = series.check
    by_a_waiver = exists().where(
        decisions.c.gate_id == runs.c.gate_id, decisions.c.waiver_id == waivers.c.waiver_id
    )
    is_baseline = (runs.c.state == "released") | runs.c.new_baseline
    if check is not None:  # A waived run is a baseline for each check but the waived one.
        is_baseline |= by_a_waiver & ~by_a_waiver.where(waivers.c.check_name == check)
    query = select(runs.c.number).select_from(CURRENT).where(is_baseline)
    return _of_series(query, series, before)


def _of_series(query: Any, series: Series, before: str | None) -> Any:
    """Narrows a query on partitions and their runs to a series, newest date first."""
    dataset, part, minutes, _ = series
    query = query.where(
        partitions.c.dataset == dataset, partitions.c.part == part, ~runs.c.closed_day
    ).order_by(partitions.c.as_of.desc())
    if minutes is None:
        query = query.where(~of_periods(partitions))
    else:
        query = query.where(runs.c.settings["layout", "minutes"].as_integer() == minutes)
    return query if before is None else query.where(partitions.c.as_of < before)
