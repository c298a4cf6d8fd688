"""Finds the header of a table that people have put titles, notes and blank rows above."""

import re
from collections.abc import Sequence

from dqgate.sources.model import Reader

MOST_TITLE_ROWS = 50
_NUMBERLIKE = re.compile(r"[-+]?\d[\d.,:/ -]*")


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(rows: Sequence[Sequence[str]], reader: Reader) -> int | None:
    """The header's position, or None where every row is blank.

    Rows above a header are not data, so a row qualifies only if they plainly differ from it.
    """
    widest, first, by_shape, by_names, most_known = 0, None, None, None, 0
    only_titles = True
    for position, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if not (width := filled(row)):
            continue
        known = reader.known(row)
        set_apart = first is not None and not filled(rows[position - 1])
        if known > most_known and (width > widest or (set_apart and known > 1 and not most_known)):
            by_names, most_known = position, known
        if first is None:
            first = position
        elif by_shape is None and width > widest and (only_titles or set_apart):
            names = not any(_NUMBERLIKE.fullmatch(cell.strip()) for cell in row)
            by_shape = position if names and agreement(rows, position) > 0.5 else None
        only_titles = only_titles and width == 1 and bool(row[0].strip())
        widest = max(widest, width)
    return next((found for found in (by_names, by_shape, first) if found is not None), None)


def agreement(rows: Sequence[Sequence[str]], header: int) -> float:
    """The share of the rows below the header that are as wide as it is."""
    widths = [len(row) for row in rows[header + 1 :] if filled(row)]
    return widths.count(len(rows[header])) / len(widths) if widths else 0


def column_names(header: Sequence[str]) -> list[str]:
    return [cell.strip() or f"column{position}" for position, cell in enumerate(header)]
