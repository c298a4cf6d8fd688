"""Approve, reject and revoke."""

import getpass
from contextlib import ExitStack

from dqgate.errors import DqgateError, RunError, UsageError
from dqgate.gate.context import GateContext, log
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger import transitions
from dqgate.gate.ledger.connection import timestamp
from dqgate.gate.ledger.records import Decision, Record, State, decisions_on, run_named, standing
from dqgate.gate.publish import targets
from dqgate.gate.publish.binding import rebind_command
from dqgate.gate.publish.publisher import NotReplaced
from dqgate.gate.release import require_sound_evidence
from dqgate.storage.store import Storage
from dqgate.suite.resolve import PROJECT_FILE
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
    site: GateContext,
    gate_id: str,
    state: State,
    reason: str,
    by: str | None,
    new_baseline: bool = False,
) -> None:
    reason, by = recordable(reason, "--reason"), recordable(_login() if by is None else by, "--by")
    site.repair(site.record(gate_id).dataset)
    run = site.record(gate_id)
    decision = Decision(
        gate_id, state, by, timestamp(), reason, run.run_id, run.report_uri, new_baseline
    )
    with site.ledger.reading() as connection:
        transitions.require_decidable(connection, run, decision)
    if state == "revoked":
        _revoke(site, run, decision)
        return
    with ExitStack() as stack:
        ready = None
        if state == "approved":
            _require_approvable(site, run, by)
            if target := _target_of(site, run):
                site.publisher.require_no_foreign_data(target, run.partition)
                site.publisher.warn_if_missing(run.dataset, target)
                ready = stack.enter_context(site.publisher.staged(run, target))
            _warn_of_another_target(site, run, target)
        forgotten = site.journal.forgotten_revocations(run.dataset)
        with site.ledger.writing() as connection:
            if ready:
                targets.claim(connection, site.store, ready.target, run.partition)
            found = transitions.decide(connection, decision, forgotten)
            site.announce(connection, found, run_named(connection, gate_id))
        site.note(run, state)
        if found.stale:
            site.publish(run, ready)


def _revoke(site: GateContext, run: Record, decision: Decision) -> None:
    site.publisher.require_attached(run.partition, None)
    was_missing = site.publisher.lacks_files_of(run)
    site.journal.note_revocation(run, decision)
    with site.ledger.writing() as connection:
        # Another command may have found the revocation in the journal, and applied it already.
        if decision not in decisions_on(connection, run.gate_id):
            decided = transitions.decide(connection, decision)
            site.announce(connection, decided, run_named(connection, run.gate_id))
        found = standing(connection, run.partition)
    if found and found.target:
        _withdraw(site, run)
    elif site.bindings.manifest_of(run.partition)[1].all_files():
        raise RunError(
            f"run {run.gate_id} is revoked, but its published data is not withdrawn: the ledger is "
            f"older than the store, and lacks the run that published {run.partition}. Restore a "
            "newer ledger, or delete that partition's folder from the target"
        )
    if was_missing:
        log.warning(
            "the files of run %s were no longer in the target, so none was deleted. If the target "
            "was moved or is not mounted, they are still there, and this deletes them: %s",
            run.gate_id,
            rebind_command(run.dataset),
        )
    if found and (current := found.current):
        same = ", which has the same data" if current.content_hash == run.content_hash else ""
        try:
            site.released(run.partition)
            log.warning("consumers of %s get run %s now%s", run.partition, current.gate_id, same)
        except DqgateError as error:
            log.warning("consumers of %s get no data now: %s", run.partition, error)


def _withdraw(site: GateContext, run: Record) -> None:
    """Returns only once the run's data has been seen to be gone from the target."""
    try:
        try:
            site.publisher.sync(run.partition)
        except NotReplaced as error:
            log.warning("no other run could be published in its place: %s", error)
        site.publisher.require_withdrawn(run)
    except DqgateError as error:
        raise RunError(
            f"run {run.gate_id} is revoked, but its published data is not withdrawn: {error}"
        ) from None


def _target_of(site: GateContext, run: Record) -> Storage | None:
    """Returns where an approval publishes the run. Raises `Detached`."""
    if not run.target:
        return None
    target = site.bindings.locate(run.dataset, run.target)
    site.publisher.require_attached(run.partition, target)
    return target


def _warn_of_another_target(site: GateContext, run: Record, target: Storage | None) -> None:
    """Warns where the settings name another target than the run's, which an approval keeps."""
    named = site.named_target(run.dataset)
    if named and not (target and target.uri == named.uri):
        log.warning(
            "run %s is not published to %s, which %s names, as it was not run with that target",
            run.gate_id,
            named,
            PROJECT_FILE,
        )


def _require_approvable(site: GateContext, run: Record, by: str) -> None:
    approvers = site.project.for_the_record(run.dataset, run.settings)["approvers"]
    if approvers and by not in approvers:
        raise UsageError(f"{by} may not approve {run.dataset}; ask {some(approvers, 10)}")
    if run.unjudged:
        raise UsageError(
            f"run {run.gate_id} could not be read or evaluated in full, so it cannot be released. "
            "Mend the data or the suite, and run again"
        )
    require_sound_evidence(Evidence(site.store, run))
    site.journal.require_up_to_date(run)
