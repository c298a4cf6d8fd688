"""The verdict on one batch. Its JSON form is stored as evidence, so fields are only ever added."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import date
from decimal import Decimal
from typing import Any, Literal, Self

from dqgate.errors import Blocked, RunError
from dqgate.wording import printable, some

REPORT_FORMAT = 1
Status = Literal["PASS", "WARN", "FAIL"]
Outcome = Literal["passed", "failed", "skipped", "error"]


def plain(value: Any) -> Any:
    """The value in strict JSON."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    return value.isoformat() if isinstance(value, date) else str(value)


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
        failed = [check.severity for check in checks if not check.passed]
        return cls(
            quality_status="FAIL" if "CRITICAL" in failed else "WARN" if failed else "PASS",
            checks_total=len(checks),
            checks_failed=len(failed),
            checks_skipped=sum(check.outcome == "skipped" for check in checks),
            row_count=rows,
            closed_day=closed_day,
        )


@dataclass(frozen=True, kw_only=True)
class Report:
    """The verdict on one batch."""

    report_format: int = REPORT_FORMAT
    run_id: str | None = None
    dataset_id: str | None = None
    dataset_version: str | None = None
    as_of_date: str | None = None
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
        """What was checked, in a few words."""
        return " ".join(filter(None, [self.dataset_id or self.source, self.as_of_date, self.part]))

    @property
    def passed(self) -> bool:
        """Whether the data may flow: PASS, or WARN unless the check was strict."""
        return self.status == "PASS" or (self.status == "WARN" and not self.strict)

    @property
    def failures(self) -> list[CheckResult]:
        """The checks that did not pass, the critical ones first."""
        failed = (check for check in self.checks if not check.passed)
        return sorted(failed, key=lambda check: check.severity != "CRITICAL")

    def __getitem__(self, name: str) -> CheckResult:
        return {check.name: check for check in self.checks}[name]

    def __bool__(self) -> bool:
        return self.passed  # or `if report:` would let failed data through

    def __str__(self) -> str:
        from dqgate.reports.terminal import render

        return render(self)

    def __repr__(self) -> str:
        failed = f"{self.summary.checks_failed} of {self.summary.checks_total} checks failed"
        return f"<Report {self.status} {printable(self.source)}: {failed}>"

    def raise_if_failed(self) -> None:
        """Raises `Blocked` unless the data may flow."""
        if not self.passed:
            raise Blocked(str(self), self)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        """Ignores fields that it does not know, and refuses a newer format."""
        if content["report_format"] > REPORT_FORMAT:
            raise RunError(f"report format {content['report_format']} needs a newer dqgate")
        nested: dict[str, Any] = {
            "summary": Summary(**_known(Summary, content["summary"])),
            "checks": [CheckResult(**_known(CheckResult, check)) for check in content["checks"]],
        }
        return cls(**_known(cls, content) | nested)


def skipped_critical(report: Report) -> str:
    """Returns a phrase that names the CRITICAL checks that had nothing to judge, or ""."""
    skipped = [check for check in report.checks if check.outcome == "skipped"]
    names = [check.name for check in skipped if check.severity == "CRITICAL"]
    if not names or report.summary.closed_day:
        return ""
    return f"skipped CRITICAL: {some(names, 10)}"


def _known(model: Any, content: Mapping[str, Any]) -> dict[str, Any]:
    return {item.name: content[item.name] for item in fields(model) if item.name in content}


def report_schema() -> dict[str, Any]:
    from pydantic import TypeAdapter

    schema = TypeAdapter(Report).json_schema()
    schema["required"].insert(0, "report_format")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
