"""Opens a publish target. Only this module chooses between kinds of target."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dqgate.errors import UsageError
from dqgate.evaluation.path_templates import has_placeholder
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import PARTITION_COLUMNS, Record, is_table_key
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import Bindings
from dqgate.gate.publish.folder_target import FolderTarget
from dqgate.gate.publish.manifest import load_manifest
from dqgate.gate.publish.protocol import PublishTarget
from dqgate.gate.publish.table_address import TableAddress
from dqgate.gate.settings.dataset import TABLE_PREFIXES
from dqgate.storage.base import Storage

if TYPE_CHECKING:
    from dqgate.evaluation.job import Job

log = logging.getLogger("dqgate")


@dataclass(frozen=True)
class NamedTarget:
    """What a call or a dataset's settings say of where a run is published."""

    location: str | None = None
    partition_column: Sequence[str] = ()
    adopt: bool = False

    def __post_init__(self) -> None:
        if self.location and has_placeholder(self.location) and not os.path.lexists(self.location):
            raise UsageError(
                "a publish target takes neither {as_of} nor {part}: dqgate puts a folder for each "
                "date and part inside it"
            )

    @property
    def is_table(self) -> bool:
        return bool(self.partition_column) and (self.location or "").startswith(TABLE_PREFIXES)

    @property
    def local_folder(self) -> Path | None:
        """The folder on this machine that the data goes to, if there is one."""
        return None if self.location is None or self.is_table else Storage(self.location).local


def target_with_key(context: GateContext, key: str) -> PublishTarget:
    """Returns the target that the ledger knows by this key."""
    if not is_table_key(key):
        return FolderTarget(context, context.store.target_at(key))
    from dqgate.gate.publish.tables.target import TableTarget

    return TableTarget(context, TableAddress.of_key(key))


def published_runs(context: GateContext, partition: PartitionKey) -> set[str]:
    """Returns the runs whose data the store says may be in a target, whatever the ledger knows."""
    from dqgate.gate.publish.tables.manifest import read_digests

    _, manifest = load_manifest(context, partition)
    in_a_folder = {gate_id for gate_id, files in manifest.files.items() if files}
    return in_a_folder | read_digests(context.store, partition).keys()


def is_on_this_machine(key: str) -> bool:
    """Returns whether the target with this key is a folder that needs no network."""
    return "://" not in key.removeprefix("file://")


def target_for_run(
    context: GateContext, job: "Job", partition: PartitionKey, named: NamedTarget
) -> PublishTarget | None:
    """Returns where a run is published, if anywhere. Refuses a target that is not safe."""
    from dqgate.sources.tables.database_source import DatabaseSource

    if isinstance(job.data, DatabaseSource):
        context.databases[partition.dataset] = job.data.table.source
    if named.location is None:
        target = _earlier_target(context, job, partition, named)
    else:
        target = _named_target(context, job, partition, named)
        target.require_attached(partition)
    if named.adopt and not (target and target.is_table):
        raise UsageError("--adopt goes with a table as the publish target, and a partition column")
    if target:
        target.require_suitable(job, partition)
        target.require_no_foreign_data(partition)
        target.warn_if_missing(partition.dataset)
    return target


def target_for_approval(context: GateContext, run: Record) -> PublishTarget | None:
    """Returns where an approval publishes the run, if anywhere. Refuses one that is not safe."""
    if not run.target:
        return None
    target: PublishTarget
    if is_table_key(run.target):
        from dqgate.gate.publish.tables.target import TableTarget

        target = TableTarget.of_run(context, run)
    else:
        target = FolderTarget(context, Bindings(context).locate(run.dataset, run.target))
    target.require_attached(run.partition)
    target.require_no_foreign_data(run.partition)
    return target


def _named_target(
    context: GateContext, job: "Job", partition: PartitionKey, named: NamedTarget
) -> PublishTarget:
    location = str(named.location)
    if named.is_table:
        from dqgate.gate.publish.tables.target import TableTarget

        return TableTarget.named(
            context, location, named.partition_column, job, partition, named.adopt
        )
    if location.startswith(TABLE_PREFIXES) and job.data.is_copyable:
        log.warning("the target is taken for a folder. For a table, add --partition-column")
    return FolderTarget(context, Storage(location))


def _earlier_target(
    context: GateContext, job: "Job", partition: PartitionKey, named: NamedTarget
) -> PublishTarget | None:
    """Returns the partition's own target. It keeps that, or the target would go out of date."""
    Bindings(context).require_attached(partition, None)
    with context.ledger.reading() as transaction:
        state = transaction.partitions.state(partition)
        runs = transaction.runs.of_partition(partition) if state and state.target else []
    if not (state and state.target):
        return None
    if not is_table_key(state.target):
        return target_with_key(context, state.target)
    from dqgate.gate.publish.tables.partition_columns import PartitionColumns
    from dqgate.gate.publish.tables.target import TableTarget

    recorded = next(run.settings[PARTITION_COLUMNS] for run in runs if run.target == state.target)
    columns = PartitionColumns.of(named.partition_column or recorded["names"], job, partition)
    return TableTarget(context, TableAddress.of_key(state.target), columns, named.adopt)
