"""Reads the XML of an xlsx file before calamine does, to see what it would take in memory.

calamine holds a sheet as a full rectangle, and ends the process where that does not fit.
"""

import zipfile
from typing import Any
from xml.parsers import expat

from dqgate.errors import Unreadable
from dqgate.sources.formats.excel.sheet_xml import SharedText, SheetScan, local_name

MOST_UNPACKED = 1_000_000_000  # bytes; a full sheet of 20 columns takes about as many
MOST_EMPTY_CELLS = 10_000_000
_Attributes = dict[str, str]


def _too_large() -> Unreadable:
    return Unreadable(f"it expands to over {MOST_UNPACKED:,} bytes; save it as CSV")


class Package:
    """The parts of an xlsx file. Each is read to its end, so a damaged one raises."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        if sum(entry.file_size for entry in archive.infolist()) > MOST_UNPACKED:
            raise _too_large()
        self._archive = archive
        self._entries = {e.filename.replace("\\", "/").lower(): e for e in archive.infolist()}
        links = self._elements("xl/_rels/workbook.xml.rels", "Relationship")
        targets = {link["Id"]: link["Target"].lower().removeprefix("/") for link in links}
        self._sheets = {
            sheet["name"]: "xl/" + targets[link].removeprefix("xl/")
            for sheet in self._elements("xl/workbook.xml", "sheet")
            for key, link in sheet.items()
            if local_name(key) == "id" and link in targets
        }
        self._scans: dict[str, SheetScan] = {}
        self._shared = self._shared_texts()
        settings = self._elements("xl/workbook.xml", "calcPr")
        self._awaits_calculation = any(s.get("fullCalcOnLoad") in ("1", "true") for s in settings)
        # The styles tell dates from numbers, so they must not be damaged either.
        if "xl/styles.xml" in self._entries:
            self._parse("xl/styles.xml")

    def _parse(self, part: str, start: Any = None, text: Any = None) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        parser.CharacterDataHandler = text
        with self._archive.open(self._entries[part]) as stream:
            while block := stream.read(1 << 20):
                parser.Parse(block)
        parser.Parse(b"", True)

    def _elements(self, part: str, name: str) -> list[_Attributes]:
        """Returns the attributes of each element with this name."""
        found: list[_Attributes] = []

        def start(tag: str, attributes: _Attributes) -> None:
            if local_name(tag) == name:
                found.append(attributes)

        self._parse(part, start)
        return found

    def _shared_texts(self) -> SharedText:
        shared = SharedText()
        if "xl/sharedstrings.xml" in self._entries:
            self._parse("xl/sharedstrings.xml", shared.start, shared.text)
        return shared

    def scan(self, sheet: str) -> SheetScan:
        """Returns what the sheet's XML says. Raises `Unreadable` where the sheet is too large."""
        if sheet not in self._scans:
            scan = SheetScan(self._shared, self._awaits_calculation)
            self._parse(self._sheets[sheet], scan.start, scan.text)
            scan.finish_cell()
            _refuse_oversized(sheet, scan)
            self._scans[sheet] = scan
        return self._scans[sheet]


def _refuse_oversized(sheet: str, scan: SheetScan) -> None:
    if scan.shared_text > MOST_UNPACKED:
        raise _too_large()
    if scan.height * scan.width - scan.values > MOST_EMPTY_CELLS:
        raise Unreadable(
            f"the sheet {sheet} reaches row {scan.height:,} and column {scan.width:,}, "
            f"with over {MOST_EMPTY_CELLS:,} empty cells; delete the stray cells, "
            "set read.sheet to another, or save it as CSV",
            quoted=f"sheet {sheet}",
        )
