"""What the catalog has to be told, worked out in the transaction that changes the run."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.engine import Connection

from dqgate.checks.builtin.guards import GUARDS
from dqgate.gate.ledger.records import (
    LATEST,
    Record,
    decisions_on,
    find_runs,
    standing,
    within,
)
from dqgate.gate.ledger.tables import partitions, runs
from dqgate.gate.partition import PartitionKey
from dqgate.reports.model import CheckResult, Report
from dqgate.wording import clipped, printable, some

_GUARDS = {"metadata_complete", "matches_contract", *(guard.type for guard in GUARDS)}
_VALUES = ("violations", "evaluated", "value")


def update_for(connection: Connection, run: Record, report: Report | None) -> dict[str, Any]:
    """`report` is that of a new run. A decision has none."""
    return {
        "gate_id": run.gate_id,
        "shown": _shown(connection, run),
        "timestamp": _timestamp(connection, run),
        "results": [] if report is None else _results(connection, run, report),
        "resolved": _resolved(connection, run),
    }


def _status(run: Record) -> str:
    return "FAIL" if run.state == "revoked" else run.status


def _shown(connection: Connection, changed: Record) -> dict[str, Any] | None:
    """The run that speaks for the table: of the newest date, and among its parts the worst."""
    of_dataset = (
        select(partitions.c.as_of, runs.c.number, runs.c.status, runs.c.state, runs.c.part)
        .select_from(LATEST)
        .where(partitions.c.dataset == changed.dataset, ~runs.c.closed_day)
    )
    if connection.scalar(of_dataset.where(partitions.c.as_of > changed.as_of).limit(1)):
        return None

    def badness(row: Any) -> tuple[bool, int, int]:
        blocked = row.state not in ("released", "approved")
        return blocked, ("PASS", "WARN", "FAIL").index(row.status), row.number

    worst = max(
        connection.execute(of_dataset.where(partitions.c.as_of == changed.as_of)), key=badness
    )
    found = standing(connection, PartitionKey(changed.dataset, changed.as_of, worst.part))
    assert found
    run = found.latest
    failed = [check["name"] for check in run.failed_checks]
    summary = f"{run.partition} is {run.state}. " + (
        f"Failed: {some(failed, 10)}." if failed else "No check failed."
    )
    if made := decisions_on(connection, run.gate_id):
        summary += f" {made[-1]}"
    properties = {
        "dq_status": _status(run),
        "dq_as_of_date": run.as_of,
        "dq_suite_version": run.suite_version,
        "dq_report_uri": run.report_uri,
        "run_id": run.run_id,
        "dataset_version": run.settings.get("dataset_version", run.content_hash),
        "results_summary": clipped(summary, 2000),
    }
    return {name: printable(value) for name, value in properties.items()}


def _timestamp(connection: Connection, run: Record) -> int:
    """The data's date, so that a backfill is never a case's latest result; 1 ms on per rerun."""
    that_day = runs.c.dataset == run.dataset, runs.c.as_of == run.as_of, runs.c.number < run.number
    earlier = connection.scalar(select(func.count()).select_from(runs).where(*that_day)) or 0
    return int(datetime.fromisoformat(run.as_of).replace(tzinfo=UTC).timestamp()) * 1000 + earlier


def _results(connection: Connection, run: Record, report: Report) -> list[dict[str, Any]]:
    about = {"gate_id": run.gate_id, "run_id": run.run_id, "part": run.part or None}

    def result(check: CheckResult) -> dict[str, Any]:
        numbers = {name: check.details.get(name) for name in _VALUES}
        return {
            "name": printable(check.name),
            "description": printable(check.description or check.type),
            "severity": check.severity,
            "outcome": check.outcome,
            "message": clipped(printable(check.message), 1000),
            "values": {k: v for k, v in numbers.items() if isinstance(v, int | float)}
            | {k: printable(v) for k, v in about.items() if v},
        }

    return [result(check) for check in [*report.checks, *_mended_guards(connection, run, report)]]


def _mended_guards(connection: Connection, run: Record, report: Report) -> list[CheckResult]:
    """A report lists a guard only where it fails, so its case would stay failed for ever."""
    if run.unjudged:
        return []
    before = (
        select(runs.c.failed_checks)
        .where(runs.c.dataset == run.dataset, runs.c.part == run.part, runs.c.as_of <= run.as_of)
        .where(runs.c.number != run.number, ~runs.c.closed_day)
        .order_by(runs.c.as_of.desc(), runs.c.number.desc())
    )
    failed: set[str] = set()
    for checks in connection.scalars(before.limit(100)).all():
        failed |= (names := {check["name"] for check in checks})
        if not names & {"readable", "all_checks_ran"}:  # or that run could not tell of the others
            break
    return [
        CheckResult(name=name, type=name, severity="CRITICAL", passed=True, outcome="passed")
        for name in sorted(failed & _GUARDS - {check.name for check in report.checks})
    ]


def _resolved(connection: Connection, run: Record) -> dict[str, Any] | None:
    """A case has one incident for all partitions, which stays open while any awaits a decision."""

    def critical(*conditions: Any) -> set[str]:
        return {
            printable(check["name"])
            for checks in connection.scalars(select(runs.c.failed_checks).where(*conditions))
            for check in checks
            if check["severity"] == "CRITICAL"
        }

    names = critical(within(runs, run.partition), runs.c.status == "FAIL")
    if names:
        names -= critical(runs.c.dataset == run.dataset, runs.c.state == "quarantined")
    if not names:
        return None
    latest = find_runs(connection, within(runs, run.partition), ~runs.c.closed_day)[0]
    made = decisions_on(connection, latest.gate_id)
    why = str(made[-1]) if made else "A rerun no longer fails this check"
    comment = f"{why} ({run.partition}, run {latest.run_id}, report {latest.report_uri})"
    return {"checks": sorted(names), "comment": printable(comment)}
