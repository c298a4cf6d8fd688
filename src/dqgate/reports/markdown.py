"""The report in Markdown, for a pull request, a ticket or an artifact."""

import re
from collections.abc import Iterable

from dqgate.reports.content import CheckResult, ReportContent, skipped_critical
from dqgate.reports.phrases import (
    column_names,
    label,
    remark,
    score_text,
    size,
    suite_used,
    value_text,
)
from dqgate.wording import printable

# An underscore within a word is no markup, and check names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~#$!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def _escaped(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(str(value))).translate(_HTML)


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> list[str]:
    head, *body = (f"| {' | '.join(map(_escaped, row))} |" for row in (header, *rows))
    return [head, "|---" * len(header) + "|", *body, ""]


def _samples(check: CheckResult) -> list[str]:
    """Returns the section with a check's sample rows, or no lines if it has none."""
    samples = check.details.get("samples")
    if not samples:
        return []
    names = column_names(samples)
    rows = [[value_text(row[name]) if name in row else "" for name in names] for row in samples]
    return [f"## {_escaped(check.name)}: sample rows", "", *_table(names, rows)]


def render(report: ReportContent) -> str:
    title = ", ".join(filter(None, [report.dataset_id or report.source, skipped_critical(report)]))
    facts = [size(report), f"suite {suite_used(report)}"]
    if report.as_of_date:
        facts.append(f"as of {report.as_of_date}")
    lines = [f"# {report.status}: {_escaped(title)}", "", _escaped(", ".join(facts)) + ".", ""]

    ordered = report.failures + [check for check in report.checks if check.passed]
    results = [(label(check), check.name, remark(check)) for check in ordered]
    lines += _table(["Result", "Check", "Remark"], results)
    for check in report.failures:
        lines += _samples(check)
    if report.scorecard:
        scores = [(name, score_text(score)) for name, score in report.scorecard.items()]
        lines += ["## Scorecard", "", *_table(["Dimension", "Score"], scores)]
    lines += [f"Note: {_escaped(note)}.\n" for note in report.notes]
    lines += [f"Warning: {_escaped(warning)}.\n" for warning in report.warnings]
    return "\n".join(lines)
