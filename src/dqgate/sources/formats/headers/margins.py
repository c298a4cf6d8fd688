"""Notes on the rows at the top and the bottom of a table, which may not be data."""

import re
from collections.abc import Sequence
from itertools import takewhile

from dqgate.errors import Unreadable
from dqgate.sources.formats.headers import row_shapes
from dqgate.sources.formats.headers.naming import Naming
from dqgate.sources.formats.headers.row_shapes import Row, filled
from dqgate.sources.formats.headers.sample import Sample
from dqgate.sources.model import Reader
from dqgate.wording import counted, read_setting

_COMPARED_ROWS = 20
_TRAILER = re.compile(
    r"(grand )?totals?\b.*|sum|summe|gesamt|trailer|end( of .*)?|(sources?|notes?):.*|copyright .*",
    re.IGNORECASE,
)


def note_top(sample: Sample, naming: Naming, first_line: int, reader: Reader) -> None:
    """Notes what `read.skip_after_header` left out, or else names a setting that may be needed.

    `first_line` is the number of the line or row on which the data starts.
    """
    below = [at for at in range(naming.rows.stop, len(sample.rows)) if filled(sample.rows[at])]
    skipped = [sample.rows[at] for at in below if sample.numbers[at] < first_line]
    data = [at for at in below if sample.numbers[at] >= first_line]
    rows = [sample.rows[at] for at in data]
    if count := reader.options.skip_after_header:
        looks_like_data = _has_data(skipped, rows)
        if looks_like_data:
            _require_certain_header(sample, naming, reader)
        _note_left_out("skip_after_header", counted(count, sample.unit), looks_like_data, reader)
    elif naming.rows and rows:
        _advise_on_notes(sample, naming, data, reader)
    if not reader.options.trim and _has_padded_text(rows[:_COMPARED_ROWS]):
        reader.note(
            f"some text has spaces around it; to strip them, set {read_setting('trim', True)}"
        )


def note_footer(footer: Sequence[Row], rows: Sequence[Row], unit: str, reader: Reader) -> None:
    """Notes what `read.skip_footer` left out. `rows` are some of the table's."""
    lines = counted(reader.options.skip_footer or 0, unit)
    without_totals = [row for row in footer if filled(row) and not _is_trailer(row)]
    # A download that is cut short ends in a part of a row, which only starts as the others do.
    is_cut = any(row_shapes.starts_like(row, rows[:_COMPARED_ROWS]) for row in without_totals)
    _note_left_out("skip_footer", lines, is_cut or _has_data(without_totals, rows), reader)


def advise_on_last_row(row: Row, unit: str, reader: Reader) -> None:
    """Names `read.skip_footer` if the last row starts as a total or a closing remark does."""
    if len(row) > 1 and _is_trailer(row):
        setting = read_setting("skip_footer", (reader.options.skip_footer or 0) + 1)
        reader.note(f"the last {unit} is read as a row; if it is a trailer, set {setting}")


def advise_on_tables(tables: int, reader: Reader) -> None:
    if tables > 1:
        setting = read_setting("block", 1)
        reader.note(f"it seems to hold {tables:,} tables; to read only one, set {setting}")


def _is_trailer(row: Row) -> bool:
    first = next((cell.strip() for cell in row if cell.strip()), "")
    return bool(_TRAILER.fullmatch(first))


def _has_data(left_out: Sequence[Row], rows: Sequence[Row]) -> bool:
    width = len(rows[0]) if rows else None
    compared = rows[:_COMPARED_ROWS]
    as_wide = [row for row in left_out[-_COMPARED_ROWS:] if len(row) == width]
    return any(row_shapes.looks_like_data(row, compared) for row in as_wide)


def _note_left_out(key: str, lines: str, looks_like_data: bool, reader: Reader) -> None:
    place = "at the end" if key == "skip_footer" else "under the header"
    doubt = ", with values that look like data" if looks_like_data else ""
    reader.note(f"{lines} {place} left out, by read.{key}{doubt}")


def _require_certain_header(sample: Sample, naming: Naming, reader: Reader) -> None:
    """Refuses to skip data under a guessed header, which may itself be one of the notes."""
    start = naming.rows.start
    if reader.options.skip is None and any(map(filled, sample.rows[:start])):
        raise Unreadable(
            f"read.skip_after_header would leave out data under the header in {sample.place(start)}"
            f". If that is the header, set {read_setting('skip', sample.numbers[start] - 1)}"
        )


def _advise_on_notes(sample: Sample, naming: Naming, data: list[int], reader: Reader) -> None:
    last_rows = [sample.rows[at] for at in data[len(data) // 2 :][-_COMPARED_ROWS:]]
    kinds = row_shapes.column_kinds(last_rows, len(naming.names))
    notes = list(takewhile(lambda at: row_shapes.is_note(sample.rows[at], kinds), data))
    if not notes:
        return
    header = sample.rows[naming.rows[-1]]
    first = sample.rows[notes[0]]
    fills_gaps = any(
        cell.strip() and not name.strip() for name, cell in zip(header[1:], first[1:], strict=False)
    )
    if fills_gaps or reader.known(first):
        what, setting = "part of the header", read_setting("header_rows", len(naming.rows) + 1)
    else:
        lines = sample.numbers[notes[-1]] - sample.numbers[naming.rows[-1]]
        what, setting = "a note or units", read_setting("skip_after_header", lines)
    reader.note(f"{sample.place(notes[0])} is read as a row; if it is {what}, set {setting}")


def _has_padded_text(rows: Sequence[Row]) -> bool:
    """Returns whether most cells of some column are text with spaces around it."""
    for cells in zip(*rows, strict=False):
        padded = [cell for cell in cells if cell != cell.strip()]
        if 2 * sum(row_shapes.kind_of(cell) == "text" for cell in padded) > len(cells):
            return True
    return False
