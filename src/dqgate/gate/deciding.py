"""Approve, reject and revoke."""

import getpass
from contextlib import ExitStack

from dqgate.errors import UsageError
from dqgate.gate.evidence import Evidence
from dqgate.gate.ledger import transitions
from dqgate.gate.ledger.connection import timestamp
from dqgate.gate.ledger.records import Decision, Record, State, run_named
from dqgate.gate.release import require_sound_evidence
from dqgate.gate.site import Site, log
from dqgate.wording import some

_LONGEST = 10_000


def recordable(text: object, flag: str) -> str:
    if not isinstance(text, str) or not any(c.isprintable() and not c.isspace() for c in text):
        raise UsageError(f"{flag} cannot be blank: it goes on the record")
    if len(text) > _LONGEST or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise UsageError(f"{flag} must be plain text of at most {_LONGEST:,} characters")
    return text.strip()


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        raise UsageError("say who decides: --by NAME") from None


def decide(
    site: Site, gate_id: str, state: State, reason: str, by: str | None, new_baseline: bool = False
) -> None:
    reason, by = recordable(reason, "--reason"), recordable(_login() if by is None else by, "--by")
    run = site.record(gate_id)
    site.repair()
    decision = Decision(
        gate_id, state, by, timestamp(), reason, run.run_id, run.report_uri, new_baseline
    )
    with site.ledger.reading() as connection:
        transitions.require_decidable(connection, run, decision)
    with ExitStack() as stack:
        ready = None
        if state == "approved":
            _require_approvable(site, run, by)
            if run.target:
                target = site.store.target_at(run.target)
                ready = stack.enter_context(site.publisher.staged(run, target))
        with site.ledger.writing() as connection:
            if ready:
                site.publisher.claim(connection, ready.target, run.partition)
            found = transitions.decide(connection, decision)
            site.incidents.follow(connection, found)
            if state == "revoked":
                site.incidents.announce(connection, "run.revoked", run_named(connection, gate_id))
            if site.project.entity_of(run.dataset, run.settings):
                from dqgate.gate.catalog.queue import queue_update

                queue_update(connection, site.project, gate_id)
        if state == "revoked" and found.current:
            log.warning("consumers of %s get run %s now", run.partition, found.current.gate_id)
        if found.stale:
            site.publish(run, ready)


def _require_approvable(site: Site, run: Record, by: str) -> None:
    approvers = site.project.for_the_record(run.dataset, run.settings)["approvers"]
    if approvers and by not in approvers:
        raise UsageError(f"{by} may not approve {run.dataset}; ask {some(approvers, 10)}")
    if run.unjudged:
        raise UsageError(
            f"run {run.gate_id} could not be read or evaluated in full, so it cannot be released. "
            "Mend the data or the suite, and run again"
        )
    require_sound_evidence(Evidence(site.store, run))
