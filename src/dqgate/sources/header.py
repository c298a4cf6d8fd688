"""Finds the header of a table that people have put titles, notes and blank rows above."""

import re
from collections.abc import Sequence

from dqgate.sources.limits import refuse_too_wide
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
    titles = 0  # rows of one cell, until there is another kind
    for position, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if not (width := filled(row)):
            continue
        refuse_too_wide(width)
        known = reader.known(row)
        numbers = sum(bool(_NUMBERLIKE.fullmatch(cell.strip())) for cell in row)
        set_apart = first is not None and not filled(rows[position - 1])
        if known > most_known and (width > widest or (set_apart and known > 1 and not most_known)):
            by_names, most_known = position, known
        if first is None:
            first = position
        elif by_shape is None and width > widest and (0 < titles <= 2 or set_apart):
            by_shape = position if not numbers and agreement(rows, position) > 0.5 else None
        if known == width > 1 or most_known > 2 or (width > 2 and numbers > 1):
            break  # this is a header, or data: nothing below may turn it into a title
        titles += 1 if width == 1 and row[0].strip() else -MOST_TITLE_ROWS
        widest = max(widest, width)
    return next((found for found in (by_names, by_shape, first) if found is not None), None)


def agreement(rows: Sequence[Sequence[str]], header: int) -> float:
    """The share of the rows below the header that are as wide as it is."""
    widths = [len(row) for row in rows[header + 1 :] if filled(row)]
    return widths.count(len(rows[header])) / len(widths) if widths else 0


def column_names(header: Sequence[str]) -> list[str]:
    refuse_too_wide(len(header))
    return [cell.strip() or f"column{position}" for position, cell in enumerate(header)]
