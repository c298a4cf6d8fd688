"""Cuts delimited files into chunks of whole lines, and splits a chunk into cells with pyarrow.

A chunk is split only if any parser would split it the same way. Other files are left to DuckDB,
which also words the errors.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from dqgate.sources.formats.delimited.parsing import LONGEST_LINE

CHUNK_BYTES = 8 << 20
_PARSED_AT_ONCE = 1 << 20  # bytes, so that they stay in the processor's cache
_QUOTE = ord('"')


class Irregular(Exception):
    """The file has something that takes DuckDB's reading, such as a ragged or blank row."""


class Chunk(NamedTuple):
    path: Path
    file: int  # the position of the file in its part
    start: int
    size: int

    def read(self) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(self.start)
            return stream.read(self.size)

    def header(self) -> bytes:
        with self.path.open("rb") as stream:
            return stream.readline(LONGEST_LINE).rstrip(b"\r\n")


def chunks_of(path: Path, file: int, delimiter: str) -> Iterator[Chunk]:
    """Yields the chunks below the file's first line, which is its header."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        _require_plain_quotes(stream.readline(LONGEST_LINE).removeprefix(BOM_UTF8), delimiter)
        while (start := stream.tell()) < size:
            stream.seek(min(start + CHUNK_BYTES, size))
            stream.readline(LONGEST_LINE)
            yield Chunk(path, file, start, stream.tell() - start)


def split(lines: bytes, delimiter: str, width: int, positions: Sequence[int]) -> dict[int, Any]:
    """Returns the text of the cells at these positions. An empty cell without quotes is NULL."""
    if lines.startswith(BOM_UTF8):  # pyarrow would drop it.
        raise Irregular
    if not lines.isascii():
        lines.decode()  # It raises for bytes that are not UTF-8, in whichever column they are.
    half = LONGEST_LINE // 2
    if any(lines.find(b"\n", at, at + half) < 0 for at in range(0, len(lines) - half, half)):
        raise Irregular
    has_quotes = _require_plain_quotes(lines, delimiter)
    quote = '"' if has_quotes else False
    names = [str(position) for position in range(width)]
    read = [names[position] for position in positions]
    table = csv.read_csv(
        pa.BufferReader(lines),
        csv.ReadOptions(use_threads=False, block_size=_PARSED_AT_ONCE, column_names=names),
        csv.ParseOptions(delimiter=delimiter, quote_char=quote, newlines_in_values=has_quotes),
        csv.ConvertOptions(
            include_columns=read,
            column_types=dict.fromkeys(read, pa.string()),
            check_utf8=False,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    return {position: pa.concat_arrays(table[str(position)].chunks) for position in positions}


def has_a_blank_row(lines: bytes, delimiter: str) -> bool:
    """Returns whether a line may have nothing but blank cells."""
    blank = rb'[ \t\v\f\r"' + re.escape(delimiter.encode()) + rb"]+"
    return bool(re.search(rb"\n" + blank + rb"(?:\n|\Z)", b"\n" + lines))


def lines_at(lines: bytes, numbers: Sequence[int]) -> Iterator[bytes]:
    """Yields these lines of a chunk, which are counted from 0, each without its line end."""
    breaks = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
    bounds = np.concatenate([[-1], breaks, [len(lines)]])
    for number in numbers:
        yield lines[bounds[number] + 1 : bounds[number + 1]].removesuffix(b"\r")


def _require_plain_quotes(lines: bytes, delimiter: str) -> bool:
    """Returns whether there are quotes. Each must start a cell, end one, or be doubled in one."""
    if b'"' not in lines:
        return False
    data = np.frombuffer(b"\n" + lines + b"\n", np.uint8)
    quotes = np.flatnonzero(data == _QUOTE)
    may_adjoin = np.zeros(256, bool)
    may_adjoin[list(f'{delimiter}"\r\n'.encode())] = True
    outside = np.concatenate([data[quotes[0::2] - 1], data[quotes[1::2] + 1]])
    if len(quotes) % 2 or not may_adjoin[outside].all():
        raise Irregular
    return True
