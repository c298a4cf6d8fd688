"""Runs: starting and finishing them, and finding them again."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

from sqlalchemy import delete, func, insert, select, tuple_, update

from dqgate.gate.ledger.queries.base import Queries, on_date, within
from dqgate.gate.ledger.records import (
    STARTED,
    FailedCheck,
    Record,
    RunStub,
    State,
    timestamp,
    unknown_run,
)
from dqgate.gate.ledger.tables import datasets, runs
from dqgate.gate.partition import PartitionKey


class RunQueries(Queries):
    """A list of records holds only finished runs, newest first."""

    def start_after_a_gap(self, partition: PartitionKey) -> tuple[RunStub, int]:
        """Starts a run, and also returns a lower number that is reserved for its remainder."""
        # The database gives no number twice, so that of a deleted row stays free.
        reserved = self.start(partition).number
        started = self.start(partition)
        self._connection.execute(delete(runs).where(runs.c.number == reserved))
        return started, reserved

    def start(self, partition: PartitionKey, number: int | None = None) -> RunStub:
        """Records that a run has started, and gives it a gate id and by default the next number."""
        gate_id = secrets.token_hex(4)
        while self.stubs([gate_id]):
            gate_id = secrets.token_hex(4)
        values: dict[str, Any] = {"gate_id": gate_id, "state": STARTED, "started_at": timestamp()}
        if number is not None:
            values["number"] = number
        self._connection.execute(insert(runs).values(values | asdict(partition)))
        return self.stubs([gate_id])[0]

    def finish(self, run: Record) -> None:
        """Records the verdict of a started run, and lists its dataset if that is new."""
        self._connection.execute(
            update(runs).where(runs.c.number == run.number).values(asdict(run))
        )
        if not self._connection.scalar(select(datasets).where(datasets.c.dataset == run.dataset)):
            self._connection.execute(insert(datasets).values(dataset=run.dataset))

    def supersede_before(self, later: Record, state: State) -> None:
        """Marks the partition's earlier runs that are still in this state as superseded."""
        overtaken = update(runs).where(
            within(runs, later.partition), runs.c.state == state, runs.c.number < later.number
        )
        self._connection.execute(overtaken.values(state="superseded"))

    def hold_again(self, gate_id: str) -> None:
        """Makes a superseded delivery await a decision again, unless its data has been pruned."""
        delivery = update(runs).where(
            runs.c.gate_id == gate_id, runs.c.state == "superseded", runs.c.snapshot.is_not(None)
        )
        self._connection.execute(delivery.values(state="held"))

    def get(self, gate_id: str) -> Record:
        """Returns the finished run with this id. Raises `UnknownRun`."""
        found = self.with_ids([gate_id]) if gate_id.isalnum() else []
        if not found:
            raise unknown_run(gate_id)
        return found[0]

    def with_ids(self, gate_ids: Collection[str]) -> list[Record]:
        return self._find_runs(runs.c.gate_id.in_(gate_ids))

    def with_numbers(self, numbers: Collection[int]) -> list[Record]:
        return self._find_runs(runs.c.number.in_(numbers))

    def stubs(self, gate_ids: Collection[str]) -> list[RunStub]:
        """Returns those of these runs that have started, whether or not they have finished."""
        return self._find_stubs(runs.c.gate_id.in_(gate_ids))

    def of_partition(self, partition: PartitionKey, **equal: str) -> list[Record]:
        """Returns the partition's runs, or those with the given values, as in `state="revoked"`."""
        conditions = [runs.c[name] == value for name, value in equal.items()]
        return self._find_runs(within(runs, partition), *conditions)

    def between(self, dataset: str, first: str, last: str, *states: State) -> list[Record]:
        """Returns the runs from one `as_of` to another, or only those in these states."""
        conditions = [runs.c.dataset == dataset, runs.c.as_of.between(first, last)]
        if states:
            conditions.append(runs.c.state.in_(states))
        return self._find_runs(*conditions)

    def unfinished_between(self, dataset: str, first: str, last: str) -> list[RunStub]:
        """Returns the runs that have no verdict: they were killed, or have not ended yet."""
        in_range = (runs.c.dataset == dataset) & runs.c.as_of.between(first, last)
        return self._find_stubs(in_range & (runs.c.state == STARTED))

    def datasets(self) -> list[str]:
        """Returns the datasets of which any run has started."""
        return list(self._connection.scalars(select(runs.c.dataset).distinct()))

    def of_earlier_partitions(self, partition: PartitionKey, count: int) -> list[Record]:
        """Returns the newest run of each of the partitions just before this one, newest first."""
        newest = (
            select(func.max(runs.c.number))
            .where(runs.c.dataset == partition.dataset, runs.c.part == partition.part)
            .where(runs.c.as_of < partition.as_of, runs.c.state != STARTED, ~runs.c.closed_day)
            .group_by(runs.c.as_of)
            .order_by(runs.c.as_of.desc())
        )
        found = self.with_numbers(list(self._connection.scalars(newest.limit(count))))
        return sorted(found, key=lambda run: run.as_of, reverse=True)

    def with_target(self, dataset: str, target: str) -> list[Record]:
        return self._find_runs(runs.c.dataset == dataset, runs.c.target == target)

    def decided(self) -> list[Record]:
        """Returns the runs of all datasets that were approved, rejected or revoked."""
        return self._find_runs(runs.c.state.in_(["approved", "rejected", "revoked"]))

    def newest(self, dataset: str) -> Record:
        """Returns the finished run that started last. The dataset must have one."""
        [run] = self.newest_of_each([dataset])
        return run

    def newest_of_each(self, names: Collection[str]) -> list[Record]:
        """Returns the finished run that started last, of each of these datasets that has one."""
        # Only a finished run has a suite. Unlike the state, its version is in an index.
        numbers = select(func.max(runs.c.number)).where(
            runs.c.dataset.in_(names), runs.c.suite_version.is_not(None)
        )
        return self._find_runs(runs.c.number.in_(numbers.group_by(runs.c.dataset).correlate(None)))

    def search(
        self,
        *,
        dataset: str | None,
        day: date | None,
        periods: Mapping[str, str],
        state: State | None,
        before: int | None,
        limit: int,
    ) -> list[Record]:
        """Returns the newest runs that match. None matches all, and `before` is a run's number.

        A dataset in `periods` must have that `as_of`, in place of the `day`.
        """
        query = select(runs.c.number)
        query = query.where(runs.c.state == state if state else runs.c.state != STARTED)
        if dataset is not None:
            query = query.where(runs.c.dataset == dataset)
        if day is not None:
            of_day = on_date(runs, day) & runs.c.dataset.not_in(periods)
            of_period = tuple_(runs.c.dataset, runs.c.as_of).in_(list(periods.items()))
            query = query.where(of_day | of_period if periods else of_day)
        if before is not None:
            query = query.where(runs.c.number < before)
        page = query.order_by(runs.c.number.desc()).limit(limit).correlate(None)
        return self._find_runs(runs.c.number.in_(page))

    def started_at(self, run: Record | RunStub) -> str:
        query = select(runs.c.started_at).where(runs.c.number == run.number)
        return str(self._connection.scalar(query))

    def count_earlier_on_date(self, run: Record) -> int:
        """Returns how many runs of the same dataset and date, of any part, started before this."""
        query = select(func.count()).where(
            runs.c.dataset == run.dataset, runs.c.as_of == run.as_of, runs.c.number < run.number
        )
        return self._connection.scalar(query) or 0

    def with_other_suite(self, dataset: str, version: str, template_hash: str) -> str | None:
        """Returns the gate id of a run whose suite had this version, and another content."""
        same_version = select(runs.c.gate_id).where(
            runs.c.dataset == dataset, runs.c.suite_version == version
        )
        template = runs.c.template_hash
        # An index serves these two ranges, and would not serve `<>`.
        for other_hash in (template < template_hash, template > template_hash):
            if gate_id := self._connection.scalar(same_version.where(other_hash).limit(1)):
                return str(gate_id)
        return None

    def failures_before(self, run: Record, limit: int) -> list[list[FailedCheck]]:
        """Returns the failed checks of each other run of the part up to its date, newest first."""
        query = (
            select(runs.c.failed_checks)
            .where(runs.c.dataset == run.dataset, runs.c.part == run.part)
            .where(runs.c.as_of <= run.as_of, runs.c.number != run.number, ~runs.c.closed_day)
            .order_by(runs.c.as_of.desc(), runs.c.number.desc())
        )
        return list(self._connection.scalars(query.limit(limit)))

    def failures_of_partition(self, partition: PartitionKey) -> list[FailedCheck]:
        """Returns the failed checks of all the partition's runs whose verdict is FAIL."""
        return self._failures(within(runs, partition), runs.c.status == "FAIL")

    def failures_in_quarantine(self, dataset: str) -> list[FailedCheck]:
        """Returns the failed checks of all the dataset's runs that await a decision."""
        return self._failures(runs.c.dataset == dataset, runs.c.state == "quarantined")

    def _failures(self, *conditions: Any) -> list[FailedCheck]:
        by_run = self._connection.scalars(select(runs.c.failed_checks).where(*conditions))
        return [check for checks in by_run for check in checks]
