"""Tells whether a held key's last published value is still the last.

A value's origin lists the partition that published it, and then each later one that held its key.
Each is written as its `as_of` and its content hash, with a comma between one and the next.
"""

from dqgate.checks.previous_tables import PREVIOUS
from dqgate.evaluation.job import Job
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import HELD_ROWS, Evidence
from dqgate.gate.layout import Layout
from dqgate.gate.ledger.records import Record
from dqgate.gate.partition import PartitionKey, as_of_text
from dqgate.gate.runs.batch_time import BatchTime
from dqgate.gate.runs.released_before import own_partitions_before

KEY = "origins"  # in a remainder's held_rows.json


def origin_of_previous(job: Job) -> str:
    """Returns the previous partition as an origin names it, or "" if it is no recorded one."""
    table = job.earlier_refs.get(PREVIOUS)
    for partition in table.partitions if table else ():
        if partition.day and partition.content_hash:
            return f"{as_of_text(partition.day, partition.time)} {partition.content_hash}"
    return ""


def outdated_origins(context: GateContext, remainder: Record) -> tuple[str, ...]:
    """Returns those of a remainder's origins that are no longer the partitions just before it."""
    origins = Evidence(context.store, remainder).json(HELD_ROWS).get(KEY, ())
    if not origins:
        return ()
    key = remainder.partition
    time = BatchTime(key.day, key.time, Layout.recorded_in(remainder.settings).periods)
    most = max(origin.count(",") + 1 for origin in origins)
    before = own_partitions_before(context, key.dataset, key.part, time, most).released
    now = [f"{one.as_of} {one.content_hash}" for found in before for one in found.partitions]
    return tuple(origin for origin in origins if not _is_as_before(context, key, origin, now))


def _is_as_before(context: GateContext, key: PartitionKey, origin: str, now: list[str]) -> bool:
    """Returns whether an origin agrees with the partitions before `key`, which are newest first."""
    published, *held = origin.split(",")
    if now[: len(held)] != held[::-1] or len(now) <= len(held):
        return False
    current = now[len(held)]
    # The origin is empty where the value came from `--baseline`.
    return published in ("", current) or published in _remainders_of(context, key, current)


def _remainders_of(context: GateContext, key: PartitionKey, entry: str) -> list[str]:
    """Returns the remainders of some content. Once that is approved, it has all of their rows."""
    as_of, content_hash = entry.split()
    with context.ledger.reading() as transaction:
        partition = PartitionKey(key.dataset, as_of, key.part)
        deliveries = transaction.runs.of_partition(partition, content_hash=content_hash)
        found = transaction.runs.with_ids([run.remainder_gate_id or "" for run in deliveries])
    return [f"{as_of} {run.content_hash}" for run in found]
