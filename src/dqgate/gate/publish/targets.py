"""Which targets a dataset may be published to, as far as the ledger and the call can tell."""

from sqlalchemy import insert, select
from sqlalchemy.engine import Connection

from dqgate.errors import UsageError
from dqgate.evaluation.job import Job
from dqgate.gate.ledger.records import standing
from dqgate.gate.ledger.tables import partitions, targets
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import rebind_command
from dqgate.storage.store import Storage, Store


def require_apart(store: Store, target: Storage) -> None:
    if target.overlaps(store):
        raise UsageError("the store and the publish target must lie apart")


def require_unclaimed(connection: Connection, store: Store, target: Storage, dataset: str) -> None:
    for key, owner in connection.execute(select(targets).where(targets.c.dataset != dataset)).all():
        if target.overlaps(store.target_at(key)):
            raise UsageError(f"{target} overlaps the target of the dataset {owner}")


def require_free(
    connection: Connection, store: Store, target: Storage, partition: PartitionKey
) -> None:
    """Refuses a target where the partition would mix with other data of this store."""
    require_unclaimed(connection, store, target, partition.dataset)
    found = standing(connection, partition)
    if found and found.published:
        if found.target != store.key_for(target):
            raise UsageError(
                f"{partition} is published in {store.target_at(str(found.target))}, so its reruns "
                f"go there too. If that has moved: {rebind_command(partition.dataset, target)}"
            )
        return
    other_kind = select(partitions.c.part).where(
        partitions.c.dataset == partition.dataset,
        partitions.c.as_of == partition.as_of,
        partitions.c.published,
        (partitions.c.part == "") if partition.part else (partitions.c.part != ""),
    )
    if connection.execute(other_kind.limit(1)).first():
        raise UsageError(f"{partition.as_of} cannot be published both whole and by --part")


def claim(connection: Connection, store: Store, target: Storage, partition: PartitionKey) -> None:
    require_free(connection, store, target, partition)
    key = store.key_for(target)
    if not connection.execute(select(targets).where(targets.c.target == key)).first():
        connection.execute(insert(targets).values(target=key, dataset=partition.dataset))


def require_publishable(job: Job, store: Store, target: Storage) -> None:
    if not job.data.is_copyable:
        raise UsageError("a table is only marked, and cannot be published; consumers call verify")
    if job.where:
        raise UsageError("--where cannot be combined with publishing, which hands on every row")
    require_apart(store, target)
    job.data.require_apart_from(target)
