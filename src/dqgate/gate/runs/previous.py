"""Opens the data of the partitions before a batch, and tells whether a run read the same."""

from dataclasses import replace
from pathlib import Path

from dqgate.errors import Blocked
from dqgate.evaluation.earlier_data import EarlierPartition, EarlierPartitions
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.compared_with import last_published_hashes, partition_of_run, without_data
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.layout import Layout
from dqgate.gate.ledger.records import COMPARED_WITH, Record
from dqgate.gate.partition import PartitionKey
from dqgate.gate.release import released_run
from dqgate.gate.runs.batch_time import BatchTime
from dqgate.gate.runs.origins import outdated_origins
from dqgate.gate.runs.released_before import (
    ReleasedBefore,
    other_partitions_before,
    own_partitions_before,
)


def open_partitions(
    context: GateContext, dataset: str, chosen: ReleasedBefore, scratch: Path
) -> EarlierPartitions:
    """Returns the chosen partitions with their data. One that cannot be read has a fault."""
    found = []
    for released in chosen.released:
        keys = [PartitionKey(dataset, one.as_of, one.part) for one in released.partitions]
        found += [replace(one, gap=released.gap) for one in _with_data(context, keys, scratch)]
    return EarlierPartitions(found, str(chosen.gap))


def _with_data(
    context: GateContext, keys: list[PartitionKey], scratch: Path
) -> list[EarlierPartition]:
    """Returns the parts of one date or period."""
    if len(keys) > 1:
        try:
            Journal(context).require_known_parts(keys)
        except Blocked as error:
            return [without_data(key, error) for key in keys]
    return [_released_data(context, key, scratch) for key in keys]


def _released_data(context: GateContext, key: PartitionKey, scratch: Path) -> EarlierPartition:
    try:
        run = released_run(context, key)
        outdated = outdated_origins(context, run) if run.held_gate_id else ()
    except Blocked as error:
        return without_data(key, error)
    return replace(partition_of_run(context.store, run, scratch), outdated_origins=outdated)


def was_judged_against_other_data(context: GateContext, run: Record) -> bool:
    """Returns whether the earlier partitions that the run would read now have other content.

    That is never so for a run that read neither `previous` nor a ref `previous:ID:N`.
    """
    if run.closed_day:
        return False
    key = run.partition
    batch = BatchTime(key.day, key.time, Layout.recorded_in(run.settings).periods)
    for table in run.settings.get(COMPARED_WITH, {}).values():
        if table["stand_in"]:
            continue
        count = table["count"]
        if table["dataset"]:
            chosen = other_partitions_before(context, table["dataset"], batch, count)
        else:
            chosen = own_partitions_before(context, key.dataset, key.part, batch, count)
        now = chosen.content_hashes
        if table["read_as_batch"]:  # Such a table is the last of these partitions alone.
            now = now[count - 1 :]
        if now != [partition["content_hash"] for partition in table["partitions"]]:
            return True
        read = table["partitions"] if table["read_as_batch"] else ()
        if any(_has_other_held_keys(context, partition["gate_id"]) for partition in read):
            return True
    return False


def _has_other_held_keys(context: GateContext, gate_id: str | None) -> bool:
    """Returns whether a run's partition now has other last published values of held keys."""
    with context.ledger.reading() as transaction:
        found = transaction.runs.with_ids([gate_id or ""])
        state = transaction.partitions.state(found[0].partition) if found else None
    if not (state and state.current) or state.current.gate_id == gate_id:
        return False
    try:
        then, now = (
            last_published_hashes(Evidence(context.store, run)) for run in (*found, state.current)
        )
    except Blocked:
        return True
    return then != now
