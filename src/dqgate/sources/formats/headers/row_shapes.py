"""Tells from its cells whether a row of text is a title, a header or data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Literal

from dqgate.columns import loose

Row = Sequence[str]
CellKind = Literal["missing", "text", "number", "date", "email"]
_VALUE_KINDS = ("number", "date", "email")

_MISSING = re.compile(r"(?i:null|nan|n/?a|#n/a|none|[-.]|)")
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][A-Za-z]{3}[- ]\d{2,4})"
    r"([T ]\d[\d:.+-]* ?(Z|[AP]M)?)?"
)
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}(]?[$€£]?\.?\d[\d.,:/' -]*([eE][-+]?\d+)?[%)]?")
_EMAIL = re.compile(r"[^@\s]+@[\w-]+\.[\w.-]+")
_YEAR = re.compile(r"(19|20)\d\d([-/]\d\d?)?")
_COMMENT = re.compile(r"#\s|##|sep=")
# The words with which exports label the facts that they put above a table.
_LABEL = re.compile(
    r"\b(account|as of|author|balance|created|currency|dataset|date|description|downloaded"
    r"|exported|frequency|from|generated|notes?|period|prepared|printed|records|report|rows"
    r"|series|source|title|to|units?|updated|version)\b",
    re.IGNORECASE,
)


def filled(row: Row) -> int:
    """Returns the number of cells that are not blank."""
    return sum(1 for cell in row if cell.strip())


def kind_of(cell: str) -> CellKind:
    cell = cell.strip()
    if _MISSING.fullmatch(cell):
        return "missing"
    if _DATE.fullmatch(cell):
        return "date"
    if _NUMBER.fullmatch(cell):
        return "number"
    return "email" if _EMAIL.fullmatch(cell) else "text"


def is_value(cell: str) -> bool:
    """Returns whether the cell is a number, a date or an e-mail address, which names seldom are."""
    return kind_of(cell) in _VALUE_KINDS


def column_kinds(rows: Sequence[Row], width: int) -> list[CellKind]:
    """Returns the most common kind of cell in each of the first `width` columns."""
    kinds: list[CellKind] = []
    for column in range(width):
        counts = Counter(kind_of(row[column]) for row in rows if column < len(row))
        del counts["missing"]
        kinds.append(counts.most_common(1)[0][0] if counts else "missing")
    return kinds


def fits_columns(row: Row, rows: Sequence[Row]) -> bool:
    """Returns whether each cell is of the kind that its column has in `rows`."""
    pairs = zip(map(kind_of, row), column_kinds(rows, len(row)), strict=True)
    return all(own == usual or "missing" in (own, usual) for own, usual in pairs)


def has_only_names(row: Row) -> bool:
    """Returns whether the row has no value, other than years or dates that follow a name."""
    cells = [cell.strip() for cell in row if cell.strip()]
    values = [cell for cell in cells if is_value(cell)]
    if not values:
        return True
    are_periods = all(_YEAR.fullmatch(cell) or kind_of(cell) == "date" for cell in values)
    return are_periods and len(set(values)) > 1 and not is_value(cells[0])


def is_evident_header(row: Row, below: Sequence[Row]) -> bool:
    """Returns whether the row has names only, and one of them stands above a column of values."""
    if not has_only_names(row):
        return False
    pairs = zip(map(kind_of, row), column_kinds(below, len(row)), strict=True)
    return any(own == "text" and usual in _VALUE_KINDS for own, usual in pairs)


def looks_like_data(row: Row, below: Sequence[Row]) -> bool:
    """Returns whether a supposed header has values, in the same columns as the rows below it."""
    values = {column: cell.strip() for column, cell in enumerate(row) if is_value(cell)}
    if not values or not fits_columns(row, below):
        return False
    if is_value(row[0]) or not all(_YEAR.fullmatch(cell) for cell in values.values()):
        return True
    # Years are names, unless their columns hold years too.
    cells = [other[column].strip() for other in below for column in values if column < len(other)]
    return 2 * sum(bool(_YEAR.fullmatch(cell)) for cell in cells) > len(cells)


def starts_like(row: Row, rows: Sequence[Row]) -> bool:
    """Returns whether the row's cell in the rows' first column is written as one of theirs is."""
    for at, cell in enumerate(row):
        if shapes := {_shape(other[at].strip()) for other in rows if at < len(other)} - {""}:
            return _shape(cell.strip()) in shapes
    return False


def has_numbers_as_names(row: Row) -> bool:
    return any(kind_of(cell) == "number" and not _YEAR.fullmatch(cell.strip()) for cell in row)


def numbers_its_columns(row: Row) -> bool:
    """Returns whether the row's values count up from 0 or 1, as pandas names columns."""
    values = [cell.strip() for cell in row if is_value(cell)]
    from_zero = [str(number) for number in range(len(values))]
    from_one = [str(number + 1) for number in range(len(values))]
    return values == from_zero or (values == from_one and len(values) > 1 and not is_value(row[0]))


def is_comment(row: Row) -> bool:
    return bool(_COMMENT.match(row[0]))


def is_a_fact(row: Row, header: Row) -> bool:
    """Returns whether a row above a header is a comment, a sentence, or a labelled value."""
    cells = _cells(row, header)
    return len(cells) < 2 or _is_labelled(cells)


def is_table_row(row: Row) -> bool:
    """Returns whether a row has cells of a table, and is no title, sentence or labelled value."""
    cells = _cells(row, ["a", "b"])
    return len(cells) > 2 or (len(cells) == 2 and not _is_labelled(cells))


def is_note(row: Row, kinds: Sequence[CellKind]) -> bool:
    """Returns whether a row has words where its columns, of these kinds, hold values."""
    pairs = [
        pair for pair in zip(map(kind_of, row), kinds, strict=False) if pair[1] in _VALUE_KINDS
    ]
    words = sum(own == "text" for own, _ in pairs)
    if words and kinds[0] in _VALUE_KINDS and _LABEL.search(row[0]):
        return True
    if not words or any(own == usual for own, usual in pairs):
        return kinds[0] == "date" and kind_of(row[0]) == "text" and not re.search(r"\d", row[0])
    return words > 1 or not row[0].strip() or _is_labelled(row)


def names_groups(row: Row, rows: Sequence[Row]) -> bool:
    """Returns whether a row has a few names with gaps between them, as above groups of columns."""
    last = max((column for column, cell in enumerate(row) if cell.strip()), default=0)
    has_gaps = any(not cell.strip() for cell in row[1:last])
    return has_gaps and not any(map(is_value, row)) and not fits_columns(row, rows)


def may_be_one_column(title: Row, header: Row, below: Sequence[Row]) -> bool:
    """Returns whether a supposed title may name one column, whose values hold the delimiter."""
    word = "".join(title).strip()
    if " " in word or word.startswith(("#", "sep=")) or is_evident_header(header, below):
        return False
    return word.islower() or all(cell.startswith(" ") for cell in header[1:])


def first_data_row(
    above: Sequence[Row], header: Row, below: Sequence[Row], wanted: frozenset[str]
) -> int | None:
    """Returns the position of the first row above a header that may be data, or else None.

    `wanted` has the loose names of the columns that the suite looks for.
    """
    names = wanted | {loose(cell) for cell in header}
    cells = [_cells(row, header) for row in above]
    maybe_data = []
    for at, row in enumerate(cells):
        is_just_above = at == len(above) - 1
        if _is_record(row, below) and not (is_just_above and names_groups(above[at], below)):
            maybe_data.append(at)
    for at, (row, following) in enumerate(pairwise(cells)):
        is_earlier_header = 2 * sum(loose(cell) in names for cell in row) > len(row)
        if is_earlier_header and (len(row) > 1 or following):
            maybe_data.append(at)
    for width, group in groupby(range(len(cells)), lambda at: len(cells[at])):
        block = list(group)
        rows = [cells[at] for at in block]
        if (width == 1 and _is_a_column(rows, below)) or (width == 2 and _are_not_facts(rows)):
            maybe_data.append(block[0])
    return min(maybe_data, default=None)


def _cells(row: Row, header: Row) -> list[str]:
    """Returns the filled cells. A comment has none, and a sentence or a merged title is one."""
    cells = [cell for cell in row if cell.strip()]
    if not cells or is_comment(cells):
        return []
    if len(set(cells)) == 1 and not is_value(cells[0]):
        # It may be a row of a table that has another delimiter.
        is_one_value = cells[0].rstrip().endswith(":") or ": " in cells[0]
        pieces = [cells[0]] if is_one_value else re.split(r"[,;\t|]", cells[0])
        cells = [piece for piece in pieces if piece.strip()]
    has_words = any(" " in cell.strip() and not is_value(cell) for cell in cells)
    is_spaced = all(cell.startswith(" ") for cell in cells[1:])
    header_is_spaced = all(cell.startswith(" ") for cell in header[1:])
    if has_words and is_spaced and not header_is_spaced and not is_value(cells[0]):
        return [",".join(cells)]
    return [cell.strip() for cell in cells]


def _is_labelled(cells: Row) -> bool:
    return cells[0].endswith(":") or bool(_LABEL.search(cells[0]))


def _is_record(cells: Row, below: Sequence[Row]) -> bool:
    """Returns whether one line, taken alone, may be a row of a table."""
    if not cells or cells[0].endswith(":"):
        return False
    if len(cells) == 1:
        return kind_of(cells[0]) in ("number", "email") and not _YEAR.fullmatch(cells[0])
    if len(cells) > 2 or is_value(cells[0]):
        return True
    return not _is_labelled(cells) and fits_columns(cells, below)


def _are_not_facts(rows: Sequence[Row]) -> bool:
    """Returns whether adjacent lines of two cells may be a table, and not labelled values."""
    kinds = [kind_of(row[1]) for row in rows]
    if len(rows) == 1:
        return kinds == ["number"] and not _is_labelled(rows[0])
    # In a table, the first line is a header or else of the same kind as the rest.
    is_mixed = kinds[0] in _VALUE_KINDS and bool(set(kinds[1:]) - {kinds[0], "missing"})
    return not is_mixed and not any(map(_is_labelled, rows[1:]))


def _is_a_column(rows: Sequence[Row], below: Sequence[Row]) -> bool:
    """Returns whether adjacent lines of one cell are a table of one column, and not titles."""
    lines = [row[0] for row in rows]
    first_cells = {row[0].strip() for row in below if row}
    words = [line for line in lines[1:] if " " not in line and re.search(r"\w", line)]
    shapes = set(map(_shape, first_cells))
    return (
        len(words) > 2
        or sum(map(is_value, lines)) > 1
        or any(_shape(word) in shapes for word in words)
        or any(line in first_cells for line in lines[1:])
    )


def _shape(text: str) -> str:
    """Returns the text with each run of capitals, small letters or digits as one: `Aa-9`."""
    return "".join(character for character, _ in groupby(map(_character_class, text)))


def _character_class(character: str) -> str:
    if character.isupper():
        return "A"
    if character.isalpha():
        return "a"
    return "9" if character.isdigit() else character
