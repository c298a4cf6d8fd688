"""Finds the delimiter and the header of delimited text, from its first lines."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from dqgate.errors import Unreadable
from dqgate.sources.formats.delimited.parsing import (
    BACKSLASH,
    LONGEST_LINE,
    parses,
    placed_rows,
    with_doubled_quotes,
)
from dqgate.sources.formats.headers import margins
from dqgate.sources.formats.headers.blocks import chosen_table
from dqgate.sources.formats.headers.finding import (
    SAMPLED_ROWS,
    Header,
    agreement,
    column_names,
    find_header,
    rows_below,
)
from dqgate.sources.formats.headers.naming import Aliases, name_columns
from dqgate.sources.formats.headers.row_shapes import Row
from dqgate.sources.formats.headers.sample import Sample
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.model import Reader

USUAL_DELIMITERS = ",;\t|"
_FILLED = re.compile(rf"[^\s{USUAL_DELIMITERS}]")
_RULE = re.compile(r"[-=+|,;\t ]*(-{3}|={3})[-=+|,;\t ]*")


@dataclass(frozen=True)
class Layout:
    """Where the header and the rows of a delimited file are."""

    delimiter: str
    names: list[str]
    aliases: list[Aliases]  # of each column
    above: int  # lines above the header
    data_starts: int  # lines above the first row, with the header and any notes under it
    data_ends: int | None = None  # lines up to the last row, where more follow
    has_backslashes: bool = False  # whether a quote within quotes follows a backslash

    def data_lines(self, lines: Iterable[str]) -> Iterator[str]:
        """Returns the lines of the rows among all of the file, with their quotes doubled."""
        return self.unescaped(islice(lines, self.data_starts, self.data_ends))

    def unescaped(self, lines: Iterator[str]) -> Iterator[str]:
        """Returns the lines with doubled quotes in place of any backslash escapes."""
        return with_doubled_quotes(lines, self.delimiter) if self.has_backslashes else lines


@dataclass(frozen=True)
class _Split:
    """The first lines of a file, split at one delimiter."""

    delimiter: str
    rows: list[Row]
    # How many lines are above each row, and then the total. Skipped lines are not counted.
    starts: list[int]
    header: Header

    @property
    def header_cells(self) -> Row:
        return self.rows[self.header.position]

    def rank(self, reader: Reader) -> tuple[float, ...]:
        """Returns a sort key that is higher for a likelier delimiter."""
        position = self.header.position
        width = len(self.header_cells)
        known = reader.known(column_names(self.header_cells))
        # Eurostat puts commas between the parts of a key, and tabs between the columns.
        cells = self.header_cells
        is_tabbed = self.delimiter == "\t" and all(
            cell and cell == cell.strip(USUAL_DELIMITERS) for cell in cells
        )
        return known, width > 1, agreement(self.rows, position), -position, is_tabbed, width


def find_layout(text: TextFile, reader: Reader) -> Layout | None:
    """Returns the layout, or None for a blank file. Raises `Unreadable` if it is in doubt."""
    start, end = reader.options.skip or 0, None
    head = _head(text, start, end)
    if re.match(r"\s*<(!doctype|html|\?xml)", "".join(head.lines[:5]), re.IGNORECASE):
        raise Unreadable("it is a web page or XML, not a table", head.excerpt)
    split = _choose_split(head.lines, reader)
    if split and reader.options.block:
        table = _block(text, split.delimiter, reader)
        start, end = max(start, table.start), table.stop
    footer: list[str] = []
    if split and reader.options.skip_footer:
        end, footer = _footer(text, end, reader.options.skip_footer)
    if end is not None:
        head = _head(text, start, end)
        split = _choose_split(head.lines, reader)
    if split is None:
        _refuse_skipping_all(text, reader)
        return None
    layout = _layout(head, split, end, reader)
    if footer:
        rows = [row for _, row in placed_rows(footer, split.delimiter)]
        margins.note_footer(rows, rows_below(split.rows, split.header.position), "line", reader)
    return replace(layout, has_backslashes=_has_backslashes(text, layout, reader))


def _layout(head: "_Head", split: _Split, end: int | None, reader: Reader) -> Layout:
    """Names the columns, and finds the first row under the header and its notes."""
    sample = Sample(split.rows, [head.start + start + 1 for start in split.starts], "line")
    if reader.options.header_rows != 0 and not reader.known(column_names(split.header_cells)):
        _refuse_other_text(head, split.starts[split.header.position + 1], reader)
    naming = name_columns(sample, split.header, reader)
    below = split.starts[naming.rows.stop] + (reader.options.skip_after_header or 0)
    next_line = head.lines[below] if below < len(head.lines) else ""
    if naming.rows and len(naming.names) > 1 and _RULE.fullmatch(next_line.strip()):
        reader.note(f"the dashed rule on line {head.start + below + 1} left out")
        below += 1
    margins.note_top(sample, naming, head.start + below + 1, reader)
    above = head.start + split.starts[naming.rows.start]
    data_starts = head.start + below if end is None else min(head.start + below, end)
    return Layout(split.delimiter, naming.names, naming.aliases, above, data_starts, end)


def _block(text: TextFile, delimiter: str, reader: Reader) -> range:
    with text.stream() as stream:
        return chosen_table(
            placed_rows(_unescaped(stream, delimiter, reader), delimiter), "line", reader
        )


def _unescaped(lines: Iterable[str], delimiter: str, reader: Reader) -> Iterable[str]:
    return with_doubled_quotes(lines, delimiter) if reader.options.escape == BACKSLASH else lines


def _footer(text: TextFile, end: int | None, count: int) -> tuple[int, list[str]]:
    """Returns where a footer of `count` lines starts, and those of them that are not blank.

    It ends with the last line that is not blank.
    """
    with text.stream() as stream:
        numbered = enumerate(islice(stream, end), 1)
        last = deque(((number, line) for number, line in numbered if _is_filled(line)), count)
    start = max(last[-1][0] - count, 0) if last else 0
    return start, [line for number, line in last if number > start]


def _refuse_skipping_all(text: TextFile, reader: Reader) -> None:
    """Raises `Unreadable` if the file has text, since a setting has then left all of it out."""
    if not _head(text, 0, None).lines:
        return
    for key in ("skip_footer", "skip"):
        if lines := getattr(reader.options, key):
            raise Unreadable(f"read.{key} is {lines:,}, which leaves no line for the header")


def _has_backslashes(text: TextFile, layout: Layout, reader: Reader) -> bool:
    """Returns whether `read.escape` says so, or else whether the file parses in no other way."""
    if reader.options.escape or not text.has_escaped_quote:
        return reader.options.escape == BACKSLASH

    def parses_as(candidate: Layout) -> bool:
        with text.stream() as stream:
            return parses(candidate.data_lines(stream), layout.delimiter, len(layout.names))

    if parses_as(layout) or not parses_as(replace(layout, has_backslashes=True)):
        return False
    reader.note("read with a backslash before quotes, as it parses in no other way")
    return True


@dataclass(frozen=True)
class _Head:
    """The lines in which the header is looked for."""

    start: int  # how many lines are above them
    lines: list[str]

    @property
    def excerpt(self) -> str:
        return " ".join("".join(self.lines).split())


def _head(text: TextFile, start: int, end: int | None) -> _Head:
    """Returns the first lines between `start` and `end`, from the first that is not blank."""
    with text.stream() as stream:
        lines = islice(iter(lambda: stream.readline(LONGEST_LINE), ""), start, end)
        for above, line in enumerate(lines, start):
            if _is_filled(line):
                return _Head(above, [line, *islice(lines, SAMPLED_ROWS - 1)])
    return _Head(start, [])


def _is_filled(line: str) -> bool:
    """Returns whether a line holds more than blanks and delimiters."""
    return bool(_FILLED.search(line))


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
    delimiters = reader.options.delimiter or USUAL_DELIMITERS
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
    placed = list(placed_rows(_unescaped(lines, delimiter, reader), delimiter))
    rows = [row for _, row in placed]
    starts = [0, *(own_lines.stop for own_lines, _ in placed)]
    header = find_header(rows, reader)
    return _Split(delimiter, rows, starts, header) if header else None
