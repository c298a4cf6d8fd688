"""What an xlsx file would take in memory, found before it is parsed.

calamine holds a sheet as a full rectangle, and ends the process where that does not fit.
"""

import string
import zipfile
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from xml.parsers import expat

from dqgate.errors import Unreadable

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
            if _local(key) == "id" and link in targets
        }
        self._measured: set[str] = set()
        self._lengths = self._shared_lengths()
        if "xl/styles.xml" in self._entries:  # which tell dates from numbers
            self._parse("xl/styles.xml")

    def _parse(self, part: str, start: Any = None, text: Any = None) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.CharacterDataHandler = start, text
        with self._archive.open(self._entries[part]) as stream:
            while block := stream.read(1 << 20):
                parser.Parse(block)
        parser.Parse(b"", True)

    def _elements(self, part: str, name: str) -> list[_Attributes]:
        found: list[_Attributes] = []
        self._parse(part, lambda tag, its: found.append(its) if _local(tag) == name else None)
        return found

    def _shared_lengths(self) -> list[int]:
        lengths: list[int] = []

        def start(tag: str, _: _Attributes) -> None:
            if _local(tag) == "si":
                lengths.append(0)

        def text(piece: str) -> None:
            if lengths:
                lengths[-1] += len(piece)

        if "xl/sharedstrings.xml" in self._entries:
            self._parse("xl/sharedstrings.xml", start, text)
        return lengths

    def refuse_oversized(self, sheet: str) -> None:
        if sheet in self._measured:
            return
        self._measured.add(sheet)
        extent = _Extent(self._lengths.__getitem__)
        self._parse(self._sheets[sheet], extent.start, extent.text)
        if extent.shared_text > MOST_UNPACKED:
            raise _too_large()
        if extent.height * extent.width - extent.values > MOST_EMPTY_CELLS:
            raise Unreadable(
                f"the sheet {sheet} reaches row {extent.height:,} and column {extent.width:,}, "
                f"with over {MOST_EMPTY_CELLS:,} empty cells; delete the stray cells, "
                "set read.sheet to another, or save it as CSV"
            )


class _Extent:
    """How far a sheet's values reach. A cell with a style alone takes no room."""

    def __init__(self, shared_length: Callable[[int], int]) -> None:
        self.height = self.width = self.values = self.shared_text = 0
        self._shared_length = shared_length
        self._row = self._column = 0
        self._before = (0, 0)
        self._is_shared = self._in_index = False

    def start(self, tag: str, attributes: _Attributes) -> None:
        name = _local(tag)
        self._in_index = self._is_shared and name == "v"
        if name == "c":
            self._is_shared = attributes.get("t") == "s"
            self._column += 1  # where it does not say its place
            if place := attributes.get("r"):
                letters = place.rstrip(string.digits)
                self._row, self._column = int(place[len(letters) :]), _column_number(letters)
            if (self._row, self._column) <= self._before:  # one cell could hide another
                raise ValueError(f"the cells of row {self._row:,} are repeated or out of order")
            self._before = self._row, self._column
        elif name in ("v", "is"):
            self.values += 1
            self.height, self.width = max(self.height, self._row), max(self.width, self._column)
        elif name == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0

    def text(self, piece: str) -> None:
        if self._in_index and piece.isdecimal():
            self.shared_text += self._shared_length(int(piece))
        self._in_index = False


@lru_cache(maxsize=256)
def _local(name: str) -> str:
    return name.rpartition(":")[2]


@lru_cache(maxsize=16_384)
def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + string.ascii_uppercase.index(letter) + 1
    return number
