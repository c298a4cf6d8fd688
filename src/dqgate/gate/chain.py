"""Carries a change along the chain of dependencies, within the change's own write transaction."""

from collections import deque
from dataclasses import dataclass, field, replace

from dqgate.errors import UsageError
from dqgate.gate import transitions, upstream_policy
from dqgate.gate.ledger.records import AWAITING, Decision, Link, Record
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey


@dataclass
class Effects:
    """What a change did to runs that are built on others."""

    revoked: dict[PartitionKey, str] = field(default_factory=dict)  # the newest such run's gate id
    newly_stale: list[Record] = field(default_factory=list)  # current runs with a new cause


def stale_causes_of(transaction: Transaction, partition: PartitionKey) -> set[str]:
    """Returns why the data that consumers get of a partition is stale."""
    state = transaction.partitions.state(partition)
    return set(state.current.stale_causes) if state and state.current else set()


def follow(transaction: Transaction, changed: PartitionKey, known_causes: set[str]) -> Effects:
    """Revokes, or marks as stale, the runs of a changed partition and all that is built on them.

    `known_causes` are the partition's stale causes from before the change.
    """
    effects = Effects()
    known = {changed: known_causes}
    _judge(transaction, changed, effects)
    waiting = deque(transaction.dependencies.partitions_built_on(changed))
    while waiting:
        partition = waiting.popleft()
        if partition not in known:
            known[partition] = stale_causes_of(transaction, partition)
        if _judge(transaction, partition, effects):
            built_on_it = transaction.dependencies.partitions_built_on(partition)
            waiting.extend([one for one in built_on_it if one not in waiting])
    for partition, causes in known.items():
        state = transaction.partitions.state(partition)
        if state and state.current and set(state.current.stale_causes) - causes:
            effects.newly_stale.append(state.current)
    return effects


def _judge(transaction: Transaction, partition: PartitionKey, effects: Effects) -> bool:
    """Makes a partition's runs agree with their upstream runs. Returns whether any changed."""
    all_runs = transaction.runs.of_partition(partition)
    built = [run for run in all_runs if run.upstream]
    if not built:
        return False
    runs = [run for run in all_runs if run.may_flow or run.state in AWAITING]
    links = {run.gate_id: upstream_policy.links_of_content(run, built) for run in runs}
    linked = {link.partition for own in links.values() for link in own}
    upstream = {one: transaction.runs.of_partition(one) for one in linked}
    causes_to_revoke = {
        run.gate_id: _revoked_upstream(run, links[run.gate_id], upstream) for run in runs
    }
    has_changed = False
    for run in reversed(runs):
        # A delivery and its remainder are revoked together.
        if revoked := causes_to_revoke[run.gate_id] or causes_to_revoke.get(run.partner_id or ""):
            _revoke_with(transaction, run, revoked)
            effects.revoked[partition] = run.gate_id
            has_changed = True
        elif run.may_flow and (causes := _stale_causes(run, upstream)) != run.stale_causes:
            transaction.dependencies.set_stale_causes(run, causes)
            has_changed = True
    if has_changed:
        transitions.update_partition(transaction, partition)
    return has_changed


def _revoked_upstream(
    run: Record, links: list[Link], upstream: dict[PartitionKey, list[Record]]
) -> Record | None:
    for link in links:
        revoked = upstream_policy.revoked_run(link, upstream[link.partition])
        if revoked and upstream_policy.is_revoked_with(run, link):
            return revoked
    return None


def _stale_causes(run: Record, upstream: dict[PartitionKey, list[Record]]) -> list[str]:
    causes = set()
    for link in run.links:
        causes.update(upstream_policy.stale_causes(link, upstream[link.partition]))
    return sorted(causes)


def _revoke_with(transaction: Transaction, run: Record, upstream: Record) -> None:
    """Records a revocation of the run in the name of the person who revoked its upstream."""
    made = transaction.decisions.on(upstream.gate_id)[-1]
    if upstream.revoked_with:
        origin = upstream.revoked_with
        reason = made.reason
    else:
        origin = made.inherited_from or upstream.gate_id
        reason = (
            f"it is built on {upstream.partition}, whose run {origin} is revoked: {made.reason}"
        )
    decision = Decision(
        run.gate_id, "revoked", made.by, made.at, reason, run.run_id, run.report_uri
    )
    transaction.decisions.add(decision, revoked_with=origin)


def links_after_approval(transaction: Transaction, run: Record) -> list[Link]:
    """Returns what a run is built on once it is approved. Raises `UsageError` if it cannot be.

    The approval of a stale run accepts the changes so far. That of data which was built on a
    revoked run says that it also holds for the run that has taken that one's place.
    """
    links = []
    for link in run.links:
        if link.status == "revoked":
            links.append(_link_to_replacement(transaction, run, link))
        elif run.stale:
            upstream = transaction.runs.of_partition(link.partition)
            causes = upstream_policy.stale_causes(link, upstream)
            links.append(replace(link, accepted=(*link.accepted, *causes)))
        else:
            links.append(link)
    return links


def _link_to_replacement(transaction: Transaction, run: Record, link: Link) -> Link:
    state = transaction.partitions.state(link.partition)
    if not (state and state.current):
        raise UsageError(
            f"run {run.gate_id} cannot be approved yet: it is built on revoked data of "
            f"{link.partition}, which has no released run. Release that partition first, or run "
            "this data with a --contract that states other runs under `upstream`"
        )
    return Link.to(state.current)
