"""Faults of earlier commits that have been fixed on purpose.

Each is corrected in the old source before it runs. The cases that it touches can then still be
compared in full, and no result has to be left out.
"""

from pathlib import Path
from typing import NamedTuple


class KnownFault(NamedTuple):
    description: str
    file: str  # below `src`
    faulty: str
    corrected: str


KNOWN_FAULTS = [
    KnownFault(
        description="a row check with `where` after an aggregate without one ended in `error`",
        file="dqgate/evaluation/measuring.py",
        faulty='only_in_scope and scope.where != "TRUE")',
        corrected='any(s.where != "TRUE" and (not isinstance(m, Rows) or m.helpers)'
        " for m, s in requests))",
    ),
    KnownFault(
        description="the samples of the rows that `reconcile` misses came in no certain order",
        file="dqgate/checks/referential.py",
        faulty="Query(lost, of_batch=False)",
        corrected='Query(lost + " ORDER BY " + ", ".join(map(quote, self.key)), of_batch=False)',
    ),
    KnownFault(
        description="DuckDB could change the order of rows that two parts of a query read",
        file="dqgate/engines/duck.py",
        faulty="statistics_propagation",
        corrected="statistics_propagation,common_subplan",
    ),
    KnownFault(
        description="the band of a constant series depended on rounding errors",
        file="dqgate/statistics/bands.py",
        faulty="carry = float(np.clip(",
        corrected="carry = 0.0 if abs(errors).max() <= 1e-10 * abs(target).max()"
        " else float(np.clip(",
    ),
]


def correct_known_faults(source: Path) -> list[str]:
    """Corrects the faults that this source has, and returns their descriptions."""
    found = []
    for fault in KNOWN_FAULTS:
        path = source / fault.file
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        if fault.faulty in text:
            path.write_text(text.replace(fault.faulty, fault.corrected), encoding="utf-8")
            found.append(fault.description)
    return found
