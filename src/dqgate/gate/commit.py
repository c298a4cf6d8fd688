"""The one way in which runs and decisions take effect.

One ledger transaction records the change, opens or closes the partition's incident, and queues the
notices and catalog updates. The store's journal and the publish target follow after the commit. If
the process is killed before they have, `recovery.py` finishes the work in a later command.
"""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from dqgate.errors import DqgateError, RunError
from dqgate.gate import transitions
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.journal import FINISHED, Journal
from dqgate.gate.hints import CommandHints
from dqgate.gate.ledger.records import Decision, PartitionState, Record, Revocation
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.notify.incidents import Notifier
from dqgate.gate.publish.protocol import PublishTarget, StagedData
from dqgate.gate.publish.targets import target_with_key
from dqgate.reports.model import Report
from dqgate.suite.model import Suite

log = logging.getLogger("dqgate")


@dataclass(frozen=True)
class CheckedRun:
    """A run that has its verdict and its evidence, and is not in the ledger yet."""

    record: Record
    report: Report
    suite: Suite
    metrics: Mapping[str, Any]  # what its checks keep for later runs, by each check's key
    approvals: Collection[str] | None  # if given, the only runs whose approval it may inherit


@dataclass(frozen=True)
class Committer:
    """`forgotten` are the revocations that the store's journal has and the ledger lacks."""

    context: GateContext
    hints: CommandHints

    def commit_run(
        self,
        run: CheckedRun,
        forgotten: list[Revocation],
        target: PublishTarget | None,
        staged: StagedData | None,
    ) -> None:
        """Records a new run, and brings the partition's target up to date."""

        def write(transaction: Transaction) -> PartitionState:
            state = transitions.finish(
                transaction, run.record, run.report, forgotten, run.approvals
            )
            transaction.baselines.save_metrics(run.record, run.metrics)
            self._queue_messages(transaction, state, run.record.gate_id, run)
            return state

        self._commit(run.record, FINISHED, write, target, staged)

    def commit_decision(
        self,
        run: Record,
        decision: Decision,
        target: PublishTarget | None = None,
        staged: StagedData | None = None,
    ) -> None:
        """Records an approval or a rejection, and brings the partition's target up to date."""
        forgotten = Journal(self.context).forgotten_revocations(run.dataset)

        def write(transaction: Transaction) -> PartitionState:
            state = transitions.decide(transaction, decision, forgotten)
            self._queue_messages(transaction, state, run.gate_id)
            return state

        self._commit(run, decision.state, write, target, staged)

    def commit_revocation(self, run: Record, decision: Decision) -> PartitionState | None:
        """Records a revocation. It leaves withdrawing the published data to the caller."""
        # The journal comes first here, so that a crash can only take data back and never keep it.
        Journal(self.context).note_revocation(run, decision)
        with self.context.ledger.writing() as transaction:
            # Another command may have found the revocation in the journal, and applied it already.
            if decision not in transaction.decisions.on(run.gate_id):
                state = transitions.decide(transaction, decision)
                self._queue_messages(transaction, state, run.gate_id)
            return transaction.partitions.state(run.partition)

    def commit_forgotten_revocation(self, revocation: Revocation) -> None:
        """Records a revocation from the store's journal, if it applies to any run."""
        with self.context.ledger.reading() as transaction:
            covered = transitions.runs_covered_by(transaction, revocation)
        if not covered:
            return
        with self.context.ledger.writing() as transaction:
            if state := transitions.revoke_again(transaction, revocation):
                self._queue_messages(transaction, state, covered[0].gate_id)

    def _commit(
        self,
        run: Record,
        event: str,
        write: Callable[[Transaction], PartitionState],
        target: PublishTarget | None,
        staged: StagedData | None,
    ) -> None:
        with self.context.ledger.writing() as transaction:
            if target:
                target.claim(transaction, run.partition)
            state = write(transaction)
        try:
            Journal(self.context).note(run, event)
        except RunError as error:  # The ledger has committed, and this failure cannot undo that.
            log.warning("the store's journal lacks run %s: %s", run.gate_id, error)
        try:
            if state.stale and staged:
                staged.publish()
            elif state.stale and state.target:
                target_with_key(self.context, state.target).sync(run.partition)
        except DqgateError as error:
            raise RunError(
                f"run {run.gate_id} is recorded, but its published folder is out of date until a "
                f"later command can mend it: {error}"
            ) from None

    def _queue_messages(
        self,
        transaction: Transaction,
        state: PartitionState,
        gate_id: str,
        new_run: CheckedRun | None = None,
    ) -> None:
        """Updates the incident, and queues all that has to be told of a new run or a decision."""
        project = self.context.project
        run = transaction.runs.get(gate_id)
        notifier = Notifier(project, self.hints)
        notifier.update_incident(transaction, state.latest)
        if run.state == "revoked" and not new_run:
            notifier.queue_notice(transaction, "run.revoked", run)
        if project.lineage or project.entity_of(run.dataset, run.settings):
            from dqgate.gate.catalog import queue

            queue.queue_update(transaction, project, run, new_run.report if new_run else None)
            if new_run:
                queue.queue_lineage(transaction, project, run, new_run.report, new_run.suite)
