"""Takes out of a version's results what was added on purpose after the reference commit.

Only the added values go. The rest of each sample and row is still compared, character by character.
"""

import re
from dataclasses import replace
from typing import Any

# The generated cases reconcile with a ref of this name, and no column of theirs has a dot.
_TRUE_VALUE = "truth."
_REASONS = "dq_failed_checks"
_CSV_CELL = re.compile(r'("(?:[^"]|"")*"|[^,\n]*)([,\n])')
# The advice on a line that does not parse, and on unreadable values, up to their share.
_ADVICE = re.compile(
    r"\. (Mend the file, or if (the header|it ends|notes)|It seems to hold|If a backslash).*"
    r"|; (to pass over|to read numbers|if '.*' means no value|set read\.date)"
    r".*?(?= \([\d.<]+% of|$)"
)
# What is drawn or worded anew in a report's page: its styles, its charts and its section on drift.
_REDRAWN = re.compile(
    r"<style>.*?</style>"
    r'|<figure class="trend">.*?</figure>\s*(<details class="values">.*?</details>\s*)?'
    r"|<h2>Baseline against current</h2>.*?(?=<h2>)"
    r"|^## Baseline against current$.*?(?=^## |\Z)",
    re.DOTALL | re.MULTILINE,
)
_SAMPLE_TEXT = re.compile(r'<span class="sample" dir="auto">(.*?)</span>', re.DOTALL)
_BAND = ("low", "expected", "high")


def without_redrawn_parts(page: str) -> str:
    """Returns a report in HTML or Markdown without the parts whose look has changed.

    The numbers behind them are still compared, in the report itself.
    """
    return _SAMPLE_TEXT.sub(r"\1", _REDRAWN.sub("", page))


def round_bands(fields: dict[str, Any]) -> None:
    """Rounds `anomaly`'s band to ten digits, as its fit now adds up in another order."""
    for check in fields["checks"]:
        details = check["details"]
        for name in details.keys() & _BAND if check["type"] == "anomaly" else ():
            details[name] = float(f"{details[name]:.10g}")


def without_advice(text: str) -> str:
    """Returns a message without the `read` setting that it names."""
    return _ADVICE.sub("", text)


def report_without_advice(report: Any) -> Any:
    """Returns the report without advice on settings, and with any note on a rule last."""
    checks = [_check_without_advice(check) for check in report.checks]
    notes = [note for note in report.notes if "(--read " not in note]
    # Earlier versions note a dashed rule before the header. All other notes keep their order.
    notes.sort(key=lambda note: "the dashed rule" in note)
    return replace(report, checks=type(report.checks)(checks), notes=type(report.notes)(notes))


def _check_without_advice(check: Any) -> Any:
    details = dict(check.details)
    if "groups" in details:  # With `by`, each group has a message of its own.
        details["groups"] = [
            group | {"message": without_advice(group["message"])} for group in details["groups"]
        ]
    return replace(check, message=without_advice(check.message), details=details)


def drop_true_values_from_samples(report: Any) -> None:
    """Removes the other side's values from `reconcile`'s samples."""
    for check in report.checks:
        for sample in check.details.get("samples", ()) if check.type == "reconcile" else ():
            for name in [name for name in sample if name.startswith(_TRUE_VALUE)]:
                del sample[name]


def without_true_values(bad_rows: str) -> str:
    """Returns a CSV file of bad rows without the other side's values, which follow the reasons."""
    records: list[list[str]] = [[]]
    for cell, end in _CSV_CELL.findall(bad_rows):
        records[-1].append(cell)
        if end == "\n":
            records.append([])
    header = records[0]
    width = header.index(_REASONS) + 1 if _REASONS in header else len(header)
    added = header[width:]
    if not added or not all(name.strip('"').startswith(_TRUE_VALUE) for name in added):
        return bad_rows
    return "\n".join(",".join(record[:width]) for record in records)
