"""`PublishTarget`: all that a run or an approval knows of where released data goes.

The order of the calls is that of write-audit-publish: check the target, stage the data, claim the
target in the transaction that releases the run, and publish after the commit.
"""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from dqgate.evaluation.job import Job
from dqgate.gate.ledger.records import Record
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey


class StagedData(Protocol):
    """A run's data, prepared where consumers do not see it."""

    def publish(self) -> None:
        """Brings the partition up to date, with this data if its run is the current one."""


class PublishTarget(Protocol):
    """A place where consumers read a dataset. A method that refuses raises `UsageError`."""

    @property
    def key(self) -> str:
        """The name under which the ledger knows the target."""

    @property
    def uri(self) -> str:
        """Where the target is. Two targets with one URI are the same."""

    @property
    def local_folder(self) -> Path | None:
        """The folder on this machine that holds the published data, if there is one."""

    def require_attached(self, partition: PartitionKey) -> None:
        """Refuses if the store was moved or copied away from this target, or the partition's."""

    def require_suitable(self, job: Job, partition: PartitionKey) -> None:
        """Refuses a job whose data cannot be published here."""

    def require_no_foreign_data(self, partition: PartitionKey, quick: bool = False) -> None:
        """Refuses if released data would lie beside data that nobody checked.

        With `quick`, it looks only for what has been added since the last call.
        """

    def warn_if_missing(self, dataset: str) -> None:
        """Warns if the target should hold earlier partitions, and is not there."""

    def stage(self, run: Record) -> AbstractContextManager[StagedData]:
        """Does all that is likely to fail. Leaving the block discards what was not published."""

    def claim(self, transaction: Transaction, partition: PartitionKey) -> None:
        """Records that the target is the dataset's. Refuses one that is another dataset's."""

    def sync(self, partition: PartitionKey, wait: bool = True) -> None:
        """Makes the target hold the partition's current run, if the ledger says that it may not.

        It can be repeated after a crash. Without `wait`, it gives way to another command.
        """
