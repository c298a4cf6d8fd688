"""Takes the columns' names from a header of one row, of several, or of none."""

from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from dqgate.errors import Unreadable
from dqgate.sources.formats.headers import row_shapes
from dqgate.sources.formats.headers.finding import Header, column_names, rows_below
from dqgate.sources.formats.headers.row_shapes import Row, filled
from dqgate.sources.formats.headers.sample import Sample
from dqgate.sources.model import Reader
from dqgate.wording import counted, read_flag, read_setting

Aliases = tuple[str, ...]


class Naming(NamedTuple):
    """The names of a table's columns, and the rows that they are from."""

    names: list[str]
    aliases: list[Aliases]  # of each column
    rows: range  # the header's positions; it is empty where there is no header


def name_columns(sample: Sample, header: Header, reader: Reader) -> Naming:
    """Returns the names, and notes what is left out. Raises `Unreadable` if that is a guess."""
    rows = sample.rows
    height = reader.options.header_rows
    if height == 0:
        blank = [""] * len(rows[header.position])
        span = range(header.position, header.position)
        naming = Naming(column_names(blank), [()] * len(blank), span)
    elif of_yfinance := _yfinance_header(rows, header, reader):
        naming = of_yfinance
        reader.note(f"read the header of yfinance, which has {len(naming.rows)} {sample.unit}s")
    else:
        _refuse_data_above(sample, header, reader)
        span = _header_rows(rows, header.position, height or 1, reader)
        naming = _joined([rows[position] for position in span], span)
        if len(span) > 1:
            _refuse_row_as_last_level(sample, naming, reader)
            reader.note(f"the header ends with {sample.place(span[-1])}, by read.header_rows")
        _refuse_data_as_header(sample, span, reader)
    _note_titles(sample, naming.rows.start, reader)
    return _with_given_names(naming, reader)


def joined_name(levels: Sequence[object]) -> tuple[str, Aliases]:
    """Returns the name of a column that has one at each level, and those as its aliases."""
    parts = tuple(filter(None, map(str, levels)))
    return " ".join(parts), parts if len(parts) > 1 else ()


def _header_rows(rows: Sequence[Row], found: int, height: int, reader: Reader) -> range:
    """Returns the positions of a header that has `height` rows, one of which was found."""

    def ends_in_names(start: int) -> bool:
        last = start + height - 1
        return last < len(rows) and row_shapes.is_evident_header(rows[last], rows_below(rows, last))

    # The upper rows of such a header have gaps, and so may have been taken for titles.
    start = found
    while start > max(found - height + 1, 0) and filled(rows[start - 1]):
        if ends_in_names(start):
            break
        start -= 1
    if start + height > len(rows):
        raise Unreadable(f"read.header_rows is {reader.options.header_rows}, but it ends before")
    return range(start, start + height)


def _joined(header: Sequence[Row], span: range) -> Naming:
    """Joins the rows of a header. A group's name also stands over the blank cells to its right."""
    width = max(map(len, header))
    columns = [[row[at].strip() if at < len(row) else "" for row in header] for at in range(width)]
    for left, column in pairwise(columns):
        for level in range(len(header) - 1):
            is_in_a_group = any(left[level + 1 :]) and any(column[level + 1 :])
            if column[level] or not is_in_a_group:
                break
            column[level] = left[level]
    # A cell that is merged over several rows may be stored in each of them.
    named = [joined_name(list(dict.fromkeys(column))) for column in columns]
    return Naming(column_names([name for name, _ in named]), [one for _, one in named], span)


def _yfinance_header(rows: Sequence[Row], header: Header, reader: Reader) -> Naming | None:
    """Returns the names of a table whose first rows start with Price, Ticker and Date."""
    options = reader.options
    if options.header_rows or options.skip_after_header is not None:
        return None
    positions = [at for at in range(header.position, len(rows)) if filled(rows[at])][:3]
    top = [rows[at] for at in positions]
    levels = {row[0].strip().casefold(): row for row in top[:2]}
    if header.data_above is not None or levels.keys() != {"price", "ticker"}:
        return None
    prices, tickers = levels["price"][1:], levels["ticker"][1:]
    if len(prices) != len(tickers) or "close" not in (price.strip().casefold() for price in prices):
        return None
    index = top[2][0].strip() if len(top) > 2 and not filled(top[2][1:]) else ""
    if row_shapes.is_value(index):  # This is a day without prices, under an index with no name.
        index = ""
    span = range(positions[0], positions[2 if index else 1] + 1)
    names, aliases, _ = _joined([top[0][1:], top[1][1:]], span)
    of_dates: Aliases = ()
    if len(set(tickers)) == 1:
        names, aliases = column_names(prices), [(name,) for name in names]
        if top[0] is levels["price"]:  # A suite may name the dates by the file's first cell.
            of_dates = (top[0][0],)
    return Naming([index or "Date", *names], [of_dates, *aliases], span)


def _with_given_names(naming: Naming, reader: Reader) -> Naming:
    names = reader.options.names
    if names is None:
        return naming
    width = len(naming.names)
    if len(names) != width:
        raise Unreadable(
            f"read.names has {counted(len(names), 'name')}, but it has {counted(width, 'column')}"
        )
    return Naming(list(names), [()] * width, naming.rows)


def _refuse_data_above(sample: Sample, header: Header, reader: Reader) -> None:
    if header.data_above is None:
        return
    place = sample.place(header.position)
    skip = sample.numbers[header.position] - 1
    of_tables = f". If it has several tables, choose one with {read_flag('block', 1)}"
    raise Unreadable(
        f"{place} looks like the header, but {sample.place(header.data_above)} above it may be a "
        f"header or data too. Set {read_setting('skip', skip)} to leave out all that is above "
        f"{place}, or to the number of {sample.unit}s above the real header"
        + ("" if reader.options.block else of_tables)
    )


def _refuse_row_as_last_level(sample: Sample, naming: Naming, reader: Reader) -> None:
    """Raises `Unreadable` if the header is whole without its last row, and that may be data."""
    *upper, row = (sample.rows[position] for position in naming.rows)
    cells_above = [[cell.strip() for cell in cells] for cells in zip_longest(*upper, fillvalue="")]
    names_above = [" ".join(cells).strip() for cells in cells_above if any(cells)]
    is_whole = len(set(names_above)) == len(names_above) >= filled(row)
    new_names = {*row, *naming.names} - set(names_above)
    if not is_whole or reader.known(new_names):
        return
    below = rows_below(sample.rows, naming.rows[-1])
    may_be_data = row_shapes.looks_like_data(row, below) or row_shapes.starts_like(row, below)
    if may_be_data or reader.has_secrets:  # A sensitive value must not become part of a name.
        raise Unreadable(
            f"{sample.place(naming.rows[-1])} may be data, since the header is whole without it. "
            f"Set {read_setting('header_rows', len(upper))}, and if it holds notes or units, "
            f"also {read_flag('skip_after_header', 1)}"
        )


def _refuse_data_as_header(sample: Sample, span: range, reader: Reader) -> None:
    """Raises `Unreadable` if the header's last row looks like data, and nothing confirms it."""
    row = sample.rows[span[-1]]
    place = sample.place(span[-1])
    if row_shapes.looks_like_data(row, rows_below(sample.rows, span[-1])):
        is_confirmed = reader.options.skip is not None or reader.known(row)
        if not is_confirmed and not row_shapes.numbers_its_columns(row):
            height = read_setting("header_rows", len(span) - 1)
            fix = f"the table seems to have no header. Set {height} and read.names"
            if len(span) > 1:
                fix = f"the header seems to be shorter. Set {height}"
            skip = read_setting("skip", sample.numbers[span.start] - 1)
            raise Unreadable(
                f"{place} looks like data, so {fix}, or if {place} is the header, set {skip}",
                ", ".join(cell.strip() for cell in row),
            )
        reader.note(f"{place} is read as the header, though it looks like data")
    elif row_shapes.has_numbers_as_names(row):
        reader.note(f"{place} is read as the header, though some of its cells look like data")


def _note_titles(sample: Sample, position: int, reader: Reader) -> None:
    above = sample.numbers[position] - 1
    if not above:
        return
    place = sample.place(position)
    left_out = f"{counted(above, sample.unit)} above it left out"
    if reader.options.header_rows == 0:
        reader.note(f"the rows start at {place}: {left_out}")
    elif reader.options.skip:
        reader.note(f"header on {place}, by read.skip: {left_out}")
    else:
        reader.note(f"header found {'on' if sample.unit == 'line' else 'in'} {place}: {left_out}")
