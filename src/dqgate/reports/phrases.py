"""What every rendering says about a check, in the same words."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from dqgate import characters
from dqgate.reports.content import CheckResult, ReportContent
from dqgate.wording import clipped, counted

HIDDEN = "***"  # stands for a value of a sensitive column


def label(check: CheckResult) -> str:
    """Returns the word for a check's outcome: PASS, WARN, FAIL, SKIP or ERROR."""
    if check.outcome == "failed":
        return "FAIL" if check.severity == "CRITICAL" else "WARN"
    return {"passed": "PASS", "skipped": "SKIP", "error": "ERROR"}[check.outcome]


def size(report: ReportContent) -> str:
    rows = report.summary.row_count
    return "not read" if rows is None else counted(rows, "row")


def score_text(score: float | None) -> str:
    return "not measured" if score is None else f"{score:g}"


def suite_used(report: ReportContent) -> str:
    return f"{report.suite} ({report.dq_suite_version})"


def value_text(value: Any) -> str:
    """Returns a value of a sample. Text is quoted where it could be taken for something else."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    text = clipped(str(value), 60)
    is_word = text.split() == [text] and text.lower() != "null"
    is_plain = is_word and not characters.unseen_positions(text)
    return characters.quoted(text) if isinstance(value, str) and not is_plain else text


def row_text(row: Mapping[str, Any], quoted: Collection[str] = ()) -> str:
    """Returns a row as `name=value` pairs. Text in the `quoted` columns is always quoted."""
    cells = []
    for name, value in row.items():
        if name in quoted and isinstance(value, str):
            cells.append(f"{name}={characters.quoted(clipped(value, 60))}")
        else:
            cells.append(f"{name}={value_text(value)}")
    return "  ".join(cells)


def column_names(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Returns the names that any of the rows has, in the order in which they first appear."""
    return list(dict.fromkeys(name for row in rows for name in row))


def sample_lines(check: CheckResult) -> list[str]:
    """Returns a line for each sample row. Unreadable values are quoted, to show them exactly."""
    unreadable = check.details.get("columns", ()) if check.type == "valid_values" else ()
    return [row_text(row, unreadable) for row in check.details.get("samples", ())]


def cause(check: CheckResult) -> str:
    """Returns the sentence on where a check's bad rows gather, or an empty one."""
    return str(check.details.get("concentration", {}).get("message", ""))


def remark(check: CheckResult) -> str:
    """Returns a check's message, with where its bad rows gather and what it passed over."""
    parts = [check.message, cause(check)]
    if passed_over := check.details.get("passed_over"):
        parts.append(f"{check.details['evaluated']:,} evaluated, {passed_over:,} passed over")
    return "; ".join(filter(None, parts))


def baseline_age(baseline: Mapping[str, Any]) -> str | None:
    """Returns how much older a check's baseline is than the batch, if that is known."""
    if minutes := baseline.get("age_minutes"):
        hours, rest = divmod(minutes, 60)
        return counted(minutes, "minute") if rest else counted(hours, "hour")
    days = baseline.get("age_days")
    return counted(days, "day") if days else None
