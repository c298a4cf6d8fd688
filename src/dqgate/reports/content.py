"""The fields of a report, which all renderings read. `model.Report` adds what callers do."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from dqgate.periods import short_utc_text
from dqgate.wording import some

REPORT_FORMAT = 1
Status = Literal["PASS", "WARN", "FAIL"]
Outcome = Literal["passed", "failed", "skipped", "error"]


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    name: str
    type: str
    severity: Literal["CRITICAL", "WARNING"]
    passed: bool
    outcome: Outcome
    message: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    dimension: str | None = None
    description: str | None = None


@dataclass(frozen=True, kw_only=True)
class Summary:
    quality_status: Status
    checks_total: int
    checks_failed: int
    checks_skipped: int
    row_count: int | None
    closed_day: bool = False

    @classmethod
    def of(cls, checks: list[CheckResult], rows: int | None, closed_day: bool = False) -> Self:
        """Returns the totals and the verdict of these results. `rows` is None for unread data."""
        failed = [check.severity for check in checks if not check.passed]
        status: Status
        if "CRITICAL" in failed:
            status = "FAIL"
        elif failed:
            status = "WARN"
        else:
            status = "PASS"
        return cls(
            quality_status=status,
            checks_total=len(checks),
            checks_failed=len(failed),
            checks_skipped=sum(check.outcome == "skipped" for check in checks),
            row_count=rows,
            closed_day=closed_day,
        )


@dataclass(frozen=True, kw_only=True)
class ReportContent:
    """The verdict on one batch. Its JSON is stored as evidence, so fields are only ever added."""

    report_format: int = REPORT_FORMAT
    run_id: str | None = None
    dataset_id: str | None = None
    dataset_version: str | None = None
    as_of_date: str | None = None
    as_of_time: str | None = None  # the start, in UTC, of a period that is shorter than a day
    part: str | None = None
    gate_id: str | None = None
    dq_suite_version: str
    summary: Summary
    scorecard: dict[str, float | None] = field(default_factory=dict)
    checks: list[CheckResult]
    suite: str
    suite_hash: str
    suite_git_commit: str | None = None
    source: str
    options: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    strict: bool = False
    created_at: str
    dqgate_version: str
    duckdb_version: str | None = None  # older reports have none

    @property
    def status(self) -> Status:
        return self.summary.quality_status

    @property
    def subject(self) -> str:
        """Returns what was checked, in a few words."""
        return " ".join(filter(None, [self.dataset_id or self.source, self.when, self.part]))

    @property
    def when(self) -> str | None:
        """Returns the as-of date or the period's start, as `--as-of` takes it."""
        if self.as_of_time:
            return short_utc_text(datetime.fromisoformat(self.as_of_time))
        return self.as_of_date

    @property
    def passed(self) -> bool:
        """Returns whether the data may flow: PASS, or WARN unless the check was strict."""
        return self.status == "PASS" or (self.status == "WARN" and not self.strict)

    @property
    def failures(self) -> list[CheckResult]:
        """Returns the checks that did not pass, the critical ones first."""
        failed = (check for check in self.checks if not check.passed)
        return sorted(failed, key=lambda check: check.severity != "CRITICAL")


def skipped_critical(report: ReportContent) -> str:
    """Returns a phrase that names the CRITICAL checks that had nothing to judge, or ""."""
    skipped = [check for check in report.checks if check.outcome == "skipped"]
    names = [check.name for check in skipped if check.severity == "CRITICAL"]
    if not names or report.summary.closed_day:
        return ""
    return f"skipped CRITICAL: {some(names, 10)}"
