"""Takes a delivery's few bad rows out, and checks the remainder with the whole suite."""

from dataclasses import dataclass, replace
from pathlib import Path

from dqgate.engines.base import QueryError
from dqgate.errors import RunError, Unreadable
from dqgate.evaluation.errors import cause_of, unreadable_message
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.held_rows import HeldRows, find_held_rows
from dqgate.evaluation.export.last_published import LastPublished, save_last_published
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import Engines
from dqgate.gate.ledger.records import GATE_GUARDS
from dqgate.gate.runs import guards
from dqgate.gate.runs.checking import Checker, Findings
from dqgate.gate.runs.inputs import RunInputs
from dqgate.gate.runs.origins import origin_of_previous
from dqgate.sources.base import Source
from dqgate.sources.remainder.model import NotSeparable
from dqgate.sources.remainder.writing import write_remainder
from dqgate.wording import counted, some


@dataclass(frozen=True)
class Hold:
    """The rows that are to be held."""

    rows: HeldRows
    checks: list[str]  # which they fail
    delivered: int  # the number of all rows
    last_published: LastPublished  # the earlier values of their keys


@dataclass(frozen=True)
class Remainder:
    """The other rows, which have passed."""

    inputs: RunInputs
    job: Job  # on the snapshot of those rows
    findings: Findings
    hold: Hold


def plan_hold(
    evaluation: Evaluation, job: Job, findings: Findings, limit: int | str, work: Path
) -> Hold:
    """Returns the rows to hold. Raises `NotSeparable`, with why the whole batch must wait."""
    if findings.is_unjudged:
        raise NotSeparable("the data could not be read or evaluated in full")
    if findings.refusals.who_refused:
        raise NotSeparable(findings.refusals.who_refused)
    if job.where:
        raise NotSeparable("--where leaves out other rows of these files")
    blocking = findings.waived.blocking
    if failed := [check.name for check in findings.report.failures if check.type in GATE_GUARDS]:
        raise NotSeparable(f"the failure of {some(failed)} cannot be traced to rows")
    job.progress("finding the rows to hold", 0, 1)
    try:
        rows = find_held_rows(evaluation, job.data, blocking, limit)
        last_published = save_last_published(evaluation, origin_of_previous(job), work)
    except QueryError as error:
        raise NotSeparable(f"the bad rows cannot be found: {cause_of(error, job)}") from None
    if not findings.refusals.rejected_rows.issubset(rows.numbers):
        raise NotSeparable("that would publish rows of this data which were held and rejected")
    return Hold(rows, list(blocking), findings.report.summary.row_count or 0, last_published)


def check_remainder(
    checker: Checker, job: Job, hold: Hold, delivery: Findings, held_gate_id: str, work: Path
) -> Remainder:
    """Writes the other rows and checks them. Raises `NotSeparable` unless they may flow."""
    job.progress("writing the other rows", 0, 1)
    written = work / "written"
    data = _written(job, hold.rows, written)
    store = checker.context.store
    tables = hold.last_published.tables
    inputs = RunInputs(replace(job, data=data), store, work, tables, copy_now=True, scratch=written)
    held = len(hold.rows.numbers)
    guard = guards.rows_held(held, hold.delivered, hold.checks, held_gate_id)
    sources = inputs.sources
    checking = checker.check(inputs, sources, lambda *_: [guard], delivery.content_hashes)
    with checking as (findings, _):
        without = f"without the {counted(held, 'bad row')}"
        if findings.refusals.who_refused:
            raise NotSeparable(f"{without}, {findings.refusals.who_refused}")
        if findings.waived.blocking:
            raise NotSeparable(f"{without}, {_failure_of(findings)}")
        found = findings.report.summary.row_count or 0
        if found + held != hold.delivered:
            raise NotSeparable(
                f"the rows do not add up ({found:,} left and {held:,} bad, of {hold.delivered:,})"
            )
        # The same bytes may have come from other upstream runs before, but these came from the
        # delivery's.
        findings = replace(findings, basis=delivery.basis)
        return Remainder(inputs, inputs.job_on(sources), findings, hold)


def _failure_of(findings: Findings) -> str:
    """Returns a phrase on the first check that could not run, or else on the first that blocks."""
    checks = findings.report.checks
    if broken := next((check for check in checks if check.outcome == "error"), None):
        return f"{broken.name} cannot run: {broken.message}"
    failed = next(check for check in checks if check.name in findings.waived.blocking)
    return f"the batch fails {failed.name}: {failed.message}"


def _written(job: Job, rows: HeldRows, folder: Path) -> Source:
    with Engines(job) as engines:
        reader = engines.request(job.data, job.reading, job.needs(job.checks)).reader()
        try:
            return write_remainder(job.data, rows.by_file, reader, folder)
        except Unreadable as error:
            why = unreadable_message(error, job)
            raise NotSeparable(f"the other rows cannot be written: {why}") from None
        except OSError as error:
            raise RunError(f"cannot write to {folder}: {error.strerror or error}") from None
