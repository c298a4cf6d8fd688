"""Many verdicts in Markdown: a table of all, and then each report."""

from collections.abc import Sequence

from dqgate.reports import markdown
from dqgate.reports.pipeline.model import (
    Entry,
    all_skipped_critical,
    extent,
    overall,
    totals,
    worst_first,
)


def render(entries: Sequence[Entry]) -> str:
    ordered = worst_first(entries)
    title = ", ".join(filter(None, [extent(entries), all_skipped_critical(entries)]))
    lines = [f"# {overall(entries)}: {markdown.escaped(title)}", "", f"{totals(entries)}.", ""]
    rows = [(entry.label, entry.subject, entry.standing, entry.finding) for entry in ordered]
    lines += markdown.table(["Result", "Partition", "State", "Remark"], rows)
    for entry in ordered:
        if entry.report is None:
            continue  # The table says all that is known.
        lines += [f"## {entry.label}: {markdown.escaped(entry.subject)}", ""]
        if entry.gate_id:
            lines += [markdown.escaped(f"Run {entry.gate_id} is {entry.standing}."), ""]
        lines += [f"Remark: {markdown.escaped(remark)}\n" for remark in entry.remarks]
        lines += markdown.sections(entry.report, heading="###")
    return "\n".join(lines)
