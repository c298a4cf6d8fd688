"""Excel workbooks, read cell by cell so that each keeps its own value."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from dqgate.columns import loose
from dqgate.errors import Unreadable
from dqgate.sources.formats.delimited.line_counts import lost_rows
from dqgate.sources.formats.excel.sheet_xml import Cell, SharedText, SheetScan, cell_name
from dqgate.sources.formats.file_notes import FileReader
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
from dqgate.sources.model import Part, Reader
from dqgate.storage.location import Location
from dqgate.wording import closest, counted, some

OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_CellsOf = Callable[[str, int | None], Any]  # the first rows of a sheet, or all


@contextmanager
def _damage_told() -> Iterator[None]:
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except BaseException as error:  # zip, XML and Rust share no base class, and a panic has none
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        message = "it is not a whole Excel workbook; unpack it first if it is a zip archive"
        raise Unreadable(message, str(error)) from None


def read_workbook(file: Location, plain: Path, reader: FileReader) -> None:
    from python_calamine import CalamineWorkbook

    from dqgate.sources.formats.excel.size import Package

    with plain.open("rb") as stream, ExitStack() as stack:
        with _damage_told():
            is_old = stream.read(4) == OLD_EXCEL
            package = None if is_old else Package(stack.enter_context(zipfile.ZipFile(plain)))
            stream.seek(0)
            workbook = CalamineWorkbook.from_filelike(stream)

        def cells_of(sheet: str, most: int | None) -> Any:
            with _damage_told():
                if package:
                    package.scan(sheet)
                found = workbook.get_sheet_by_name(sheet)
                return found.to_python(skip_empty_area=False, nrows=most)

        sheet = _sheet(workbook.sheet_names, cells_of, reader)
        cells = cells_of(sheet, None)
        scan = package.scan(sheet) if package else SheetScan(SharedText(), False)
    if others := [other for other in workbook.sheet_names if other != sheet]:
        reader.note(f"read the sheet {reader.listed([sheet])}, and not {reader.listed(others)}")
    if part := _load_sheet(cells, scan, reader):
        part.files.append(file)
        reader.source.parts.append(part)


def _load_sheet(cells: list[list[Any]], scan: SheetScan, reader: Reader) -> Part | None:
    """None where the sheet is blank."""
    rows = _as_text(cells, reader)
    _restore_cells(rows, scan, reader)
    if (header := _header(rows, reader)) is None:
        if any(map(filled, rows)):
            raise Unreadable(f"read.skip is {reader.options.skip:,}, which leaves no header")
        if scan.uncomputed:
            raise _uncomputed(scan.uncomputed)
        return None
    accept_header(rows, header, range(1, len(rows) + 1), "row", reader)
    names = column_names(rows[header.position])
    _report_uncomputed(scan, header.position, names, reader)
    used = [i for i in range(len(names)) if any(row[i] for row in rows[header.position :])]
    table = _data_rows(rows, header.position, len(used), scan, reader)
    part = load_records(({i: row[i] for i in used} for row in table), reader, used)
    part.fields = [replace(f, name=names[int(f.name)], stored="untyped") for f in part.fields]
    part.localised = True
    if any(type(cell) is float and not cell.is_integer() for row in cells for cell in row):
        part.decimal = "."  # as `cell_text` spells them, whatever the text cells do
    return part


def _as_text(rows: list[list[Any]], reader: Reader) -> list[list[str]]:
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
        if rows[row][column] == cell_text(float(digits), reader):  # and so not shown as a date
            rows[row][column] = cell_text(Decimal(digits), reader) or ""


def _data_rows(
    rows: list[list[str]], header: int, width: int, scan: SheetScan, reader: Reader
) -> list[list[str]]:
    """The rows below the header that are not blank. A row of error cells is not."""
    not_blank = {row for row, _ in (*scan.errors, *scan.uncomputed)}
    kept = [at for at in range(header + 1, len(rows)) if at in not_blank or filled(rows[at])]
    if width == 1 and kept and kept[-1] - header > len(kept):
        reader.note("an empty row in a sheet of one column counts as a missing value")
        kept = list(range(header + 1, kept[-1] + 1))
    if blank := len(rows) - header - 1 - len(kept):
        reader.note(f"{counted(blank, 'blank row')} left out")
    return [rows[at] for at in kept]


def _report_uncomputed(scan: SheetScan, header: int, names: list[str], reader: Reader) -> None:
    """Formulas without results fail the file, unless the suite names none of their columns."""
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


def _header(rows: list[list[str]], reader: Reader) -> Header | None:
    skip = reader.options.skip or 0
    start = next((at for at in range(skip, len(rows)) if filled(rows[at])), len(rows))
    if (found := find_header(rows[start : start + SAMPLED_ROWS], reader)) is None:
        return None
    data_above = None if found.data_above is None else start + found.data_above
    return Header(start + found.position, data_above)


def _sheet(sheets: list[str], cells_of: _CellsOf, reader: Reader) -> str:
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
        rows = _as_text(cells_of(sheet, (reader.options.skip or 0) + SAMPLED_ROWS), reader)
        if header := _header(rows, reader):
            headers[sheet] = {loose(cell) for cell in rows[header.position] if cell.strip()}
    if not headers:
        return sheets[0]
    best = max(headers, key=lambda sheet: reader.known(headers[sheet]))
    rivals = [s for s in headers if _may_be_the_table(headers[s], headers[best], reader.wanted)]
    if len(rivals) > 1:
        choices = some(rivals, 5)
        message = f"the table could be in any of the sheets {choices}; set read.sheet"
        raise Unreadable(message, quoted=choices)
    return best


def _may_be_the_table(names: set[str], best: set[str], wanted: frozenset[str]) -> bool:
    """Whether a sheet with these column names competes with the one that fits the suite best.

    It does unless it has only some of the suite's columns that the best has, and is mostly
    another table. So a new check can lead to a refusal, but never to another sheet.
    """
    is_much_the_same = len(names) > 1 and 2 * len(names & best) > len(names)
    return is_much_the_same or not (names & wanted) < (best & wanted)
