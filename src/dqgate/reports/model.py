"""The report that callers get, and its JSON form. Its fields are in `content`."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from datetime import date
from decimal import Decimal
from typing import Any, Self

from dqgate.errors import Blocked, RunError
from dqgate.reports.content import (
    REPORT_FORMAT,
    CheckResult,
    Outcome,
    ReportContent,
    Status,
    Summary,
    skipped_critical,
)
from dqgate.wording import printable

__all__ = [
    "CheckResult",
    "Outcome",
    "Report",
    "Status",
    "Summary",
    "plain",
    "report_schema",
    "skipped_critical",
]


def plain(value: Any) -> Any:
    """Returns the value as strict JSON can hold it. NaN, infinity and dates become text."""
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
class Report(ReportContent):
    """The verdict on one batch."""

    def __getitem__(self, name: str) -> CheckResult:
        return {check.name: check for check in self.checks}[name]

    def __bool__(self) -> bool:
        return self.passed  # without this, `if report:` would let failed data through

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
        content = asdict(self)
        if self.as_of_time is None:  # Only a partition that is shorter than a day has this field.
            del content["as_of_time"]
        return content

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        """Returns a stored report. It ignores unknown fields, and refuses a newer format."""
        if content["report_format"] > REPORT_FORMAT:
            raise RunError(f"report format {content['report_format']} needs a newer dqgate")
        nested: dict[str, Any] = {
            "summary": Summary(**_known_fields(Summary, content["summary"])),
            "checks": [
                CheckResult(**_known_fields(CheckResult, check)) for check in content["checks"]
            ],
        }
        return cls(**_known_fields(cls, content) | nested)


def _known_fields(model: Any, content: Mapping[str, Any]) -> dict[str, Any]:
    return {item.name: content[item.name] for item in fields(model) if item.name in content}


def report_schema() -> dict[str, Any]:
    """Returns the JSON Schema of a report."""
    from pydantic import TypeAdapter

    schema = TypeAdapter(Report).json_schema()
    schema["required"].insert(0, "report_format")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
