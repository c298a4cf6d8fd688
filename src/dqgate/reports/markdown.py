"""The report in Markdown, for a pull request, a ticket or an artifact."""

import re
from collections.abc import Iterable

from dqgate.reports.model import Report, skipped_critical
from dqgate.reports.phrases import label, remark, score_text, size, suite_used, value_text
from dqgate.wording import printable

# An underscore within a word is no markup, and check names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~#$!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def _text(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(str(value))).translate(_HTML)


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> list[str]:
    head, *body = (f"| {' | '.join(map(_text, row))} |" for row in (header, *rows))
    return [head, "|---" * len(header) + "|", *body, ""]


def render(report: Report) -> str:
    facts = [size(report), f"suite {suite_used(report)}"]
    facts += [f"as of {report.as_of_date}"] * bool(report.as_of_date)
    title = ", ".join(filter(None, [report.dataset_id or report.source, skipped_critical(report)]))
    lines = [f"# {report.status}: {_text(title)}", ""]
    lines += [_text(", ".join(facts)) + ".", ""]
    ordered = report.failures + [check for check in report.checks if check.passed]
    lines += _table(["Result", "Check", "Remark"], ((label(c), c.name, remark(c)) for c in ordered))
    for check in report.failures:
        if samples := check.details.get("samples"):
            names = list(dict.fromkeys(name for row in samples for name in row))
            rows = ([value_text(row[n]) if n in row else "" for n in names] for row in samples)
            lines += [f"## {_text(check.name)}: sample rows", "", *_table(names, rows)]
    scores = ((name, score_text(score)) for name, score in report.scorecard.items())
    lines += ["## Scorecard", "", *_table(["Dimension", "Score"], scores)] * bool(report.scorecard)
    lines += [f"Note: {_text(note)}.\n" for note in report.notes]
    lines += [f"Warning: {_text(warning)}.\n" for warning in report.warnings]
    return "\n".join(lines)
