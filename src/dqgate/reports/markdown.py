"""The report in Markdown, for a pull request, a ticket or an artifact."""

import re
from collections.abc import Iterable

from dqgate.reports.content import CheckResult, ReportContent, skipped_critical
from dqgate.reports.drift.comparison import LEFT_OUT, Comparison, is_drift_report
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


def escaped(value: object) -> str:
    """Returns the value as text on one line, in which Markdown finds no markup."""
    return _MARKUP.sub(r"\\\g<0>", printable(str(value))).translate(_HTML)


def table(header: list[str], rows: Iterable[Iterable[object]]) -> list[str]:
    head, *body = (f"| {' | '.join(map(escaped, row))} |" for row in (header, *rows))
    return [head, "|---" * len(header) + "|", *body, ""]


def _samples(check: CheckResult, heading: str) -> list[str]:
    """Returns the section with a check's sample rows, or no lines if it has none."""
    samples = check.details.get("samples")
    if not samples:
        return []
    names = column_names(samples)
    rows = [[value_text(row[name]) if name in row else "" for name in names] for row in samples]
    return [f"{heading} {escaped(check.name)}: sample rows", "", *table(names, rows)]


def _sides(comparison: Comparison) -> list[str]:
    sides = {"Baseline (before)": comparison.baseline, "Current (now)": comparison.current}
    return [*(f"- {name}: {escaped(side)}" for name, side in sides.items() if side), ""]


def _columns(comparison: Comparison) -> list[str]:
    """Returns a table of what changed in each column, and what its statistics mean."""
    rows = []
    for column in comparison.columns:
        name = f"{column.name}, for {column.group}" if column.group else column.name
        baseline = comparison.baseline_of(column.check)
        if baseline and baseline != comparison.baseline:
            name += f", against {baseline}"
        words = f"{column.description} {column.reason}".strip()
        rows.append([label(column.check), name, words, column.statistics])
    terms = [f"- **{term}:** {text}" for term, text in comparison.terms.items()]
    return [*table(["Result", "Column", "What changed", "Statistics"], rows), *terms, ""]


def _notes(report: ReportContent) -> list[str]:
    notes = [f"Note: {escaped(note)}.\n" for note in report.notes]
    return notes + [f"Warning: {escaped(warning)}.\n" for warning in report.warnings]


def _drift_report(report: ReportContent) -> list[str]:
    comparison = Comparison.of(report)
    findings = [(label(check), title, text) for check, title, text in comparison.batch_findings]
    lines = [f"# {report.status}: Drift report", "", escaped(comparison.opening), ""]
    lines += _sides(comparison)
    lines += ["## The data as a whole", "", *table(["Result", "What", "Finding"], findings)]
    for check in report.failures:
        lines += _samples(check, "###")
    lines += ["## Column by column", "", LEFT_OUT, ""]
    if comparison.columns:
        lines += _columns(comparison)
    return lines + _notes(report)


def render(report: ReportContent, remarks: Iterable[str] = ()) -> str:
    """Returns the report. `remarks` are sentences on its run, which come first."""
    if is_drift_report(report):
        return "\n".join(_drift_report(report))
    title = ", ".join(filter(None, [report.dataset_id or report.source, skipped_critical(report)]))
    about_the_run = [f"{escaped(remark)}\n" for remark in remarks]
    return "\n".join(
        [f"# {report.status}: {escaped(title)}", "", *about_the_run, *sections(report)]
    )


def sections(report: ReportContent, heading: str = "##") -> list[str]:
    """Returns the lines under a report's title. `heading` starts each section's own title."""
    facts = [size(report), f"suite {suite_used(report)}"]
    if report.when:
        facts.append(f"as of {report.when}")
    lines = [escaped(", ".join(facts)) + ".", ""]

    ordered = report.failures + [check for check in report.checks if check.passed]
    results = [(label(check), check.name, remark(check)) for check in ordered]
    lines += table(["Result", "Check", "Remark"], results)
    for check in report.failures:
        lines += _samples(check, heading)
    comparison = Comparison.of(report)
    if comparison.has_charts:
        lines += [f"{heading} Baseline against current", "", escaped(comparison.summary), ""]
        lines += _sides(comparison) + _columns(comparison)
    if report.scorecard:
        scores = [(name, score_text(score)) for name, score in report.scorecard.items()]
        lines += [f"{heading} Scorecard", "", *table(["Dimension", "Score"], scores)]
    return lines + _notes(report)
