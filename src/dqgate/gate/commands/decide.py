"""Records a person's decision on a run, for `dqgate approve`, `reject` and `revoke`."""

import getpass
import logging
from contextlib import nullcontext

from dqgate.errors import UsageError
from dqgate.gate import chain, recovery, transitions
from dqgate.gate.commands.named_target import target_in_settings
from dqgate.gate.commands.revoke import revoke
from dqgate.gate.commit import Committer
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger.records import Decision, Record, State, recordable, timestamp
from dqgate.gate.publish.targets import target_for_approval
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
        revoke(committer, run, decision)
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
    if run.stale:  # Its data is published already.
        committer.commit_decision(run, decision)
        return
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
    # The commit checks this again, but only here can the evidence of new upstream runs be read.
    with context.ledger.reading() as transaction:
        links = chain.links_after_approval(transaction, run)
    for before, after in zip(run.links, links, strict=True):
        if before.status == "revoked":
            released_run(context, after.partition)
