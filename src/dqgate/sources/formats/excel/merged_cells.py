"""Fills the merged cells of a sheet, of which only the first holds the value."""

from itertools import product
from typing import Any

from dqgate.errors import Unreadable
from dqgate.sources.formats.excel.sheet_xml import Area
from dqgate.sources.model import Reader
from dqgate.wording import counted, read_setting


def fill_merged(
    cells: list[list[Any]], rows: list[list[str]], merged: list[Area], data: range, reader: Reader
) -> None:
    """Repeats the value of each merged cell among the rows, or else notes that there are some."""
    areas = [
        (top, left, min(bottom + 1, data.stop), min(right + 1, len(cells[top])))
        for (top, left), (bottom, right) in merged
        if top in data and top < len(cells) and left < len(cells[top]) and rows[top][left]
    ]
    if not reader.options.fill_merged:
        if areas:
            reader.note(
                f"the rows have {counted(len(areas), 'merged cell')}; to repeat the value of each, "
                f"set {read_setting('fill_merged', True)}"
            )
        return
    if reader.has_secrets and any(right - left > 1 for _, left, _, right in areas):
        raise Unreadable(
            "a merged cell spans several columns, so read.fill_merged could copy a sensitive "
            "value into a column that is not masked. Unmerge that cell"
        )
    size = sum((end - top) * (right - left) for top, left, end, right in areas)
    if areas and size > len(rows) * len(rows[0]):
        raise Unreadable("its merged cells overlap; open and save it in a spreadsheet program")
    for top, left, end, right in areas:
        for row, column in product(range(top, min(end, len(cells))), range(left, right)):
            if not rows[row][column]:
                rows[row][column] = rows[top][left]
                cells[row][column] = cells[top][left]
