"""Splits lines of delimited text into rows, with either way to write a quote within quotes."""

import csv
import re
from collections.abc import Iterable, Iterator

from dqgate.errors import Unreadable
from dqgate.sources.formats.headers.blocks import PlacedRow

LONGEST_LINE = 2_000_000
BACKSLASH = "\\"
_ESCAPED = re.compile(r'\\(["\\])')


def placed_rows(lines: Iterable[str], delimiter: str, first: int = 0) -> Iterator[PlacedRow]:
    """Yields each row with its lines. `first` is the position of the first line in its file."""
    parser = csv.reader(lines, delimiter=delimiter)
    start = first
    try:
        for row in parser:
            yield range(start, first + parser.line_num), row
            start = first + parser.line_num
    except csv.Error:
        raise Unreadable(f"a field is longer than {LONGEST_LINE:,} characters") from None


def with_doubled_quotes(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    r"""Rewrites `\"` as `""` and `\\` as `\` within quotes. Each line gives one line.

    The `escapechar` of the csv module would also drop the backslash of `C:\temp`.
    """
    quoted = re.compile(rf'(?s)((?:^|{re.escape(delimiter)})")((?:[^"\\]|\\.|"")*+)("?)')
    is_open = False

    def rewritten(found: re.Match[str]) -> str:
        nonlocal is_open
        start, text, end = found.groups()
        is_open = not end
        return start + _ESCAPED.sub(lambda one: '""' if one[1] == '"' else BACKSLASH, text) + end

    for line in lines:
        if is_open:
            yield quoted.sub(rewritten, f'"{line}')[1:]
        else:
            yield quoted.sub(rewritten, line) if '"' in line else line


def parses(lines: Iterable[str], delimiter: str, width: int) -> bool:
    """Returns whether every quote is in its place, and each row has this many cells."""
    rows = csv.reader(lines, delimiter=delimiter, strict=True)
    try:
        return all(len(row) == width or not "".join(row).strip() for row in rows)
    except csv.Error:
        return False
