"""Finds the `read` setting that would leave out the lines of a delimited file that are no rows."""

import csv
from dataclasses import replace

from dqgate.sources.formats.delimited.layout import Layout
from dqgate.sources.formats.delimited.parsing import parses, placed_rows
from dqgate.sources.formats.headers import margins
from dqgate.sources.formats.headers.blocks import find_tables
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.model import Reader
from dqgate.wording import counted, read_flag, read_setting

_MOST_BYTES_SEARCHED = 5_000_000  # for more tables, in a file that does parse


def fix_for_bad_lines(text: TextFile, layout: Layout, reader: Reader) -> str:
    """Returns a sentence on what to do about lines that do not parse."""
    try:
        return _fix_by_layout(text, layout, reader)
    except UnicodeError:  # No setting of the layout helps with bytes that are not text.
        return "Mend the file, or give its encoding"


def _fix_by_layout(text: TextFile, layout: Layout, reader: Reader) -> str:
    options = reader.options
    width = len(layout.names)
    if not options.escape:
        with text.stream() as stream:
            lines = replace(layout, has_backslashes=True).data_lines(stream)
            if parses(lines, layout.delimiter, width):
                setting = read_setting("escape", "backslash")
                return f"If a backslash stands before its quotes, set {setting}"
    other_header = (
        f"if the header is not line {layout.above + 1}, split at {layout.delimiter!r}, set "
        f"read.skip or read.delimiter (as in {read_flag('skip', layout.above + 1)})"
    )
    if not options.block and (tables := _count_tables(text, layout)) > 1:
        setting = read_setting("block", 1)
        return (
            f"It seems to hold {tables:,} tables, so choose one with {setting}; or if the header "
            f"is not line {layout.above + 1}, set read.skip"
        )
    good, bad = _extents(text, layout)
    if good and bad and bad.start >= good.stop:
        lines_left = bad.stop - bad.start + (options.skip_footer or 0)
        trailer = f"if it ends in a trailer of {counted(lines_left, 'line')}"
        return f"Mend the file, or {trailer}, set {read_setting('skip_footer', lines_left)}"
    if good and bad and bad.stop <= good.start:
        notes = bad.stop - layout.data_starts + (options.skip_after_header or 0)
        setting = read_setting("skip_after_header", notes)
        return f"Mend the file, or if notes follow the header, set {setting}; {other_header}"
    return f"Mend the file, or {other_header}"


def advise_on_trailer(text: TextFile, layout: Layout, reader: Reader) -> None:
    """Notes a trailer that is read as a row, since it is as wide as the rows are."""
    if layout.data_ends is not None or len(layout.names) == 1:
        return
    last_row = next(csv.reader([text.last_line()], delimiter=layout.delimiter), [])
    margins.advise_on_last_row(last_row, "line", reader)


def advise_on_blank_lines(text: TextFile, layout: Layout, reader: Reader) -> None:
    """Notes more tables in a small file that has blank lines between its rows."""
    if not reader.options.block and text.path.stat().st_size <= _MOST_BYTES_SEARCHED:
        margins.advise_on_tables(_count_tables(text, layout), reader)


def _count_tables(text: TextFile, layout: Layout) -> int:
    with text.stream() as stream:
        return len(find_tables(placed_rows(layout.unescaped(stream), layout.delimiter)))


def _extents(text: TextFile, layout: Layout) -> tuple[range, range]:
    """Returns the lines from the first to the last row of the header's width, and of any other."""
    extents = {True: range(0), False: range(0)}
    with text.stream() as stream:
        rows = placed_rows(layout.data_lines(stream), layout.delimiter, layout.data_starts)
        for lines, row in rows:
            if "".join(row).strip():
                fits = len(row) == len(layout.names)
                extents[fits] = range((extents[fits] or lines).start, lines.stop)
    return extents[True], extents[False]
