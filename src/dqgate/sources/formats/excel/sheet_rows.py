"""Loads the rows of one sheet, with what its XML says of cells that calamine misreads."""

from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from dqgate.errors import Unreadable
from dqgate.sources.formats.excel.sheet_xml import Cell, SheetScan, cell_name
from dqgate.sources.formats.headers.finding import (
    SAMPLED_ROWS,
    Header,
    accept_header,
    column_names,
    find_header,
)
from dqgate.sources.formats.headers.row_shapes import filled
from dqgate.sources.formats.python_values import cell_text
from dqgate.sources.formats.records import load_records
from dqgate.sources.formats.row_accounting import lost_rows
from dqgate.sources.model import Part, Reader
from dqgate.wording import counted, some


class SheetTable(NamedTuple):
    """Where the table lies in a sheet. Rows and columns go by their position in the sheet."""

    texts: list[list[str]]  # of all cells
    names: list[str]  # of all columns
    columns: list[int]
    rows: list[int]


def load_sheet(cells: list[list[Any]], scan: SheetScan, reader: Reader) -> Part | None:
    """Returns the sheet's table as a part, or None where the sheet is blank."""
    table = sheet_table(cells, scan, reader)
    if table is None:
        return None
    records = ({at: table.texts[row][at] for at in table.columns} for row in table.rows)
    part = load_records(records, reader, table.columns)
    part.fields = [replace(f, name=table.names[int(f.name)], stored="untyped") for f in part.fields]
    part.localised = True
    part.decimal = decimal_mark(cells)
    return part


def decimal_mark(cells: list[list[Any]]) -> str | None:
    """Returns the mark in which `cell_text` writes number cells, if any of them has decimals."""
    has_decimals = any(type(c) is float and not c.is_integer() for row in cells for c in row)
    return "." if has_decimals else None


def sheet_table(cells: list[list[Any]], scan: SheetScan, reader: Reader) -> SheetTable | None:
    """Finds the sheet's table. Returns None where the sheet is blank."""
    rows = as_text(cells, reader)
    _restore_cells(rows, scan, reader)
    header = sheet_header(rows, reader)
    if header is None:
        if any(map(filled, rows)):
            raise Unreadable(f"read.skip is {reader.options.skip:,}, which leaves no header")
        if scan.uncomputed:
            raise _uncomputed(scan.uncomputed)
        return None
    accept_header(rows, header, range(1, len(rows) + 1), "row", reader)
    names = column_names(rows[header.position])
    _report_uncomputed(scan, header.position, names, reader)
    used = [i for i in range(len(names)) if any(row[i] for row in rows[header.position :])]
    return SheetTable(rows, names, used, _data_rows(rows, header.position, len(used), scan, reader))


def as_text(rows: list[list[Any]], reader: Reader) -> list[list[str]]:
    return [[cell_text(cell, reader) or "" for cell in row] for row in rows]


def _restore_cells(rows: list[list[str]], scan: SheetScan, reader: Reader) -> None:
    """Puts back the rows and digits that calamine drops. Raises `Unreadable` if it lost a value."""
    for position in scan.rows_with_values:
        if position >= len(rows) or not filled(rows[position]):
            raise lost_rows(f"a value in row {position + 1:,}", "that row was read as blank")
    without_value = [*scan.errors, *scan.uncomputed]
    height = max([len(rows), *(row + 1 for row, _ in without_value)])
    width = max([*map(len, rows[:1]), *(column + 1 for _, column in without_value)], default=0)
    rows += [[] for _ in range(height - len(rows))]
    for cells in rows:
        cells += [""] * (width - len(cells))
    for row, column in without_value:
        rows[row][column] = ""
    for (row, column), digits in scan.long_numbers.items():
        is_shown_as_number = rows[row][column] == cell_text(float(digits), reader)
        if is_shown_as_number:
            rows[row][column] = cell_text(Decimal(digits), reader) or ""


def _data_rows(
    rows: list[list[str]], header: int, width: int, scan: SheetScan, reader: Reader
) -> list[int]:
    """Returns the rows below the header that are not blank. A row of error cells is not blank."""
    not_blank = {row for row, _ in (*scan.errors, *scan.uncomputed)}
    kept = [at for at in range(header + 1, len(rows)) if at in not_blank or filled(rows[at])]
    has_gaps = bool(kept) and kept[-1] - header > len(kept)
    if width == 1 and has_gaps:
        reader.note("an empty row in a sheet of one column counts as a missing value")
        kept = list(range(header + 1, kept[-1] + 1))
    if blank := len(rows) - header - 1 - len(kept):
        reader.note(f"{counted(blank, 'blank row')} left out")
    return kept


def _report_uncomputed(scan: SheetScan, header: int, names: list[str], reader: Reader) -> None:
    """Refuses formulas without results in the header or the suite's columns, and notes others."""
    cells = [(row, column) for row, column in scan.uncomputed if row >= header]
    named = {column for column, name in enumerate(names) if reader.known([name])}
    if needed := [(row, column) for row, column in cells if row == header or column in named]:
        raise _uncomputed(needed)
    if cells:
        reader.note(f"{_formulas(cells)} read as missing")


def _uncomputed(cells: list[Cell]) -> Unreadable:
    return Unreadable(
        f"it has {_formulas(cells)}. Open and save it in a spreadsheet program, "
        "or write values in place of formulas"
    )


def _formulas(cells: list[Cell]) -> str:
    places = some([cell_name(cell) for cell in cells[:3]], total=len(cells))
    return f"{counted(len(cells), 'formula')} with no computed value ({places})"


def sheet_header(rows: list[list[str]], reader: Reader) -> Header | None:
    """Returns the header among all rows of a sheet, or None where they are blank."""
    skip = reader.options.skip or 0
    start = next((at for at in range(skip, len(rows)) if filled(rows[at])), len(rows))
    found = find_header(rows[start : start + SAMPLED_ROWS], reader)
    if found is None:
        return None
    data_above = None if found.data_above is None else start + found.data_above
    return Header(start + found.position, data_above)
