"""Names the data from which a held key's last published value came, and tells if it is gone."""

from dqgate.checks.previous_tables import PREVIOUS
from dqgate.evaluation.job import Job
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import HELD_ROWS, Evidence
from dqgate.gate.ledger.records import Record
from dqgate.gate.partition import PartitionKey, as_of_text

KEY = "origins"  # in a remainder's held_rows.json


def origin_of_previous(job: Job) -> str:
    """Returns the previous partition's `as_of` and content hash, or "" if it is no recorded one."""
    table = job.earlier_refs.get(PREVIOUS)
    for partition in table.partitions if table else ():
        if partition.day and partition.content_hash:
            return f"{as_of_text(partition.day, partition.time)} {partition.content_hash}"
    return ""


def outdated_origins(context: GateContext, remainder: Record) -> tuple[str, ...]:
    """Returns those of a remainder's origins that have been revoked or replaced since."""
    origins = Evidence(context.store, remainder).json(HELD_ROWS).get(KEY, ())
    return tuple(one for one in origins if not _is_published(context, remainder, one))


def _is_published(context: GateContext, remainder: Record, origin: str) -> bool:
    as_of, content_hash = origin.split()
    state = context.ledger.state(PartitionKey(remainder.dataset, as_of, remainder.part))
    if not (state and (current := state.current)):
        return False
    # An approved delivery has all the rows of its remainder.
    part_of_it = context.ledger.run(current.remainder_gate_id or current.gate_id)
    return content_hash in (current.content_hash, part_of_it.content_hash)
