"""Makes a partition of a table hold the rows of its current run.

As for a folder, the ledger decides and marks the target as lagging, the table follows, and the mark
is cleared last. Any later command can therefore finish after a crash.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from dqgate.errors import DqgateError, RunError
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.errors import masked_errors
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.lease import lease
from dqgate.gate.ledger.records import ADOPTED, PartitionState, Record, RunStub
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import Bindings, rebind_command
from dqgate.gate.publish.publisher import (
    NotReplaced,
    clear_lag,
    require_ledger_up_to_date,
    require_publishable,
    run_to_publish,
)
from dqgate.gate.publish.revoked import revoked_runs
from dqgate.gate.publish.table_address import TableAddress
from dqgate.gate.publish.tables.manifest import read_digests
from dqgate.gate.publish.tables.open_table import Conflict
from dqgate.gate.publish.tables.opening import open_table
from dqgate.gate.publish.tables.partition import TablePartition
from dqgate.gate.publish.tables.partition_columns import PartitionColumns
from dqgate.gate.publish.tables.values import Digest
from dqgate.gate.recorded_job import job_on_the_batch

_ATTEMPTS = 5  # where other writers commit first


def adopted_by(run: Record) -> Digest | None:
    """Returns the rows of others that the run may replace, if it was given `--adopt`."""
    return Digest.from_dict(run.settings[ADOPTED]) if ADOPTED in run.settings else None


@dataclass(frozen=True)
class TablePublisher:
    context: GateContext
    address: TableAddress
    key: PartitionKey
    columns: PartitionColumns

    @contextmanager
    def leased(self) -> Iterator[None]:
        with lease(self.context.ledger, str(self.key), wait=True) as taken:
            if not taken:
                raise RunError(f"another command is still publishing {self.key}")
            yield

    @contextmanager
    def opened(self) -> Iterator[TablePartition]:
        with open_table(self.context, self.address, self.key.dataset) as table:
            yield TablePartition(self.context.store, self.address, table, self.key, self.columns)

    @contextmanager
    def prepared(
        self, job: Job | None, gate_id: str | None, adopted: Digest | None
    ) -> Iterator[TablePartition]:
        """Yields the partition with the job's rows, or none, staged. It needs the lease."""
        Bindings(self.context).require_table_attached(self.key.dataset, self.address.key)
        with self.context.store.workspace() as work, self.opened() as partition:
            with ExitStack() as stack:
                if job:
                    stack.enter_context(masked_errors(job))
                partition.prepare(job, gate_id, adopted, work)
            yield partition

    def catch_up(self) -> None:
        """Brings the table up to date, for as long as the ledger says that it lags."""
        while (state := self.context.ledger.state(self.key)) and state.target_lags:
            self._update(state)
            clear_lag(self.context, state)

    def _update(self, state: PartitionState) -> None:
        """Publishes the current run. Revoked rows go, even if that fails."""
        run = run_to_publish(state)
        revoked = revoked_runs(self.context, self.key)
        if revoked & read_digests(self.context.store, self.key).keys():
            self._require_table()
        try:
            require_publishable(self.context, state)
            self._replace(run)
        except DqgateError as error:
            if not revoked:
                raise
            with self.opened() as partition:
                contents = partition.require_own()
            if contents.gate_ids & revoked:
                self._replace(None)
            elif contents.rows and not (run and run.gate_id in contents.gate_ids):
                raise  # They may be the revoked rows, from a rerun that the ledger has forgotten.
            raise NotReplaced(str(error)) from None

    def _require_table(self) -> None:
        """Raises `RunError` for a table that is away, since it may come back with revoked rows."""
        with self.opened() as partition:
            if not partition.has_table:
                rebind = rebind_command(self.key.dataset, "TABLE")
                raise RunError(
                    f"{self.address} is not there. If it was moved: {rebind}. If it was deleted, "
                    "create it again"
                )

    def _replace(self, run: Record | None) -> None:
        gate_id = run.gate_id if run else None
        adopted = adopted_by(run) if run else None
        with ExitStack() as stack:
            job = stack.enter_context(job_on_the_batch(self.context, run)) if run else None
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    with self.prepared(job, gate_id, adopted) as partition:
                        partition.commit(gate_id)
                    return
                except Conflict:
                    if not attempts_left:
                        raise


class StagedRows:
    """Implements `StagedData`. It holds the partition's lease until `stack` is closed."""

    def __init__(
        self,
        publisher: TablePublisher,
        job: Job,
        run: Record | RunStub,
        adopted: Digest | None,
        stack: ExitStack,
    ) -> None:
        self._publisher = publisher
        self._number = run.number
        self._stack = stack
        stack.enter_context(publisher.leased())
        self._transaction = stack.enter_context(ExitStack())
        self._partition = self._transaction.enter_context(
            publisher.prepared(job, run.gate_id, adopted)
        )

    def publish(self) -> None:
        context = self._publisher.context
        state = context.ledger.state(self._publisher.key)
        run = state and run_to_publish(state)
        with self._stack:  # The partitions that are built on this one may be in the same database.
            with self._transaction, suppress(Conflict):
                if state and run and run.number == self._number:
                    require_ledger_up_to_date(context, state)
                    self._partition.commit(run.gate_id)
                    clear_lag(context, state)
            self._publisher.catch_up()
