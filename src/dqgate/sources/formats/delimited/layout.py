"""Finds the delimiter and the header of delimited text, from its first lines."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from dqgate.errors import Unreadable
from dqgate.sources.formats.headers.finding import (
    SAMPLED_ROWS,
    Header,
    accept_header,
    agreement,
    column_names,
    find_header,
)
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.model import Reader

LONGEST_LINE = 2_000_000
_DELIMITERS = ",;\t|"
_RULE = re.compile(r"[-=+|,;\t ]*(-{3}|={3})[-=+|,;\t ]*")


@dataclass(frozen=True)
class Layout:
    """Where the header and the rows of a delimited file are."""

    delimiter: str
    names: list[str]
    above: int  # lines above the header
    data_starts: int  # lines above the first row, with the header and any rule under it


@dataclass(frozen=True)
class _Split:
    """The first lines of a file, split at one delimiter."""

    delimiter: str
    rows: list[list[str]]
    # How many lines are above each row, and then the total. Skipped lines are not counted.
    starts: list[int]
    header: Header

    @property
    def header_cells(self) -> list[str]:
        return self.rows[self.header.position]

    def rank(self, reader: Reader) -> tuple[float, ...]:
        """Returns a sort key that is higher for a likelier delimiter."""
        position = self.header.position
        width = len(self.header_cells)
        known = reader.known(column_names(self.header_cells))
        return known, width > 1, agreement(self.rows, position), -position, width


def find_layout(text: TextFile, reader: Reader) -> Layout | None:
    """Returns the layout, or None for a blank file. Raises `Unreadable` if it is in doubt."""
    skip = reader.options.skip or 0
    with text.stream() as stream:
        lines = iter(lambda: stream.readline(LONGEST_LINE), "")
        skipped_text = sum(1 for line in islice(lines, skip) if line.strip())
        head = _head(lines)
    if re.match(r"\s*<(!doctype|html|\?xml)", "".join(head.lines[:5]), re.IGNORECASE):
        raise Unreadable("it is a web page or XML, not a table", head.excerpt)
    split = _choose_split(head.lines, reader)
    if split is None:
        if skipped_text:
            raise Unreadable(f"read.skip is {skip:,}, which leaves no line for the header")
        return None
    skip += head.blank_lines
    names = column_names(split.header_cells)
    position = split.header.position
    below = split.starts[position + 1]
    next_line = head.lines[below] if below < len(head.lines) else ""
    if len(names) > 1 and _RULE.fullmatch(next_line.strip()):
        reader.note(f"the dashed rule on line {skip + below + 1} left out")
        below += 1
    if not reader.known(names):
        _refuse_other_text(head, below, reader)
    numbers = [skip + start + 1 for start in split.starts]
    accept_header(split.rows, split.header, numbers, "line", reader)
    return Layout(split.delimiter, names, skip + split.starts[position], skip + below)


@dataclass(frozen=True)
class _Head:
    """The lines in which the header is looked for."""

    blank_lines: int  # above them
    lines: list[str]

    @property
    def excerpt(self) -> str:
        return " ".join("".join(self.lines).split())


def _head(lines: Iterable[str]) -> _Head:
    """Returns the first lines, from the first that holds more than blanks and delimiters."""
    lines = iter(lines)
    for blank_lines, line in enumerate(lines):
        if re.search(rf"[^\s{_DELIMITERS}]", line):
            return _Head(blank_lines, [line, *islice(lines, SAMPLED_ROWS - 1)])
    return _Head(0, [])


def _refuse_other_text(head: _Head, data_starts: int, reader: Reader) -> None:
    """Raises `Unreadable` where text without the suite's columns is a known kind of non-table."""
    if reader.wanted and not any(line.strip() for line in head.lines[data_starts:]):
        message = "it has no rows, and no header that names a column of the suite"
        raise Unreadable(message, head.excerpt)
    spaced = (re.split(r" {2,}", line.strip()) for line in head.lines)
    if not reader.options.delimiter and any(reader.known(cells) > 1 for cells in spaced):
        raise Unreadable(
            "its columns are lined up with spaces (fixed width), which dqgate does not read. "
            "Use a delimited form of the data, such as EDGAR's master.idx"
        )


def _choose_split(lines: list[str], reader: Reader) -> _Split | None:
    """Returns the lines split at the likeliest delimiter, or None where all are blank."""
    delimiters = reader.options.delimiter or _DELIMITERS
    sample = "".join(lines)
    best = _best_split(
        lines, [delimiter for delimiter in delimiters if delimiter in sample], reader
    )
    if not best or reader.known(best.header_cells) < 2:  # It may be a single column.
        best = _best_split(lines, delimiters, reader)
    return best


def _best_split(lines: list[str], delimiters: Iterable[str], reader: Reader) -> _Split | None:
    splits = (_split(lines, delimiter, reader) for delimiter in delimiters)
    return max(filter(None, splits), key=lambda split: split.rank(reader), default=None)


def _split(lines: list[str], delimiter: str, reader: Reader) -> _Split | None:
    parser = csv.reader(lines, delimiter=delimiter)
    rows = []
    starts = [0]
    try:
        for row in parser:
            rows.append(row)
            starts.append(parser.line_num)
    except csv.Error:
        raise Unreadable(f"a field is longer than {LONGEST_LINE:,} characters") from None
    header = find_header(rows, reader)
    return _Split(delimiter, rows, starts, header) if header else None
