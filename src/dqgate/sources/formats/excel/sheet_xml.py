"""What the XML of a sheet says about its cells: its extent, and what calamine does not report."""

import re
import string
from functools import lru_cache

Cell = tuple[int, int]  # row and column, from 0
Area = tuple[Cell, Cell]  # the first and the last cell of a rectangle
_Attributes = dict[str, str]
# A double is written with at most 17 digits, and holds any whole number of 15.
_MORE_THAN_A_DOUBLE = re.compile(r"-?(\d{16,}|[0.]*[1-9](\.?\d){17,}([eE][-+]?\d{1,3})?)")
_VISIBLE = re.compile(r"\S")
_ESCAPE = re.compile(r"_x[0-9A-Fa-f]{4}_")  # as in `_x000D_`, for a carriage return


class SharedText:
    """The length of each of a workbook's shared strings, and which of them are not blank."""

    def __init__(self) -> None:
        self.lengths: list[int] = []
        self.visible: list[bool] = []

    def start(self, tag: str, _: _Attributes) -> None:
        if local_name(tag) == "si":
            self.lengths.append(0)
            self.visible.append(False)

    def text(self, piece: str) -> None:
        if self.lengths:
            self.lengths[-1] += len(piece)
            self.visible[-1] = self.visible[-1] or _is_visible(piece)


class SheetScan:
    """Collects facts on a sheet from the events of an XML parser. Empty cells are ignored."""

    def __init__(self, shared: SharedText, awaits_calculation: bool) -> None:
        self.height = 0
        self.width = 0
        self.values = 0  # how many cells have a value or a formula
        self.shared_text = 0  # the characters of shared strings, counted for each cell with one
        self.rows_with_values: set[int] = set()
        self.merged: list[Area] = []  # calamine reports these, also of an old xls file.
        self.errors: list[Cell] = []
        self.long_numbers: dict[Cell, str] = {}
        self._shared = shared
        self._awaits_calculation = awaits_calculation
        self._without_result: list[Cell] = []
        self._zero_results: list[Cell] = []
        self._has_other_results = False
        self._row = self._column = 0  # from 1, as the XML has them
        self._cell: Cell = (-1, -1)
        self._type = self._content = self._element = ""
        self._has_formula = self._has_value = False

    @property
    def uncomputed(self) -> list[Cell]:
        """The formulas that have no result.

        XlsxWriter stores 0 for each, and asks for the workbook to be calculated when it is opened.
        """
        if self._awaits_calculation and not self._has_other_results:
            return self._without_result + self._zero_results
        return self._without_result

    def start(self, tag: str, attributes: _Attributes) -> None:
        """Handles an element: `c` is a cell, `v` or `is` its value, and `f` its formula."""
        name = local_name(tag)
        self._element = name
        if name == "c":
            self.finish_cell()
            self._type = attributes.get("t", "n")
            self._column += 1  # A cell that does not say its place follows the last.
            if place := attributes.get("r"):
                letters = place.rstrip(string.digits)
                self._row = int(place.removeprefix(letters))
                self._column = _column_number(letters)
            cell = (self._row - 1, self._column - 1)
            if cell <= self._cell:  # One cell could then hide another.
                raise ValueError(f"the cells of row {self._row:,} are repeated or out of order")
            self._cell = cell
        elif name in ("v", "is", "f") and self._type:
            if not (self._has_value or self._has_formula):
                self.values += 1
            if name == "f":
                self._has_formula = True
            else:
                self._has_value = True
            self.height = max(self.height, self._row)
            self.width = max(self.width, self._column)
        elif name == "row":
            self.finish_cell()
            self._row = int(attributes.get("r", self._row + 1))
            self._column = 0
        elif name == "extLst":  # It has `f` elements that are not formulas of cells.
            self.finish_cell()

    def text(self, piece: str) -> None:
        if self._element in ("v", "t") and self._type:
            self._content += piece

    def finish_cell(self) -> None:
        """Records the cell that was last started, if that is still to be done."""
        content = self._content.strip()
        if self._has_formula:
            self._record_formula(content)
        if content:
            self._record_value(content)
        self._type = self._content = ""
        self._has_formula = self._has_value = False

    def _record_formula(self, result: str) -> None:
        is_empty_text = self._type == "str" and self._has_value
        if not result and not is_empty_text:
            self._without_result.append(self._cell)
        elif result == "0":
            self._zero_results.append(self._cell)
        else:
            self._has_other_results = True

    def _record_value(self, content: str) -> None:
        """Records a cell of type `n` (number), `s` (shared string), `e` (error) or another."""
        is_visible = True
        if self._type == "n":
            if len(content) > 15 and _MORE_THAN_A_DOUBLE.fullmatch(content):
                self.long_numbers[self._cell] = content
        elif self._type == "s":
            self.shared_text += self._shared.lengths[int(content)]
            is_visible = self._shared.visible[int(content)]
        elif self._type == "e":
            self.errors.append(self._cell)
            is_visible = False
        else:
            is_visible = _is_visible(content)
        if is_visible:
            self.rows_with_values.add(self._cell[0])


def _is_visible(text: str) -> bool:
    return bool(_VISIBLE.search(_ESCAPE.sub("", text)))


def cell_name(cell: Cell) -> str:
    """Returns a cell's place as a spreadsheet shows it, such as `B2`."""
    row, column = cell
    letters = ""
    number = column + 1
    while number:
        number, letter = divmod(number - 1, 26)
        letters = string.ascii_uppercase[letter] + letters
    return f"{letters}{row + 1}"


@lru_cache(maxsize=256)
def local_name(name: str) -> str:
    return name.rpartition(":")[2]


@lru_cache(maxsize=16_384)
def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + string.ascii_uppercase.index(letter) + 1
    return number
