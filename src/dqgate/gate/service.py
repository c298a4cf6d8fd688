"""`GateService`: one method for each command of the gate.

`dqgate.Gate` is its public face. The command line, the review site and the integrations call it
directly, since they need more than is promised to users.

Every consumer starts `verify`, so a method that needs the checks or DuckDB imports them itself.
"""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from datetime import UTC, date, datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from dqgate.errors import Blocked, RunError, UsageError
from dqgate.evaluation.parsing import parse_clock
from dqgate.evaluation.progress import Progress, quiet
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate import outputs, recovery
from dqgate.gate.audit.entries import SUFFIXES, Audit, is_audit_file, save_entries
from dqgate.gate.commands.accept import AcceptanceRequest, Accepted, accept, open_alarms
from dqgate.gate.commands.choosing import Choice, chosen_runs
from dqgate.gate.commands.decide import DecisionRequest, PlannedChange, decide, preview
from dqgate.gate.commands.keep_summaries import keep_summaries
from dqgate.gate.commands.rebind import Rebound, rebind
from dqgate.gate.commit import Committer
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.contract import ContractLike, local_file, read_contract
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.hints import CommandHints
from dqgate.gate.layout import partition_of_contract, partition_to_read
from dqgate.gate.ledger.queries.summaries import Summary
from dqgate.gate.ledger.records import AWAITING, Record, State
from dqgate.gate.notify.channels import NoticeChannels
from dqgate.gate.notify.destination import Destination
from dqgate.gate.notify.outbox import Delivery
from dqgate.gate.partition import PartitionKey, dataset_id
from dqgate.gate.release import released_run
from dqgate.gate.runs import stated_time
from dqgate.gate.runs.request import (
    NOTHING_REFUSED,
    RefusedContent,
    RunArguments,
    RunIdentity,
    RunRequest,
    named_target,
    rows_to_hold,
)
from dqgate.gate.update_queues import CatalogQueues
from dqgate.gate.views.recorded import Run, held_rows_of, is_data_of, view_of
from dqgate.reports.files import ReportFiles, output_path, report_paths, write_report
from dqgate.storage.base import Storage
from dqgate.suite.resolve import PROJECT_FILE

if TYPE_CHECKING:
    from dqgate.evaluation.job import Job
    from dqgate.gate.commands.consequences import Consequences
    from dqgate.gate.commands.waive import WaiverRequest
    from dqgate.gate.runs.jobs import Batch
    from dqgate.gate.views.bad_row_pages import BadRows
    from dqgate.gate.views.status import PartitionStatus
    from dqgate.gate.views.waivers import Waiver
    from dqgate.suite.model import SuiteLike

PathLike = str | os.PathLike[str]
_P = ParamSpec("_P")
_T = TypeVar("_T")

log = logging.getLogger("dqgate")


def _on_one_connection(
    method: Callable[Concatenate["GateService", _P], _T],
) -> Callable[Concatenate["GateService", _P], _T]:
    """Lets a short operation connect to the ledger once, and not for each transaction."""

    @wraps(method)
    def call(service: "GateService", /, *arguments: _P.args, **keywords: _P.kwargs) -> _T:
        with service.context.ledger.keeping_connection():
            return method(service, *arguments, **keywords)

    return call


class GateService:
    """Runs the gate's commands on one store. `dqgate.Gate` documents their arguments."""

    def __init__(
        self, store: PathLike | None = None, ledger: str | None = None, progress: Progress = quiet
    ) -> None:
        self.context = GateContext.open(store, ledger)
        self._hints = CommandHints(store, has_ledger_flag=bool(ledger))
        self._committer = Committer(self.context, self._hints)
        self._progress = progress

    def run(
        self, data: Any, suite: "SuiteLike | None", arguments: RunArguments, options: RunOptions
    ) -> Run:
        """Checks one partition, and releases or quarantines it."""
        return self.run_next(data, suite, arguments, options, unreachable=set())

    def run_next(
        self,
        data: Any,
        suite: "SuiteLike | None",
        arguments: RunArguments,
        options: RunOptions,
        unreachable: set[str],
        refused: RefusedContent = NOTHING_REFUSED,
    ) -> Run:
        """Runs one partition of several. `unreachable` names the receivers known to be down.

        The runs share that set, so that a receiver that is down delays only the first of them.
        It raises `RefusedData` for `refused` content.
        """
        from dqgate.evaluation.masking.errors import masked_errors
        from dqgate.gate.runs.jobs import Batch
        from dqgate.gate.runs.run import execute

        project = self.context.project
        arguments = arguments.with_contract_path(self.context)
        identity = RunIdentity.of(self.context, arguments)
        partition = identity.partition
        named = named_target(arguments, project, partition.dataset)
        hold_rows = rows_to_hold(arguments.hold_rows, project.dataset(partition.dataset))
        with ExitStack() as stack:
            job = self.prepare(Batch.of(partition), data, suite, options, stack)
            stack.enter_context(masked_errors(job))
            paths = []
            if arguments.report:
                inputs = [*job.files, *local_file(arguments.contract)]
                paths = report_paths(job.path_values.fill(arguments.report), inputs)
            outputs.require_outside(self.context, paths, named.local_folder)
            identity = identity.with_version_of(job.data)
            request = RunRequest(job, identity, None, paths, hold_rows, refused)
            try:
                gate_id = execute(self._committer, request, named)
            finally:
                self._send_queued(unreachable)
        run = self._view(self.context.ledger.run(gate_id))
        # Each report was written before the commit, so that a wrong path releases nothing.
        # Writing it again adds the run's state.
        for path in paths:
            with suppress(RunError):
                write_report(run.report, path, run)
        return run

    @_on_one_connection
    def verify(
        self,
        contract: ContractLike | None = None,
        *,
        dataset: str | None = None,
        as_of: date | str | None = None,
        part: str | None = None,
        data: Any = None,
    ) -> Run:
        """Returns the released run of a contract or a partition. Raises `Blocked`."""
        if contract is None:
            stated = None
            partition = partition_to_read(self.context, dataset, as_of, part)
        elif (dataset, as_of, part) != (None, None, None):
            raise UsageError("give a contract, or else --dataset and --as-of")
        else:
            try:
                stated = read_contract(contract)
                partition = partition_of_contract(self.context, stated)
            except UsageError as error:
                raise Blocked(f"this is not the contract of a run: {error}") from None
        if not partition.time:
            stated_time.warn_if_given(as_of)
        self.repair(partition.dataset)
        return self.verify_partition(partition, stated, data)

    def verify_partition(
        self, partition: PartitionKey, contract: dict[str, Any] | None = None, data: Any = None
    ) -> Run:
        """Returns a partition's released run, once `repair` has been called. Raises `Blocked`."""
        record = released_run(self.context, partition, contract, reads_target=True)
        if data is not None and not is_data_of(self.context, record, data):
            held = (
                f", which lacks the rows held in run {record.held_gate_id}"
                if record.held_gate_id
                else ""
            )
            raise Blocked(f"the data is not what run {record.gate_id} checked{held}")
        # Finding its alarms would import their check types, which a consumer should not wait for.
        return view_of(self.context, record, self._next_commands(record))

    @_on_one_connection
    def require(self, dataset: str, as_of: date | str, *, part: str | None = None) -> str | None:
        """Returns the URI of the partition's released data, if it has one. Raises `Blocked`."""
        partition = partition_to_read(self.context, dataset, as_of, part)
        if not partition.time:
            stated_time.warn_if_given(as_of)
        self.repair(partition.dataset)
        return Evidence(self.context.store, released_run(self.context, partition)).data_uri()

    def decide(
        self, gate_id: str, state: State, reason: str, by: str | None, new_baseline: bool = False
    ) -> Run:
        """Gives a run the state "approved", "rejected" or "revoked", and returns it."""
        asked = DecisionRequest(state=state, reason=reason, by=by, new_baseline=new_baseline)
        return self.decide_each(Choice(gate_ids=[gate_id]), asked)[0]

    @_on_one_connection
    def decide_each(self, choice: Choice, asked: DecisionRequest) -> list[Run]:
        """Records the decision on each of the chosen runs, and returns them."""
        gate_ids = self._chosen(choice, asked)
        try:
            decide(self._committer, gate_ids, asked)
        finally:
            self._send_queued(set())
        try:
            return [self._view(self.context.ledger.run(gate_id)) for gate_id in gate_ids]
        except Blocked as error:
            runs = f"run {gate_ids[0]} is" if len(gate_ids) == 1 else "each run is"
            raise Blocked(f"{runs} {asked.state}, but {error}") from None

    @_on_one_connection
    def preview(self, choice: Choice, asked: DecisionRequest) -> list[PlannedChange]:
        """Returns what `decide_each` would do to the chosen runs and to others."""
        return preview(self._committer, self._chosen(choice, asked), asked)

    @_on_one_connection
    def consequences(self, gate_ids: Sequence[str], asked: DecisionRequest) -> "Consequences":
        """Returns what consumers would get after the decision, and which runs cannot take it."""
        from dqgate.gate.commands.consequences import consequences_of

        return consequences_of(self._committer, gate_ids, asked)

    def _chosen(self, choice: Choice, asked: DecisionRequest) -> list[str]:
        if choice.dataset:
            self.repair(dataset_id(choice.dataset))
        return chosen_runs(self.context, choice, asked.state)

    @_on_one_connection
    def accept(self, asked: AcceptanceRequest) -> Accepted:
        """Marks a check's alarm in a run as expected. Raises `UsageError` where it cannot be."""
        self.repair(self.context.ledger.run(asked.gate_id).dataset)
        is_new = accept(self.context, asked)
        run = self._view(self.context.ledger.run(asked.gate_id))
        newest = [one for one in run.acceptances if one.check == asked.check][-1]
        return Accepted(run, newest, is_new)

    def waive(self, asked: "WaiverRequest") -> "Waiver":
        """Grants a waiver, and returns it."""
        from dqgate.gate.commands.waive import grant
        from dqgate.gate.views.waivers import waiver_with_id

        waiver_id = grant(self._committer, asked)
        self._send_queued(set())
        return waiver_with_id(self.context, waiver_id)

    @_on_one_connection
    def revoke_waiver(
        self, waiver_id: str, reason: str | None, by: str | None, dry_run: bool = False
    ) -> "Waiver":
        """Ends a waiver, and returns it with the runs that it has released."""
        from dqgate.gate.commands.waive import require_unrevoked, revoke_waiver
        from dqgate.gate.views.waivers import waiver_with_id

        if dry_run:
            require_unrevoked(self.context.ledger.waiver(waiver_id))
        else:
            revoke_waiver(self._committer, waiver_id, reason, by)
            self._send_queued(set())
        return waiver_with_id(self.context, waiver_id)

    @_on_one_connection
    def waivers(
        self, dataset: str | None, now: datetime | str | None = None, ended_too: bool = False
    ) -> "list[Waiver]":
        from dqgate.gate.views.waivers import waivers_of

        name = dataset and dataset_id(dataset)
        return waivers_of(self.context, name, parse_clock(now, UTC), ended_too)

    def runs_that_came_before(self, waiver: "Waiver") -> list[str]:
        """Returns the runs in a new waiver's range that failed its check, and await a decision."""
        from dqgate.gate.views.waivers import runs_that_came_before

        return runs_that_came_before(self.context, waiver)

    def audit(
        self, start: date | str, end: date | str, dataset: str | None, output: PathLike | None
    ) -> Audit:
        """Returns the audit trail of some as-of dates, and writes it to `output`."""
        from dqgate.gate.audit.trail import audit

        path = None if output is None else output_path(output, SUFFIXES)
        if path:
            outputs.require_no_data(self.context, path, is_audit_file)
        with self.context.ledger.keeping_connection():
            self.repair(dataset and dataset_id(dataset))
            trail = audit(self.context, start, end, dataset, self._progress)
        if path:
            save_entries(trail, path)
        return trail

    @_on_one_connection
    def show(self, gate_id: str) -> Run:
        self.repair(self.context.ledger.run(gate_id).dataset)
        # The run is read again, since the repair may have revoked it.
        return self._view(self.context.ledger.run(gate_id))

    @_on_one_connection
    def status(
        self, dataset: str | None, last: int | None, now: datetime | str | None
    ) -> "list[PartitionStatus]":
        from dqgate.gate.views.status import status

        self.repair(dataset and dataset_id(dataset))
        self._send_queued(set())
        return status(self.context, dataset, last, parse_clock(now, UTC))

    def keep_summaries(self, dataset: str, oldest_first: Sequence[Summary]) -> None:
        """Gives a new dataset's checks a history to learn from. It records no run."""
        keep_summaries(self.context, dataset_id(dataset), oldest_first)

    def prune(self, older_than: str | timedelta, dry_run: bool) -> list[str]:
        from dqgate.gate.commands.prune import parse_age, prune

        age = parse_age(older_than)
        self.repair()
        return prune(self.context, age, dry_run)

    def rebind(self, dataset: str, publish_to: PathLike, force: bool, republish: bool) -> Rebound:
        from dqgate.gate.commands.rebind_table import is_rebound_as_table, rebind_table

        dataset = dataset_id(dataset)
        location = os.fspath(publish_to)
        if is_rebound_as_table(self.context, dataset, location):
            return rebind_table(self._committer, dataset, location, force, republish)
        return rebind(self._committer, dataset, Storage(publish_to), force, republish)

    def notify(self) -> tuple[int, list[str]]:
        """Sends every queued notice. Returns how many went, and what is still waiting."""
        channels = NoticeChannels(self.context.project)
        return Delivery(self.context.ledger, [channels], force=True).send_all()

    def setup_catalog(self) -> list[str]:
        catalog = self.context.project.catalog
        if not catalog:
            raise UsageError(f"{PROJECT_FILE} has no `catalog:` with a url and a token")
        from dqgate.gate.catalog.setup import set_up

        return set_up(catalog)

    def sync_catalog(self, skip_refused: bool) -> tuple[int, list[str]]:
        """Sends every queued update. Returns how many went, and what is still waiting."""
        project = self.context.project
        if not (project.catalog or project.lineage):
            raise UsageError(f"{PROJECT_FILE} has neither `catalog:` nor `lineage:`")
        queues = CatalogQueues(self.context, is_patient=True, skip_refused=skip_refused)
        return Delivery(self.context.ledger, [queues], force=True).send_all()

    def prepare(
        self,
        batch: "Batch",
        data: Any,
        suite: "SuiteLike | None",
        options: RunOptions,
        stack: ExitStack,
    ) -> "Job":
        """Returns a batch's job, with what the call leaves out taken from `dqgate.yaml`.

        Data that the job reads from the store can be read until `stack` is closed.
        """
        from dqgate.gate.runs.jobs import job_for

        return job_for(self._committer, batch, data, suite, options, stack, self._progress)

    def resolve_options(self, batch: "Batch", options: RunOptions, stack: ExitStack) -> RunOptions:
        """Returns the options with the dataset's settings, and with its refs looked up."""
        from dqgate.gate.runs.jobs import resolve_options

        return resolve_options(self._committer, batch, options, stack)

    def repair(self, dataset: str | None = None) -> None:
        """Finishes what a killed command left undone. Each command does this first."""
        recovery.repair(self._committer, dataset)

    def job_of(self, gate_id: str) -> "AbstractContextManager[Job]":
        """Opens a recorded run's job again, on the data that it checked."""
        from dqgate.gate.recorded_job import job_of

        return job_of(self.context, gate_id, self._progress)

    def kept_rows_of(self, gate_id: str) -> "BadRows | None":
        """Returns the bad rows that a run on a table has kept, if it has any."""
        from dqgate.gate.views.kept_rows import kept_rows

        run = self.context.ledger.run(gate_id)
        return kept_rows(Evidence(self.context.store, run)) if run.has_kept_rows else None

    def held_rows_of(self, gate_id: str) -> tuple[str, list[int] | None]:
        """Returns the run whose data has this one's bad rows, with the numbers of held rows."""
        return held_rows_of(self.context, self.context.ledger.run(gate_id))

    def report_paths(self, gate_id: str, names: ReportFiles | None) -> list[Path]:
        """Returns where a recorded run's reports go. Refuses its inputs and the gate's files."""
        if not names:
            return []
        inputs = Evidence(self.context.store, self.context.ledger.run(gate_id)).origins()
        paths = report_paths(names, filter(os.path.isfile, map(Path, inputs)))
        outputs.require_outside(self.context, paths)
        return paths

    def _view(self, record: Record) -> Run:
        commands = self._next_commands(record)
        commands |= self._hints.accept(record.gate_id, open_alarms(self.context, record))
        return view_of(self.context, record, commands)

    def _next_commands(self, record: Record) -> dict[str, str]:
        """Returns what to type next. For a remainder, that is about its held rows."""
        commands = self._hints.next_commands(record)
        delivery = record
        if record.held_gate_id:
            delivery = self.context.ledger.run(record.held_gate_id)
            commands |= self._hints.next_commands(delivery)
        if delivery.state in AWAITING:
            from dqgate.gate.views.recurring import recurring_failures

            recurring = recurring_failures(self.context, delivery)
            for check, condition in recurring.items():
                what = "waive it" if len(recurring) == 1 else f"waive {check}"
                commands[what] = self._hints.waive(record.dataset, check, condition)
        return commands

    @_on_one_connection
    def _send_queued(self, unreachable: set[str]) -> None:
        """Sends what waits in the outbox, and warns of what stays there."""
        # People are told first, however slow the catalog is.
        destinations: list[Destination] = [
            NoticeChannels(self.context.project),
            CatalogQueues(self.context),
        ]
        _, waiting = Delivery(self.context.ledger, destinations, unreachable).send_all()
        for line in waiting:
            log.warning("notices: %s", line)
