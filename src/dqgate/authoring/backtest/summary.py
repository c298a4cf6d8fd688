"""What a replay found, as the document that `backtest --json` prints."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from dqgate.authoring.backtest.replay import BatchKey, OptionsOfBatch, Reports, replay
from dqgate.authoring.backtest.thresholds import quiet_settings
from dqgate.evaluation.progress import Progress
from dqgate.gate.partition import fields_of
from dqgate.gate.runs.past_batches import PastBatch
from dqgate.periods import Periods
from dqgate.reports.model import Report
from dqgate.suite.model import Suite

BACKTEST_FORMAT = 1


def backtest(
    batches: Sequence[PastBatch],
    suite: Suite,
    against: Suite | None,
    periods: Periods | None,
    options_of: OptionsOfBatch,
    progress: Progress,
) -> dict[str, Any]:
    again = partial(replay, batches, periods=periods, options_of=options_of, progress=progress)
    reports = again(suite)
    quiet = quiet_settings(suite, reports, again)
    document: dict[str, Any] = {
        "backtest_format": BACKTEST_FORMAT,
        "suite": suite.origin,
        "days": [_named(key) | _verdict(reports.get(key)) for key in map(BatchKey.of, batches)],
        "checks": [
            entry | {"quiet_with": _stated(quiet.get(entry["name"]))} for entry in _alarms(reports)
        ],
    }
    if against:
        document["against"] = {
            "suite": against.origin,
            "changes": _changes(reports, again(against)),
        }
    return document


def _named(key: BatchKey) -> dict[str, Any]:
    """Returns the fields that name a batch: its date and, if it has them, its time and part."""
    return fields_of(key.as_of) | ({"part": key.part} if key.part else {})


def _stated(setting: dict[str, Any] | None) -> dict[str, Any] | None:
    """Returns a setting without the parameters that it removes."""
    if not setting:
        return None
    return {name: value for name, value in setting.items() if value is not None}


def _verdict(report: Report | None) -> dict[str, Any]:
    if report is None:
        return {"quality_status": None, "row_count": None, "failed_checks": []}
    return {
        "quality_status": report.status,
        "row_count": report.summary.row_count,
        "failed_checks": [check.name for check in report.failures],
    }


def _alarms(reports: Reports) -> list[dict[str, Any]]:
    """Returns how often each check had each outcome, with the noisiest check first."""
    found: dict[str, dict[str, Any]] = {}
    for report in reports.values():
        for check in report.checks:
            blank = {"name": check.name, "alarms": 0, "errors": 0, "skipped": 0, "passed": 0}
            outcome = {"failed": "alarms", "error": "errors"}.get(check.outcome, check.outcome)
            found.setdefault(check.name, blank)[outcome] += 1
    return sorted(found.values(), key=lambda entry: -entry["alarms"] - entry["errors"])


def _changes(reports: Reports, others: Reports) -> list[dict[str, Any]]:
    """Returns the batches on which two suites differ in their verdict or their failed checks."""
    pairs = ((key, _verdict(report), _verdict(others[key])) for key, report in reports.items())
    return [
        {
            **_named(key),
            "quality_status": own["quality_status"],
            "against_status": other["quality_status"],
            "new_alarms": [n for n in own["failed_checks"] if n not in other["failed_checks"]],
            "lost_alarms": [n for n in other["failed_checks"] if n not in own["failed_checks"]],
        }
        for key, own, other in pairs
        if (own["quality_status"], {*own["failed_checks"]})
        != (other["quality_status"], {*other["failed_checks"]})
    ]
