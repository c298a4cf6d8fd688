"""The release rule: whether consumers may read a partition. What it does not admit is blocked."""

import logging
from collections.abc import Mapping
from typing import Any

from dqgate.errors import Blocked
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.contract import STALE, WAIVER_IDS
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger.records import PartitionState, Record, is_table_key
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.targets import target_with_key
from dqgate.wording import some

log = logging.getLogger("dqgate")

_ABSENT = object()  # tells a field that is missing from one that is null


def released_run(
    context: GateContext,
    partition: PartitionKey,
    contract: Mapping[str, Any] | None = None,
    reads_target: bool = False,
) -> Record:
    """Returns the run whose data consumers may read. Raises `Blocked`.

    Where a contract is given, it must be that run's. A target that is known to lag behind blocks
    only a consumer who may read it, as `reads_target` says.
    """
    run = _current_run(context, partition, contract)
    recorded = require_sound_evidence(Evidence(context.store, run))
    if contract is not None:
        _require_same_contract(contract, recorded, run)
    Journal(context).require_up_to_date(run)
    state = _state_of(context, partition)
    if not (state and state.target):
        return run
    # Whoever asks about a table goes on to read it.
    if state.target_lags and not (reads_target or is_table_key(state.target)):
        return run
    try:
        target_with_key(context, state.target).require_published(state, run, log.warning)
    except Blocked:
        if state.current == run and _state_of(context, partition) == state:
            raise
        # Another command changed the partition meanwhile, so the data was that of another run.
        return released_run(context, partition, contract, reads_target)
    return run


def require_sound_evidence(evidence: Evidence) -> dict[str, Any]:
    """Returns the run's contract. Raises `Blocked` if its evidence is damaged or inconsistent."""
    contract = evidence.require_sound_documents()
    evidence.require_snapshot()
    return contract


def _current_run(
    context: GateContext, partition: PartitionKey, contract: Mapping[str, Any] | None
) -> Record:
    """Returns the partition's current run, which must be the contract's where one is given."""
    if not context.ledger.exists():
        raise Blocked(f"{partition} has no run: nothing is recorded for the store {context.store}")
    with context.ledger.reading() as transaction:
        state = transaction.partitions.state(partition)
        if not state:
            parts = transaction.partitions.parts_of_date(partition)
            is_expected = partition.part in context.project.dataset(partition.dataset).parts
            hint = ""
            if parts and not is_expected:
                hint = f"; that date has the parts {some(parts)} (--part)"
            raise Blocked(f"{partition} has no run{hint}")
        newest = state.current or state.latest
        run = newest if contract is None else _run_of_contract(transaction, partition, contract)
        if not run.may_flow:
            if made := transaction.decisions.last_on(run.gate_id):
                why = f"by {made.by}: {made.reason}"
            else:
                why = f"after failing {some(run.failed_check_names)}"
            if run.remainder_gate_id and run.state != "revoked":
                why += f". Only its other rows may flow, as run {run.remainder_gate_id}"
            raise Blocked(f"{partition}: run {run.gate_id} is {run.state} {why}")
    if run != state.current:
        raise Blocked(f"{partition}: run {run.gate_id} is not current; see run {newest.gate_id}")
    return run


def _run_of_contract(
    transaction: Transaction, partition: PartitionKey, contract: Mapping[str, Any]
) -> Record:
    runs = transaction.runs.of_partition(partition, report_uri=str(contract.get("dq_report_uri")))
    if not runs:
        raise Blocked(f"the contract names no report that is on record for {partition}")
    return runs[0]


def _require_same_contract(
    given: Mapping[str, Any], recorded: Mapping[str, Any], run: Record
) -> None:
    if run.has_upstream:  # `run --json` prints this beside the contract.
        given = {name: value for name, value in given.items() if name != STALE}
    if run.waived:
        given = {name: value for name, value in given.items() if name != WAIVER_IDS}
    if given != recorded:
        names = sorted({*given, *recorded})
        edited = [name for name in names if given.get(name, _ABSENT) != recorded.get(name, _ABSENT)]
        raise Blocked(f"the contract differs from that of run {run.gate_id} in {some(edited)}")


def _state_of(context: GateContext, partition: PartitionKey) -> PartitionState | None:
    with context.ledger.reading() as transaction:
        return transaction.partitions.state(partition)
