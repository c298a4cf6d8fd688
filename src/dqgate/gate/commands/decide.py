"""Records a person's decision on one or more runs, for `dqgate approve`, `reject` and `revoke`."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any

from dqgate.errors import DqgateError, UsageError
from dqgate.gate import chain, recovery, transitions
from dqgate.gate.commands.named_target import target_in_settings
from dqgate.gate.commands.people import name_of, reason_of, require_approver
from dqgate.gate.commands.revoke import revoke
from dqgate.gate.commit import Committer
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger.records import Decision, Record, State, timestamp
from dqgate.gate.partition import fields_of
from dqgate.gate.publish.targets import target_for_approval
from dqgate.gate.refusals import known_refusals
from dqgate.gate.release import released_run, require_sound_evidence
from dqgate.suite.resolve import PROJECT_FILE
from dqgate.wording import some

log = logging.getLogger("dqgate")


@dataclass(frozen=True, kw_only=True)
class DecisionRequest:
    """What a person decides, of however many runs. `by` defaults to the login."""

    state: State  # "approved", "rejected" or "revoked"
    reason: str | None
    by: str | None = None
    new_baseline: bool = False

    def on(self, run: Record) -> Decision:
        """Returns this decision as it is recorded on a run."""
        return Decision(
            run.gate_id,
            self.state,
            name_of(self.by),
            timestamp(),
            self.reason or "",
            run.run_id,
            run.report_uri,
            self.new_baseline,
        )


@dataclass(frozen=True, kw_only=True)
class PlannedChange:
    """What a decision would do to one run."""

    gate_id: str
    dataset_id: str
    as_of_date: str
    as_of_time: str | None = None
    part: str | None
    state: State
    new_state: State
    stale: bool  # whether it would be stale afterwards
    failed_checks: list[str]
    rows_held: int | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def decide(committer: Committer, gate_ids: Sequence[str], asked: DecisionRequest) -> None:
    """Records the decision on each run. If one of them cannot take it, none gets it."""
    planned = _planned(committer, gate_ids, asked)
    for position, (run, decision) in enumerate(planned):
        try:
            _carry_out(committer, run, replace(decision, at=timestamp()))
        except DqgateError as error:
            if len(planned) > 1:
                done, left = gate_ids[:position], gate_ids[position + 1 :]
                error.args = (
                    f"{run.partition}, run {run.gate_id}: {error}. {asked.state.capitalize()} "
                    f"before that: {some(done) or 'none'}. Not tried: {some(left) or 'none'}",
                )
            raise


def preview(
    committer: Committer, gate_ids: Sequence[str], asked: DecisionRequest
) -> list[PlannedChange]:
    """Returns what the decision would do, or raises as it would. It needs no reason."""
    asked = replace(asked, reason=asked.reason or "a dry run")
    decisions = [decision for _, decision in _planned(committer, gate_ids, asked)]
    return [
        PlannedChange(
            gate_id=before.gate_id,
            dataset_id=before.dataset,
            **fields_of(before.as_of),
            part=before.part or None,
            state=before.state,
            new_state=after.state,
            stale=after.stale,
            failed_checks=before.failed_check_names,
            rows_held=before.rows_held,
        )
        for before, after in committer.preview(decisions).runs
    ]


def _planned(
    committer: Committer, gate_ids: Sequence[str], asked: DecisionRequest
) -> list[tuple[Record, Decision]]:
    """Returns each run with its decision, after all that can be tested without changing a file."""
    context = committer.context
    asked = replace(asked, reason=reason_of(asked.reason), by=name_of(asked.by))
    for dataset in dict.fromkeys(context.ledger.run(gate_id).dataset for gate_id in gate_ids):
        recovery.repair(committer, dataset)
    planned = []
    for gate_id in gate_ids:
        run = context.ledger.run(gate_id)  # The repair may have revoked it.
        decision = asked.on(run)
        try:
            require_possible(context, run, decision)
        except DqgateError as error:
            if len(gate_ids) > 1:
                error.args = (f"{run.partition}: {error}. No run was {asked.state}",)
            raise
        planned.append((run, decision))
    if len({run.partition for run, _ in planned}) < len(planned):
        _require_possible_in_turn(committer, [decision for _, decision in planned])
    return planned


def _require_possible_in_turn(committer: Committer, decisions: list[Decision]) -> None:
    """Raises `UsageError` where one of the decisions would make a later one impossible."""
    try:
        committer.preview(decisions)
    except UsageError as error:
        raise UsageError(
            f"after the runs named before it, {error}. No run was {decisions[0].state}"
        ) from None


def require_possible(context: GateContext, run: Record, decision: Decision) -> None:
    """Raises the error with which the decision would be refused, if there is one."""
    # The commit checks this again. Here it keeps a refused decision from changing any file.
    with context.ledger.reading() as transaction:
        transitions.require_decidable(transaction, run, decision)
    if decision.state == "approved":
        _require_approvable(context, run, decision.by)
    elif decision.state == "rejected":
        _warn_if_still_published(context, run)


def _warn_if_still_published(context: GateContext, run: Record) -> None:
    state = context.ledger.state(run.partition)
    if state and state.current and state.current.content_hash == run.content_hash:
        log.warning(
            "consumers still get the same data as run %s. To take it back, revoke that run",
            state.current.gate_id,
        )


def _carry_out(committer: Committer, run: Record, decision: Decision) -> None:
    if decision.state == "revoked":
        revoke(committer, run, decision)
    elif decision.state == "approved" and not run.stale:  # A stale run is published already.
        _approve(committer, run, decision)
    else:
        committer.commit_decision(run, decision)


def _approve(committer: Committer, run: Record, decision: Decision) -> None:
    """Records the approval, and publishes the run's data if it has a target."""
    context = committer.context
    target = target_for_approval(context, run)
    if target:
        target.warn_if_missing(run.dataset)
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
    if run.unjudged:
        raise UsageError(
            f"run {run.gate_id} could not be read or evaluated in full, so it cannot be released. "
            "Mend the data or the suite, and run again"
        )
    require_approver(context.project.review_settings(run.dataset, run.settings), run.dataset, by)
    require_sound_evidence(Evidence(context.store, run))
    Journal(context).require_up_to_date(run)
    if not run.stale:
        target_for_approval(context, run)
        if refusal := known_refusals(context, run.partition, [run.content_hash]).who_refused:
            log.warning("%s: %s", run.partition, refusal)
    # The commit checks this again, but only here can the evidence of new upstream runs be read.
    with context.ledger.reading() as transaction:
        links = chain.links_after_approval(transaction, run)
    for before, after in zip(run.links, links, strict=True):
        if before.status == "revoked":
            released_run(context, after.partition)
