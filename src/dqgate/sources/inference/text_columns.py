"""The columns of a source as they are stored, and the statistics of those that are text."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from dqgate.columns import TEMPORAL, Need, loose
from dqgate.engines.base import Engine
from dqgate.engines.type_mapping import StoredType
from dqgate.sources.inference.binding import BoundColumn
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.definition import as_stored, file_numbers
from dqgate.sources.inference.merging import Merged
from dqgate.sources.inference.stats.scanning import ScannedColumn, StatsScanner
from dqgate.sources.inference.stats.type_stats import StatsByFile, TypeStats
from dqgate.sources.model import TEXTUAL, ParsedColumns, ParsedValues, Part, RawTable
from dqgate.sql import literal
from dqgate.storage.location import Location
from dqgate.suite.reading import ReadOptions


class StoredColumn(NamedTuple):
    bound: BoundColumn
    written: str  # the name in SQL of its stored value
    merged: Merged


class SourceFile(NamedTuple):
    """One file of a source. A frame or a table counts as one file."""

    part: Part
    part_index: int
    path: Location | None
    family: Hashable  # equal for files with the same header and delimiter


class TextColumns:
    """Collects statistics on the text columns of one source, and keeps those of all its rows.

    Files are known by their number, which is their position in `files`.
    """

    def __init__(
        self, engine: Engine, source: RawTable, options: ReadOptions, columns: list[StoredColumn]
    ) -> None:
        self.engine = engine
        self.source = source
        self.options = options
        self.files = _files_of(source.parts)
        self.has_many_files = len(self.files) > 1
        self.default_format = TextFormat(
            date_format=options.date_format,
            missing=options.missing,
            currency=options.currency,
            trim=options.trim,
        )
        self._columns = {column.written: column for column in columns}
        self._stats_of_all_rows: dict[str, StatsByFile] = {}
        self._kept_as_text: set[str] = set()
        if source.parsed:
            self._take_from(source.parsed)

    def _take_from(self, parsed: ParsedColumns) -> None:
        """Takes the statistics that a parser has collected, so that those columns need no scan."""
        for name, column in self._columns.items():
            [field] = column.bound.fields
            position = field.position if field else None
            if parsed.has_text(position):
                self._kept_as_text.add(name)
            elif position is not None and position in parsed.typed:
                by_file = parsed.typed[position].items()
                self._stats_of_all_rows[name] = {file: _stats_of(one) for file, one in by_file}

    def all_rows(self, names: Sequence[str]) -> str:
        """Returns what follows FROM for all rows of the columns with these names in SQL."""
        sql = {name: self._columns[name].merged.sql for name in names}
        parts = self.source.parts
        if self.source.parsed and self._kept_as_text.issuperset(names):
            parts = [replace(parts[0], relation=self.source.parsed.relation)]
        return f"({as_stored(parts, sql, numbered=self.has_many_files)}) AS stored"

    def stats(self, columns: Sequence[StoredColumn], rows: str | None = None) -> list[StatsByFile]:
        """Returns each column's statistics. `rows` is what follows FROM, or None for all rows."""
        if rows is not None:
            found = self._scan(columns, rows)
        else:
            found = self._stats_of_all_rows
            found |= self._scan([column for column in columns if column.written not in found])
        return [found[column.written] for column in columns]

    def _scan(
        self, columns: Sequence[StoredColumn], rows: str | None = None
    ) -> dict[str, StatsByFile]:
        def table_of(names: Sequence[str]) -> str:
            return rows or self.all_rows(names)

        scanned = []
        for column in columns:
            expects_dates = column.bound.spec.type in TEMPORAL or column.bound.need is Need.TEMPORAL
            localised = {file for file in range(len(self.files)) if self.is_localised(column, file)}
            scanned.append(ScannedColumn(column.written, expects_dates, localised))
        scanner = StatsScanner(self.engine, table_of, self.default_format, self.has_many_files)
        return scanner.scan(scanned)

    def containing(self, pattern: str) -> list[StoredColumn]:
        """Returns the columns that may hold numbers or dates, and have the pattern in some row."""
        candidates = [
            column
            for column in self._columns.values()
            if column.merged.stored in TEXTUAL
            and column.bound.spec.column_type not in ("text", "boolean", "other")
        ]
        names = [column.written for column in candidates]
        counts = ", ".join(f"count_if(regexp_matches({n}, {literal(pattern)}))" for n in names)
        [hits] = self.engine.fetch(f"SELECT {counts} FROM {self.all_rows(names)}").rows
        return [column for column, hit in zip(candidates, hits, strict=True) if hit]

    def stored_in(self, column: StoredColumn, file: int) -> StoredType:
        """Returns how this file stores the column."""
        field = column.bound.fields[self.files[file].part_index] if self.files else None
        return field.stored if field else "untyped"

    def is_localised(self, column: StoredColumn, file: int) -> bool:
        """Returns whether 1,5 can be a number in this file. A stored number is never written so."""
        if not self.files or self.stored_in(column, file) not in TEXTUAL:
            return False
        options = self.options
        is_described = options.decimal or options.thousands or options.currency
        return bool(self.files[file].part.localised or is_described)


def _stats_of(values: ParsedValues) -> TypeStats:
    """Returns the statistics. They do not vouch for the plain forms, which only shorten SQL."""
    stats = TypeStats(all_plain=False, all_iso_times=False)
    for kind, count in values.kinds.items():
        example = values.least_point3 if kind == "point3" else None
        stats.add(kind, count, example or "")
    return stats


def _files_of(parts: list[Part]) -> list[SourceFile]:
    files = []
    for index, (part, numbers) in enumerate(zip(parts, file_numbers(parts), strict=True)):
        header = frozenset(loose(field.name) for field in part.fields if not field.is_envelope)
        family = header, part.delimiter, part.localised
        for position in range(len(numbers)):
            path = part.files[position] if part.files else None
            files.append(SourceFile(part, index, path, family))
    return files
