"""Loads delimited files. DuckDB parses each cell as text, and its sniffer decides nothing."""

import csv
import glob
import re
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from dqgate.engines.base import QueryError
from dqgate.errors import Unreadable
from dqgate.sources.formats.delimited import advice
from dqgate.sources.formats.delimited.layout import USUAL_DELIMITERS, Layout, find_layout
from dqgate.sources.formats.delimited.line_counts import LoadedLines, rows_by_lines
from dqgate.sources.formats.delimited.loaded_rows import LoadedRows
from dqgate.sources.formats.delimited.parsing import LONGEST_LINE, read_csv_sql
from dqgate.sources.formats.text_file import ANOTHER_ENCODING, TextFile
from dqgate.sources.model import Field, Part, Reader
from dqgate.sql import matches
from dqgate.storage.location import Location
from dqgate.suite.reading import ReadOptions
from dqgate.wording import counted

# From this size on, parsing straight to types saves more time than importing pyarrow takes.
PARSED_FROM_BYTES = 16_000_000
PARSED_FROM_BYTES_A_FILE = 200_000  # Smaller files would make blocks of too few rows.
_FILES_AT_ONCE = 200
_FAULTS = {
    "MISSING COLUMNS": "has fewer fields than the header's {width}",
    "TOO MANY COLUMNS": "has more fields than the header's {width}",
    "UNQUOTED VALUE": "has a quote that is not closed, or text after one",
    "INVALID ENCODING": f"is not UTF-8; set {ANOTHER_ENCODING}",
    "INVALID UNICODE": f"is not UTF-8; set {ANOTHER_ENCODING}",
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
        self.parts: dict[tuple[object, ...], Part] = {}
        self.pending: list[_PendingFile] = []

    def add(self, file: Location, text: TextFile, reader: Reader) -> None:
        """Finds the file's header. Its rows are loaded by `finish`, with those of like files."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        layout = find_layout(text, reader)
        if layout is None:
            return
        part = self._part(layout)
        is_all_rows = layout.data_starts == 1 and layout.data_ends is None
        if text.is_plain and is_all_rows and layout.above == 0 and not layout.has_backslashes:
            path = text.path.absolute()
        else:
            path = _plain_copy(text, layout, reader)
        self.pending.append(_PendingFile(file, path, layout, part, len(part.files), text, reader))
        part.files.append(file)

    def finish(self) -> None:
        """Loads all files that were added, and checks that no line was lost."""
        if self._parse_to_types():
            for pending in self.pending:
                advice.advise_on_trailer(pending.text, pending.layout, pending.reader)
            return
        for _, alike in groupby(self.pending, lambda pending: pending.table_and_delimiter):
            while files := list(islice(alike, _FILES_AT_ONCE)):
                self._load(files)
        by_part: dict[str, list[_PendingFile]] = {}
        for pending in self.pending:
            by_part.setdefault(pending.part.relation, []).append(pending)
        for files in by_part.values():
            LoadedRows(files[0].part, [pending.reader for pending in files]).tidy()
            self._reconcile(files)

    def _parse_to_types(self) -> bool:
        """Parses large files of one layout without DuckDB. Returns whether that could be done."""
        reader = self.reader
        if len(self.parts) != 1 or not reader.columns_read or not _are_plain(reader.options):
            return False
        part, layout = self.pending[0].part, self.pending[0].layout
        size = sum(pending.path.stat().st_size for pending in self.pending)
        is_large = size >= max(PARSED_FROM_BYTES, PARSED_FROM_BYTES_A_FILE * len(self.pending))
        if not (is_large and len(part.fields) > 1 and layout.delimiter in USUAL_DELIMITERS):
            return False
        counts = [rows_by_lines(pending.text, pending.layout) for pending in self.pending]
        columns = reader.columns_read(part)
        if None in counts or not (columns and reader.engine.memory_for_blocks()):
            return False
        # This imports pyarrow and NumPy, which a small file does without.
        from dqgate.sources.formats.delimited.parsed.table import CountedFile, parse_part

        pairs = zip(self.pending, counts, strict=True)
        files = [CountedFile(pending.path, rows or 0) for pending, rows in pairs]
        if not parse_part(part, files, layout, columns, reader.engine):
            return False
        reader.source.scanned += (
            name for file in files for name in {str(file.path), glob.escape(str(file.path))}
        )
        return True

    def _reconcile(self, files: list[_PendingFile]) -> None:
        loaded = LoadedLines(files[0].part, self.reader.engine)
        for pending in files:
            text, layout = pending.text, pending.layout
            try:
                loaded.reconcile(pending.index, text, layout, pending.reader)
                advice.advise_on_trailer(text, layout, pending.reader)
                if not loaded.has_a_row_for_each_line(pending.index, text, layout):
                    advice.advise_on_blank_lines(text, layout, pending.reader)
            except Unreadable as error:
                raise Unreadable(f"{pending.file}: {error}") from None

    def _load(self, files: list[_PendingFile]) -> None:
        """Loads files of one part. Raises `Unreadable` with the name of the first at fault."""
        first = files[0]
        engine = self.reader.engine
        paths = [pending.path for pending in files]
        rows = read_csv_sql(paths, first.layout.delimiter, len(first.part.fields), rejects=True)
        try:
            select = f"SELECT *, {first.index} + file_index FROM {rows}"
            engine.execute(f"INSERT INTO {first.part.relation} {select}")
            self._refuse_ragged(first)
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
        key = (layout.delimiter, *layout.names, *layout.aliases)
        if key not in self.parts:
            fields = [
                Field(name, f"c{index}", "untyped", aliases=layout.aliases[index])
                for index, name in enumerate(layout.names)
            ]
            part = Part(self.reader.engine.new_name(), fields, file_index="file")
            part.localised = True
            part.delimiter = layout.delimiter
            columns = "".join(f"{field.sql} VARCHAR, " for field in fields)
            self.reader.engine.execute(f"CREATE TABLE {part.relation} ({columns}file INTEGER)")
            self.parts[key] = part
            self.reader.source.parts.append(part)
        return self.parts[key]

    def _refuse_ragged(self, pending: _PendingFile) -> None:
        """Raises `Unreadable` if DuckDB rejected a line that is not blank."""
        layout = pending.layout
        blank = matches("csv_line", rf"[\s{re.escape(layout.delimiter)}]*")
        ragged = self.reader.engine.fetch(
            "SELECT line, CAST(error_type AS VARCHAR), count(DISTINCT line) OVER ()"
            f" FROM reject_errors WHERE NOT {blank} ORDER BY line, error_type LIMIT 1"
        ).rows
        for line, fault, lines in ragged:
            what = _FAULTS.get(fault, "does not parse").format(width=len(layout.names))
            more = f", and {counted(lines - 1, 'more line')} cannot be read" if lines > 1 else ""
            fix = advice.fix_for_bad_lines(pending.text, layout, pending.reader)
            raise Unreadable(f"line {line + layout.data_starts - 1} {what}{more}. {fix}")


def _are_plain(options: ReadOptions) -> bool:
    """Returns whether no setting changes which text is a number, a date or missing."""
    given = (options.missing, options.currency, options.date_format, options.thousands)
    return not (any(given) or options.has_decimal_comma)


def _plain_copy(text: TextFile, layout: Layout, reader: Reader) -> Path:
    """Returns a copy of the rows in UTF-8, with one kind of line end and a one-line header."""
    copy = reader.engine.new_file()
    with text.stream() as stream, copy.open("w", encoding="utf-8", newline="") as target:
        writer = csv.writer(target, delimiter=layout.delimiter)
        writer.writerow("c" * len(layout.names))
        parser = csv.reader(layout.data_lines(stream), delimiter=layout.delimiter, strict=True)
        try:
            writer.writerows(parser)
        except csv.Error:
            line = layout.data_starts + parser.line_num
            fix = advice.fix_for_bad_lines(text, layout, reader)
            raise Unreadable(
                f"a quote is open or misplaced, at or before line {line}. {fix}"
            ) from None
    return copy
