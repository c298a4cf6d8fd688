"""Assembles the report of a run from the results of its checks."""

from collections.abc import Mapping
from datetime import UTC, datetime

import duckdb

from dqgate.checks.builtin.guards import Readable
from dqgate.errors import Unreadable
from dqgate.evaluation.errors import unreadable_message
from dqgate.evaluation.job import Job
from dqgate.evaluation.judging.earlier_remarks import notes_on_earlier
from dqgate.evaluation.judging.results import check_result
from dqgate.periods import utc_text
from dqgate.reports.model import CheckResult, Report, Summary
from dqgate.reports.scorecard import scorecard
from dqgate.suite.provenance import git_commit
from dqgate.version import __version__
from dqgate.wording import counted, some


def unreadable_report(job: Job, error: Unreadable) -> Report:
    """Returns the report on a batch that could not be read."""
    results = {}
    for check in job.checks:
        if isinstance(check.params, Readable):
            results[check.name] = check_result(check, "failed", unreadable_message(error, job))
        elif check in job.suite.checks and not check.params.type_traits.judges_other_checks:
            results[check.name] = check_result(check, "error", "the data could not be read")
    return build_report(job, results, rows=None, notes=[])


def build_report(
    job: Job,
    results: Mapping[str, CheckResult],
    rows: int | None,
    notes: list[str],
    is_closed_day: bool = False,
) -> Report:
    """Returns the report. A guard appears in it only if it failed, or if the suite lists it."""
    errors = [name for name, result in results.items() if result.outcome == "error"]
    listed = {check.name for check in job.suite.checks}
    checks = []
    for check in job.checks:
        result = results.get(check.name) or check_result(check, "passed")
        if check.params.type_traits.judges_other_checks and errors:
            message = f"{counted(len(errors), 'check')} could not run: {some(errors)}"
            details = {"violations": len(errors), "checks": errors}
            result = check_result(check, "failed", message, details)
        if check.name in listed or not result.passed:
            checks.append(result)
    return Report(
        as_of_date=job.as_of.isoformat() if job.as_of else None,
        as_of_time=utc_text(job.as_of_time) if job.as_of_time else None,
        dq_suite_version=job.suite.suite_version,
        summary=Summary.of(checks, rows, is_closed_day),
        scorecard=scorecard(checks if rows is not None else ()),
        checks=checks,
        suite=job.suite.origin,
        suite_hash=job.suite.hash,
        suite_git_commit=git_commit(job.suite),
        source=job.data.label,
        options=job.reported_options,
        notes=[*notes_on_earlier(job), *job.notes, *notes],
        warnings=list(job.warnings),
        created_at=datetime.now(UTC).isoformat(timespec="seconds").replace("+00:00", "Z"),
        dqgate_version=__version__,
        duckdb_version=duckdb.__version__,
    )
