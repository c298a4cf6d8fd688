"""Writes small workbooks."""

from pathlib import Path

import openpyxl


def workbook(rows, merged=(), name="book.xlsx"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(name)
    return Path(name)
