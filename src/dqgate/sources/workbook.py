"""Excel workbooks, read cell by cell so that each keeps its own value."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from dqgate.errors import Unreadable
from dqgate.sources.cells import cell_text, load_records
from dqgate.sources.header import MOST_TITLE_ROWS, column_names, filled, find_header
from dqgate.sources.model import Reader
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


def read_workbook(file: Path, plain: Path, reader: Reader) -> None:
    from python_calamine import CalamineWorkbook

    from dqgate.sources.workbook_size import Package

    with plain.open("rb") as stream, ExitStack() as stack:
        with _damage_told():
            is_old = stream.read(4) == OLD_EXCEL
            package = None if is_old else Package(stack.enter_context(zipfile.ZipFile(plain)))
            stream.seek(0)
            workbook = CalamineWorkbook.from_filelike(stream)

        def cells_of(sheet: str, most: int | None) -> Any:
            with _damage_told():
                if package:
                    package.refuse_oversized(sheet)
                found = workbook.get_sheet_by_name(sheet)
                return found.to_python(skip_empty_area=False, nrows=most)

        cells = cells_of(_sheet(workbook.sheet_names, cells_of, reader), None)
    rows = _as_text(cells, reader)
    if (header := _header(rows, reader)) is None:
        return
    if header and reader.options.skip is None:
        reader.note(f"header found in row {header + 1}")
    table = [row for row in rows[header:] if filled(row)]
    if blank := len(rows) - header - len(table):
        reader.note(f"{counted(blank, 'blank row')} left out")
    names = column_names(table[0])
    used = [index for index in range(len(names)) if any(row[index] for row in table)]
    part = load_records(({i: row[i] for i in used} for row in table[1:]), reader, used)
    part.fields = [replace(f, name=names[int(f.name)], stored="untyped") for f in part.fields]
    part.localised = True
    if any(type(cell) is float and not cell.is_integer() for row in cells for cell in row):
        part.decimal = "."  # as `cell_text` spells them, whatever the text cells do
    part.files.append(file)
    reader.source.parts.append(part)


def _as_text(rows: list[list[Any]], reader: Reader) -> list[list[str]]:
    return [[cell_text(cell, reader) or "" for cell in row] for row in rows]


def _header(rows: list[list[str]], reader: Reader) -> int | None:
    if (skip := reader.options.skip) is None:
        return find_header(rows[: 2 * MOST_TITLE_ROWS], reader)
    return next((index for index in range(skip, len(rows)) if filled(rows[index])), None)


def _sheet(sheets: list[str], cells_of: _CellsOf, reader: Reader) -> str:
    if not sheets:
        raise Unreadable("the workbook has no sheet")
    if wanted := reader.options.sheet:
        if wanted in sheets:
            return wanted
        if wanted.isdecimal() and 0 < int(wanted) <= len(sheets):
            return sheets[int(wanted) - 1]
        raise Unreadable(f"read.sheet: there is no sheet {wanted!r}. {closest(wanted, sheets)}")
    if len(sheets) == 1:
        return sheets[0]
    known = {}
    for sheet in sheets:
        rows = _as_text(cells_of(sheet, (reader.options.skip or 0) + 2 * MOST_TITLE_ROWS), reader)
        if (header := _header(rows, reader)) is not None:
            known[sheet] = reader.known(rows[header])
    best = [sheet for sheet in known if known[sheet] == max(known.values())] or sheets[:1]
    if len(best) > 1:
        raise Unreadable(f"the table could be in any of the sheets {some(best, 5)}; set read.sheet")
    reader.note(f"read the sheet {best[0]}")
    return best[0]
