"""Takes out of a version's results what was added on purpose after the reference commit.

Only the added values go. The rest of each sample and row is still compared, character by character.
"""

import re
from typing import Any

# The generated cases reconcile with a ref of this name, and no column of theirs has a dot.
_TRUE_VALUE = "truth."
_REASONS = "dq_failed_checks"
_CSV_CELL = re.compile(r'("(?:[^"]|"")*"|[^,\n]*)([,\n])')


def drop_true_values_from_samples(report: Any) -> bool:
    """Removes the other side's values from `reconcile`'s samples. Returns whether it had any."""
    had_any = False
    for check in report.checks:
        for sample in check.details.get("samples", ()) if check.type == "reconcile" else ():
            for name in [name for name in sample if name.startswith(_TRUE_VALUE)]:
                del sample[name]
                had_any = True
    return had_any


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
