"""One run of the gate: hash, check, keep the evidence, record and publish.

Nothing is released before the ledger's commit, and all that the commit points to is durable by
then. A run that is killed earlier leaves only files that nothing refers to.
"""

import json
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from dqgate.errors import Blocked
from dqgate.evaluation.evaluate import evaluate
from dqgate.gate import policy, recovery
from dqgate.gate.commit import CheckedRun, Committer
from dqgate.gate.evidence import files
from dqgate.gate.evidence.contract import STALE, completed_contract, schema_hash
from dqgate.gate.evidence.dependants import BUILT_ON, built_on_document, note_dependant
from dqgate.gate.evidence.files import Evidence, key_of, write_evidence
from dqgate.gate.evidence.fingerprints import fingerprint
from dqgate.gate.evidence.journal import AFTER_FORGOTTEN, Journal
from dqgate.gate.evidence.path_values import folder_keys, path_values
from dqgate.gate.ledger.records import Record, RunStub, timestamp
from dqgate.gate.publish.targets import target_for_run
from dqgate.gate.runs import guards, stated_time, warnings
from dqgate.gate.runs.batch_time import BatchTime
from dqgate.gate.runs.inputs import BATCH, RunInputs
from dqgate.gate.runs.jobs import Batch
from dqgate.gate.runs.kept_tables import on_data_that_can_be_kept
from dqgate.gate.runs.request import RefusedData, RunRequest
from dqgate.gate.runs.same_rows import binding_table_runs
from dqgate.gate.runs.stated_upstream import UPSTREAM
from dqgate.gate.runs.upstream import Basis, Upstreams
from dqgate.reports.files import write_report
from dqgate.reports.model import Report
from dqgate.sources.base import Source

_KEPT_OF_A_FAILURE = ("name", "type", "severity", "outcome", "message")  # in the ledger


def execute(committer: Committer, request: RunRequest) -> str:
    """Carries out a run, and returns its gate id."""
    recovery.prepare_store(committer.context)
    recovery.repair(committer, request.partition.dataset)
    with on_data_that_can_be_kept(committer.context, request) as request:
        return _execute(committer, request)


def _execute(committer: Committer, request: RunRequest) -> str:
    context = committer.context
    partition = request.partition
    from_catalog = guards.metadata_from_catalog(context.project, partition.dataset)
    request = replace(
        request, target=target_for_run(context, request.job, partition, request.target)
    )
    time = BatchTime(partition.day, partition.time, request.identity.layout.periods)
    upstreams = Upstreams(context, partition.dataset, time, request.identity.contract)
    with context.ledger.writing() as transaction:
        started = transaction.runs.start(partition)
    with context.store.workspace() as work:
        _StartedRun(committer, request, started, work, from_catalog, upstreams).complete()
    return started.gate_id


class _Findings(NamedTuple):
    report: Report
    schema_hash: str | None  # None where the data could not be read
    metrics: dict[str, Any]  # what the checks keep for later runs
    basis: Basis


class _StartedRun:
    """A run from when the ledger has numbered it. `work` is its scratch folder."""

    def __init__(
        self,
        committer: Committer,
        request: RunRequest,
        started: RunStub,
        work: Path,
        from_catalog: dict[str, str],
        upstreams: Upstreams,
    ) -> None:
        self.committer = committer
        self.context = committer.context
        self.request = request
        self.partition = request.partition
        self.number = started.number
        self.gate_id = started.gate_id
        self.work = work
        self.from_catalog = from_catalog
        self.upstreams = upstreams
        self.evidence_key = key_of("runs", self.partition, self.gate_id)
        self.report_uri = self.context.store.uri_of(f"{self.evidence_key}/{files.REPORT}")
        self.settings = self.context.project.dataset(self.partition.dataset)
        self.forgotten_runs = sorted(Journal(self.context).forgotten_runs(self.partition))
        request.job.progress("taking the content's hash", 0, 1)
        self.inputs = RunInputs(request.job, self.context.store, work)

    def complete(self) -> None:
        request = self.request
        # Data to be published is checked in its copy, so that consumers get those very bytes.
        is_published = request.target is not None and request.job.data.is_copyable
        findings = self._check(
            self.inputs.copy_to_snapshot() if is_published else self.inputs.sources
        )
        # A table's hash is known only once it has been read.
        if any(one in request.refused_hashes for one in self._content_hashes):
            raise RefusedData("its path now holds data that was rejected, revoked or replaced")
        report = findings.report
        is_quarantined = policy.state_of(report) == "quarantined"

        is_read_later = is_quarantined or request.job.reads_own_partitions
        has_snapshot = is_published or (is_read_later and request.job.data.is_copyable)
        if is_published:
            self.inputs.nest_snapshot()
        elif has_snapshot:
            self.inputs.copy_to_snapshot()
        else:
            self.inputs.require_unchanged()

        request.job.progress("recording", 0, 1)
        snapshot = None
        if has_snapshot:
            area = "quarantine" if is_quarantined else "snapshots"
            snapshot = key_of(area, self.partition, self.gate_id)
            self.context.store.take(self.inputs.snapshot_folder, snapshot)
        record = self._record(findings, self._write_evidence(findings), snapshot)
        for path in request.report_paths:
            write_report(report, path)
        self._commit(record, findings)

    def _check(self, sources: dict[str, Source]) -> _Findings:
        job = self.inputs.job_on(sources)
        history = Batch.of(self.partition).history(self.context)
        with evaluate(job, history) as evaluation:
            schema = schema_hash(evaluation.measurer.table) if evaluation.measurer else None
            table_runs = binding_table_runs(self.context, self.partition)
            self.inputs.complete_from(evaluation, schema, table_runs)
            basis = self._basis(evaluation.report)
            report = self._report(evaluation.report, schema, basis)
            return _Findings(report, schema, evaluation.memories, basis)

    @property
    def _content_hashes(self) -> list[str]:
        """The batch's hash, and for the copy of a table that of an earlier run of its rows."""
        return [one for one in (self.inputs.batch.hash, self.request.hash_as_table) if one]

    def _basis(self, report: Report) -> Basis:
        if report.summary.closed_day:  # No data came, so nothing was built on anything.
            return Basis([], [])
        return self.upstreams.basis_of(self.partition, self._content_hashes, self.forgotten_runs)

    def _report(self, report: Report, schema: str | None, basis: Basis) -> Report:
        """Returns the suite's report with the run's identity, guards and warnings."""
        identity = self.request.identity
        content_hash = self.inputs.batch.hash
        rows = report.summary.row_count
        failed_guards = [
            *guards.metadata_complete(self.settings, self.from_catalog),
            *guards.matches_contract(identity.contract, rows, schema, content_hash),
            *guards.upstream_released(basis.faults, basis.is_on_revoked_data),
        ]
        template_hash = self.request.job.suite.template_hash
        return replace(
            guards.with_failures(report, failed_guards),
            gate_id=self.gate_id,
            run_id=identity.run_id or self.gate_id,
            dataset_id=self.partition.dataset,
            dataset_version=identity.dataset_version or content_hash,
            part=self.partition.part or None,
            notes=report.notes + stated_time.notes(identity.stated_time),
            warnings=report.warnings
            + basis.warnings
            + warnings.for_run(self.context, identity, report, content_hash, template_hash),
        )

    def _write_evidence(self, findings: _Findings) -> dict[str, str]:
        """Writes the run's files to the store, and returns the hash of each."""
        report = findings.report
        suite = self.request.job.suite
        numbers = {check.name: _numbers_in(check.details) for check in report.checks}
        measures = {"format": 1, "checks": numbers, "history": findings.metrics}
        contents = {
            files.REPORT: report.to_dict(),
            files.CONTRACT: self._contract(report, findings.schema_hash, findings.basis),
            files.SUITE_TEXT: suite.text,
            files.SUITE: suite.to_dict(),
            files.MEASURES: json.dumps(measures).encode(),
            files.INPUTS: self._inputs_document(findings.basis),
        }
        return write_evidence(self.context.store, self.evidence_key, self.work, contents)

    def _contract(self, report: Report, schema: str | None, basis: Basis) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "dataset_id": report.dataset_id,
            "dataset_version": report.dataset_version,
            "as_of_date": report.as_of_date,
        }
        if report.as_of_time:
            facts["as_of_time"] = report.as_of_time
        if report.part:
            facts["part"] = report.part
        if "where" in report.options:
            facts["where"] = report.options["where"]
        facts |= {
            "run_id": report.run_id,
            "quality_status": report.status,
            "dq_report_uri": self.report_uri,
            "content_hash": self.inputs.batch.hash,
            "suite_hash": report.suite_hash,
        }
        defaults = {
            "row_count": report.summary.row_count,
            "schema_version": self.settings.schema_version or report.dq_suite_version,
            "schema_hash": schema,
            "openmetadata_entity_ref": self.settings.catalog_entity,
        }
        stated = dict(self.request.identity.contract)
        if self.upstreams.depends_on:
            facts[UPSTREAM] = basis.for_contract()
        if self.upstreams.depends_on or basis.links:
            stated.pop(STALE, None)  # The output of an earlier run has it.
        return completed_contract(stated, defaults, facts)

    def _inputs_document(self, basis: Basis) -> dict[str, Any]:
        document: dict[str, Any] = {
            "format": 1,
            "now": self.request.job.now.isoformat(),
            "inputs": {role: content.to_dict() for role, content in self.inputs.contents.items()},
            **self.inputs.compared_with,
        }
        if marks := self.request.job.ref_marks:
            document[files.REF_MARKS] = marks
        if self.from_catalog:
            document["from_catalog"] = self.from_catalog
        if time := self.request.identity.stated_time:
            document[stated_time.KEY] = time.isoformat()
        if self.forgotten_runs:
            document[AFTER_FORGOTTEN] = self.forgotten_runs
        if basis.links:
            document[BUILT_ON] = built_on_document(self.inputs.batch.hash, basis.links)
        return document

    def _record(
        self, findings: _Findings, evidence: dict[str, str], snapshot: str | None
    ) -> Record:
        report = findings.report
        project = self.context.project
        target = self.request.target
        settings = project.review_settings(self.partition.dataset)
        settings |= self.request.identity.layout.to_settings() | self.upstreams.to_settings()
        if entity := project.entity_of(self.partition.dataset):
            settings |= {"catalog_entity": entity, "dataset_version": report.dataset_version}
        settings |= self.inputs.compared_with
        hashes = self.inputs.hashes
        return Record(
            number=self.number,
            gate_id=self.gate_id,
            dataset=self.partition.dataset,
            part=self.partition.part,
            as_of=self.partition.as_of,
            state=policy.state_of(report),
            finished_at=timestamp(),
            run_id=str(report.run_id),
            status=report.status,
            row_count=report.summary.row_count,
            closed_day=report.summary.closed_day,
            failed_checks=[
                {name: getattr(check, name) for name in _KEPT_OF_A_FAILURE}
                for check in report.failures
            ],
            suite_version=report.dq_suite_version,
            suite_hash=report.suite_hash,
            template_hash=self.request.job.suite.template_hash,
            content_hash=hashes[BATCH],
            fingerprint=fingerprint(hashes, report),
            report_uri=self.report_uri,
            evidence=evidence,
            settings=settings,
            new_baseline=False,
            target=target.key if target else None,
            snapshot=snapshot,
            upstream=[link.to_dict() for link in findings.basis.links],
        )

    def _commit(self, record: Record, findings: _Findings) -> None:
        target = self.request.target
        if record.upstream:
            note_dependant(self.context, record)
            # A revocation upstream may have been killed while the data was being checked.
            recovery.repair(self.committer, record.dataset)
        forgotten = Journal(self.context).forgotten_revocations(record.dataset)
        approvals = self._approvals_with_same_path_values(record)
        run = CheckedRun(
            record, findings.report, self.request.job.suite, findings.metrics, approvals
        )
        with ExitStack() as stack:
            staged = None
            if target and record.may_flow:
                staged = stack.enter_context(target.stage(record))
                # Someone may have written to the target while the data was being checked.
                target.require_no_foreign_data(self.partition, quick=True)
            self.committer.commit_run(run, forgotten, target, staged)

    def _approvals_with_same_path_values(self, record: Record) -> set[str] | None:
        """Returns the runs whose approval this one may inherit, or None if paths give no value.

        Values from paths are part of the data, but not of its hash.
        """
        columns = self.request.job.reading.columns
        keys = folder_keys(self.inputs.batch)
        own_values = path_values(self.inputs.batch, keys, columns)
        if not own_values:
            return None
        with self.context.ledger.reading() as transaction:
            approved = transaction.runs.of_partition(
                self.partition, state="approved", fingerprint=record.fingerprint
            )
        gate_ids = set()
        for run in approved:
            with suppress(Blocked):  # Without its evidence, nothing shows what was approved.
                content = Evidence(self.context.store, run).content()
                if path_values(content, keys, columns) == own_values:
                    gate_ids.add(run.gate_id)
        return gate_ids


def _numbers_in(details: dict[str, Any]) -> dict[str, int | float]:
    return {name: value for name, value in details.items() if isinstance(value, int | float)}
