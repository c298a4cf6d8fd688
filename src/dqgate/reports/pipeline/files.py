"""Writes one report on many partitions, in the format that the file's suffix names."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dqgate.reports.files import write_text
from dqgate.reports.pipeline.model import Entry


def write_reports(entries: Sequence[Entry], path: Path) -> None:
    """Writes one file that covers all entries. `report_paths` has validated its name."""
    write_text(path, _rendered(entries, path.suffix.lower()))


def _rendered(entries: Sequence[Entry], suffix: str) -> str:
    # Each renderer is imported only when it is asked for, since Jinja is slow to import.
    if suffix == ".html":
        from dqgate.reports.pipeline import html

        return html.render(entries)
    if suffix == ".md":
        from dqgate.reports.pipeline import markdown

        return markdown.render(entries)
    if suffix == ".xml":
        from dqgate.reports.pipeline import junit

        return junit.render(entries)
    runs = [_with_report(entry) for entry in entries]
    return json.dumps({"runs": runs}, indent=2, allow_nan=False) + "\n"


def _with_report(entry: Entry) -> dict[str, Any]:
    """Returns the entry's document with the full report under `report`, as `show --json` has it."""
    report = None if entry.report is None else entry.report.to_dict()
    if entry.document == report:  # The document of a check is its report already.
        return dict(entry.document)
    return {**entry.document, "report": report}
