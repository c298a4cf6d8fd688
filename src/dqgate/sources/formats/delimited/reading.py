"""Loads delimited files. DuckDB parses each cell as text, and its sniffer decides nothing."""

import csv
import glob
import re
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from dqgate.engines.base import QueryError
from dqgate.errors import Unreadable
from dqgate.sources.formats.delimited.layout import LONGEST_LINE, Layout, find_layout
from dqgate.sources.formats.delimited.line_counts import LoadedLines
from dqgate.sources.formats.delimited.loaded_rows import LoadedRows
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.model import Field, Part, Reader
from dqgate.sql import literal, literals, matches
from dqgate.storage.location import Location
from dqgate.wording import counted

_FILES_AT_ONCE = 200
_FAULTS = {
    "MISSING COLUMNS": "has fewer fields than the header's {width}",
    "TOO MANY COLUMNS": "has more fields than the header's {width}",
    "UNQUOTED VALUE": "has a quote that is not closed, or text after one",
    "INVALID ENCODING": "is not UTF-8 (set read.encoding)",
    "INVALID UNICODE": "is not UTF-8 (set read.encoding)",
    "LINE SIZE OVER MAXIMUM": f"is longer than {LONGEST_LINE:,} bytes",
}


@dataclass(frozen=True)
class _PendingFile:
    """A file whose header is known, and whose rows are still to be loaded."""

    file: Location
    path: Path  # of its text, as DuckDB can read it
    layout: Layout
    part: Part
    index: int  # among the files of the part
    text: TextFile
    reader: Reader  # which takes the notes on this file

    @property
    def table_and_delimiter(self) -> tuple[str, str]:
        return self.part.relation, self.layout.delimiter


class DelimitedFiles:
    """Loads files into one table for each header and delimiter."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.parts: dict[tuple[str, ...], Part] = {}
        self.pending: list[_PendingFile] = []

    def add(self, file: Location, text: TextFile, reader: Reader) -> None:
        """Finds the file's header. Its rows are loaded by `finish`, with those of like files."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        layout = find_layout(text, reader)
        if layout is None:
            return
        part = self._part(layout)
        if text.is_plain and layout.data_starts == 1:
            path = text.path.absolute()
        else:
            path = _plain_copy(text, layout, reader.engine.new_file())
        self.pending.append(_PendingFile(file, path, layout, part, len(part.files), text, reader))
        part.files.append(file)

    def finish(self) -> None:
        """Loads all files that were added, and checks that no line was lost."""
        for _, alike in groupby(self.pending, lambda pending: pending.table_and_delimiter):
            while files := list(islice(alike, _FILES_AT_ONCE)):
                self._load(files)
        by_part: dict[str, list[_PendingFile]] = {}
        for pending in self.pending:
            by_part.setdefault(pending.part.relation, []).append(pending)
        for files in by_part.values():
            LoadedRows(files[0].part, [pending.reader for pending in files]).tidy()
            self._reconcile(files)

    def _reconcile(self, files: list[_PendingFile]) -> None:
        loaded = LoadedLines(files[0].part, self.reader.engine)
        for pending in files:
            try:
                loaded.reconcile(
                    pending.index, pending.text, pending.layout.data_starts, pending.reader
                )
            except Unreadable as error:
                raise Unreadable(f"{pending.file}: {error}") from None

    def _load(self, files: list[_PendingFile]) -> None:
        """Loads files of one part. Raises `Unreadable` with the name of the first at fault."""
        first = files[0]
        engine = self.reader.engine
        paths = literals(glob.escape(str(pending.path)) for pending in files)
        columns = ", ".join(f"{field.sql}: 'VARCHAR'" for field in first.part.fields)
        try:
            engine.execute(
                f"INSERT INTO {first.part.relation} SELECT *, {first.index} + file_index"
                f" FROM read_csv([{paths}], auto_detect = false, header = true, "
                f"delim = {literal(first.layout.delimiter)}, quote = '\"', escape = '\"', "
                f"comment = '', columns = {{{columns}}}, compression = 'none', "
                "hive_partitioning = false, allow_quoted_nulls = false, store_rejects = true, "
                f"max_line_size = {LONGEST_LINE})"
            )
            self._refuse_ragged(first.layout)
            # The blank lines that were rejected must not be held against the next files.
            engine.execute("DELETE FROM reject_errors")
        except (QueryError, Unreadable) as error:
            if len(files) > 1:  # Each file is loaded again alone, to find the one at fault.
                engine.execute(
                    "DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans"
                )
                for pending in files:
                    self._load([pending])
                raise Unreadable(f"{first.file} and the files after it do not parse") from None
            if isinstance(error, QueryError):
                raise Unreadable(f"{first.file}: it does not parse", str(error)) from None
            raise Unreadable(f"{first.file}: {error}") from None

    def _part(self, layout: Layout) -> Part:
        """Returns the part for files of this layout, and creates its table if it is new."""
        key = (layout.delimiter, *layout.names)
        if key not in self.parts:
            fields = [
                Field(name, f"c{index}", "untyped") for index, name in enumerate(layout.names)
            ]
            part = Part(self.reader.engine.new_name(), fields, file_index="file")
            part.localised = True
            part.delimiter = layout.delimiter
            columns = "".join(f"{field.sql} VARCHAR, " for field in fields)
            self.reader.engine.execute(f"CREATE TABLE {part.relation} ({columns}file INTEGER)")
            self.parts[key] = part
            self.reader.source.parts.append(part)
        return self.parts[key]

    def _refuse_ragged(self, layout: Layout) -> None:
        """Raises `Unreadable` if DuckDB rejected a line that is not blank."""
        blank = matches("csv_line", rf"[\s{re.escape(layout.delimiter)}]*")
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


def _plain_copy(text: TextFile, layout: Layout, copy: Path) -> Path:
    """Returns a copy of the rows in UTF-8, with one kind of line end and a one-line header."""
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
