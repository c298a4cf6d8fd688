"""Reads an Excel workbook cell by cell, so that each keeps its own value."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dqgate.errors import Unreadable
from dqgate.sources.formats.excel import OLD_EXCEL
from dqgate.sources.formats.excel.sheet_choice import choose_sheet
from dqgate.sources.formats.excel.sheet_rows import load_sheet
from dqgate.sources.formats.excel.sheet_xml import Area, SharedText, SheetScan
from dqgate.sources.formats.file_notes import FileReader
from dqgate.storage.location import Location


@contextmanager
def _errors_as_unreadable() -> Iterator[None]:
    """Reports any error of the libraries as a damaged workbook."""
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except BaseException as error:
        # The errors of zip, XML and Rust share no base class, and a Rust panic is no `Exception`.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        message = "it is not a whole Excel workbook"
        raise Unreadable(message, str(error)) from None


def read_workbook(file: Location, plain: Path, reader: FileReader) -> None:
    """Adds one sheet of the workbook to the reader's source. `plain` is the unpacked file."""
    if part := load_sheet(*open_sheet(plain, reader), reader):
        part.files.append(file)
        reader.source.parts.append(part)


def open_sheet(plain: Path, reader: FileReader) -> tuple[list[list[Any]], SheetScan]:
    """Returns the cells of the sheet that holds the table, and what its XML says of them."""
    from python_calamine import CalamineWorkbook

    from dqgate.sources.formats.excel.size import Package

    with plain.open("rb") as stream, ExitStack() as stack:
        with _errors_as_unreadable():
            is_old = stream.read(4) == OLD_EXCEL
            package = None if is_old else Package(stack.enter_context(zipfile.ZipFile(plain)))
            stream.seek(0)
            workbook = CalamineWorkbook.from_filelike(stream)

        merged: dict[str, list[Area]] = {}

        def cells_of(sheet: str, most: int | None) -> Any:
            with _errors_as_unreadable():
                if package:
                    package.scan(sheet)  # It refuses a sheet that is too large for calamine.
                found = workbook.get_sheet_by_name(sheet)
                merged[sheet] = found.merged_cell_ranges or []
                return found.to_python(skip_empty_area=False, nrows=most)

        sheet = choose_sheet(workbook.sheet_names, cells_of, reader)
        cells = cells_of(sheet, None)
        scan = package.scan(sheet) if package else SheetScan(SharedText(), False)
        scan.merged = merged[sheet]
    if others := [other for other in workbook.sheet_names if other != sheet]:
        reader.note(f"read the sheet {reader.listed([sheet])}, and not {reader.listed(others)}")
    return cells, scan
