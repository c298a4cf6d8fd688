"""Decides the type of a text column, and how each file writes its numbers and dates.

A column's own values decide first, then the other columns of its file, then the files with the same
header and delimiter. The checks have no say in that. Where two readings are left, it refuses.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

from dqgate.columns import NUMERIC, TEMPORAL, ColumnType, Need, loose
from dqgate.engines.base import Engine
from dqgate.errors import Unreadable
from dqgate.sources.inference import conventions, value_formats
from dqgate.sources.inference.binding import BoundColumn
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.conventions import UNCLEAR_DATES, UNCLEAR_NUMBERS
from dqgate.sources.inference.definition import as_stored, file_numbers, in_files
from dqgate.sources.inference.merging import Merged
from dqgate.sources.inference.stats.type_stats import (
    DATES,
    NUMBERS,
    PLAIN_NUMBERS,
    CensusTaker,
    TypeStats,
    pooled,
)
from dqgate.sources.model import TEXTUAL, Part, RawTable
from dqgate.sql import literal
from dqgate.storage.location import Location
from dqgate.suite.reading import ReadOptions

_T = TypeVar("_T")
ByFile = Mapping[int, TypeStats]
_WITH_A_MARK = (*conventions.POINTS, "comma", *UNCLEAR_NUMBERS)
# What a value must contain to say anything about a decimal mark, or about the order of a date.
_HAS_COMMA, _HAS_MARK, _HAS_DATE = r"\d,\d", r"\d[.,]\d", r"^\D*\d\d?[-/.]\d\d?[-/.]\d\d"


class StoredColumn(NamedTuple):
    bound: BoundColumn
    written: str  # its name in SQL
    merged: Merged


class _File(NamedTuple):
    part: Part
    part_index: int
    path: Location | None
    family: Hashable  # equal for files with the same header and delimiter


@dataclass
class Survey:
    """The text columns of one source."""

    engine: Engine
    source: RawTable
    options: ReadOptions
    columns: list[StoredColumn]

    def __post_init__(self) -> None:
        self._files: list[_File] = []
        parts = self.source.parts
        for index, (part, numbers) in enumerate(zip(parts, file_numbers(parts), strict=True)):
            header = frozenset(loose(field.name) for field in part.fields if not field.is_envelope)
            family = header, part.delimiter, part.localised
            paths: list[Location | None] = [*part.files] or [None]
            self._files += [_File(part, index, path, family) for path in paths[: len(numbers)]]
        self._of_all_rows: dict[str, ByFile] = {}
        self._pools: dict[str, ByFile] = {}

    @property
    def has_many_files(self) -> bool:
        return len(self._files) > 1

    @cached_property
    def plain_style(self) -> TextFormat:
        return TextFormat(date_format=self.options.date_format, missing=self.options.missing)

    def all_rows(self, *columns: StoredColumn) -> str:
        """What follows FROM for these columns, as they are stored."""
        sql = {column.written: column.merged.sql for column in columns}
        return f"({as_stored(self.source.parts, sql, numbered=self.has_many_files)}) AS stored"

    def census(self, column: StoredColumn, rows: str | None = None) -> ByFile:
        """Counts the kinds of value in these rows, or else in all of them."""
        if rows is None:
            if column.written not in self._of_all_rows:
                self._of_all_rows[column.written] = self.census(column, self.all_rows(column))
            return self._of_all_rows[column.written]
        localised = [n for n in range(len(self._files)) if self._is_localised(column, n)]
        if len(localised) in (0, len(self._files)):
            is_localised = literal(bool(localised))
        else:
            is_localised = in_files(localised)
        bound = column.bound
        likely_dates = bound.spec.type in TEMPORAL or bound.need is Need.TEMPORAL
        taker = CensusTaker(
            self.engine, rows, column.written, self.plain_style, self.has_many_files
        )
        return taker.take(is_localised, likely_dates)

    def type_of(self, column: StoredColumn, by_file: ByFile) -> ColumnType:
        """The type of an undeclared column."""
        census, need = pooled(by_file.values()), column.bound.need
        total = census.kinds.total()
        numbers = sum(
            own.count(*(NUMBERS if self._is_localised(column, file) else PLAIN_NUMBERS))
            for file, own in by_file.items()
        )
        if need is Need.ORDERED:  # better unreadable than "$9" above "$10"
            numbers = census.count(*NUMBERS, "other minus", "amount")
        are_whole = census.count("integer", "digits") == numbers > 0
        number: ColumnType = "integer" if are_whole else "number"
        moment: ColumnType = "timestamp" if "clock" in census.traits else "date"
        if need is Need.NUMBER or (not total and need is not Need.TEMPORAL):
            return number
        if need is Need.TEMPORAL:
            return moment
        if column.merged.holds:
            return number if column.merged.holds == "decimal" else "timestamp"
        votes = {number: numbers, moment: census.count(*DATES), "boolean": census.count("boolean")}
        best = max(votes, key=lambda kind: votes[kind])
        if need is Need.ORDERED:
            return best if votes[best] >= total - sum(votes.values()) else "text"
        return best if votes[best] == total and not census.count("digits") else "text"

    def styles(
        self, column: StoredColumn, by_file: ByFile, to: ColumnType
    ) -> dict[int, TextFormat]:
        """How each file writes the column. Raises `Unreadable` where one is ambiguous."""
        census, style = pooled(by_file.values()), self.plain_style
        if census.plain:
            style = replace(style, plain=frozenset(census.kinds))
        if to in NUMERIC:
            return self._number_styles(column, by_file, style)
        if to not in TEMPORAL:
            return {}
        style = replace(
            style,
            only_year_first=census.kinds.keys() <= {"year first"},
            nanoseconds="nanoseconds" in census.traits,
        )
        return self._date_styles(column, by_file, style)

    def _stored_in(self, column: StoredColumn, file: int) -> str:
        found = column.bound.fields[self._files[file].part_index] if self._files else None
        return found.stored if found else "untyped"

    def _is_localised(self, column: StoredColumn, file: int) -> bool:
        """Whether 1,5 can be a number in this file. A stored number is never written so."""
        if not self._files or self._stored_in(column, file) not in TEXTUAL:
            return False
        options = self.options
        return bool(self._files[file].part.localised or options.decimal or options.thousands)

    def _number_styles(
        self, column: StoredColumn, by_file: ByFile, base: TextFormat
    ) -> dict[int, TextFormat]:
        localised = {f: own for f, own in by_file.items() if self._is_localised(column, f)}
        marks = {file: self._decimal_mark(column, file, own) for file, own in localised.items()}
        showing = [f for f, own in localised.items() if own.count(*_WITH_A_MARK)]
        marks = self._agreed(marks, showing)
        styles = dict.fromkeys(by_file, base)
        for file, own in localised.items():
            if (decimal := marks[file]) is None:
                cause = "its numbers are ambiguous: the mark could be for decimals or for thousands"
                fix = 'Set read.decimal to "." or ","'
                raise self._refusal(column, file, own, UNCLEAR_NUMBERS, f"{cause}. {fix}")
            thousands, other_minus = self._thousands(decimal, own), "other minus" in own.traits
            styles[file] = replace(
                base, decimal=decimal, thousands=thousands, other_minus=other_minus
            )
        for style in dict.fromkeys(styles.values()):
            if style.other_minus:
                self._note("read numbers such as (5) and 5- as negative")
            if style.decimal == "," and not (self.options.decimal or self.options.thousands):
                self._note("read with a decimal comma")
            if style.decimal == "." and style.thousands and self.options.thousands is None:
                self._note("read with marks between thousands")
        return styles

    def _decimal_mark(self, column: StoredColumn, file: int, own: TypeStats) -> str | None:
        part, options = self._files[file].part, self.options
        implied = {".": ",", ",": "."}.get(options.thousands or "")
        given = options.decimal or implied or part.decimal
        if mark := given or conventions.own_decimal_mark(own, part.delimiter):
            return mark
        if part.delimiter != ";" and not own.count("comma", "comma3"):
            # Here 1.234 is read with a point, unless the file has decimal commas.
            commas = self._pool(NUMBERS, _HAS_COMMA).get(file, TypeStats())
            if not commas.count("comma"):
                return "."
        numbers = self._with_own(NUMBERS, _HAS_MARK, column, file)
        mark = conventions.decimal_mark(own, numbers, part.delimiter)
        # Between commas, another column's "1,2" may be a list, and must not make 1.234 a thousand.
        if part.delimiter == "," and mark == "," and not own.count("comma", "comma3"):
            return None if own.count("point3") else mark
        return mark

    def _thousands(self, decimal: str, own: TypeStats) -> str:
        if (given := self.options.thousands) is not None:
            return value_formats.SPACES if given in (" ", "'") else given
        if decimal == ",":
            return "." + value_formats.SPACES
        return "," + value_formats.SPACES if own.count("comma3", "grouped point", "spaced") else ""

    def _date_styles(
        self, column: StoredColumn, by_file: ByFile, base: TextFormat
    ) -> dict[int, TextFormat]:
        styles = dict.fromkeys(by_file, base)
        if base.date_format:  # It does not apply to a stored date, which is written year first.
            iso, stored = replace(base, date_format=None), ("date", "timestamp", "instant")
            return {f: iso if self._stored_in(column, f) in stored else base for f in by_file}
        unclear = {file: own for file, own in by_file.items() if own.count(*UNCLEAR_DATES)}
        orders = {file: self._day_first(column, file, own) for file, own in unclear.items()}
        # A file of dotted dates has its order by default, which says nothing about the others.
        showing = [
            f for f, own in unclear.items() if own.count(*UNCLEAR_DATES) > own.count("dotted")
        ]
        orders = self._agreed(orders, showing)
        for file, own in unclear.items():
            is_mixed = bool(own.count("day first") and own.count("month first"))
            if orders[file] is not None and not is_mixed:
                styles[file] = replace(base, day_first=orders[file])
            elif not conventions.are_strays(own):
                cause = "no day is above 12"
                if is_mixed or self._with_own(DATES, _HAS_DATE, column, file).count("day first"):
                    cause = "some have the day first, others the month"
                fix = 'Set read.date_format, such as "%d/%m/%Y" or "%m/%d/%Y"'
                message = f"its dates are ambiguous: {cause}. {fix}"
                raise self._refusal(column, file, own, UNCLEAR_DATES, message)
        for style in dict.fromkeys(styles.values()):
            if style.day_first is not None:
                self._note(f"read dates with the {'day' if style.day_first else 'month'} first")
        return styles

    def _day_first(self, column: StoredColumn, file: int, own: TypeStats) -> bool | None:
        if own.count("day first", "month first"):
            return conventions.shown_order(own)
        return conventions.day_first(self._with_own(DATES, _HAS_DATE, column, file))

    def _agreed(
        self, found: dict[int, _T | None], showing: Collection[int]
    ) -> dict[int, _T | None]:
        """Fills each None with what the `showing` files of its family have, if they agree."""
        shown = defaultdict(set)
        for file in showing:
            if found[file] is not None:
                shown[self._files[file].family].add(found[file])
        agreed = {family: values.pop() for family, values in shown.items() if len(values) == 1}
        return {
            file: agreed.get(self._files[file].family) if own is None else own
            for file, own in found.items()
        }

    def _with_own(
        self, kinds: Collection[str], clue: str, column: StoredColumn, file: int
    ) -> TypeStats:
        """All the numbers, or all the dates, of a file. The column counts whatever it holds."""
        others = self._pool(kinds, clue).get(file, TypeStats())
        own = self.census(column)[file]
        return others if _is_of(column, own, kinds) else pooled([others, own])

    def _pool(self, kinds: Collection[str], clue: str) -> ByFile:
        """For each file, its columns of these kinds in which some value has the clue."""
        if clue not in self._pools:
            found = defaultdict(list)
            for column in self._columns_with(clue):
                for file, own in self.census(column).items():
                    if _is_of(column, own, kinds) and self._stored_in(column, file) in TEXTUAL:
                        found[file].append(own)
            self._pools[clue] = {file: pooled(censuses) for file, censuses in found.items()}
        return self._pools[clue]

    def _columns_with(self, clue: str) -> list[StoredColumn]:
        texts = [column for column in self.columns if column.merged.stored in TEXTUAL]
        texts = [column for column in texts if column.bound.spec.type not in ("text", "boolean")]
        tests = (f"count_if(regexp_matches({c.written}, {literal(clue)}))" for c in texts)
        [hits] = self.engine.fetch(f"SELECT {', '.join(tests)} FROM {self.all_rows(*texts)}").rows
        return [column for column, hit in zip(texts, hits, strict=True) if hit]

    def _refusal(
        self, column: StoredColumn, file: int, own: TypeStats, kinds: Collection[str], message: str
    ) -> Unreadable:
        example = next((own.examples[kind] for kind in kinds if own.count(kind)), "")
        place = f"{self._files[file].path}: " if self.has_many_files else ""
        return Unreadable(f"{place}column {column.bound.name}: {message}", example.strip())

    def _note(self, note: str) -> None:
        if note not in self.source.notes:
            self.source.notes.append(note)


def _is_of(column: StoredColumn, own: TypeStats, kinds: Collection[str]) -> bool:
    """Whether a column holds numbers, or dates: as declared, or else by most of its values."""
    if declared := column.bound.spec.type:
        return declared in (NUMERIC if kinds == NUMBERS else TEMPORAL)
    return 2 * own.count(*kinds) > own.kinds.total()
