"""How runs change state. Each function is the whole of one write transaction's logic."""

import secrets
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import insert, select, update
from sqlalchemy.engine import Connection

from dqgate.errors import UsageError
from dqgate.gate.ledger.connection import timestamp
from dqgate.gate.ledger.records import (
    STARTED,
    Decision,
    Record,
    Revocation,
    Standing,
    decisions_on,
    find_runs,
    is_twin,
    run_named,
    standing,
    within,
)
from dqgate.gate.ledger.tables import datasets, decisions, memories, partitions, runs
from dqgate.gate.partition import PartitionKey

_DECIDED_FROM = {
    "approved": ("quarantined",),
    "rejected": ("quarantined",),
    "revoked": ("released", "approved"),
}


def start(connection: Connection, partition: PartitionKey) -> tuple[int, str]:
    """The run's number and gate id."""
    gate_id = secrets.token_hex(4)
    while connection.scalar(select(runs.c.number).where(runs.c.gate_id == gate_id)):
        gate_id = secrets.token_hex(4)
    values = {"gate_id": gate_id, "state": STARTED, "started_at": timestamp(), **asdict(partition)}
    connection.execute(insert(runs).values(values))
    return connection.execute(
        select(runs.c.number).where(runs.c.gate_id == gate_id)
    ).scalar_one(), gate_id


def finish(
    connection: Connection,
    run: Record,
    remembered: Mapping[str, Any],
    forgotten: Iterable[Revocation] = (),
    approvals: Collection[str] | None = None,
) -> Standing:
    """Records a verdict. `run.state` is what the verdict alone gives.

    `forgotten` are the revocations that only the store's journal has. `approvals`, where given,
    are the only approved runs from which this one may inherit.
    """
    earlier = find_runs(connection, within(runs, run.partition))
    revoked = [other for other in earlier if other.state == "revoked" and is_twin(other, run)]
    twins = revoked or [other for other in earlier if other.fingerprint == run.fingerprint]
    if approvals is not None:
        twins = [twin for twin in twins if twin.state != "approved" or twin.gate_id in approvals]
    connection.execute(update(runs).where(runs.c.number == run.number).values(asdict(run)))
    if made := decisions_on(connection, *(twin.gate_id for twin in twins)):
        _apply(connection, made[-1], run)
    for key, memory in remembered.items():
        connection.execute(insert(memories).values(run=run.number, key=key, memory=memory))
    if not connection.scalar(select(datasets).where(datasets.c.dataset == run.dataset)):
        connection.execute(insert(datasets).values(dataset=run.dataset))
    _inherit(connection, run.gate_id, forgotten)
    return _settle(connection, run.partition)


def revoke_again(connection: Connection, revocation: Revocation) -> Standing | None:
    """Applies a revocation from the store's journal. Returns None if that changes nothing."""
    every = find_runs(connection, within(runs, revocation.partition))
    covered = [run for run in every if revocation.covers(run)]
    for run in covered:
        _apply(connection, revocation.decision, run)
    for run in covered:
        _revoke_same_data(connection, revocation.decision, run)
    return _settle(connection, revocation.partition) if covered else None


def _inherit(connection: Connection, gate_id: str, forgotten: Iterable[Revocation]) -> None:
    """Revokes a run that has just released the data of a revocation that the ledger lacks."""
    for revocation in forgotten:
        if revocation.covers(run := run_named(connection, gate_id)):
            _apply(connection, revocation.decision, run)


def require_decidable(connection: Connection, run: Record, decision: Decision) -> None:
    if run.state in _DECIDED_FROM[decision.state]:
        return
    made = decisions_on(connection, run.gate_id)
    found = standing(connection, run.partition)
    if run.state == "superseded" and found:
        raise UsageError(f"{run.gate_id} is superseded: the newer run is {found.latest.gate_id}")
    already = f"already {run.state} by {made[-1].by}" if made else run.state
    allowed = " or ".join(_DECIDED_FROM[decision.state])
    raise UsageError(f"{run.gate_id} is {already}; only a {allowed} run can be {decision.state}")


def decide(
    connection: Connection, decision: Decision, forgotten: Iterable[Revocation] = ()
) -> Standing:
    run = run_named(connection, decision.gate_id)
    require_decidable(connection, run, decision)
    _apply(connection, decision, run)
    if decision.state == "revoked":
        _revoke_same_data(connection, decision, run)
    _inherit(connection, run.gate_id, forgotten)
    return _settle(connection, run.partition)


def _revoke_same_data(connection: Connection, decision: Decision, run: Record) -> None:
    """Revokes the runs that would otherwise take this one's place with the same data."""
    for other in find_runs(connection, within(runs, run.partition)):
        is_earlier_copy = other.number < run.number and other.content_hash == run.content_hash
        if other.may_flow and (is_earlier_copy or is_twin(run, other)):
            _apply(connection, decision, other)


def _apply(connection: Connection, decision: Decision, run: Record) -> None:
    if decision.gate_id != run.gate_id:
        origin = decision.inherited_from or decision.gate_id
        decision = replace(decision, gate_id=run.gate_id, inherited_from=origin)
    connection.execute(insert(decisions).values(asdict(decision)))
    change = {"state": decision.state, "new_baseline": decision.new_baseline}
    connection.execute(update(runs).where(runs.c.number == run.number).values(change))


def _current(newest_first: list[Record]) -> Record | None:
    for position, run in enumerate(newest_first):
        if run.may_flow:
            # An earlier run stands in only while its own bytes are kept.
            return run if position == 0 or (run.target and run.snapshot) else None
        if not run.target:  # its data has overwritten the earlier run's
            return None
    return None


def _settle(connection: Connection, partition: PartitionKey) -> Standing:
    """Derives where the partition stands from its runs, in whatever order they finished."""
    every = find_runs(connection, within(runs, partition))
    counting = [run for run in every if not run.closed_day] or every
    latest, current = counting[0], _current(counting)
    overtaken = (
        within(runs, partition),
        runs.c.state == "quarantined",
        runs.c.number < latest.number,
    )
    connection.execute(update(runs).where(*overtaken).values(state="superseded"))

    before = standing(connection, partition)
    target = next((run.target for run in counting if run.target), None)
    number = current.number if current else None
    to_publish = bool(current and current.target and not current.closed_day)
    published = to_publish or bool(before and before.published)
    changed = not before or before.stale or number != (before.current and before.current.number)
    stale = published and changed
    values = {"latest": latest.number, "current": number, "target": target}
    values |= {"published": published, "stale": stale}
    if before:
        connection.execute(update(partitions).where(within(partitions, partition)).values(values))
    else:
        connection.execute(insert(partitions).values(**asdict(partition), **values))
    return Standing(latest, current, target, published, stale)
