"""One dataset's past: its runs, the checks that failed, its suites and the decisions made."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select
from sqlalchemy.engine import Connection

from dqgate.gate.ledger.records import (
    LATEST,
    STARTED,
    Record,
    baselines,
    find_runs,
    within,
)
from dqgate.gate.ledger.tables import decisions, partitions, runs
from dqgate.gate.partition import PartitionKey

Rows = Sequence[Any]
_ABOUT_A_RUN = [
    runs.c[name]
    for name in ("gate_id", "as_of", "part", "state", "status", "closed_day", "row_count")
]
_DATASET = bindparam("dataset", type_=runs.c.dataset.type)
_NEWEST = (
    select(*_ABOUT_A_RUN, runs.c.failed_checks)
    .select_from(LATEST)
    .where(partitions.c.dataset == _DATASET)
    .order_by(partitions.c.as_of.desc(), partitions.c.part)
)
_SUITES = (
    select(
        runs.c.number,
        runs.c.suite_hash,
        func.lag(runs.c.suite_hash).over(order_by=runs.c.number).label("hash_before"),
        func.lag(runs.c.suite_version).over(order_by=runs.c.number).label("version_before"),
    )
    .where(runs.c.dataset == _DATASET, runs.c.suite_hash.is_not(None))
    .subquery()
)
_CHANGES = (
    select(*_ABOUT_A_RUN, runs.c.suite_version, runs.c.suite_hash, _SUITES.c.version_before)
    .join_from(_SUITES, runs, _SUITES.c.number == runs.c.number)
    .where(_SUITES.c.suite_hash != func.coalesce(_SUITES.c.hash_before, ""))
    .order_by(runs.c.number.desc())
)
_DECISIONS = (
    select(decisions, runs.c.as_of, runs.c.part)
    .join_from(runs, decisions, runs.c.gate_id == decisions.c.gate_id)
    .where(runs.c.dataset == _DATASET)
    .order_by(decisions.c.number.desc())
)


class Failures(NamedTuple):
    among: int  # how many partitions were looked at
    checks: list[tuple[str, int]]


def _page(connection: Connection, query: Any, dataset: str, skip: int, most: int) -> Rows:
    return connection.execute(query.offset(skip).limit(most), {"dataset": dataset}).all()


def newest_partitions(connection: Connection, dataset: str, skip: int, most: int) -> Rows:
    """The newest run of each."""
    return _page(connection, _NEWEST, dataset, skip, most)


def suite_changes(connection: Connection, dataset: str, skip: int, most: int) -> Rows:
    """The runs whose suite was not that of the run before, newest first."""
    return _page(connection, _CHANGES, dataset, skip, most)


def past_decisions(connection: Connection, dataset: str, skip: int, most: int) -> Rows:
    return _page(connection, _DECISIONS, dataset, skip, most)


def commonest_failures(connection: Connection, dataset: str, among: int, most: int) -> Failures:
    query = _NEWEST.with_only_columns(runs.c.failed_checks)
    found = _page(connection, query, dataset, 0, among)
    names = Counter(check["name"] for (failed,) in found for check in failed)
    return Failures(len(found), names.most_common(most))


def series(connection: Connection, dataset: str, part: str, most: int) -> Rows:
    """The newest runs of one part that have rows to count, oldest first."""
    query = _NEWEST.with_only_columns(runs.c.gate_id, runs.c.as_of, runs.c.status, runs.c.row_count)
    query = query.where(partitions.c.part == part, ~runs.c.closed_day)
    return _page(connection, query.where(runs.c.row_count.is_not(None)), dataset, 0, most)[::-1]


def runs_of(connection: Connection, partition: PartitionKey, most: int) -> Rows:
    """Newest first."""
    query = select(*_ABOUT_A_RUN, runs.c.finished_at).order_by(runs.c.number.desc()).limit(most)
    return connection.execute(query.where(within(runs, partition), runs.c.state != STARTED)).all()


def released_before(connection: Connection, partition: PartitionKey) -> Record | None:
    """The newest earlier date that passed by itself, or was made a baseline."""
    sound = baselines(partition.dataset, partition.part, partition.as_of)
    number = connection.scalar(sound.limit(1))
    return find_runs(connection, runs.c.number == number)[0] if number else None
