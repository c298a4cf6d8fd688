"""One run of the gate: hash, check, keep the evidence, record and publish.

Nothing is released before the ledger's commit, and all that the commit points to is durable by
then. A run that is killed earlier leaves only files that nothing refers to.
"""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path

from dqgate.engines.base import QueryError
from dqgate.engines.writer import DoesNotFit
from dqgate.errors import UsageError
from dqgate.evaluation.errors import cause_of
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.job import Job
from dqgate.gate import policy, recovery
from dqgate.gate.commit import Committer
from dqgate.gate.evidence.dependants import note_dependant
from dqgate.gate.evidence.fingerprints import fingerprint
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.evidence.written import WrittenFiles
from dqgate.gate.finishing import CheckedRun
from dqgate.gate.ledger.records import RunStub
from dqgate.gate.publish.protocol import PublishTarget, StagedData
from dqgate.gate.publish.targets import NamedTarget, target_for_run
from dqgate.gate.runs import guards, holding
from dqgate.gate.runs.batch_time import BatchTime
from dqgate.gate.runs.checking import Checker, Findings
from dqgate.gate.runs.holding import Remainder
from dqgate.gate.runs.inputs import RunInputs
from dqgate.gate.runs.kept_tables import on_data_that_can_be_kept
from dqgate.gate.runs.recording import Recorder
from dqgate.gate.runs.request import RefusedData, RunRequest
from dqgate.gate.runs.upstream import Upstreams
from dqgate.gate.runs.waiving import RunWaivers
from dqgate.reports.files import write_report
from dqgate.reports.model import CheckResult
from dqgate.sources.base import Source
from dqgate.sources.remainder.model import NotSeparable


def execute(committer: Committer, request: RunRequest, named: NamedTarget) -> str:
    """Carries out a run. Returns its gate id, or that of its remainder where rows are held."""
    recovery.prepare_store(committer.context)
    recovery.repair(committer, request.partition.dataset)
    target = target_for_run(committer.context, request.job, request.partition, named)
    request = replace(request, target=target)
    if request.hold_rows and not target:
        raise UsageError(
            "hold_rows needs a publish target, where the other rows go. Give --publish-to DIR, "
            f"or set `publish_to` for {request.partition.dataset}"
        )
    with on_data_that_can_be_kept(committer.context, request) as request:
        return _execute(committer, request)


def _execute(committer: Committer, request: RunRequest) -> str:
    context = committer.context
    partition = request.partition
    from_catalog = guards.metadata_from_catalog(context.project, partition.dataset)
    time = BatchTime(partition.day, partition.time, request.identity.layout.periods)
    upstreams = Upstreams(context, partition.dataset, time, request.identity.contract)
    waivers = RunWaivers(context, request)
    with context.ledger.writing() as transaction:
        if request.hold_rows:
            started, spare_number = transaction.runs.start_after_a_gap(partition)
        else:
            started, spare_number = transaction.runs.start(partition), None
    checker = Checker(
        context=context,
        request=request,
        upstreams=upstreams,
        waivers=waivers,
        forgotten_runs=sorted(Journal(context).forgotten_runs(partition)),
    )
    with context.store.workspace() as work, ExitStack() as staging:
        run = _StartedRun(committer, checker, started, work, from_catalog)
        run.complete(spare_number, staging)
    delivery = context.ledger.run(started.gate_id)
    has_flowing_remainder = delivery.remainder_gate_id and not delivery.may_flow
    return str(delivery.remainder_gate_id) if has_flowing_remainder else delivery.gate_id


class _StartedRun:
    """A run from when the ledger has numbered it. `work` is its scratch folder."""

    def __init__(
        self,
        committer: Committer,
        checker: Checker,
        started: RunStub,
        work: Path,
        from_catalog: dict[str, str],
    ) -> None:
        self.committer = committer
        self.context = committer.context
        self.checker = checker
        self.request = checker.request
        self.started = started
        self.work = work
        self.from_catalog = from_catalog
        job = self.request.job
        self.is_published = self.request.target is not None and job.data.is_copyable
        job.progress("taking the content's hash", 0, 1)
        # Data to be published is checked in its copy, so that consumers get those very bytes.
        self.inputs = RunInputs(job, self.context.store, work, copy_now=self.is_published)

    def complete(self, spare_number: int | None, staging: ExitStack) -> None:
        """`spare_number` is for a remainder, which then comes just before its delivery.

        Closing `staging` discards whatever has been staged in the target and not published.
        """
        request = self.request
        sources = self.inputs.sources
        findings, remainder = self._check(sources)
        staged = None
        if request.target:
            try:
                trial = self._try_out(request.target, sources, findings, remainder, spare_number)
                staged = staging.enter_context(trial)
            except DoesNotFit as error:
                place = request.target.place_of(request.partition)
                findings = findings.blocked_by(guards.fits_target(place, str(error)))
                remainder = None

        is_read_later = findings.report.status == "FAIL" or request.job.reads_own_partitions
        has_snapshot = self.is_published or (is_read_later and request.job.data.is_copyable)
        has_snapshot = has_snapshot or self.inputs.has_bad_rows
        if self.is_published:
            self.inputs.nest_snapshot()
        elif has_snapshot:
            self.inputs.copy_to_snapshot()
        else:
            self.inputs.require_unchanged()

        request.job.progress("recording", 0, 1)
        recorder = Recorder(
            checker=self.checker,
            started=self.started,
            inputs=self.inputs,
            findings=findings,
            from_catalog=self.from_catalog,
        )
        delivery = recorder.keep(has_snapshot)
        kept = None
        if remainder and spare_number:
            kept = self._keep_remainder(recorder, remainder, spare_number)
        for path in request.report_paths:
            write_report((kept or delivery).report, path)
        written = (remainder.inputs if remainder and kept else self.inputs).written
        self._commit(delivery, kept, written, staged, staging)

    def _check(self, sources: dict[str, Source]) -> tuple[Findings, Remainder | None]:
        """Returns the findings on the delivery, and its remainder if rows are held."""
        job = self.inputs.job_on(sources)
        as_table = [self.request.hash_as_table] if self.request.hash_as_table else []
        try:
            with self.checker.check(self.inputs, sources, self._guards, as_table) as checked:
                findings, evaluation = checked
                self._require_not_refused(findings)
                findings = findings.with_remarks(self._keep_bad_rows(evaluation, job))
                limit = self.request.hold_rows
                if not (limit and findings.waived.blocking) or self._is_approved(findings):
                    return findings.with_remarks(findings.waived.remarks_if_blocked), None
                hold = holding.plan_hold(evaluation, job, findings, limit, self.work)
            # The delivery's engine is closed by now, so that only one batch is in memory.
            return findings, holding.check_remainder(
                self.checker, job, hold, findings, self.started.gate_id, self.work / "remainder"
            )
        except NotSeparable as why:
            remarks = [*findings.waived.remarks_if_blocked, f"no row is held: {why}"]
            return findings.with_remarks(remarks), None

    def _keep_bad_rows(self, evaluation: Evaluation, job: Job) -> list[str]:
        """Saves what `keep_rows` asks for of a table's bad rows. Returns a remark if it cannot."""
        most = self.context.project.dataset(self.request.partition.dataset).keep_rows
        if job.data.is_copyable or not (
            most and evaluation.measurer and evaluation.report.failures
        ):
            return []
        from dqgate.gate.views.kept_rows import save_bad_rows

        job.progress("keeping the bad rows", 0, 1)
        try:
            files = save_bad_rows(evaluation, job, most, self.work / "bad_rows")
        except QueryError as error:
            return [f"no bad row is kept: {cause_of(error, job)}"]
        if files:
            self.inputs.add_bad_rows(files)
        return []

    def _try_out(
        self,
        target: PublishTarget,
        sources: dict[str, Source],
        findings: Findings,
        remainder: Remainder | None,
        spare_number: int | None,
    ) -> AbstractContextManager[StagedData | None]:
        """Stages the rows that are about to flow, if there are any."""
        if remainder and spare_number:
            return target.try_out(remainder.job, self.started._replace(number=spare_number))
        is_blocked = findings.critical_failures and not findings.waivers
        if findings.report.summary.closed_day or (is_blocked and not self._is_approved(findings)):
            return nullcontext()
        return target.try_out(self.inputs.job_on(sources), self.started)

    def _require_not_refused(self, findings: Findings) -> None:
        """Raises `RefusedData`. That cannot be known sooner, as a table's hash takes reading it."""
        refused = self.request.refused
        hashes = set(findings.content_hashes)
        if hashes.intersection(refused.whole):
            raise RefusedData("its path now holds data that was rejected, revoked or replaced")
        if hashes.intersection(refused.in_part) and not findings.waived.blocking:
            raise RefusedData("its rejected rows would now pass. To release them, `run` it")

    def _guards(self, rows: int | None, schema_hash: str | None) -> list[CheckResult]:
        settings = self.context.project.dataset(self.request.partition.dataset)
        contract = self.request.identity.contract
        return [
            *guards.metadata_complete(settings, self.from_catalog),
            *guards.matches_contract(contract, rows, schema_hash, self.inputs.batch.hash),
        ]

    def _is_approved(self, findings: Findings) -> bool:
        """Returns whether a person has approved an identical delivery, which then flows whole."""
        own = fingerprint(self.inputs.hashes, findings.report)
        with self.context.ledger.reading() as transaction:
            identical = transaction.runs.of_partition(self.request.partition, fingerprint=own)
        return any(map(policy.is_approved_by_a_person, identical))

    def _keep_remainder(
        self, of_delivery: Recorder, remainder: Remainder, number: int
    ) -> CheckedRun:
        with self.context.ledger.writing() as transaction:
            started = transaction.runs.start(self.request.partition, number)
        remainder.inputs.nest_snapshot()
        recorder = replace(
            of_delivery,
            started=started,
            inputs=remainder.inputs,
            findings=remainder.findings,
            hold=remainder.hold,
            held_gate_id=self.started.gate_id,
        )
        return recorder.keep(has_snapshot=True)

    def _commit(
        self,
        delivery: CheckedRun,
        remainder: CheckedRun | None,
        written: WrittenFiles,
        staged: StagedData | None,
        staging: ExitStack,
    ) -> None:
        target = self.request.target
        dataset = self.request.partition.dataset
        if delivery.record.upstream:
            for run in filter(None, [delivery, remainder]):
                note_dependant(self.context, run.record)
            # A revocation upstream may have been killed while the data was being checked.
            # Staged rows may hold a lock that other targets need, so those are left for later.
            recovery.repair(self.committer, dataset, syncs_targets=not staged)
        forgotten = Journal(self.context).forgotten_revocations(dataset)
        flowing = remainder or delivery
        ending = [] if delivery.record.closed_day else self.checker.waivers.ending()
        if target and not staged and (flowing.record.may_flow or flowing.waivers):
            staged = staging.enter_context(target.stage(flowing.record, written))
            # Someone may have written to the target while the data was being checked.
            target.require_no_foreign_data(self.request.partition, quick=True)
        self.committer.commit_run(delivery, remainder, ending, forgotten, target, staged)
