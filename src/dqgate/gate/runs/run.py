"""One run: snapshot, check, keep the evidence, record, publish.

Nothing is released before the ledger's commit, and all that the commit points to is durable by
then. A run that is killed earlier leaves only files that nothing refers to.
"""

import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from dqgate.columns import loose
from dqgate.errors import Blocked
from dqgate.evaluation.evaluate import Evaluation, evaluate
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import batch_pushdown
from dqgate.gate.context import GateContext
from dqgate.gate.evidence import files as evidence
from dqgate.gate.evidence.content import Changed, Content, stamps
from dqgate.gate.evidence.contract import completed, schema_hash
from dqgate.gate.evidence.files import Evidence, folder_of, key_of, write_evidence
from dqgate.gate.evidence.fingerprints import checksum, fingerprint
from dqgate.gate.evidence.journal import AFTER_FORGOTTEN, FINISHED
from dqgate.gate.evidence.path_values import folder_keys, path_values
from dqgate.gate.ledger import transitions
from dqgate.gate.ledger.connection import timestamp
from dqgate.gate.ledger.records import Record, find_runs, run_with_other_suite, standing, within
from dqgate.gate.ledger.tables import runs
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish import targets
from dqgate.gate.runs import stated_time
from dqgate.gate.runs.guards import failed_guards, uncompared_hash
from dqgate.gate.runs.history import LedgerHistory
from dqgate.reports.files import write_report
from dqgate.reports.model import Report, Summary
from dqgate.reports.scorecard import scorecard
from dqgate.sources.base import Source
from dqgate.sources.inference.binding import names_sought
from dqgate.storage.store import Storage


@dataclass(frozen=True)
class Order:
    job: Job
    partition: PartitionKey
    contract: Mapping[str, Any]  # as the pipeline handed it in
    run_id: str | None
    dataset_version: str | None
    target: Storage | None
    reports: list[Path]
    stated_time: datetime | None  # where the as-of date came with a time


def execute(site: GateContext, order: Order) -> str:
    """Returns the run's gate id."""
    site.prepare()
    site.repair(order.partition.dataset)
    from_catalog = _required_of_the_catalog(site, order.partition.dataset)
    order = replace(order, target=_usable_target(site, order))
    with site.ledger.writing() as connection:
        number, gate_id = transitions.start(connection, order.partition)
    with site.store.workspace() as work:
        _Run(site, order, number, gate_id, work, from_catalog).complete()
    return gate_id


def _usable_target(site: GateContext, order: Order) -> Storage | None:
    """Returns where the run is published, if anywhere. Refuses a target that is not safe."""
    partition, target = order.partition, order.target
    site.publisher.require_attached(partition, target)
    with site.ledger.reading() as connection:
        # A partition that has been published stays so, or its folder would go out of date.
        before = standing(connection, partition)
        if before and before.target and not target:
            target = site.store.target_at(before.target)
        if not target:
            return None
        targets.require_publishable(order.job, site.store, target)
        targets.require_free(connection, site.store, target, partition)
    site.publisher.require_no_foreign_data(target, partition)
    site.publisher.warn_if_missing(partition.dataset, target)
    return target


def _required_of_the_catalog(site: GateContext, dataset: str) -> dict[str, str]:
    catalog, settings = site.project.catalog, site.project.dataset(dataset)
    if not (catalog and settings.catalog_entity and settings.missing_metadata):
        return {}
    from dqgate.gate.catalog.governance import read_governance

    return read_governance(catalog, settings.catalog_entity, settings.missing_metadata)


class _Run:
    def __init__(
        self,
        site: GateContext,
        order: Order,
        number: int,
        gate_id: str,
        work: Path,
        from_catalog: dict[str, str],
    ) -> None:
        self.site, self.order, self.work, self.from_catalog = site, order, work, from_catalog
        self.number, self.gate_id = number, gate_id
        self.key = key_of("runs", order.partition, gate_id)
        self.report_uri = site.store.uri_of(f"{self.key}/{evidence.REPORT}")
        self.settings = site.project.dataset(order.partition.dataset)
        self.forgotten_runs = sorted(site.journal.forgotten_runs(order.partition))
        job = order.job
        job.progress("taking the content's hash", 0, 1)
        self.inputs = {
            role: data.snapshot(
                work / "frames" / folder_of(role),
                job.reading.read,
                job.suite.zone,
                None if role else batch_pushdown(job),
            )
            for role, data in {"": job.data, **job.refs}.items()
        }
        self.stamps = list(map(stamps, self.inputs.values()))
        self.contents = {role: Content.of(data) for role, data in self.inputs.items()}

    def complete(self) -> None:
        site, order, target = self.site, self.order, self.order.target
        report, schema, memories = self._check(self._snapshot() if target else self.inputs)
        failed = report.status == "FAIL"
        keeps_data = order.job.data.is_copyable and (failed or target)
        if keeps_data and not target:
            self._snapshot()
        elif target and self.contents[""].folders:
            self._nest_snapshot()
        elif not target and list(map(stamps, self.inputs.values())) != self.stamps:
            raise Changed(f"{order.job.data.label} changed while it was being checked; run again")

        order.job.progress("recording", 0, 1)
        snapshot = None
        if keeps_data:
            snapshot = key_of(
                "quarantine" if failed else "snapshots", order.partition, self.gate_id
            )
            site.store.take(self.work / "snapshot", snapshot)
        record = self._record(report, self._keep_evidence(report, schema, memories), snapshot)
        for path in order.reports:
            write_report(report, path)
        forgotten = site.journal.forgotten_revocations(record.dataset)
        approvals = self._approved_with_the_same_path_values(record)
        with ExitStack() as stack:
            ready = None
            if target and not failed:
                ready = stack.enter_context(site.publisher.staged(record, target))
                site.publisher.require_no_foreign_data(target, order.partition, by_hash=False)
            with site.ledger.writing() as connection:
                if target:
                    targets.claim(connection, site.store, target, order.partition)
                found = transitions.finish(connection, record, memories, forgotten, approvals)
                site.incidents.follow(connection, found)
                if site.project.catalog or site.project.lineage:
                    from dqgate.gate.catalog.queue import queue_run

                    queue_run(connection, site.project, self.gate_id, report, order.job.suite)
            site.note(record, FINISHED)
            if found.stale:
                site.publish(record, ready)

    def _approved_with_the_same_path_values(self, record: Record) -> set[str] | None:
        """Returns the runs whose approval this one may inherit, or None if paths give no value."""
        content, columns = self.contents[""], self.order.job.reading.columns
        keys = folder_keys(content)
        if not (own := path_values(content, keys, columns)):
            return None
        same = runs.c.state == "approved", runs.c.fingerprint == record.fingerprint
        with self.site.ledger.reading() as connection:
            approved = find_runs(connection, within(runs, record.partition), *same)
        alike = set()
        for run in approved:
            with suppress(Blocked):
                if path_values(Evidence(self.site.store, run).content(), keys, columns) == own:
                    alike.add(run.gate_id)
        return alike

    def _snapshot(self) -> dict[str, Source]:
        with self.site.store.trouble("write to"):
            return {
                role: self.contents[role].copy(data, self.work / "snapshot" / folder_of(role))
                for role, data in self.inputs.items()
            }

    def _nest_snapshot(self) -> None:
        """Moves the batch's copies into the folders that turned out to give it columns."""
        batch, aside = self.work / "snapshot" / folder_of(""), self.work / "aside"
        nested = batch.joinpath(*self.contents[""].folders)
        with self.site.store.trouble("write to"):
            batch.rename(aside)
            nested.parent.mkdir(parents=True)
            aside.rename(nested)

    def _check(self, inputs: dict[str, Source]) -> tuple[Report, str | None, dict[str, Any]]:
        order, partition = self.order, self.order.partition
        refs = {role: data for role, data in inputs.items() if role}
        history = LedgerHistory(self.site, partition.dataset, partition.part)
        with evaluate(replace(order.job, data=inputs[""], refs=refs), history) as evaluation:
            schema = schema_hash(evaluation.measurer.table) if evaluation.measurer else None
            if not order.job.data.is_copyable:
                facts = [
                    schema,
                    evaluation.report.options.get("where"),
                    checksum(evaluation, order.job),
                ]
                self.contents[""] = self.contents[""].measured(facts)
            elif evaluation.measurer:
                job = order.job
                sought = names_sought(job.reading.columns, job.needs(job.checks))
                in_files = set(map(loose, evaluation.measurer.table.headers))
                self.contents[""] = self.contents[""].with_folders_for(set(sought - in_files))
            return self._report(evaluation, schema), schema, evaluation.memories

    def _report(self, evaluation: Evaluation, schema: str | None) -> Report:
        order, report = self.order, evaluation.report
        rows = report.summary.row_count
        facts = rows, schema if rows else None, self.contents[""].hash
        guards = list(failed_guards(self.settings, self.from_catalog, order.contract, *facts))
        checks = guards + report.checks
        return replace(
            report,
            gate_id=self.gate_id,
            run_id=order.run_id or self.gate_id,
            dataset_id=order.partition.dataset,
            dataset_version=order.dataset_version or self.contents[""].hash,
            part=order.partition.part or None,
            checks=checks,
            scorecard=scorecard(checks if rows is not None else ()),
            summary=Summary.of(checks, rows, report.summary.closed_day and not guards),
            notes=report.notes + stated_time.notes(order.stated_time),
            warnings=[
                *report.warnings,
                *self._reused_version(report),
                *self._revoked_before(report),
                *uncompared_hash(order.contract, self.contents[""].hash),
                *stated_time.warnings(self.site, order.partition, order.stated_time),
            ],
        )

    def _reused_version(self, report: Report) -> list[str]:
        dataset, version = self.order.partition.dataset, report.dq_suite_version
        with self.site.ledger.reading() as connection:
            earlier = run_with_other_suite(connection, dataset, version, report.suite_hash)
        reused = f"suite_version {version} is reused: run {earlier} had other content under it"
        return [f"{reused}. Give a changed suite a new version"] if earlier else []

    def _revoked_before(self, report: Report) -> list[str]:
        same_data = runs.c.state == "revoked", runs.c.content_hash == self.contents[""].hash
        with self.site.ledger.reading() as connection:
            revoked = find_runs(connection, within(runs, self.order.partition), *same_data)
        if not revoked or any(run.suite_hash == report.suite_hash for run in revoked):
            return []
        return [f"the same data was revoked under another suite, in run {revoked[0].gate_id}"]

    def _keep_evidence(
        self, report: Report, schema: str | None, memories: dict[str, Any]
    ) -> dict[str, str]:
        job, settings = self.order.job, self.settings
        facts = {
            "dataset_id": report.dataset_id,
            "dataset_version": report.dataset_version,
            "as_of_date": report.as_of_date,
            **({"part": report.part} if report.part else {}),
            **({"where": report.options["where"]} if "where" in report.options else {}),
            "run_id": report.run_id,
            "quality_status": report.status,
            "dq_report_uri": self.report_uri,
            "content_hash": self.contents[""].hash,
            "suite_hash": report.suite_hash,
        }
        defaults = {
            "row_count": report.summary.row_count,
            "schema_version": settings.schema_version or report.dq_suite_version,
            "schema_hash": schema,
            "openmetadata_entity_ref": settings.catalog_entity,
        }
        counts = {
            check.name: {k: v for k, v in check.details.items() if isinstance(v, int | float)}
            for check in report.checks
        }
        inputs = {role: content.to_dict() for role, content in self.contents.items()}
        time = self.order.stated_time
        optional = {
            "from_catalog": self.from_catalog,
            stated_time.KEY: time and time.isoformat(),
            AFTER_FORGOTTEN: self.forgotten_runs,
        }
        files = {
            evidence.REPORT: report.to_dict(),
            evidence.CONTRACT: completed(self.order.contract, defaults, facts),
            evidence.SUITE_TEXT: job.suite.text,
            evidence.SUITE: job.suite.to_dict(),
            evidence.MEASURES: json.dumps(
                {"format": 1, "checks": counts, "history": memories}
            ).encode(),
            evidence.INPUTS: {"format": 1, "now": job.now.isoformat(), "inputs": inputs}
            | {name: value for name, value in optional.items() if value},
        }
        return write_evidence(self.site.store, self.key, self.work, files)

    def _record(self, report: Report, hashes: dict[str, str], snapshot: str | None) -> Record:
        partition, content = self.order.partition, self.contents[""].hash
        about = ("name", "type", "severity", "outcome", "message")
        settings = self.site.project.for_the_record(partition.dataset)
        if entity := self.site.project.entity_of(partition.dataset):
            settings |= {"catalog_entity": entity, "dataset_version": report.dataset_version}
        return Record(
            number=self.number,
            gate_id=self.gate_id,
            dataset=partition.dataset,
            part=partition.part,
            as_of=partition.as_of,
            state="quarantined" if report.status == "FAIL" else "released",
            finished_at=timestamp(),
            run_id=str(report.run_id),
            status=report.status,
            row_count=report.summary.row_count,
            closed_day=report.summary.closed_day,
            failed_checks=[{name: getattr(c, name) for name in about} for c in report.failures],
            suite_version=report.dq_suite_version,
            suite_hash=report.suite_hash,
            content_hash=content,
            fingerprint=fingerprint({role: c.hash for role, c in self.contents.items()}, report),
            report_uri=self.report_uri,
            evidence=hashes,
            settings=settings,
            new_baseline=False,
            target=self.site.store.key_for(self.order.target) if self.order.target else None,
            snapshot=snapshot,
        )
