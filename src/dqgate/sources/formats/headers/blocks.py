"""Finds the tables of a file that has several, for `read.block`.

Where it is in doubt whether some rows start a table, they belong to the one above. A wrong guess
then shows as a bad row, and drops none.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from dqgate.errors import Unreadable
from dqgate.sources.formats.headers import row_shapes
from dqgate.sources.formats.headers.finding import MOST_TITLE_ROWS
from dqgate.sources.formats.headers.row_shapes import Row, filled
from dqgate.sources.model import Reader
from dqgate.wording import counted

PlacedRow = tuple[range, Row]  # the lines of a row, from 0, and its cells
_DIGIT = re.compile(r"\d")


@dataclass
class _Run:
    """Rows with no blank one between them."""

    start: int
    is_set_apart: bool  # whether a blank row is above it
    stop: int = 0
    first_rows: list[Row] = field(default_factory=list)


def find_tables(rows: Iterable[PlacedRow], has_headers: bool = True) -> list[range]:
    """Returns the lines of each table, with the titles above it."""
    tables: list[range] = []
    header: Row = ()
    for run in _runs(rows):
        if own_header := _header_of(run, header, has_headers):
            tables.append(range(run.start if tables else 0, run.stop))
            header = own_header
        elif tables and _may_be_rows(run, header):
            tables[-1] = range(tables[-1].start, run.stop)
    return tables


def chosen_table(rows: Iterable[PlacedRow], unit: str, reader: Reader) -> range:
    """Returns the lines of the table that `read.block` names."""
    block = reader.options.block or 1
    tables = find_tables(rows, has_headers=reader.options.header_rows != 0)
    if block > len(tables):
        raise Unreadable(f"read.block is {block:,}, but it has {counted(len(tables), 'table')}")
    table = tables[block - 1]
    reader.note(
        f"read table {block:,} of {len(tables):,}, by read.block: "
        f"all but {unit}s {table.start + 1:,} to {table.stop:,} left out"
    )
    return table


def _runs(rows: Iterable[PlacedRow]) -> Iterator[_Run]:
    """Splits the rows at blank ones, and where a title or a header may follow the last value."""
    run = None
    above: Row = ()
    for lines, row in rows:
        text = "".join(row)
        is_blank = not text.strip()
        if run and (is_blank or (not _DIGIT.search(text) and _may_end(run, above, row))):
            yield run
            run = None
        if not is_blank:
            run = run or _Run(lines.start, is_set_apart=not filled(above))
            run.stop = lines.stop
            if len(run.first_rows) < MOST_TITLE_ROWS:
                run.first_rows.append(row)
        above = row
    if run:
        yield run


def _may_end(run: _Run, above: Row, row: Row) -> bool:
    if not any(map(row_shapes.is_value, above)) or not row_shapes.is_table_row(above):
        return False
    return filled(row) == 1 or len(row) != len(above) or row in run.first_rows


def _header_of(run: _Run, earlier: Row, has_headers: bool) -> Row | None:
    """Returns the first row of the table that the run starts, or None if it starts none."""
    rows = run.first_rows
    wide = [at for at, row in enumerate(rows) if filled(row) > 1 or (len(row) == 2 and not row[0])]
    in_table = [at for at in wide if row_shapes.is_table_row(rows[at])]
    if not in_table:
        return None
    # A header such as `date,amount` can pass for a labelled value.
    at = in_table[0] - 1 if in_table[0] - 1 in wide and has_headers else in_table[0]
    if in_table[0] != at and not row_shapes.is_evident_header(rows[at], rows[at + 1 :]):
        at = in_table[0]
    row, below = rows[at], rows[at + 1 :]
    if not has_headers:
        return row if run.is_set_apart else None
    if not below:
        return None
    if not earlier:
        return row
    if not row_shapes.has_only_names(row):
        return None
    stands_out = row == earlier or len(row) != len(earlier)
    return row if stands_out or row_shapes.is_evident_header(row, below) else None


def _may_be_rows(run: _Run, header: Row) -> bool:
    """Returns whether a run without a header may hold more rows of the table above it."""
    if not run.is_set_apart:
        return True
    for row in run.first_rows:
        is_as_wide = len(row) == len(header) and filled(row) > 1
        if is_as_wide or row_shapes.is_table_row(row) or any(map(row_shapes.is_value, row)):
            return True
    return False
