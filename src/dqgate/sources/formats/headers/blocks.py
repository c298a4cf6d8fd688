"""Finds the tables of a file that has several, for `read.block`.

Where it is in doubt whether some rows start a table, they belong to the one above. A wrong guess
then shows as a bad row, and drops none.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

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


class _Top(NamedTuple):
    """The first rows of what may be a table."""

    titles: list[Row]
    header: Row
    rows: list[Row]


def find_tables(rows: Iterable[PlacedRow], has_headers: bool = True) -> list[range]:
    """Returns the lines of each table, with the titles above it."""
    tables: list[range] = []
    top: _Top | None = None
    for run in _runs(rows):
        own_top = _top_of(run, has_headers)
        if own_top and (top is None or not has_headers or _is_another_table(own_top, top)):
            tables.append(range(run.start if tables else 0, run.stop))
            top = own_top
        elif top and _may_be_rows(run, top):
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
    if not row_shapes.is_table_row(above):
        return False
    if not any(map(row_shapes.is_value, above)):
        return len(row) != len(above) and filled(row) > 2
    return filled(row) == 1 or len(row) != len(above) or row in run.first_rows


def _top_of(run: _Run, has_headers: bool) -> _Top | None:
    """Returns the run as the top of a table, or None if it cannot be one."""
    rows = run.first_rows
    wide = [at for at, row in enumerate(rows) if filled(row) > 1 or (len(row) == 2 and not row[0])]
    in_table = [at for at in wide if row_shapes.is_table_row(rows[at])]
    if not in_table:
        return None
    at = in_table[0]
    if not has_headers:
        return _Top(rows[:at], rows[at], rows[at:]) if run.is_set_apart else None
    # A header such as `date,amount` can pass for a labelled value.
    if at - 1 in wide and row_shapes.is_evident_header(rows[at - 1], rows[at:]):
        at -= 1
    return _Top(rows[:at], rows[at], rows[at + 1 :]) if rows[at + 1 :] else None


def _is_another_table(top: _Top, earlier: _Top) -> bool:
    """Returns whether a supposed header cannot be a row of the earlier table, with bad values."""
    header = top.header
    if header == earlier.header:
        return True
    if not header[0].strip() and not earlier.header[0].strip():
        header = ["name", *header[1:]]  # Years may follow the blank cell above an index.
        if row_shapes.has_only_names(header) and top.titles:
            return True
    if not row_shapes.has_only_names(header):
        return False
    if len(earlier.header) not in (len(header), len(top.rows[0])):
        return True
    if not row_shapes.is_evident_header(header, top.rows):
        return False
    shares_a_name = any(cell.strip() and cell in earlier.header for cell in header)
    lines = [*top.titles, header]
    return shares_a_name or not all(row_shapes.starts_like(one, earlier.rows) for one in lines)


def _may_be_rows(run: _Run, top: _Top) -> bool:
    """Returns whether a run without a header may hold more rows of the table above it."""
    if not run.is_set_apart:
        return True
    for row in run.first_rows:
        is_as_wide = len(row) == len(top.header)
        if is_as_wide and (filled(row) > 1 or row_shapes.starts_like(row, top.rows)):
            return True
        if row_shapes.is_table_row(row) or any(map(row_shapes.is_value, row)):
            return True
    return False
