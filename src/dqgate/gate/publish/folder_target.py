"""`FolderTarget`: publishes a partition under `TARGET/as_of_date=DATE/`, on a disk or in a bucket.

A period's folder lies within that of its date, and a part's within that of its period or date.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.written import WrittenFiles
from dqgate.gate.ledger.lease import lease
from dqgate.gate.ledger.records import PartitionState, Record, RunStub
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish import verification, withdrawal
from dqgate.gate.publish.binding import Bindings, rebind_command
from dqgate.gate.publish.claims import (
    require_apart_from_store,
    require_no_overlap,
    require_same_division,
    require_same_target,
)
from dqgate.gate.publish.folder import Folder
from dqgate.gate.publish.manifest import load_manifest
from dqgate.gate.publish.publisher import Publisher
from dqgate.gate.publish.staging import StagedFiles, stage_files
from dqgate.storage.base import Storage
from dqgate.storage.listing import listed
from dqgate.storage.names import is_data

if TYPE_CHECKING:
    from dqgate.evaluation.job import Job

log = logging.getLogger("dqgate")


@dataclass(frozen=True)
class FolderTarget:
    """Implements `PublishTarget`, which documents its methods."""

    context: GateContext
    storage: Storage

    is_table = False

    @property
    def settings(self) -> dict[str, Any]:
        return {}

    @property
    def key(self) -> str:
        return self.context.store.key_for(self.storage)

    @property
    def uri(self) -> str:
        return self.storage.uri

    def place_of(self, partition: PartitionKey) -> str:
        return self.storage.path(partition.folder)

    def require_attached(self, partition: PartitionKey) -> None:
        Bindings(self.context).require_attached(partition, self.storage)

    def require_suitable(self, job: "Job", partition: PartitionKey) -> None:
        if not (job.data.is_copyable or job.reads_own_partitions):
            raise UsageError(
                "a table cannot be published to a folder. Give --partition-column, and publish to "
                "table:NAME, delta:PATH or iceberg:CATALOG/NAMESPACE.TABLE"
            )
        if job.where and job.data.is_copyable:
            raise UsageError("--where cannot be combined with publishing, which hands on every row")
        require_apart_from_store(self.context, self.storage)
        job.data.require_apart_from(self.storage)
        with self.context.ledger.reading() as transaction:
            self._require_free(transaction, partition)

    def require_no_foreign_data(self, partition: PartitionKey, quick: bool = False) -> None:
        # A date's own periods are no foreign files, and nobody should be told to move them.
        with self.context.ledger.reading() as transaction:
            require_same_division(transaction, partition)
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

    def try_out(self, job: "Job", run: RunStub) -> AbstractContextManager[None]:
        return nullcontext()  # A folder takes any file.

    @contextmanager
    def stage(self, run: Record, written: WrittenFiles | None = None) -> Iterator["_StagedFolder"]:
        with stage_files(self.context.store, run, self.storage, written) as files:
            yield _StagedFolder(Publisher(self.context), files)

    def claim(self, transaction: Transaction, partition: PartitionKey) -> None:
        self._require_free(transaction, partition)
        transaction.targets.add(self.key, partition.dataset)

    def sync(self, partition: PartitionKey, wait: bool = True) -> None:
        Publisher(self.context).sync(partition, wait=wait)

    def require_published(
        self, state: PartitionState, run: Record, warn: Callable[[str], None]
    ) -> None:
        verification.require_published(self.context, state, run, warn)

    def left_of(self, run: Record) -> str | None:
        return verification.files_left(self.context, self.key, run)

    def is_missing(self, run: Record) -> bool:
        return withdrawal.is_missing_from_target(self.context, run)

    def withdraw(self, run: Record) -> None:
        withdrawal.withdraw(self.context, run)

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
        require_no_overlap(self.context, transaction, self.storage, partition.dataset, self.key)
        require_same_division(transaction, partition)
        require_same_target(self.context, transaction, partition, self.key, self.storage)


@dataclass(frozen=True)
class _StagedFolder:
    publisher: Publisher
    files: StagedFiles

    def publish(self) -> None:
        self.publisher.sync(self.files.run.partition, self.files)


def _foreign_files(folder: str, names: list[str]) -> UsageError:
    return UsageError(
        f"{folder} holds files that this store did not publish, or that were changed "
        f"since: {listed(names)}. Move them away, or publish elsewhere"
    )
