"""Keeps `TARGET/as_of_date=D/` holding the current run's data.

The ledger decides what is current, and marks the partition stale in the same transaction. The
folder follows, and the mark is cleared last, so any later command can finish after a crash.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import insert, select, true, update
from sqlalchemy.engine import Connection

from dqgate.errors import UsageError
from dqgate.evaluation.job import Job
from dqgate.gate.evidence import Evidence
from dqgate.gate.ledger.connection import Ledger
from dqgate.gate.ledger.records import Record, Standing, standing, within
from dqgate.gate.ledger.tables import partitions, targets
from dqgate.gate.partition import Partition
from dqgate.gate.store import Place, Store
from dqgate.sources.paths import ObjectPath, in_full, path_of

STAGING_PREFIX = ".dqgate-"


@dataclass(frozen=True)
class Staged:
    """A run's data, ready to be moved into a target."""

    run: Record
    target: Place
    folder: Path


@dataclass(frozen=True)
class Publisher:
    ledger: Ledger
    store: Store

    def require_free(self, connection: Connection, target: Place, partition: Partition) -> None:
        """Refuses a target where publishing could destroy or mix with what is not its own."""
        others = select(targets).where(targets.c.dataset != partition.dataset)
        for key, owner in connection.execute(others).all():
            if target.holds(theirs := self.store.target_at(key)) or theirs.holds(target):
                raise UsageError(f"{target} overlaps the target of the dataset {owner}")
        found, key = standing(connection, partition), self.store.key_for(target)
        if found and found.published:
            if found.target != key:
                there = self.store.target_at(str(found.target))
                raise UsageError(f"{partition} is published in {there}, so its reruns go there too")
            return
        other_kind = select(partitions.c.part).where(
            partitions.c.dataset == partition.dataset,
            partitions.c.as_of == partition.as_of,
            partitions.c.published,
            (partitions.c.part == "") if partition.part else (partitions.c.part != ""),
        )
        if connection.execute(other_kind.limit(1)).first():
            raise UsageError(f"{partition.as_of} cannot be published both whole and by --part")
        if target.names_in(partition.folder):
            raise UsageError(
                f"{target.path(partition.folder)} holds files that this store did not publish. "
                "Move them away, or publish elsewhere"
            )

    def claim(self, connection: Connection, target: Place, partition: Partition) -> None:
        self.require_free(connection, target, partition)
        key = self.store.key_for(target)
        if not connection.execute(select(targets).where(targets.c.target == key)).first():
            connection.execute(insert(targets).values(target=key, dataset=partition.dataset))

    @contextmanager
    def staged(self, run: Record, target: Place) -> Iterator[Staged]:
        """Does all that is likely to fail, so that it can be done before anything is released."""
        with self._scratch(target) as scratch:
            evidence = Evidence(self.store, run)
            data = evidence.data(scratch / "fetched")
            with target.trouble("write to"):
                evidence.content().copy(data, scratch / "new")
            yield Staged(run, target, scratch / "new")

    def stale(self) -> list[Partition]:
        key = select(partitions.c.dataset, partitions.c.as_of, partitions.c.part)
        with self.ledger.reading() as connection:
            return [
                Partition(*row)
                for row in connection.execute(key.where(partitions.c.stale == true()))
            ]

    def sync(self, partition: Partition, ready: Staged | None = None) -> None:
        """Copies outside the ledger's lock and swaps within it, so the newest always wins."""
        with ExitStack() as stack:
            while True:
                with self.ledger.writing() as connection:
                    found = standing(connection, partition)
                    if not (found and found.stale and found.target):
                        return
                    run, target = _to_publish(found), self.store.target_at(found.target)
                    fits = (
                        ready
                        and run
                        and (ready.run.number, ready.target.uri) == (run.number, target.uri)
                    )
                    if run is None or fits:
                        self._swap(target, partition, ready if run else None)
                        done = update(partitions).where(within(partitions, partition))
                        connection.execute(done.values(stale=False, published=run is not None))
                        return
                ready = stack.enter_context(self.staged(run, target))

    def _swap(self, target: Place, partition: Partition, ready: Staged | None) -> None:
        with self._scratch(target) as bin_, target.trouble("write to"):
            if not target.local:
                target.remove(partition.folder)
            elif (target.local / partition.folder).exists():
                (target.local / partition.folder).rename(bin_ / "old")
            if ready:
                target.take(ready.folder, partition.folder)

    @contextmanager
    def _scratch(self, target: Place) -> Iterator[Path]:
        """A folder one rename away from the target, and if possible out of its readers' sight."""
        with self.store.workspace() as work:
            if not target.local:
                yield work
                return
            with target.trouble("write to"):
                target.local.mkdir(parents=True, exist_ok=True)
                inside = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=target.local))
            with suppress(OSError):  # on another disk
                inside = inside.rename(work / "staging")
            try:
                yield inside
            finally:
                shutil.rmtree(inside, ignore_errors=True)


def require_publishable(job: Job, store: Store, target: Place) -> None:
    if job.data.table:
        raise UsageError("a table is only marked, and cannot be published; consumers call verify")
    if job.where:
        raise UsageError("--where cannot be combined with publishing, which hands on every row")
    if target.holds(store) or store.holds(target):
        raise UsageError("the store and the publish target must lie apart")
    data = job.data
    for file in data.files:
        paths = [file] if isinstance(file, ObjectPath) else [file.resolve(), in_full(file)]
        if any(path.is_relative_to(path_of(str(target))) for path in paths):
            shown = data.label if data.delta else file
            raise UsageError(f"{shown} lies in the publish target, where consumers already see it")
    if data.delta and Place(data.delta.table).holds(target):
        raise UsageError(f"the publish target lies in the Delta table {data.label}")


def _to_publish(found: Standing) -> Record | None:
    run = found.current
    return run if run and run.snapshot and not run.closed_day else None
