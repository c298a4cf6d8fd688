"""When a run is revoked with the runs that it is built on, and when it is stale.

These functions read and write nothing. `chain.py` applies their answers to the ledger. `upstream`
is always the runs of a link's partition, newest first.
"""

from collections.abc import Sequence

from dqgate.gate import policy
from dqgate.gate.ledger.records import AWAITING, Link, Record


def links_of_content(run: Record, others: Sequence[Record]) -> list[Link]:
    """Returns a run's links, and those that other runs of the same bytes have to other datasets.

    A run from before or after a dataset was in `depends_on` has no link to it, but its bytes were
    built on it all the same. `others` are runs of its partition, newest first.
    """
    links = list(run.links)
    for other in others:
        if other.content_hash == run.content_hash:
            known = {link.partition.dataset for link in links}
            links += [
                link
                for link in other.links
                if link.partition.dataset not in known and link.status != "blocked"
            ]
    return links


def revoked_run(link: Link, upstream: Sequence[Record]) -> Record | None:
    """Returns the revoked run that has the link's data, if that data is revoked."""
    linked = next((run for run in upstream if run.gate_id == link.gate_id), None)
    if linked and linked.state == "revoked":
        return linked
    if linked and linked.may_flow:
        return None
    # A run that was never released cannot be revoked, but a rerun of its data can.
    twins = (run for run in upstream if run.content_hash == link.content_hash)
    decided = next((run for run in twins if run.may_flow or run.state == "revoked"), None)
    return decided if decided and decided.state == "revoked" else None


def is_revoked_with(run: Record, link: Link) -> bool:
    """Returns whether a run is revoked once the data of this link is.

    A quarantined run whose report already names that revocation goes on waiting for a decision.
    """
    return run.may_flow or (run.state in AWAITING and link.status != "revoked")


def is_released(link: Link, upstream: Sequence[Record]) -> bool:
    """Returns whether a released or approved run has the link's data."""
    return any(run.may_flow and run.content_hash == link.content_hash for run in upstream)


def stale_causes(link: Link, upstream: Sequence[Record]) -> list[str]:
    """Returns the changes, anywhere up the chain, that the linked data does not reflect.

    Identical reruns of a change give the same text, so that it is told and accepted only once.
    """
    released = [run for run in policy.runs_that_count(upstream) if run.may_flow]
    if not released:
        return []
    newest = released[0]
    if newest.content_hash == link.content_hash:
        causes = newest.stale_causes
    else:
        first = [run for run in released if run.content_hash == newest.content_hash][-1]
        causes = [f"{link.partition} has new content (run {first.gate_id})"]
    return [cause for cause in causes if cause not in link.accepted]
