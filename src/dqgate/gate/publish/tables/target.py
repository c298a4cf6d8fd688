"""`TableTarget`: publishes a partition as rows of a table."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

from dqgate.engines.writer import DoesNotFit
from dqgate.errors import Blocked, DqgateError, RunError, UsageError
from dqgate.evaluation.job import Job
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.written import WrittenFiles
from dqgate.gate.ledger.lease import lease
from dqgate.gate.ledger.records import ADOPTED, PARTITION_COLUMNS, PartitionState, Record, RunStub
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import Bindings, rebind_command
from dqgate.gate.publish.claims import (
    require_apart_from_store,
    require_no_other_owner,
    require_no_overlap,
    require_same_division,
    require_same_target,
)
from dqgate.gate.publish.manifest import may_have_been_published
from dqgate.gate.publish.protocol import StagedData
from dqgate.gate.publish.publisher import NotReplaced
from dqgate.gate.publish.table_address import DELTA, TableAddress
from dqgate.gate.publish.tables.opening import (
    address_of,
    open_table,
    prepare_database_table,
    require_no_url,
    storage_of,
)
from dqgate.gate.publish.tables.partition import Contents
from dqgate.gate.publish.tables.partition_columns import PartitionColumns
from dqgate.gate.publish.tables.publisher import StagedRows, TablePublisher, adopted_by
from dqgate.gate.publish.tables.values import Digest
from dqgate.gate.recorded_job import job_on_the_batch
from dqgate.sources.base import already_published
from dqgate.sources.table import SAME_DATABASE
from dqgate.sources.tables.database_source import DatabaseSource

log = logging.getLogger("dqgate")


@dataclass
class TableTarget:
    """Implements `PublishTarget`, which documents its methods."""

    context: GateContext
    address: TableAddress
    # Those of a new run. Any other command goes by what the partition's runs have recorded.
    columns: PartitionColumns | None = None
    adopts: bool = False
    adopted: Digest | None = None  # the rows of others that the run may replace

    is_table = True

    @classmethod
    def named(
        cls,
        context: GateContext,
        publish_to: str,
        partition_column: Sequence[str],
        job: Job,
        partition: PartitionKey,
        adopts: bool,
    ) -> Self:
        """Returns the target of a new run. It creates `table:NAME` if that is not there."""
        require_no_url(publish_to)
        columns = PartitionColumns.of(partition_column, job, partition)
        has_constants = any(spec.value is not None for spec in job.reading.columns.values())
        source = None
        if isinstance(job.data, DatabaseSource) and publish_to.startswith(SAME_DATABASE):
            prepare_database_table(
                publish_to.removeprefix(SAME_DATABASE), job.data.table, has_constants
            )
            source = job.data.table.source
        return cls(context, address_of(context, publish_to, source), columns, adopts)

    @classmethod
    def of_run(cls, context: GateContext, run: Record) -> Self:
        columns = PartitionColumns.from_dict(run.settings[PARTITION_COLUMNS])
        return cls(context, TableAddress.of_key(str(run.target)), columns, adopted=adopted_by(run))

    @property
    def key(self) -> str:
        return self.address.key

    @property
    def uri(self) -> str:
        return self.address.key

    @property
    def settings(self) -> dict[str, Any]:
        recorded = {PARTITION_COLUMNS: self.columns, ADOPTED: self.adopted}
        return {name: value.to_dict() for name, value in recorded.items() if value}

    def place_of(self, partition: PartitionKey) -> str:
        return str(self.address)

    def require_attached(self, partition: PartitionKey) -> None:
        Bindings(self.context).require_table_attached(partition.dataset, self.key)

    def require_suitable(self, job: Job, partition: PartitionKey) -> None:
        path = storage_of(self.context, self.address)
        if path and self.address.kind == DELTA:
            require_apart_from_store(self.context, path)
            job.data.require_apart_from(path)
        elif path and self.context.ledger.file and path.local == self.context.ledger.file.resolve():
            raise UsageError("the ledger and the publish target must be in different SQLite files")
        if job.data.label == str(self.address):
            raise already_published(job.data.label)
        with self.context.ledger.reading() as transaction:
            self._require_free(transaction, partition)
            state = transaction.partitions.state(partition)
        if state and state.published:
            self._require_same_rows_selected(partition)

    def _require_same_rows_selected(self, partition: PartitionKey) -> None:
        """Refuses settings under which the partition's published rows would not all be replaced."""
        former = self._recorded_columns(partition)
        if former == self.columns:
            return
        with self._publisher(partition).opened() as rows:
            if not rows.is_selected_by(former):
                raise UsageError(
                    f"{partition} is published by the partition_column {', '.join(former.names)} "
                    f"in the time zone {former.zone}, so its reruns are too. To change that, "
                    "revoke it first"
                )

    def require_no_foreign_data(self, partition: PartitionKey, quick: bool = False) -> None:
        if quick:  # Staging has just compared the rows.
            return
        publisher = self._publisher(partition)
        with publisher.leased(), publisher.opened() as rows:
            if not self.adopts:
                rows.require_own(self.adopted)
            elif rows.contents().is_foreign:
                self.adopted = rows.digest_of_all()

    def warn_if_missing(self, dataset: str) -> None:
        if not Bindings(self.context).published_in(dataset, self.key):
            return
        with open_table(self.context, self.address, dataset) as table:
            if not table.columns():
                log.warning(
                    "%s is not there, and is created anew without the earlier partitions. "
                    "If it was moved: %s",
                    self.address,
                    rebind_command(dataset, "TABLE"),
                )

    @contextmanager
    def try_out(self, job: Job, run: RunStub) -> Iterator[StagedData | None]:
        with ExitStack() as stack:
            yield StagedRows(self._publisher(run.partition), job, run, self.adopted, stack)

    @contextmanager
    def stage(
        self, run: Record, written: WrittenFiles | None = None
    ) -> Iterator[StagedData | None]:
        if run.closed_day:  # It replaces nothing.
            yield None
            return
        publisher = self._publisher(run.partition)
        with job_on_the_batch(self.context, run) as job, ExitStack() as stack:
            try:
                staged = StagedRows(publisher, job, run, self.adopted, stack)
            except DoesNotFit as error:
                raise UsageError(
                    f"run {run.gate_id} cannot be published to {self.address}: {error}"
                ) from None
            yield staged

    def claim(self, transaction: Transaction, partition: PartitionKey) -> None:
        self._require_free(transaction, partition)
        transaction.targets.add(self.key, partition.dataset)

    def sync(self, partition: PartitionKey, wait: bool = True) -> None:
        with lease(self.context.ledger, str(partition), wait) as taken:
            if taken:
                self._publisher(partition).catch_up()
            elif wait:
                raise RunError(f"another command is still publishing {partition}")

    def require_published(
        self, state: PartitionState, run: Record, warn: Callable[[str], None]
    ) -> None:
        if not (state.published and run.target) or run.closed_day:
            return
        lagging = f"{run.partition}: {self.address} is not up to date with run {run.gate_id} yet"
        with ExitStack() as stack:
            try:
                rows = stack.enter_context(self._publisher(run.partition).opened())
            except DqgateError as error:
                if state.target_lags:
                    raise Blocked(lagging) from None
                warn(f"the published rows were not compared: {error}")
                return
            try:
                contents = rows.contents()
            except DqgateError as error:
                raise Blocked(f"{run.partition}: cannot compare its rows: {error}") from None
        if run.gate_id in contents.gate_ids:
            return
        if state.target_lags:
            raise Blocked(lagging)
        again = " with --adopt" if contents.is_foreign else ""
        raise Blocked(
            f"{run.partition}: {self.address} does not hold the rows of run {run.gate_id}: they "
            f"were changed, deleted or added to. Run the partition again{again}"
        )

    def left_of(self, run: Record) -> str | None:
        with suppress(DqgateError):  # A target that is gone has no data.
            if rows := self.contents(run.partition).rows:
                return f"{self.address} holds {rows:,} of its rows"
        return None

    def is_missing(self, run: Record) -> bool:
        return False

    def withdraw(self, run: Record) -> None:
        state = self.context.ledger.state(run.partition)
        if not (state and (state.published or state.target_lags)):
            return
        try:
            self.sync(run.partition)
        except NotReplaced as error:
            log.warning("no other run could be published in its place: %s", error)

    def contents(self, partition: PartitionKey) -> Contents:
        """Returns what the table holds for a partition that has had a run."""
        with self._publisher(partition).opened() as rows:
            return rows.contents()

    def _publisher(self, partition: PartitionKey) -> TablePublisher:
        columns = self.columns or self._recorded_columns(partition)
        return TablePublisher(self.context, self.address, partition, columns)

    def _recorded_columns(self, partition: PartitionKey) -> PartitionColumns:
        with self.context.ledger.reading() as transaction:
            runs = transaction.runs.of_partition(partition)
        with_table = [run for run in runs if PARTITION_COLUMNS in run.settings]
        # A run that never flowed may have had the wrong columns.
        run = next((one for one in with_table if may_have_been_published(one)), with_table[0])
        return PartitionColumns.from_dict(run.settings[PARTITION_COLUMNS])

    def _require_free(self, transaction: Transaction, partition: PartitionKey) -> None:
        """Refuses a table in which the partition would mix with other data of this store."""
        require_no_other_owner(transaction, self.address, partition.dataset)
        if self.address.kind == DELTA:
            folder = self.context.store.target_at(self.address.place)
            require_no_overlap(self.context, transaction, folder, partition.dataset, self.key)
        require_same_division(transaction, partition)
        require_same_target(self.context, transaction, partition, self.key, "TABLE")
