"""`PublishTarget`: all that a run or an approval knows of where released data goes.

The order of the calls is that of write-audit-publish: check the target, stage the data, claim the
target in the transaction that releases the run, and publish after the commit.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol

from dqgate.gate.evidence.written import WrittenFiles
from dqgate.gate.ledger.records import PartitionState, Record, RunStub
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey

if TYPE_CHECKING:
    from dqgate.evaluation.job import Job


class StagedData(Protocol):
    """A run's data, prepared where consumers do not see it."""

    def publish(self) -> None:
        """Brings the partition up to date, with this data if its run is the current one."""


class PublishTarget(Protocol):
    """A place where consumers read a dataset. A method that refuses raises `UsageError`."""

    @property
    def is_table(self) -> bool:
        """Whether it takes rows, and not files."""

    @property
    def settings(self) -> dict[str, Any]:
        """What a run records about the target, beside its key."""

    @property
    def key(self) -> str:
        """The name under which the ledger knows the target."""

    @property
    def uri(self) -> str:
        """Where the target is. Two targets with one URI are the same."""

    def place_of(self, partition: PartitionKey) -> str:
        """Returns where consumers find a partition, as people read it."""

    def require_attached(self, partition: PartitionKey) -> None:
        """Refuses if the store was moved or copied away from this target, or the partition's."""

    def require_suitable(self, job: "Job", partition: PartitionKey) -> None:
        """Refuses a job whose data cannot be published here."""

    def require_no_foreign_data(self, partition: PartitionKey, quick: bool = False) -> None:
        """Refuses if released data would lie beside data that nobody checked.

        With `quick`, it looks only for what has been added since the last call.
        """

    def warn_if_missing(self, dataset: str) -> None:
        """Warns if the target should hold earlier partitions, and is not there."""

    def try_out(self, job: "Job", run: RunStub) -> AbstractContextManager[StagedData | None]:
        """Stages the job's rows before the run is recorded, if the target may refuse rows.

        It raises `DoesNotFit`, which becomes part of the verdict.
        """

    def stage(
        self, run: Record, written: WrittenFiles | None = None
    ) -> AbstractContextManager[StagedData | None]:
        """Does all that is likely to fail. Leaving the block discards what was not published.

        The run itself gives the files that it has `written`, which need not be hashed again.
        """

    def claim(self, transaction: Transaction, partition: PartitionKey) -> None:
        """Records that the target is the dataset's. Refuses one that is another dataset's."""

    def sync(self, partition: PartitionKey, wait: bool = True) -> None:
        """Makes the target hold the partition's current run, if the ledger says that it may not.

        It can be repeated after a crash. Without `wait`, it gives way to another command.
        """

    def require_published(
        self, state: PartitionState, run: Record, warn: Callable[[str], None]
    ) -> None:
        """Raises `Blocked` unless the target holds the current run's data.

        A consumer need not have access to the target, so one that cannot be seen gives a warning.
        """

    def left_of(self, run: Record) -> str | None:
        """Returns a phrase on what the target still holds of a run that is not released."""

    def is_missing(self, run: Record) -> bool:
        """Returns whether the run's data has left the target, and so may be somewhere else."""

    def withdraw(self, run: Record) -> None:
        """Takes a revoked run's data out. It returns only once that is seen to be gone."""
