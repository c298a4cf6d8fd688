"""Collects the entries of an audit from the ledger and the store."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime

from dqgate.errors import UsageError
from dqgate.evaluation.progress import Progress
from dqgate.gate.audit.entries import SOUND, Audit, AuditEntry
from dqgate.gate.audit.faults import faults_of, forgotten_events
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.evidence.waiver_files import WaiverFiles
from dqgate.gate.layout import Layout, Span, present_layout
from dqgate.gate.ledger.acceptance import Acceptance
from dqgate.gate.ledger.records import Decision, Record
from dqgate.gate.partition import PartitionKey, dataset_id, day_of, fields_of
from dqgate.gate.views.waivers import waivers_of
from dqgate.suite.resolve import PROJECT_FILE


def audit(
    context: GateContext,
    start: date | str,
    end: date | str,
    dataset: str | None,
    progress: Progress,
) -> Audit:
    """Returns all that is on record for the as-of dates from `start` to `end`."""
    whole_dates = Span.of(Layout(), start, end)
    if not context.ledger.exists():
        raise UsageError(f"nothing is recorded for the store {context.store}")
    entries: list[AuditEntry] = []
    for name in _datasets(context, dataset):
        span = Span.of(present_layout(context, name), start, end)
        entries += _of_runs(context, name, span, progress)
        entries += _known_only_to_the_store(context, name, span)
    entries += _of_waivers(context, dataset, whole_dates)
    # What has no time, since the ledger lacks it, comes last.
    return Audit(sorted(entries, key=lambda entry: (entry.at is None, entry.at or "")))


def _datasets(context: GateContext, dataset: str | None) -> list[str]:
    with context.ledger.reading() as transaction:
        known = set(transaction.runs.datasets())
    known.update(name for name in context.store.names_in("runs") if not name.startswith("."))
    if dataset is None:
        return sorted(known)
    if dataset_id(dataset) not in {*known, *context.project.datasets}:
        raise UsageError(f"neither {PROJECT_FILE} nor the store has a dataset {dataset}")
    return [dataset]


def _of_runs(
    context: GateContext, dataset: str, span: Span, progress: Progress
) -> Iterator[AuditEntry]:
    with context.ledger.reading() as transaction:
        runs = transaction.runs.between(dataset, span.first, span.last)[::-1]
        decisions = [transaction.decisions.on(run.gate_id) for run in runs]
        accepted = {
            run.gate_id: transaction.acceptances.on(run.gate_id)
            for run in runs
            if run.failed_checks
        }
        unfinished = transaction.runs.unfinished_between(dataset, span.first, span.last)
        starts = [transaction.runs.started_at(stub) for stub in unfinished]
    for done, (run, made) in enumerate(zip(runs, decisions, strict=True)):
        progress(f"auditing {dataset}", done, len(runs))
        yield _run_entry(run, "; ".join(faults_of(context, run, made)) or SOUND)
        yield from (_decision_entry(run, decision) for decision in made)
        yield from (_acceptance_entry(run, one) for one in accepted.get(run.gate_id, ()))
    for stub, started_at in zip(unfinished, starts, strict=True):
        yield replace(_entry_on(stub.partition, stub.gate_id), at=started_at, state="unfinished")


def _entry_on(partition: PartitionKey, gate_id: str) -> AuditEntry:
    when = fields_of(partition.as_of)
    return AuditEntry(
        kind="run",
        dataset_id=partition.dataset,
        as_of_date=when["as_of_date"],
        as_of_time=when.get("as_of_time"),
        part=partition.part or None,
        gate_id=gate_id,
    )


def _run_entry(run: Record, evidence: str) -> AuditEntry:
    return replace(
        _entry_on(run.partition, run.gate_id),
        at=run.finished_at,
        run_id=run.run_id,
        state=run.state,
        quality_status=run.status,
        failed_checks=run.failed_check_names,
        row_count=run.row_count,
        rows_held=run.rows_held,
        held_gate_id=run.held_gate_id,
        remainder_gate_id=run.remainder_gate_id,
        waiver_ids=run.waiver_ids or None,
        suite_version=run.suite_version,
        suite_hash=run.suite_hash,
        content_hash=run.content_hash,
        dq_report_uri=run.report_uri,
        evidence=evidence,
    )


def _decision_entry(run: Record, decision: Decision) -> AuditEntry:
    return replace(
        _entry_on(run.partition, run.gate_id),
        kind="decision",
        at=decision.at,
        run_id=decision.run_id,
        state=decision.state,
        by=decision.by,
        reason=decision.reason,
        inherited_from=decision.inherited_from,
        new_baseline=decision.new_baseline,
        waiver_ids=[decision.waiver_id] if decision.waiver_id else None,
        dq_report_uri=decision.dq_report_uri,
    )


def _acceptance_entry(run: Record, acceptance: Acceptance) -> AuditEntry:
    return replace(
        _entry_on(run.partition, run.gate_id),
        kind="acceptance",
        at=acceptance.at,
        run_id=run.run_id,
        by=acceptance.by,
        reason=acceptance.reason,
        inherited_from=acceptance.inherited_from,
        new_baseline=acceptance.new_baseline,
        check=acceptance.check,
        dq_report_uri=run.report_uri,
    )


def _known_only_to_the_store(
    context: GateContext, dataset: str, span: Span
) -> Iterator[AuditEntry]:
    """Yields an entry for each run or decision that a ledger from a backup has forgotten."""
    for as_of, gate_id, fault in forgotten_events(context, dataset, span):
        yield replace(_entry_on(PartitionKey(dataset, as_of), gate_id), evidence=fault)
    for revocation in Journal(context).forgotten_revocations(dataset):
        made = revocation.decision
        if revocation.partition.as_of in span:
            yield replace(
                _entry_on(revocation.partition, made.gate_id),
                kind="decision",
                at=made.at,
                state=made.state,
                by=made.by,
                reason=made.reason,
                evidence=f"run {made.gate_id} was revoked, and the ledger lacks that",
            )


def _of_waivers(context: GateContext, dataset: str | None, span: Span) -> Iterator[AuditEntry]:
    """Yields the waivers that cover any of the dates, and their revocations."""
    files = WaiverFiles(context.store)
    first, last = day_of(span.first).isoformat(), day_of(span.last).isoformat()
    waivers = waivers_of(context, dataset, datetime.now(UTC), ended_too=True)
    with context.ledger.reading() as transaction:
        records = {record.waiver_id: record for record in transaction.waivers.of(dataset)}
    for waiver in waivers:
        faults = files.faults(records[waiver.waiver_id])
        # The dates of a waiver that was altered cannot be trusted.
        if not faults and (waiver.until < first or waiver.start > last):
            continue
        granted = AuditEntry(
            kind="waiver",
            at=waiver.at,
            dataset_id=waiver.dataset_id,
            state=waiver.state,
            by=waiver.by,
            reason=waiver.reason,
            waiver_ids=[waiver.waiver_id],
            check=waiver.check,
            where=waiver.where,
            start=waiver.start,
            until=waiver.until,
            evidence="; ".join(faults) or SOUND,
        )
        yield granted
        if waiver.revoked_at:
            yield replace(
                granted,
                kind="waiver revocation",
                at=waiver.revoked_at,
                by=waiver.revoked_by,
                reason=waiver.revoked_reason,
                evidence=None,
            )
    known = {waiver.waiver_id for waiver in waivers}
    for name, waiver_id in files.granted(dataset):
        if waiver_id not in known:
            fault = f"the store has waiver {waiver_id}, and the ledger lacks it"
            yield AuditEntry(kind="waiver", dataset_id=name, waiver_ids=[waiver_id], evidence=fault)
