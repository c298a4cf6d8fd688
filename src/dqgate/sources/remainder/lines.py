"""Copies delimited text and JSON Lines without some rows. All other bytes stay as they are."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from dqgate.sources.formats.delimited.layout import Layout
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.remainder.model import FileRows, NotSeparable, require_all_seen

_BLANKS = " \t\r\n\f"
_LONGEST_BYTE_ORDER_MARK = 4
_BLOCK = 1 << 20


class _Piece(NamedTuple):
    """One or more whole lines of a file."""

    text: str
    is_row: bool


def write_delimited(text: TextFile, layout: Layout, rows: FileRows, target: Path) -> None:
    """Copies the file without the lines of the rows that are left out."""
    with text.stream() as stream:
        head = [_Piece(line, False) for line in islice(stream, layout.data_starts)]
        length = None if layout.data_ends is None else layout.data_ends - layout.data_starts
        records = _delimited_records(islice(stream, length), layout)
        if len(layout.names) == 1:
            records = _with_empty_lines_as_rows(records, rows.total)
        footer = (_Piece(line, False) for line in stream)
        _copy_without(text, chain(head, records, footer), rows, target)


def write_json_lines(text: TextFile, rows: FileRows, target: Path) -> None:
    """Copies the file without the lines of the rows that are left out."""
    with text.stream() as stream:
        _copy_without(text, (_Piece(line, bool(line.strip())) for line in stream), rows, target)


def _delimited_records(lines: Iterator[str], layout: Layout) -> Iterator[_Piece]:
    """Yields each record's text. A record that is blank in every cell is no row."""
    blanks = _BLANKS + layout.delimiter
    for line in lines:
        if '"' not in line:
            yield _Piece(line, bool(line.strip(blanks)))
            continue
        # A quoted cell may hold line breaks, so the parser says how many lines the record has.
        taken: list[str] = []
        own_lines = layout.unescaped(_noting(chain([line], lines), taken))
        cells = next(csv.reader(own_lines, delimiter=layout.delimiter))
        yield _Piece("".join(taken), any(cell.strip(_BLANKS) for cell in cells))


def _noting(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def _with_empty_lines_as_rows(records: Iterable[_Piece], total: int) -> Iterator[_Piece]:
    """Counts each record up to the last row: in a single column, an empty line is a row."""
    for position, record in enumerate(records):
        yield _Piece(record.text, record.is_row or position < total)


def _copy_without(text: TextFile, pieces: Iterable[_Piece], rows: FileRows, target: Path) -> None:
    """Finds where the unwanted rows lie in the file's bytes, and copies all the rest."""
    # Python's "utf-8-sig" is slow to call for each line, and differs only in the mark.
    encoding = text.encoding.removesuffix("-sig")
    # UTF-16 and UTF-32 put a byte order mark before each text that they encode.
    mark_size = len("".encode(encoding))
    unwanted = []
    offset = 0
    seen = 0
    for piece, is_row in pieces:
        size = len(piece.encode(encoding)) - mark_size
        if is_row:
            if seen in rows.left_out:
                unwanted.append(range(offset, offset + size))
            seen += 1
        offset += size
    require_all_seen(seen, rows)
    file_size = text.path.stat().st_size
    byte_order_mark = file_size - offset
    if not 0 <= byte_order_mark <= _LONGEST_BYTE_ORDER_MARK:
        raise NotSeparable(f"the lines of a file in {encoding} cannot be copied byte for byte")
    with text.path.open("rb") as source, target.open("wb") as copy:
        for span in unwanted:
            _copy_up_to(source, copy, byte_order_mark + span.start)
            source.seek(byte_order_mark + span.stop)
        _copy_up_to(source, copy, file_size)


def _copy_up_to(source: BinaryIO, copy: BinaryIO, end: int) -> None:
    while block := source.read(min(_BLOCK, end - source.tell())):
        copy.write(block)
