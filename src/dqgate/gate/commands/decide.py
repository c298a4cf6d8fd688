"""Records a person's decision on a run, for `dqgate approve`, `reject` and `revoke`."""

import getpass
import logging
from contextlib import nullcontext

from dqgate.errors import DqgateError, RunError, UsageError
from dqgate.gate import recovery, transitions
from dqgate.gate.commands.named_target import target_in_settings
from dqgate.gate.commit import Committer
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger.records import Decision, Record, State, recordable, timestamp
from dqgate.gate.publish.binding import Bindings, rebind_command
from dqgate.gate.publish.manifest import load_manifest
from dqgate.gate.publish.targets import target_for_approval
from dqgate.gate.publish.withdrawal import is_missing_from_target, withdraw
from dqgate.gate.release import released_run, require_sound_evidence
from dqgate.suite.resolve import PROJECT_FILE
from dqgate.wording import some

log = logging.getLogger("dqgate")


def decide(
    committer: Committer,
    gate_id: str,
    state: State,
    reason: str,
    by: str | None,
    new_baseline: bool = False,
) -> None:
    """Gives a run the state "approved", "rejected" or "revoked". `by` defaults to the login."""
    ledger = committer.context.ledger
    reason = recordable(reason, "--reason")
    by = recordable(_login() if by is None else by, "--by")
    recovery.repair(committer, ledger.run(gate_id).dataset)
    run = ledger.run(gate_id)  # The repair may have revoked it.
    decision = Decision(
        gate_id, state, by, timestamp(), reason, run.run_id, run.report_uri, new_baseline
    )
    # The commit checks this again. Here it keeps a refused decision from changing any file.
    with ledger.reading() as transaction:
        transitions.require_decidable(transaction, run, decision)
    if state == "approved":
        _approve(committer, run, decision)
    elif state == "revoked":
        _revoke(committer, run, decision)
    else:
        committer.commit_decision(run, decision)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        raise UsageError("say who decides: --by NAME") from None


def _approve(committer: Committer, run: Record, decision: Decision) -> None:
    """Records the approval, and publishes the run's data if it has a target."""
    context = committer.context
    _require_approvable(context, run, decision.by)
    target = target_for_approval(context, run)
    with target.stage(run) if target else nullcontext() as staged:
        named = target_in_settings(context.project, run.dataset)
        if named and not (target and target.uri == named.uri):
            log.warning(
                "run %s is not published to %s, which %s names, as it was not run with that target",
                run.gate_id,
                named,
                PROJECT_FILE,
            )
        committer.commit_decision(run, decision, target, staged)


def _require_approvable(context: GateContext, run: Record, by: str) -> None:
    approvers = context.project.review_settings(run.dataset, run.settings)["approvers"]
    if approvers and by not in approvers:
        raise UsageError(f"{by} may not approve {run.dataset}; ask {some(approvers, 10)}")
    if run.unjudged:
        raise UsageError(
            f"run {run.gate_id} could not be read or evaluated in full, so it cannot be released. "
            "Mend the data or the suite, and run again"
        )
    require_sound_evidence(Evidence(context.store, run))
    Journal(context).require_up_to_date(run)


def _revoke(committer: Committer, run: Record, decision: Decision) -> None:
    """Records the revocation, and then withdraws the run's published data."""
    context = committer.context
    Bindings(context).require_attached(run.partition, None)
    was_missing = is_missing_from_target(context, run)
    state = committer.commit_revocation(run, decision)
    not_withdrawn = f"run {run.gate_id} is revoked, but its published data is not withdrawn"
    if state and state.target:
        try:
            withdraw(context, run)
        except DqgateError as error:
            raise RunError(f"{not_withdrawn}: {error}") from None
    else:
        _, manifest = load_manifest(context, run.partition)
        if manifest.all_files():
            raise RunError(
                f"{not_withdrawn}: the ledger is older than the store, and lacks the run that "
                f"published {run.partition}. Restore a newer ledger, or delete that partition's "
                "folder from the target"
            )
    if was_missing:
        log.warning(
            "the files of run %s were no longer in the target, so none was deleted. If the target "
            "was moved or is not mounted, they are still there, and this deletes them: %s",
            run.gate_id,
            rebind_command(run.dataset),
        )
    if state and state.current:
        _warn_of_replacement(context, run, state.current)


def _warn_of_replacement(context: GateContext, revoked: Record, current: Record) -> None:
    """Says what consumers get, where an earlier run has taken the revoked one's place."""
    try:
        released_run(context, revoked.partition)
    except DqgateError as error:
        log.warning("consumers of %s get no data now: %s", revoked.partition, error)
        return
    same = ", which has the same data" if current.content_hash == revoked.content_hash else ""
    log.warning("consumers of %s get run %s now%s", revoked.partition, current.gate_id, same)
