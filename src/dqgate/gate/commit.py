"""The one way in which runs and decisions take effect.

One ledger transaction records the change, carries it to the runs that are built on the partition,
opens or closes incidents, and queues the notices and catalog updates. The store's journal and the
publish targets follow after the commit. If the process is killed before they have, `recovery.py`
finishes the work in a later command.
"""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from dqgate.errors import DqgateError, RunError
from dqgate.gate import chain, transitions
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.journal import FINISHED, Journal
from dqgate.gate.hints import CommandHints
from dqgate.gate.ledger.records import Decision, PartitionState, Record, Revocation
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.notify.incidents import Notifier
from dqgate.gate.partition import PartitionKey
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

        def write(transaction: Transaction) -> None:
            transitions.finish(transaction, run.record, run.report, forgotten, run.approvals)
            transaction.baselines.save_metrics(run.record, run.metrics)

        self._commit(run.record, FINISHED, write, target, staged, run)

    def commit_decision(
        self,
        run: Record,
        decision: Decision,
        target: PublishTarget | None = None,
        staged: StagedData | None = None,
    ) -> None:
        """Records an approval or a rejection, and brings the partition's target up to date."""
        forgotten = Journal(self.context).forgotten_revocations(run.dataset)

        def write(transaction: Transaction) -> None:
            before = transaction.runs.get(run.gate_id)
            transitions.decide(transaction, decision, forgotten)
            if decision.state == "approved" and before.upstream:
                links = chain.links_after_approval(transaction, before)
                transaction.dependencies.set_links(before, links)

        self._commit(run, decision.state, write, target, staged)

    def commit_revocation(self, run: Record, decision: Decision) -> PartitionState | None:
        """Records a revocation. It leaves withdrawing the published data to the caller."""
        # The journal comes first here, so that a crash can only take data back and never keep it.
        Journal(self.context).note_revocation(run, decision)
        with self.context.ledger.writing() as transaction:
            # Another command may have found the revocation in the journal, and applied it already.
            if decision not in transaction.decisions.on(run.gate_id):
                self._record(transaction, run, partial(transitions.decide, decision=decision))
            return transaction.partitions.state(run.partition)

    def commit_forgotten_revocation(self, revocation: Revocation) -> None:
        """Records a revocation from the store's journal, if it applies to any run."""
        with self.context.ledger.reading() as transaction:
            covered = transitions.runs_covered_by(transaction, revocation)
        if not covered:
            return
        with self.context.ledger.writing() as transaction:
            if covered := transitions.runs_covered_by(transaction, revocation):
                write = partial(transitions.revoke_again, revocation=revocation)
                self._record(transaction, covered[0], write)

    def _commit(
        self,
        run: Record,
        event: str,
        write: Callable[[Transaction], object],
        target: PublishTarget | None,
        staged: StagedData | None,
        new_run: CheckedRun | None = None,
    ) -> None:
        with self.context.ledger.writing() as transaction:
            if target:
                target.claim(transaction, run.partition)
            state, *dependants = self._record(transaction, run, write, new_run)
        try:
            Journal(self.context).note(run, event)
        except RunError as error:  # The ledger has committed, and this failure cannot undo that.
            log.warning("the store's journal lacks run %s: %s", run.gate_id, error)
        try:
            if state.target_lags and staged:
                staged.publish()
            else:
                self._sync(state)
            for dependant in dependants:
                self._sync(dependant)
        except DqgateError as error:
            raise RunError(
                f"run {run.gate_id} is recorded, but its published folder is out of date until a "
                f"later command can mend it: {error}"
            ) from None

    def _sync(self, state: PartitionState) -> None:
        if state.target_lags and state.target:
            target_with_key(self.context, state.target).sync(state.latest.partition)

    def _record(
        self,
        transaction: Transaction,
        run: Record,
        write: Callable[[Transaction], object],
        new_run: CheckedRun | None = None,
    ) -> list[PartitionState]:
        """Makes a change to a run with all that follows from it.

        Returns the state of the run's partition, and then of each other that lost a run.
        """
        known_causes = chain.stale_causes_of(transaction, run.partition)
        write(transaction)
        effects = chain.follow(transaction, run.partition, known_causes)
        changed = {run.partition: run.gate_id}
        changed |= {key: gate_id for key, gate_id in effects.revoked.items() if key not in changed}
        states = []
        for partition, gate_id in changed.items():
            states.append(state := _state_of(transaction, partition))
            own_run = new_run if partition == run.partition else None
            self._queue_messages(transaction, state, gate_id, own_run)
        notifier = Notifier(self.context.project, self.hints)
        for stale_run in effects.newly_stale:
            notifier.queue_notice(transaction, "run.stale", stale_run)
        return states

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
        if run.state == "revoked" and (run.revoked_with or not new_run):
            notifier.queue_notice(transaction, "run.revoked", run)
        if project.lineage or project.entity_of(run.dataset, run.settings):
            from dqgate.gate.catalog import queue

            queue.queue_update(transaction, project, run, new_run.report if new_run else None)
            if new_run:
                queue.queue_lineage(transaction, project, run, new_run.report, new_run.suite)


def _state_of(transaction: Transaction, partition: PartitionKey) -> PartitionState:
    state = transaction.partitions.state(partition)
    assert state  # The partition has just had a run or a decision.
    return state
