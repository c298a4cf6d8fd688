"""Finds the delimiter and the header of delimited text, from its first lines."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from dqgate.errors import Unreadable
from dqgate.sources.header import MOST_TITLE_ROWS, agreement, column_names, filled, find_header
from dqgate.sources.model import Reader
from dqgate.sources.text import TextFile

LONGEST_LINE = 2_000_000
_DELIMITERS = ",;\t|"
_RULE = re.compile(r"[-=+|,;\t ]*(-{3}|={3})[-=+|,;\t ]*")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    above: int  # lines above the header
    data_starts: int  # lines above the first row, with the header and any rule under it
    rank: tuple[float, ...]


def find_layout(text: TextFile, reader: Reader) -> Layout | None:
    options = reader.options
    with text.stream() as stream:
        lines = iter(lambda: stream.readline(LONGEST_LINE), "")
        head = list(islice(lines, options.skip or 0, (options.skip or 0) + 2 * MOST_TITLE_ROWS))
    if re.match(r"\s*<(!doctype|html|\?xml)", "".join(head[:5]), re.IGNORECASE):
        raise Unreadable("it is a web page or XML, not a table", " ".join("".join(head).split()))
    delimiters, sample = options.delimiter or _DELIMITERS, "".join(head)
    best = _best(head, [delimiter for delimiter in delimiters if delimiter in sample], reader)
    if not best or reader.known(best.names) < 2:  # it may be a single column
        best = _best(head, delimiters, reader)
    unknown = best and not reader.known(best.names) and not options.delimiter
    alone = best and not any(
        line.strip() for line in head[best.data_starts - (options.skip or 0) :]
    )
    if best and alone and reader.wanted and not reader.known(best.names):
        message = "it has no rows, and no header that names a column of the suite"
        raise Unreadable(message, " ".join("".join(head).split()))
    if unknown and any(reader.known(re.split(r" {2,}", line.strip())) > 1 for line in head):
        raise Unreadable(
            "its columns are lined up with spaces (fixed width), which dqgate does not read. "
            "Use a delimited form of the data, such as EDGAR's master.idx"
        )
    return best


def _best(head: list[str], delimiters: Iterable[str], reader: Reader) -> Layout | None:
    layouts = (_layout(head, delimiter, reader) for delimiter in delimiters)
    return max(filter(None, layouts), key=lambda layout: layout.rank, default=None)


def _layout(head: list[str], delimiter: str, reader: Reader) -> Layout | None:
    parser = csv.reader(head, delimiter=delimiter)
    rows, ends = [], [0]
    try:
        for row in parser:
            rows.append(row)
            ends.append(parser.line_num)
    except csv.Error:
        raise Unreadable(f"a field is longer than {LONGEST_LINE:,} characters") from None
    skip = reader.options.skip
    if skip is None:
        header = find_header(rows, reader)
    else:
        header = next((position for position, row in enumerate(rows) if filled(row)), None)
    if header is None:
        return None
    names, below = column_names(rows[header]), ends[header + 1]
    if len(names) > 1 and below < len(head) and _RULE.fullmatch(head[below].strip()):
        below += 1
    rank = (reader.known(names), len(names) > 1, agreement(rows, header), len(names))
    return Layout(delimiter, names, (skip or 0) + ends[header], (skip or 0) + below, rank)
