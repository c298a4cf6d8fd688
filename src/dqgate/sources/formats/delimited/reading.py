"""CSV and other delimited text. DuckDB parses it as text, and its sniffer decides nothing."""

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
from dqgate.sources.formats.headers.finding import MOST_TITLE_ROWS
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.model import Field, Part, Reader
from dqgate.sql import literal, literals, matches, only_if
from dqgate.storage.location import Location
from dqgate.wording import counted, rows_have

_FILES_AT_ONCE = 200
_BYTE_ORDER_MARK = "\ufeff"
_FAULTS = {
    "MISSING COLUMNS": "has fewer fields than the header's {width}",
    "TOO MANY COLUMNS": "has more fields than the header's {width}",
    "UNQUOTED VALUE": "has a quote that is not closed, or text after one",
    "INVALID ENCODING": "is not UTF-8 (set read.encoding)",
    "INVALID UNICODE": "is not UTF-8 (set read.encoding)",
    "LINE SIZE OVER MAXIMUM": f"is longer than {LONGEST_LINE:,} bytes",
}


@dataclass(frozen=True)
class _Waiting:
    file: Location
    path: Path  # of its text, as DuckDB can read it
    layout: Layout
    part: Part
    index: int  # among the files of the part
    text: TextFile
    reader: Reader  # which takes the notes on this file

    @property
    def kind(self) -> tuple[str, str]:
        return self.part.relation, self.layout.delimiter


class DelimitedFiles:
    """Loads files into one table for each header and delimiter."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.parts: dict[tuple[str, ...], Part] = {}
        self.waiting: list[_Waiting] = []

    def add(self, file: Location, text: TextFile, reader: Reader) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        layout = find_layout(text, reader)
        if layout is None:
            return
        part = self._part(layout)
        if text.is_plain and layout.data_starts == 1:
            path = text.path.absolute()
        else:
            path = _plain_copy(text, layout, reader.engine.new_file())
        self.waiting.append(_Waiting(file, path, layout, part, len(part.files), text, reader))
        part.files.append(file)

    def finish(self) -> None:
        for _, alike in groupby(self.waiting, lambda waiting: waiting.kind):
            while files := list(islice(alike, _FILES_AT_ONCE)):
                self._load(files)
        by_part: dict[str, list[_Waiting]] = {}
        for waiting in self.waiting:
            by_part.setdefault(waiting.part.relation, []).append(waiting)
        for files in by_part.values():
            if len(files[0].part.fields) == 1:
                self._end_single_column(files)
                self._refuse_table_far_down(files)
            else:
                self._drop_blank_rows(files)
                self._look_for_more_headers(files)
            self._reconcile(files)

    def _reconcile(self, files: list[_Waiting]) -> None:
        loaded = LoadedLines(files[0].part, self.reader.engine)
        for waiting in files:
            try:
                loaded.reconcile(
                    waiting.index, waiting.text, waiting.layout.data_starts, waiting.reader
                )
            except Unreadable as error:
                raise Unreadable(f"{waiting.file}: {error}") from None

    def _load(self, files: list[_Waiting]) -> None:
        """Raises `Unreadable` with the name of the first file that is at fault."""
        first, engine = files[0], self.reader.engine
        paths = literals(glob.escape(str(waiting.path)) for waiting in files)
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
            if len(files) > 1:
                engine.execute(
                    "DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans"
                )
                for waiting in files:
                    self._load([waiting])
                raise Unreadable(f"{first.file} and the files after it do not parse") from None
            if isinstance(error, QueryError):
                raise Unreadable(f"{first.file}: it does not parse", str(error)) from None
            raise Unreadable(f"{first.file}: {error}") from None

    def _part(self, layout: Layout) -> Part:
        names, key = layout.names, (layout.delimiter, *layout.names)
        if key not in self.parts:
            fields = [Field(name, f"c{index}", "untyped") for index, name in enumerate(names)]
            part = Part(self.reader.engine.new_name(), fields, file_index="file")
            part.localised, part.delimiter = True, layout.delimiter
            columns = "".join(f"{field.sql} VARCHAR, " for field in fields)
            self.reader.engine.execute(f"CREATE TABLE {part.relation} ({columns}file INTEGER)")
            self.parts[key] = part
            self.reader.source.parts.append(part)
        return self.parts[key]

    def _refuse_ragged(self, layout: Layout) -> None:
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

    def _end_single_column(self, files: list[_Waiting]) -> None:
        """With one column, writers save a missing value as an empty line, so those are rows."""
        engine, rows = self.reader.engine, files[0].part.relation
        last_value = (
            f"SELECT max(rowid) FROM {rows} AS other"
            f" WHERE other.file = {rows}.file AND other.c0 IS NOT NULL"
        )
        self._delete_as_blank(files, f"rowid > coalesce(({last_value}), -1)")
        for (index,) in engine.execute(f"SELECT DISTINCT file FROM {rows} WHERE c0 IS NULL").rows:
            files[index].reader.note(
                "an empty line in a file of one column counts as a missing value"
            )

    def _refuse_table_far_down(self, files: list[_Waiting]) -> None:
        """A single column whose later rows are delimited is a table under very many titles."""
        if self.reader.options.skip is not None or self.reader.options.delimiter:
            return
        delimited = "regexp_matches(c0, '[;|\\t]')"
        found = self.reader.engine.execute(
            f"SELECT file FROM {files[0].part.relation} GROUP BY file"
            f" HAVING min(rowid) FILTER ({delimited}) - min(rowid) >= {MOST_TITLE_ROWS}"
            f" AND min(rowid) FILTER ({delimited}) > max(rowid) FILTER (NOT {delimited})"
            f" AND count(*) FILTER ({delimited}) > 1 ORDER BY file LIMIT 1"
        )
        for (index,) in found.rows:
            raise Unreadable(
                f"{files[index].file}: it seems to have over {MOST_TITLE_ROWS} lines above its "
                "header; set read.skip to their number, or to 0 if it is a single column"
            )

    def _drop_blank_rows(self, files: list[_Waiting]) -> None:
        part, maybe = files[0].part, "c0 IS NULL OR c0 < '!'"
        if self.reader.engine.execute(f"SELECT 1 FROM {part.relation} WHERE {maybe} LIMIT 1").rows:
            blank = matches(f"concat({', '.join(field.sql for field in part.fields)})", r"\s*")
            self._delete_as_blank(files, only_if(maybe, blank))

    def _look_for_more_headers(self, files: list[_Waiting]) -> None:
        """Notes a header that joined files repeat, and refuses one whose columns are reordered."""
        part = files[0].part
        names = [field.name for field in part.fields]
        first_cells = literals([*names, *(_BYTE_ORDER_MARK + name for name in names)])
        cells = ", ".join(field.sql for field in part.fields)
        row = f"list_transform([{cells}], lambda cell: trim(cell, '{_BYTE_ORDER_MARK} '))"
        found = self.reader.engine.execute(
            f"SELECT file, count(*), bool_and(cells = [{literals(names)}]) FROM"
            f" (SELECT file, {row} AS cells FROM {part.relation} WHERE c0 IN ({first_cells}))"
            f" WHERE list_sort(cells) = list_sort([{literals(names)}]) GROUP BY file ORDER BY file"
        )
        for index, count, in_order in found.rows:
            if not in_order and self.reader.options.skip is None:
                raise Unreadable(
                    f"{files[index].file}: a second header has the columns in another order. "
                    "Split the file there, or if that line is a row, set read.skip"
                )
            files[index].reader.note(f"{rows_have(count)} the header's names as values")

    def _delete_as_blank(self, files: list[_Waiting], condition: str) -> None:
        """`files` are all those of one part."""
        engine, rows = self.reader.engine, f"{files[0].part.relation} WHERE {condition}"
        counts = engine.execute(f"SELECT file, count(*) FROM {rows} GROUP BY file ORDER BY file")
        for index, count in counts.rows:
            files[index].reader.note(f"{counted(count, 'blank row')} left out")
        if counts.rows:
            engine.execute(f"DELETE FROM {rows}")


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
