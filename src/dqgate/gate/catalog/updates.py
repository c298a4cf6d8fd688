"""Works out what the catalog has to be told, in the transaction that changes a run."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from dqgate.checks.builtin.guards import GUARDS
from dqgate.gate.ledger.queries.partitions import PartVerdict
from dqgate.gate.ledger.records import (
    FLOWING,
    GATE_GUARDS,
    HELD_GUARD,
    UNJUDGED_GUARDS,
    FailedCheck,
    Record,
)
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import start_of
from dqgate.reports.model import CheckResult, Report
from dqgate.wording import clipped, counted, printable, some

_GUARDS = {*GATE_GUARDS, HELD_GUARD, *(guard.type for guard in GUARDS)}
_NUMBERS_SENT = ("violations", "evaluated", "value")  # of a check's details
_BEST_FIRST = ("PASS", "WARN", "FAIL")
_MOST_RUNS_SEARCHED = 100  # for a guard that failed before


def update_for(transaction: Transaction, run: Record, report: Report | None) -> dict[str, Any]:
    """Returns the update to queue. A new run has a report, and a decision has none."""
    update = {
        "gate_id": run.gate_id,
        "shown": _table_status(transaction, run),
        "timestamp": _result_time(transaction, run),
        "results": [] if report is None else _results(transaction, run, report),
        "resolved": _resolved_incidents(transaction, run),
    }
    if run.partition.time:
        update["is_of_a_period"] = True
    return update


def _table_status(transaction: Transaction, changed: Record) -> dict[str, Any] | None:
    """Returns the properties that the table shows: those of the newest data's worst part.

    Returns None if the changed run is of an older date or period.
    """
    verdicts = transaction.partitions.verdicts_if_newest(changed.partition)
    if not verdicts:
        return None
    worst = max(verdicts, key=_badness)
    state = transaction.partitions.state(replace(changed.partition, part=worst.part))
    assert state
    run = state.latest
    failed = run.failed_check_names
    sentences = [f"{run.partition} is {run.state}."]
    sentences.append(f"Failed: {some(failed, 10)}." if failed else "No check failed.")
    if run.held_gate_id:
        sentences.append(f"Held: {counted(run.rows_held or 0, 'row')}, in run {run.held_gate_id}.")
    if decision := transaction.decisions.last_on(run.gate_id):
        sentences.append(str(decision))
    properties = {
        "dq_status": "FAIL" if run.state == "revoked" else run.status,
        "dq_as_of_date": run.partition.day.isoformat(),
        "dq_suite_version": run.suite_version,
        "dq_report_uri": run.report_uri,
        "run_id": run.run_id,
        "dataset_version": run.settings.get("dataset_version", run.content_hash),
        "results_summary": clipped(" ".join(sentences), 2000),
    }
    return {name: printable(value) for name, value in properties.items()}


def _badness(verdict: PartVerdict) -> tuple[bool, int, int]:
    is_blocked = verdict.state not in FLOWING
    return is_blocked, _BEST_FIRST.index(verdict.status), verdict.number


def _result_time(transaction: Transaction, run: Record) -> int:
    """Returns the time of a run's results in milliseconds: the data's start, plus 1 for each rerun.

    With the time of the run itself, a backfill would become a test case's latest result.
    """
    start = int(start_of(run.as_of).timestamp()) * 1000
    return start + transaction.runs.count_earlier_on_date(run)


def _results(transaction: Transaction, run: Record, report: Report) -> list[dict[str, Any]]:
    checks = [*report.checks, *_mended_guards(transaction, run, report)]
    return [_result(check, run) for check in checks]


def _result(check: CheckResult, run: Record) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in _NUMBERS_SENT:
        if isinstance(check.details.get(name), int | float):
            values[name] = check.details[name]
    about_the_run = {"gate_id": run.gate_id, "run_id": run.run_id, "part": run.part}
    waiver_ids = [entry["waiver_id"] for entry in run.waived if entry["check"] == check.name]
    about_the_run["waiver_id"] = ", ".join(waiver_ids)
    values |= {name: printable(text) for name, text in about_the_run.items() if text}
    return {
        "name": printable(check.name),
        "description": printable(check.description or check.type),
        "severity": check.severity,
        "outcome": check.outcome,
        "message": clipped(printable(check.message), 1000),
        "values": values,
    }


def _mended_guards(transaction: Transaction, run: Record, report: Report) -> list[CheckResult]:
    """Returns a passed result for each guard that failed before, and does not in this run.

    A report lists a guard only where it fails, so its test case would stay failed for ever.
    """
    if run.unjudged:
        return []
    failed_before: set[str] = set()
    for checks in transaction.runs.failures_before(run, _MOST_RUNS_SEARCHED):
        names = {check["name"] for check in checks}
        failed_before |= names
        # A run that was not judged says nothing of the other guards, so the search goes on.
        if names.isdisjoint(UNJUDGED_GUARDS):
            break
    mended = (failed_before & _GUARDS) - {check.name for check in report.checks}
    return [
        CheckResult(name=name, type=name, severity="CRITICAL", passed=True, outcome="passed")
        for name in sorted(mended)
    ]


def _resolved_incidents(transaction: Transaction, run: Record) -> dict[str, Any] | None:
    """Returns the checks whose incidents in the catalog can be closed, and a comment for that.

    A test case has one incident for all partitions, which stays open while any awaits a decision.
    """
    names = _critical_names(transaction.runs.failures_of_partition(run.partition))
    if names:
        names -= _critical_names(transaction.runs.failures_in_quarantine(run.dataset))
    if not names:
        return None
    latest = next(one for one in transaction.runs.of_partition(run.partition) if not one.closed_day)
    decision = transaction.decisions.last_on(latest.gate_id)
    why = str(decision) if decision else "A rerun no longer fails this check"
    comment = f"{why} ({run.partition}, run {latest.run_id}, report {latest.report_uri})"
    return {"checks": sorted(names), "comment": printable(comment)}


def _critical_names(checks: Iterable[FailedCheck]) -> set[str]:
    return {printable(check["name"]) for check in checks if check["severity"] == "CRITICAL"}
