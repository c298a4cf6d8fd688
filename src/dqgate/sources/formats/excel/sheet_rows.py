"""Loads the rows of one sheet, with what its XML says of cells that calamine misreads."""

from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from dqgate.errors import Unreadable
from dqgate.sources.formats.excel.extent import (
    naming_all_columns,
    placed_rows,
    sample_of,
    table_rows,
    used_columns,
)
from dqgate.sources.formats.excel.merged_cells import fill_merged
from dqgate.sources.formats.excel.sheet_xml import Cell, SheetScan, cell_name
from dqgate.sources.formats.headers import margins
from dqgate.sources.formats.headers.blocks import find_tables
from dqgate.sources.formats.headers.finding import (
    SAMPLED_ROWS,
    Header,
    find_header,
)
from dqgate.sources.formats.headers.naming import Aliases, Naming, name_columns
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
    aliases: list[Aliases]  # of all columns
    columns: list[int]
    rows: list[int]


def load_sheet(cells: list[list[Any]], scan: SheetScan, reader: Reader) -> Part | None:
    """Returns the sheet's table as a part, or None where the sheet is blank."""
    table = sheet_table(cells, scan, reader)
    if table is None:
        return None
    records = ({at: table.texts[row][at] for at in table.columns} for row in table.rows)
    part = load_records(records, reader, table.columns)
    part.fields = [
        replace(field, name=table.names[column], aliases=table.aliases[column], stored="untyped")
        for column, field in zip(table.columns, part.fields, strict=True)
    ]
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
    span = table_rows(rows, scan, reader)
    header = sheet_header(rows, reader, span)
    if header is None:
        if any(map(filled, rows)):
            key = "skip_footer" if reader.options.skip_footer else "skip"
            raise Unreadable(
                f"read.{key} is {getattr(reader.options, key)}, which leaves no header"
            )
        if scan.uncomputed:
            raise _uncomputed(scan.uncomputed)
        return None
    sample = sample_of(rows, range(span.start, min(header.position + SAMPLED_ROWS, span.stop)))
    naming = name_columns(
        sample,
        header.moved(-span.start),
        naming_all_columns(rows[header.position : span.stop], reader),
    )
    first = span.start + naming.rows.stop + (reader.options.skip_after_header or 0)
    data = range(min(first, span.stop), span.stop)
    header_rows = range(span.start + naming.rows.start, span.start + naming.rows.stop)
    fill_merged(cells, rows, scan.merged, data, reader)
    margins.note_top(sample, naming, data.start + 1, reader)
    _report_uncomputed(scan, header_rows, data, naming, reader)
    used = used_columns(rows[header_rows.start : header_rows.stop] + rows[data.start : data.stop])
    kept = _data_rows(rows, data, len(used), scan, reader)
    if kept:
        margins.advise_on_last_row(rows[kept[-1]], "row", reader)
    if len(kept) < len(data) and not reader.options.block:
        margins.advise_on_tables(len(find_tables(placed_rows(rows))), reader)
    return SheetTable(rows, naming.names, naming.aliases, used, kept)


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
    rows: list[list[str]], data: range, width: int, scan: SheetScan, reader: Reader
) -> list[int]:
    """Returns those of the rows that are not blank. A row of error cells is not blank."""
    not_blank = {row for row, _ in (*scan.errors, *scan.uncomputed)}
    kept = [at for at in data if at in not_blank or filled(rows[at])]
    has_gaps = bool(kept) and kept[-1] - data.start >= len(kept)
    if width == 1 and has_gaps:
        reader.note("an empty row in a sheet of one column counts as a missing value")
        kept = list(range(data.start, kept[-1] + 1))
    if blank := len(data) - len(kept):
        reader.note(f"{counted(blank, 'blank row')} left out")
    return kept


def _report_uncomputed(
    scan: SheetScan, header: range, data: range, naming: Naming, reader: Reader
) -> None:
    """Refuses formulas without results in the header or the suite's columns, and notes others."""
    cells = [(row, column) for row, column in scan.uncomputed if row in header or row in data]
    named = {
        column
        for column, name in enumerate(naming.names)
        if reader.known([name, *naming.aliases[column]])
    }
    if needed := [(row, column) for row, column in cells if row in header or column in named]:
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


def sheet_header(rows: list[list[str]], reader: Reader, span: range | None = None) -> Header | None:
    """Returns the header in a span of a sheet's rows, or None where they are blank."""
    if span is None:
        span = range(reader.options.skip or 0, len(rows))
    start = next((at for at in span if filled(rows[at])), span.stop)
    found = find_header(rows[start : min(start + SAMPLED_ROWS, span.stop)], reader)
    return found.moved(start) if found else None
