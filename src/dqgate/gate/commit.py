"""The one way in which runs and decisions take effect.

One ledger transaction records the change, carries it to the runs that are built on the partition,
opens or closes incidents, and queues the notices and catalog updates. The store's journal and the
publish targets follow after the commit. If the process is killed before they have, `recovery.py`
finishes the work in a later command.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from dqgate.errors import DqgateError, RunError
from dqgate.gate import chain, finishing, transitions
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.journal import FINISHED, Journal
from dqgate.gate.finishing import CheckedRun
from dqgate.gate.hints import CommandHints
from dqgate.gate.ledger.records import Decision, PartitionState, Record, Revocation
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.gate.notify.incidents import Notifier
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.protocol import PublishTarget, StagedData
from dqgate.gate.publish.targets import target_with_key

log = logging.getLogger("dqgate")


@dataclass(frozen=True)
class Preview:
    """The runs and the partitions that some decisions would touch, each before and after."""

    runs: list[tuple[Record, Record]]
    partitions: list[tuple[PartitionState, PartitionState]]


@dataclass(frozen=True)
class Committer:
    """`forgotten` are the revocations that the store's journal has and the ledger lacks."""

    context: GateContext
    hints: CommandHints

    def commit_run(
        self,
        delivery: CheckedRun,
        remainder: CheckedRun | None,
        ending: list[WaiverRecord],
        forgotten: list[Revocation],
        target: PublishTarget | None,
        staged: StagedData | None,
    ) -> None:
        """Records a new run with any remainder, and brings the partition's target up to date.

        `ending` are the waivers of which it is the last run.
        """
        partition = delivery.record.partition
        with self.context.ledger.writing() as transaction:
            if target:
                target.claim(transaction, partition)
            known_causes = chain.stale_causes_of(transaction, partition)
            announced = finishing.finish(transaction, delivery, remainder, forgotten)
            states = self._follow(transaction, announced.record, known_causes, announced)
            run = transaction.runs.get(announced.record.gate_id)
            self._notifier.announce_held_rows(transaction, run)
            for waiver in ending:
                self._notifier.announce_last_run(transaction, waiver, run)
        finished = [delivery.record, run] if announced is remainder else [run]
        self._after_commit(finished, FINISHED, states, staged)

    def commit_decision(
        self,
        run: Record,
        decision: Decision,
        target: PublishTarget | None = None,
        staged: StagedData | None = None,
    ) -> None:
        """Records an approval or a rejection, and brings the partition's target up to date."""
        forgotten = Journal(self.context).forgotten_revocations(run.dataset)
        with self.context.ledger.writing() as transaction:
            if target:
                target.claim(transaction, run.partition)
            write = partial(_decide, decision=decision, forgotten=forgotten)
            states = self._record(transaction, run, write)
            if run.state == "held":
                decided = transaction.runs.get(run.gate_id)
                self._notifier.queue_notice(transaction, "held.closed", decided)
        self._after_commit([run], decision.state, states, staged)

    def commit_revocation(self, run: Record, decision: Decision) -> PartitionState | None:
        """Records a revocation. It leaves withdrawing the published data to the caller."""
        # The journal comes first here, so that a crash can only take data back and never keep it.
        journal = Journal(self.context)
        journal.note_revocation(run, decision)
        if run.partner_id:
            partner = self.context.ledger.run(run.partner_id)
            journal.note_revocation(partner, transitions.on_partner(decision, partner))
        with self.context.ledger.writing() as transaction:
            # Another command may have found the revocation in the journal, and applied it already.
            if decision not in transaction.decisions.on(run.gate_id):
                self._record(transaction, run, partial(transitions.decide, decision=decision))
            return transaction.partitions.state(run.partition)

    def preview(self, decisions: Sequence[Decision]) -> Preview:
        """Returns what the decisions would touch, before and after. It changes nothing."""
        with self.context.ledger.rehearsing() as transaction:
            last_number = transaction.decisions.last_number()
            stale = []
            for decision in decisions:
                partition = transaction.runs.get(decision.gate_id).partition
                known_causes = chain.stale_causes_of(transaction, partition)
                _decide(transaction, decision, forgotten=[])
                stale += chain.follow(transaction, partition, known_causes).newly_stale
            decided = transaction.decisions.gate_ids_after(last_number)
            gate_ids = dict.fromkeys([*decided, *(run.gate_id for run in stale)])
            after = [transaction.runs.get(gate_id) for gate_id in gate_ids]
            partitions = dict.fromkeys(run.partition for run in after)
            states = {partition: _state_of(transaction, partition) for partition in partitions}
        with self.context.ledger.reading() as transaction:
            return Preview(
                runs=[(transaction.runs.get(run.gate_id), run) for run in after],
                partitions=[(_state_of(transaction, key), state) for key, state in states.items()],
            )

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

    @property
    def _notifier(self) -> Notifier:
        return Notifier(self.context.project, self.hints)

    def _after_commit(
        self,
        runs: list[Record],
        event: str,
        states: list[PartitionState],
        staged: StagedData | None,
    ) -> None:
        """Notes the event of these runs in the journal, and brings the targets up to date."""
        for run in runs:
            try:
                Journal(self.context).note(run, event)
            except RunError as error:  # The ledger has committed, and this cannot undo that.
                log.warning("the store's journal lacks run %s: %s", run.gate_id, error)
        state, *dependants = states
        try:
            if state.target_lags and staged:
                staged.publish()
            else:
                self._sync(state)
            for dependant in dependants:
                self._sync(dependant)
        except DqgateError as error:
            raise RunError(
                f"run {runs[-1].gate_id} is recorded, but its publish target is out of date "
                f"until a later command can mend it: {error}"
            ) from None

    def _sync(self, state: PartitionState) -> None:
        if state.target_lags and state.target:
            target_with_key(self.context, state.target).sync(state.latest.partition)

    def _record(
        self, transaction: Transaction, run: Record, write: Callable[[Transaction], object]
    ) -> list[PartitionState]:
        """Makes a change to a recorded run with all that follows from it."""
        known_causes = chain.stale_causes_of(transaction, run.partition)
        write(transaction)
        return self._follow(transaction, run, known_causes)

    def _follow(
        self,
        transaction: Transaction,
        run: Record,
        known_causes: set[str],
        new_run: CheckedRun | None = None,
    ) -> list[PartitionState]:
        """Carries a change to the runs that are built on it, and queues the messages.

        Returns the state of the run's partition, and then of each other that lost a run.
        """
        effects = chain.follow(transaction, run.partition, known_causes)
        changed = {run.partition: run.gate_id}
        changed |= {key: gate_id for key, gate_id in effects.revoked.items() if key not in changed}
        states = []
        for partition, gate_id in changed.items():
            states.append(state := _state_of(transaction, partition))
            own_run = new_run if partition == run.partition else None
            self._queue_messages(transaction, state, gate_id, own_run)
        for stale_run in effects.newly_stale:
            self._notifier.queue_notice(transaction, "run.stale", stale_run)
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
        self._notifier.update_incident(transaction, state.latest)
        if run.state == "revoked" and (run.revoked_with or not new_run):
            self._notifier.queue_notice(transaction, "run.revoked", run)
        if project.lineage or project.entity_of(run.dataset, run.settings):
            from dqgate.gate.catalog import queue

            queue.queue_update(transaction, project, run, new_run.report if new_run else None)
            if new_run:
                queue.queue_lineage(transaction, project, run, new_run.report, new_run.suite)


def _decide(transaction: Transaction, decision: Decision, forgotten: list[Revocation]) -> None:
    before = transaction.runs.get(decision.gate_id)
    transitions.decide(transaction, decision, forgotten)
    if decision.state == "approved" and before.upstream:
        links = chain.links_after_approval(transaction, before)
        transaction.dependencies.set_links(before, links)


def _state_of(transaction: Transaction, partition: PartitionKey) -> PartitionState:
    state = transaction.partitions.state(partition)
    assert state  # The partition has just had a run or a decision.
    return state
