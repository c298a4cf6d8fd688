"""Opens a publish target. Only this module chooses between kinds of target."""

import os

from dqgate.errors import UsageError
from dqgate.evaluation.job import Job
from dqgate.evaluation.path_templates import has_placeholder
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import Record
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import Bindings
from dqgate.gate.publish.folder_target import FolderTarget
from dqgate.gate.publish.protocol import PublishTarget
from dqgate.storage.base import Storage


def target_at(context: GateContext, location: str | os.PathLike[str]) -> PublishTarget:
    """Returns the target that `--publish-to` names."""
    if has_placeholder(os.fspath(location)) and not os.path.lexists(location):
        raise UsageError(
            "a publish target takes neither {as_of} nor {part}: dqgate puts a folder for each "
            "date and part inside it"
        )
    return FolderTarget(context, Storage(location))


def target_with_key(context: GateContext, key: str) -> PublishTarget:
    """Returns the target that the ledger knows by this key."""
    return FolderTarget(context, context.store.target_at(key))


def is_on_this_machine(key: str) -> bool:
    """Returns whether the target with this key can be reached without the network."""
    return "://" not in key.removeprefix("file://")


def target_for_run(
    context: GateContext, job: Job, partition: PartitionKey, named: PublishTarget | None
) -> PublishTarget | None:
    """Returns where a run is published, if anywhere. Refuses a target that is not safe."""
    target = named
    if target:
        target.require_attached(partition)
    else:
        Bindings(context).require_attached(partition, None)
        # A partition that has been published stays so, or its target would go out of date.
        with context.ledger.reading() as transaction:
            state = transaction.partitions.state(partition)
        if not (state and state.target):
            return None
        target = target_with_key(context, state.target)
    target.require_suitable(job, partition)
    target.require_no_foreign_data(partition)
    target.warn_if_missing(partition.dataset)
    return target


def target_for_approval(context: GateContext, run: Record) -> PublishTarget | None:
    """Returns where an approval publishes the run, if anywhere. Refuses one that is not safe."""
    if not run.target:
        return None
    target = FolderTarget(context, Bindings(context).locate(run.dataset, run.target))
    target.require_attached(run.partition)
    target.require_no_foreign_data(run.partition)
    return target
