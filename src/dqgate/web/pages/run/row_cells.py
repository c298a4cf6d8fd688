"""Lays out the table of bad rows: the order of its columns, and what each cell shows."""

from typing import NamedTuple

from markupsafe import Markup

from dqgate.evaluation.export.faults import FaultKind
from dqgate.gate.views.bad_row_pages import BadRow, BadRows
from dqgate.gate.views.row_faults import FAULT_KINDS, Fault
from dqgate.web.pages.run.value_html import visible

_LEADING_COLUMNS = 2  # at least so many, by which to recognise a row
_LONGEST_ON_ONE_LINE = 32


class Heading(NamedTuple):
    position: int
    name: str
    is_leading: bool  # whether a narrow screen shows it even where it is not at fault
    is_number: bool


class Cell(NamedTuple):
    heading: Heading
    html: Markup | None  # None for a missing value
    kind: FaultKind | None  # of the worst fault that blames it
    left_out: int  # characters
    wraps: bool

    @property
    def classes(self) -> str:
        names = {
            "number": self.heading.is_number,
            "wraps": self.wraps,
            "leading": self.heading.is_leading,
            f"fault {self.kind}": self.kind is not None,
        }
        return " ".join(name for name, applies in names.items() if applies)


class Line(NamedTuple):
    number: int
    checks: dict[str, FaultKind]
    cells: list[Cell]


def headings_of(bad: BadRows, check: str | None) -> list[Heading]:
    """Returns the columns that identify a row, then those that can be at fault, then the rest."""
    faults = sorted(bad.faults, key=lambda fault: fault.check != check)
    blamed = [position for fault in faults for position in fault.columns]
    masked = set(bad.masked)
    unmasked = [n for n in range(bad.own_columns) if bad.columns[n] not in masked]
    leading = [position for position in bad.key if position in unmasked]
    # Rows with a repeated key, or with a bad one, need further columns to be told apart.
    needed = _LEADING_COLUMNS - len(set(leading).difference(blamed))
    leading += [n for n in unmasked if n not in leading and n not in blamed][: max(needed, 0)]
    order = dict.fromkeys([*sorted(leading), *blamed, *range(len(bad.columns))])
    return [Heading(n, bad.columns[n], n in leading, n in bad.numeric) for n in order]


def line_of(row: BadRow, headings: list[Heading]) -> Line:
    checks: dict[str, FaultKind] = {}
    blamed: dict[int, FaultKind] = {}
    for fault in sorted(row.faults, key=_worst_first):
        checks.setdefault(fault.check, fault.kind)
        for position in fault.columns:
            blamed.setdefault(position, fault.kind)
    cells = []
    for heading in headings:
        text, left_out = row.cells[heading.position], row.left_out[heading.position]
        html = None if text is None else visible(text, is_cut=left_out > 0)
        wraps = len(text or "") > _LONGEST_ON_ONE_LINE
        cells.append(Cell(heading, html, blamed.get(heading.position), left_out, wraps))
    return Line(row.number, checks, cells)


def _worst_first(fault: Fault) -> int:
    return FAULT_KINDS.index(fault.kind)
