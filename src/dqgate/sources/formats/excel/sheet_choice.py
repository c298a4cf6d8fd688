"""Chooses the sheet of a workbook that holds the table."""

from collections.abc import Callable
from typing import Any

from dqgate.columns import loose
from dqgate.errors import Unreadable
from dqgate.sources.formats.excel.sheet_rows import as_text, sheet_header
from dqgate.sources.formats.headers.finding import (
    SAMPLED_ROWS,
)
from dqgate.sources.model import Reader
from dqgate.wording import closest, read_setting, some

# Returns the cells of the named sheet: so many of its first rows, or with None all of them.
_CellsOf = Callable[[str, int | None], Any]


def choose_sheet(sheets: list[str], cells_of: _CellsOf, reader: Reader) -> str:
    """Returns the sheet of `read.sheet`, or else the one whose header fits the suite best."""
    if not sheets:
        raise Unreadable("the workbook has no sheet")
    if wanted := reader.options.sheet:
        if wanted in sheets:
            return wanted
        if wanted.isdecimal() and 0 < int(wanted) <= len(sheets):
            return sheets[int(wanted) - 1]
        hint = closest(wanted, sheets)
        raise Unreadable(f"read.sheet: there is no sheet {wanted!r}. {hint}", quoted=hint)
    if len(sheets) == 1:
        return sheets[0]
    headers = {}
    for sheet in sheets:
        rows = as_text(cells_of(sheet, (reader.options.skip or 0) + SAMPLED_ROWS), reader)
        if header := sheet_header(rows, reader):
            headers[sheet] = {loose(cell) for cell in rows[header.position] if cell.strip()}
    if not headers:
        return sheets[0]
    best = max(headers, key=lambda sheet: reader.known(headers[sheet]))
    rivals = [s for s in headers if _may_be_the_table(headers[s], headers[best], reader.wanted)]
    if len(rivals) > 1:
        choices = some(rivals, 5)
        setting = read_setting("sheet", sheets.index(best) + 1)
        message = f"the table could be in any of the sheets {choices}; set {setting}"
        raise Unreadable(message, quoted=choices)
    return best


def _may_be_the_table(names: set[str], best: set[str], wanted: frozenset[str]) -> bool:
    """Returns whether a sheet with these column names competes with the best-fitting one.

    It does unless it has only some of the suite's columns that the best has, and is mostly
    another table. So a new check can lead to a refusal, but never to another sheet.
    """
    is_much_the_same = len(names) > 1 and 2 * len(names & best) > len(names)
    return is_much_the_same or not (names & wanted) < (best & wanted)
