"""What every rendering says about a check, in the same words."""

from collections.abc import Mapping
from typing import Any

from dqgate.reports.model import CheckResult, Report
from dqgate.wording import clipped, counted

HIDDEN = "***"  # stands for a value of a sensitive column


def label(check: CheckResult) -> str:
    if check.outcome == "failed":
        return "FAIL" if check.severity == "CRITICAL" else "WARN"
    return {"passed": "PASS", "skipped": "SKIP", "error": "ERROR"}[check.outcome]


def size(report: Report) -> str:
    rows = report.summary.row_count
    return "not read" if rows is None else counted(rows, "row")


def score_text(score: float | None) -> str:
    return "not measured" if score is None else f"{score:g}"


def suite_used(report: Report) -> str:
    return f"{report.suite} ({report.dq_suite_version})"


def value_text(value: Any) -> str:
    """Text is quoted where it could be taken for something else."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    text = clipped(str(value), 60)
    is_word = text.split() == [text] and text.lower() != "null"
    return repr(text) if isinstance(value, str) and not is_word else text


def row_text(row: Mapping[str, Any], quoted: Any = ()) -> str:
    """`quoted` names the columns whose text is to be quoted whatever it is."""
    return "  ".join(
        f"{name}={clipped(value, 60)!r}"
        if name in quoted and isinstance(value, str)
        else f"{name}={value_text(value)}"
        for name, value in row.items()
    )


def sample_lines(check: CheckResult) -> list[str]:
    unreadable = check.details.get("columns", ()) if check.type == "valid_values" else ()
    return [row_text(row, unreadable) for row in check.details.get("samples", ())]


def cause(check: CheckResult) -> str:
    return str(check.details.get("concentration", {}).get("message", ""))


def remark(check: CheckResult) -> str:
    """The message, with where the bad rows gather and what was passed over."""
    over = check.details.get("passed_over")
    counts = over and f"{check.details['evaluated']:,} evaluated, {over:,} passed over"
    return "; ".join(filter(None, [check.message, cause(check), counts]))
