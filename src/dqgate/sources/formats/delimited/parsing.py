"""Splits lines of delimited text into rows, with either way to write a quote within quotes."""

import csv
import glob
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dqgate.errors import Unreadable
from dqgate.sources.formats.headers.blocks import PlacedRow
from dqgate.sql import literal, literals

LONGEST_LINE = 2_000_000
BACKSLASH = "\\"
_ESCAPED = re.compile(r'\\(["\\])')


def read_csv_sql(paths: Iterable[Path], delimiter: str, width: int, rejects: bool = False) -> str:
    """Returns the call by which DuckDB reads each cell below a file's first line as text.

    With `rejects`, a line that does not parse goes to the table `reject_errors`.
    """
    files = literals(glob.escape(str(path)) for path in paths)
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
    return (
        f"read_csv([{files}], auto_detect = false, header = true, delim = {literal(delimiter)}, "
        f"quote = '\"', escape = '\"', comment = '', columns = {{{columns}}}, "
        "compression = 'none', hive_partitioning = false, allow_quoted_nulls = false, "
        f"store_rejects = {rejects}, max_line_size = {LONGEST_LINE})"
    )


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
