"""CSV and other delimited text. DuckDB parses it as text, and its sniffer decides nothing."""

import csv
import glob
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from dqgate.errors import Unreadable
from dqgate.sources.header import MOST_TITLE_ROWS, agreement, column_names, filled, find_header
from dqgate.sources.model import Field, Part, Reader
from dqgate.sources.text import TextFile
from dqgate.sql import literal, matches
from dqgate.wording import counted

LONGEST_LINE = 2_000_000
_DELIMITERS = ",;\t|"
_RULE = re.compile(r"[-=+|,;\t ]*(-{3}|={3})[-=+|,;\t ]*")
_FAULTS = {
    "MISSING COLUMNS": "has fewer fields than the header's {width}",
    "TOO MANY COLUMNS": "has more fields than the header's {width}",
    "UNQUOTED VALUE": "has a quote that is not closed, or text after one",
    "INVALID ENCODING": "is not UTF-8 (set read.encoding)",
    "INVALID UNICODE": "is not UTF-8 (set read.encoding)",
    "LINE SIZE OVER MAXIMUM": f"is longer than {LONGEST_LINE:,} bytes",
}


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    above: int  # lines above the header
    data_starts: int  # lines above the first row, with the header and any rule under it
    rank: tuple[float, ...]


class DelimitedFiles:
    """Loads files into one table for each header."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.parts: dict[tuple[str, ...], Part] = {}
        self.blank_rows = 0

    def add(self, file: Path, text: TextFile) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        reader, layout = self.reader, _find_layout(text, self.reader)
        if layout is None:
            return
        if layout.above and reader.options.skip is None:
            reader.note(f"header found on line {layout.above + 1}")
        reader.source.localised = True
        reader.source.delimiters.add(layout.delimiter)
        part = self._part(layout.names)
        if text.is_plain and layout.data_starts == 1:
            path = text.path.absolute()
        else:
            path = _plain_copy(text, layout, reader.engine.new_file())
        columns = ", ".join(f"{field.sql}: 'VARCHAR'" for field in part.fields)
        reader.engine.execute(
            f"INSERT INTO {part.relation} SELECT *, {len(part.files)} FROM read_csv("
            f"{literal(glob.escape(str(path)))}, auto_detect = false, header = true, "
            f"delim = {literal(layout.delimiter)}, quote = '\"', escape = '\"', comment = '', "
            f"columns = {{{columns}}}, compression = 'none', hive_partitioning = false, "
            f"allow_quoted_nulls = false, max_line_size = {LONGEST_LINE}, store_rejects = true)"
        )
        self._refuse_ragged(layout)
        if len(part.fields) == 1:
            self._end_single_column(part)
        part.files.append(file)

    def _part(self, names: list[str]) -> Part:
        if tuple(names) not in self.parts:
            fields = [Field(name, f"c{index}", "untyped") for index, name in enumerate(names)]
            part = Part(self.reader.engine.new_name(), fields, file_index="file")
            columns = "".join(f"{field.sql} VARCHAR, " for field in fields)
            self.reader.engine.execute(f"CREATE TABLE {part.relation} ({columns}file INTEGER)")
            self.parts[tuple(names)] = part
            self.reader.source.parts.append(part)
        return self.parts[tuple(names)]

    def _refuse_ragged(self, layout: Layout) -> None:
        blank = matches("csv_line", rf"[\s{re.escape(''.join(self.reader.source.delimiters))}]*")
        ragged = self.reader.engine.fetch(
            "SELECT line, CAST(error_type AS VARCHAR), count(DISTINCT line) OVER ()"
            f" FROM reject_errors WHERE NOT {blank} ORDER BY line, error_type LIMIT 1"
        ).rows
        for line, fault, lines in ragged:
            what = _FAULTS.get(fault, "does not parse").format(width=len(layout.names))
            more = f", and {counted(lines - 1, 'more line')} cannot be read" if lines > 1 else ""
            raise Unreadable(
                f"line {line + layout.data_starts - 1} {what}{more}. Mend the file, or if the "
                f"header is not line {layout.above + 1}, split at {layout.delimiter!r}, "
                "set read.skip or read.delimiter"
            )

    def _end_single_column(self, part: Part) -> None:
        """With one column, writers save a missing value as an empty line, so those are rows."""
        engine, rows = self.reader.engine, f"{part.relation} WHERE file = {len(part.files)}"
        last = f"(SELECT coalesce(max(rowid), -1) FROM {rows} AND c0 IS NOT NULL)"
        self.blank_rows += engine.execute(f"DELETE FROM {rows} AND rowid > {last}").rows[0][0]
        if engine.fetch(f"SELECT 1 FROM {rows} AND c0 IS NULL LIMIT 1").rows:
            self.reader.note("an empty line in a file of one column counts as a missing value")

    def finish(self) -> None:
        for part in self.parts.values():
            if len(part.fields) > 1:
                blank = matches(f"concat({', '.join(f.sql for f in part.fields)})", r"\s*")
                quickly = f"CASE WHEN c0 >= '!' THEN FALSE ELSE {blank} END"
                deleted = self.reader.engine.execute(f"DELETE FROM {part.relation} WHERE {quickly}")
                self.blank_rows += deleted.rows[0][0]
        if self.blank_rows:
            self.reader.note(f"{counted(self.blank_rows, 'blank row')} left out")


def _find_layout(text: TextFile, reader: Reader) -> Layout | None:
    options = reader.options
    with text.stream() as stream:
        lines = iter(lambda: stream.readline(LONGEST_LINE), "")
        head = list(islice(lines, options.skip or 0, (options.skip or 0) + 2 * MOST_TITLE_ROWS))
    if re.match(r"\s*<(!doctype|html|\?xml)", "".join(head[:5]), re.IGNORECASE):
        raise Unreadable("it is a web page or XML, not a table", " ".join("".join(head).split()))
    layouts = [_layout(head, delimiter, reader) for delimiter in options.delimiter or _DELIMITERS]
    best = max(filter(None, layouts), key=lambda layout: layout.rank, default=None)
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


def _plain_copy(text: TextFile, layout: Layout, copy: Path) -> Path:
    """The same rows in UTF-8, with one kind of line end, under a header of one line."""
    with text.stream() as stream, copy.open("w", encoding="utf-8", newline="") as target:
        writer = csv.writer(target, delimiter=layout.delimiter)
        writer.writerow("c" * len(layout.names))
        lines = islice(stream, layout.data_starts, None)
        parser = csv.reader(lines, delimiter=layout.delimiter, strict=True)
        try:
            writer.writerows(parser)
        except csv.Error:
            line = layout.data_starts + parser.line_num
            raise Unreadable(f"a quote is open or misplaced, at or before line {line}") from None
    return copy
