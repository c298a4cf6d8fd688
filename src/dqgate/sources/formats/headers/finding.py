"""Finds the header of a table that people have put titles, notes and blank rows above."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from dqgate.sources.formats.headers import row_shapes
from dqgate.sources.formats.headers.row_shapes import Row, filled, is_value
from dqgate.sources.limits import refuse_too_wide
from dqgate.sources.model import Reader

MOST_TITLE_ROWS = 50
SAMPLED_ROWS = 3 * MOST_TITLE_ROWS  # from the top of a file, to find its header
_COMPARED_ROWS = 20  # below a header, to tell what its columns hold


@dataclass(frozen=True)
class Header:
    """A header among some rows."""

    position: int
    data_above: int | None = None  # the position of a row above it that may be data

    def moved(self, rows: int) -> "Header":
        """Returns the same header among rows that start so many earlier."""
        data_above = None if self.data_above is None else self.data_above + rows
        return Header(self.position + rows, data_above)


def find_header(rows: Sequence[Row], reader: Reader) -> Header | None:
    """Returns the header of these rows, or None where all are blank.

    The shape of the rows decides. The suite's column names only raise or settle a doubt, so a
    new check may lead to a refusal, but not to another header.
    """
    positions = [position for position, row in enumerate(rows) if filled(row)]
    if not positions:
        return None
    header = positions[0]
    if reader.options.skip is not None or reader.options.header_rows == 0:
        return Header(header)
    widest = _width(rows[header])
    for position in positions[1:]:
        row = rows[position]
        current = rows[header]
        refuse_too_wide(len(row))
        is_wider = _width(row) > widest
        widest = max(widest, _width(row))
        if _width(row) < 2 or (not is_wider and position > MOST_TITLE_ROWS):
            continue
        known = reader.known(row)
        fits_the_suite_better = known > reader.known(current)
        if not _may_start_a_table(rows, position, header, is_wider):
            is_mostly_known = 2 * known > filled(row)
            if fits_the_suite_better and is_mostly_known and filled(row) >= filled(current):
                return Header(position, data_above=header)
            continue
        data_above = _data_above(rows, position, header, reader)
        if data_above is None:
            header = position
            continue
        # Otherwise the earlier header stays, and this row is one of its rows.
        stands_out = _width(current) == 1 or not filled(rows[position - 1])
        if fits_the_suite_better or (is_wider and stands_out):
            return Header(position, data_above)
    return Header(header)


def _data_above(rows: Sequence[Row], position: int, header: int, reader: Reader) -> int | None:
    """Returns the position of a row that is lost if the header moves down to `position`."""
    row = rows[position]
    current = rows[header]
    below = rows_below(rows, position)
    found = row_shapes.first_data_row(rows[:position], row, below, reader.wanted)
    if found is not None:
        return found
    if position > MOST_TITLE_ROWS:
        return header
    if _width(current) > 1:
        return header if reader.known(current) > reader.known(row) else None
    if position == header + 1 and not reader.known(row):
        return header if row_shapes.may_be_one_column(current, row, below) else None
    return None


def _width(row: Row) -> int:
    """Returns the number of filled cells. A merged title, or a comment with commas, counts once."""
    cells = [cell for cell in row if cell.strip()]
    is_prose = row_shapes.is_comment(row) and len(row[0].split()) > 2
    if is_prose and all(cell.startswith(" ") for cell in cells[1:]):
        return 1
    return 1 if len(set(cells)) == 1 else len(cells)


def _may_start_a_table(rows: Sequence[Row], position: int, header: int, is_wider: bool) -> bool:
    """Returns whether the row at `position` could be the header, in place of `header`."""
    row = rows[position]
    current = rows[header]
    is_set_apart = not filled(rows[position - 1])
    between = rows[header + 1 : position + 1]
    is_ragged = any(len(other) != len(current) and filled(other) for other in between)
    below = rows_below(rows, position)
    if not is_ragged and not is_set_apart and _may_have_unnamed_columns(current):
        return row_shapes.names_groups(current, below) and row_shapes.is_evident_header(row, below)
    if not is_wider and not is_ragged:
        is_below_a_fact = is_set_apart and row_shapes.is_a_fact(current, row)
        return is_below_a_fact and row_shapes.is_evident_header(row, below)
    fits_below = not below or agreement(rows, position) > 0.5
    if not is_wider:
        return fits_below and row_shapes.has_only_names(row)
    if row_shapes.has_only_names(row):
        return fits_below or row_shapes.is_evident_header(row, below)
    # Under a line of one cell, `1,5` is a number with a decimal comma.
    return _width(current) == 1 and fits_below and not is_value(row[0])


def _may_have_unnamed_columns(row: Row) -> bool:
    """Returns whether a row with blank cells may be a header, rather than a padded title."""
    if _width(row) == 1:
        return filled(row) == 1 and len(row) == 2 and not row[0].strip()  # a pandas index
    if row_shapes.is_comment(row) and filled(row) < len(row):
        return False
    return not any(cell.rstrip().endswith(":") or is_value(cell) for cell in row)


def rows_below(rows: Sequence[Row], header: int) -> list[Row]:
    """Returns the first rows below the header that are not blank."""
    return list(islice(filter(filled, rows[header + 1 :]), _COMPARED_ROWS))


def agreement(rows: Sequence[Row], header: int) -> float:
    """Returns the share of the rows below the header that are as wide as it is."""
    widths = [len(row) for row in rows[header + 1 :] if filled(row)]
    return widths.count(len(rows[header])) / len(widths) if widths else 0


def column_names(header: Row) -> list[str]:
    """Returns the header's names. A blank cell is named by its position."""
    refuse_too_wide(len(header))
    return [cell.strip() or f"column{position}" for position, cell in enumerate(header)]
