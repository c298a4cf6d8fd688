"""`FolderTarget`: publishes a partition under `TARGET/as_of_date=DATE/`, on a disk or in a bucket.

A period's folder lies within that of its date, and a part's within that of its period or date.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dqgate.errors import UsageError
from dqgate.evaluation.job import Job
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.lease import lease
from dqgate.gate.ledger.records import Record
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import Bindings, rebind_command
from dqgate.gate.publish.folder import Folder
from dqgate.gate.publish.manifest import load_manifest
from dqgate.gate.publish.publisher import Publisher
from dqgate.gate.publish.staging import StagedFiles, stage_files
from dqgate.storage.base import Storage
from dqgate.storage.listing import listed
from dqgate.storage.names import is_data

log = logging.getLogger("dqgate")


@dataclass(frozen=True)
class FolderTarget:
    """Implements `PublishTarget`, which documents its methods."""

    context: GateContext
    storage: Storage

    @property
    def key(self) -> str:
        return self.context.store.key_for(self.storage)

    @property
    def uri(self) -> str:
        return self.storage.uri

    @property
    def local_folder(self) -> Path | None:
        return self.storage.local

    def require_attached(self, partition: PartitionKey) -> None:
        Bindings(self.context).require_attached(partition, self.storage)

    def require_suitable(self, job: Job, partition: PartitionKey) -> None:
        if not job.data.is_copyable:
            raise UsageError(
                "a table is only marked, and cannot be published; consumers call verify"
            )
        if job.where:
            raise UsageError("--where cannot be combined with publishing, which hands on every row")
        self.require_apart_from_store()
        job.data.require_apart_from(self.storage)
        with self.context.ledger.reading() as transaction:
            self._require_free(transaction, partition)

    def require_no_foreign_data(self, partition: PartitionKey, quick: bool = False) -> None:
        # A date's own periods are no foreign files, and nobody should be told to move them.
        with self.context.ledger.reading() as transaction:
            _require_same_division(transaction, partition)
        with lease(self.context.ledger, str(partition), wait=False) as taken:
            if not taken:  # The folder is changing, and `sync` spares foreign files in any case.
                return
            _, manifest = load_manifest(self.context, partition)
            folder = Folder(self.storage, partition)
            foreign = folder.other_data(folder.matching(manifest.all_files(), by_hash=not quick))
        if folder.is_link:
            raise UsageError(f"{folder} is a link, and dqgate publishes only to a real folder")
        if foreign:
            raise _foreign_files(str(folder), foreign)
        self._require_nothing_beside(partition)

    def warn_if_missing(self, dataset: str) -> None:
        is_missing = self.storage.local and not self.storage.local.is_dir()
        if is_missing and Bindings(self.context).published_in(dataset, self.key):
            log.warning(
                "the target %s is not there, and is created anew without the earlier partitions. "
                "If it was moved: %s",
                self.storage,
                rebind_command(dataset),
            )

    @contextmanager
    def stage(self, run: Record) -> Iterator["_StagedFolder"]:
        with stage_files(self.context.store, run, self.storage) as files:
            yield _StagedFolder(Publisher(self.context), files)

    def claim(self, transaction: Transaction, partition: PartitionKey) -> None:
        self._require_free(transaction, partition)
        transaction.targets.add(self.key, partition.dataset)

    def sync(self, partition: PartitionKey, wait: bool = True) -> None:
        Publisher(self.context).sync(partition, wait=wait)

    def require_apart_from_store(self) -> None:
        if self.storage.overlaps(self.context.store):
            raise UsageError("the store and the publish target must lie apart")

    def require_unclaimed(self, transaction: Transaction, dataset: str) -> None:
        """Refuses a folder that lies within another dataset's target, or holds one."""
        for key, owner in transaction.targets.owners().items():
            if owner != dataset and self.storage.overlaps(self.context.store.target_at(key)):
                raise UsageError(f"{self.storage} overlaps the target of the dataset {owner}")

    def _require_nothing_beside(self, partition: PartitionKey) -> None:
        """Refuses data that lies beside the folders of a date's periods or parts.

        A reader of the date's folder would get that too.
        """
        parent, *inner = partition.folder.split("/")
        for own_name in inner:
            prefix = own_name.partition("=")[0] + "="
            beside = [name for name in self.storage.names_in(parent) if not name.startswith(prefix)]
            if foreign := sorted(name for name in beside if is_data(name, is_folder=False)):
                raise _foreign_files(self.storage.path(parent), foreign)
            parent += f"/{own_name}"

    def _require_free(self, transaction: Transaction, partition: PartitionKey) -> None:
        """Refuses a folder in which the partition would mix with other data of this store."""
        self.require_unclaimed(transaction, partition.dataset)
        _require_same_division(transaction, partition)
        state = transaction.partitions.state(partition)
        if state and state.published:
            if state.target != self.key:
                former = self.context.store.target_at(str(state.target))
                raise UsageError(
                    f"{partition} is published in {former}, so its reruns go there too. "
                    f"If that has moved: {rebind_command(partition.dataset, self.storage)}"
                )
        elif transaction.partitions.is_date_published(partition, in_parts=not partition.part):
            raise UsageError(f"{partition.when} cannot be published both whole and by --part")


@dataclass(frozen=True)
class _StagedFolder:
    publisher: Publisher
    files: StagedFiles

    def publish(self) -> None:
        self.publisher.sync(self.files.run.partition, self.files)


def _require_same_division(transaction: Transaction, partition: PartitionKey) -> None:
    """Refuses a period of a date that is published by day, and a whole date over periods."""
    if not transaction.partitions.is_date_divided_otherwise(partition):
        return
    date = f"{partition.dataset} {partition.day}"
    if partition.time:
        raise UsageError(
            f"{date} was published as a whole day, and stays so. Periods begin with the next "
            "date; to replace this one, run it with --as-of DATE and no time"
        )
    raise UsageError(
        f"{date} was published by period, and stays so. To replace a period, give the dataset "
        "its former `cadence` and run it with a time in --as-of"
    )


def _foreign_files(folder: str, names: list[str]) -> UsageError:
    return UsageError(
        f"{folder} holds files that this store did not publish, or that were changed "
        f"since: {listed(names)}. Move them away, or publish elsewhere"
    )
