"""Infers how each file writes a column: its decimal mark, or the order of day and month.

The column's own values in the filtered rows decide first. Only where they leave the format
ambiguous are all rows and the file's other columns read. Last come the files with the same header
and delimiter. The checks have no say, and a format that is still ambiguous is refused.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, TypeVar

from dqgate.columns import NUMERIC, TEMPORAL, ColumnType
from dqgate.errors import Unreadable
from dqgate.sources.inference import conventions, value_formats
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.conventions import AMBIGUOUS_DATES, AMBIGUOUS_NUMBERS
from dqgate.sources.inference.stats.type_stats import (
    DATES,
    NUMBERS,
    Feature,
    StatsByFile,
    TypeStats,
    combined,
)
from dqgate.sources.inference.text_columns import StoredColumn, TextColumns
from dqgate.sources.model import TEXTUAL
from dqgate.wording import read_flag, read_setting

_T = TypeVar("_T")
FormatByFile = dict[int, TextFormat]
_NUMBERS_WITH_A_MARK = (*conventions.POINTS, "comma", *AMBIGUOUS_NUMBERS)


class _Evidence(NamedTuple):
    """Describes the columns of a file that can say something about a format."""

    kinds: Collection[str]  # what such a column mostly holds
    pattern: str  # what at least one of its values contains


_DECIMAL_COMMAS = _Evidence(NUMBERS, r"\d,\d")
_DECIMAL_MARKS = _Evidence(NUMBERS, r"\d[.,]\d")
_DATE_ORDERS = _Evidence(DATES, r"^\D*\d\d?[-/.]\d\d?[-/.]\d\d")


class FormatInference:
    """Infers the formats of the text columns of one source, and adds notes on them to it."""

    def __init__(self, texts: TextColumns) -> None:
        self._texts = texts
        self._options = texts.options
        self._evidence: dict[_Evidence, StatsByFile] = {}

    def formats(self, column: StoredColumn, by_file: StatsByFile, to: ColumnType) -> FormatByFile:
        """Returns how each file writes the column. Raises `Unreadable` where that is ambiguous."""
        stats = combined(by_file.values())
        base = self._texts.default_format
        if stats.all_plain:
            base = replace(base, plain_kinds=frozenset(stats.kinds))
        if to in NUMERIC:
            return self._number_formats(column, by_file, base)
        if to not in TEMPORAL:
            return {}
        has_nanoseconds = Feature.NANOSECONDS in stats.features
        base = replace(base, kinds=frozenset(stats.kinds), nanoseconds=has_nanoseconds)
        base = replace(base, has_only_iso_times=stats.all_iso_times and bool(stats.kinds))
        if column.bound.spec.epoch:
            return self._number_formats(column, by_file, base)
        return self._date_formats(column, by_file, base)

    def _number_formats(
        self, column: StoredColumn, by_file: StatsByFile, base: TextFormat
    ) -> FormatByFile:
        localised = {
            file: stats for file, stats in by_file.items() if self._texts.is_localised(column, file)
        }
        marks = {file: self._decimal_mark(column, file, stats) for file, stats in localised.items()}
        witnesses = [f for f, stats in localised.items() if stats.count(*_NUMBERS_WITH_A_MARK)]
        marks = self._filled_from_family(marks, witnesses)

        formats = dict.fromkeys(by_file, base)
        for file, stats in localised.items():
            decimal = marks[file]
            if decimal is None:
                cause = "its numbers are ambiguous: the mark could be for decimals or for thousands"
                fix = 'Set read.decimal to "." or "," (--read decimal=. or --read decimal=,)'
                raise self._refusal(column, file, stats, AMBIGUOUS_NUMBERS, f"{cause}. {fix}")
            formats[file] = replace(
                base,
                decimal=decimal,
                thousands=self._thousands_marks(decimal, stats),
                other_minus=Feature.OTHER_MINUS in stats.features,
            )
        for text_format in dict.fromkeys(formats.values()):
            self._note_number_format(text_format)
        return formats

    def _note_number_format(self, text_format: TextFormat) -> None:
        options = self._options
        if text_format.other_minus:
            self._note("read numbers such as (5) and 5- as negative")
        if text_format.decimal == "," and not (options.decimal or options.thousands):
            self._note("read with a decimal comma")
        if text_format.decimal == "." and text_format.thousands and options.thousands is None:
            self._note("read with marks between thousands")

    def _decimal_mark(self, column: StoredColumn, file: int, stats: TypeStats) -> str | None:
        """Returns the column's decimal mark in this file, or None where the file leaves it open."""
        part = self._texts.files[file].part
        implied = {".": ",", ",": "."}.get(self._options.thousands or "")
        given = self._options.decimal or implied or part.decimal
        if mark := given or conventions.own_decimal_mark(stats, part.delimiter):
            return mark
        has_commas = stats.count("comma", "comma3") > 0
        # Here 1.234 is read with a point, unless the file has decimal commas.
        point_is_usual = part.delimiter != ";" and not has_commas
        if point_is_usual and not self._file_stats(_DECIMAL_COMMAS, file).count("comma"):
            return "."
        numbers = self._file_stats_with(column, _DECIMAL_MARKS, file)
        mark = conventions.decimal_mark(stats, numbers, part.delimiter)
        # Between commas, another column's "1,2" may be a list, and must not make 1.234 a thousand.
        if part.delimiter == "," and mark == "," and not has_commas and stats.count("point3"):
            return None
        return mark

    def _thousands_marks(self, decimal: str, stats: TypeStats) -> str:
        """Returns the characters that may stand between groups of digits."""
        given = self._options.thousands
        if given is not None:
            return value_formats.SPACES if given in (" ", "'") else given
        if decimal == ",":
            return "." + value_formats.SPACES
        if stats.count("comma3", "grouped point", "spaced"):
            return "," + value_formats.SPACES
        return ""

    def _date_formats(
        self, column: StoredColumn, by_file: StatsByFile, base: TextFormat
    ) -> FormatByFile:
        formats = dict.fromkeys(by_file, base)
        if base.date_format:
            # The option does not apply to a stored date, which is written with the year first.
            for file in by_file:
                if self._texts.stored_in(column, file) in ("date", "timestamp", "instant"):
                    formats[file] = replace(base, date_format=None)
            return formats

        year_last = {f: stats for f, stats in by_file.items() if stats.count(*AMBIGUOUS_DATES)}
        orders = {file: self._day_first(column, file, stats) for file, stats in year_last.items()}
        # A file of dotted dates has its order by default, which says nothing about the others.
        witnesses = [
            file
            for file, stats in year_last.items()
            if stats.count(*AMBIGUOUS_DATES) > stats.count("dotted")
        ]
        orders = self._filled_from_family(orders, witnesses)
        for file, stats in year_last.items():
            is_mixed = bool(stats.count("day first") and stats.count("month first"))
            if orders[file] is not None and not is_mixed:
                formats[file] = replace(base, day_first=orders[file])
            elif not conventions.are_strays(stats):
                raise self._ambiguous_dates(column, file, stats, is_mixed)
        for text_format in dict.fromkeys(formats.values()):
            if text_format.day_first is not None:
                first = "day" if text_format.day_first else "month"
                self._note(f"read dates with the {first} first")
        return formats

    def _day_first(self, column: StoredColumn, file: int, stats: TypeStats) -> bool | None:
        """Returns whether the day comes first in this file, or None where it leaves that open."""
        if stats.count("day first", "month first"):
            return conventions.shown_order(stats)
        return conventions.day_first(self._file_stats_with(column, _DATE_ORDERS, file))

    def _ambiguous_dates(
        self, column: StoredColumn, file: int, stats: TypeStats, is_mixed: bool
    ) -> Unreadable:
        cause = "no day is above 12"
        if is_mixed or self._file_stats_with(column, _DATE_ORDERS, file).count("day first"):
            cause = "some have the day first, others the month"
        day_first, month_first = _date_formats_like(_example(stats, AMBIGUOUS_DATES))
        fix = (
            f"Set {read_setting('date_format', day_first)} if the day is first, "
            f"or else {read_flag('date_format', month_first)}"
        )
        message = f"its dates are ambiguous: {cause}. {fix}"
        return self._refusal(column, file, stats, AMBIGUOUS_DATES, message)

    def _filled_from_family(
        self, answers: dict[int, _T | None], witnesses: Collection[int]
    ) -> dict[int, _T | None]:
        """Replaces each file's None with the answer of its family's witnesses, if they agree."""
        files = self._texts.files
        answers_of_family = defaultdict(set)
        for file in witnesses:
            if answers[file] is not None:
                answers_of_family[files[file].family].add(answers[file])
        filled = dict(answers)
        for file, answer in answers.items():
            candidates = answers_of_family[files[file].family]
            if answer is None and len(candidates) == 1:
                [filled[file]] = candidates
        return filled

    def _file_stats(self, evidence: _Evidence, file: int) -> TypeStats:
        """Returns the statistics of all rows of a file, over the columns that are such evidence."""
        if evidence not in self._evidence:
            columns = self._texts.containing(evidence.pattern)
            found = defaultdict(list)
            for column, by_file in zip(columns, self._texts.stats(columns), strict=True):
                for number, stats in by_file.items():
                    is_text = self._texts.stored_in(column, number) in TEXTUAL
                    if is_text and _mostly_holds(column, stats, evidence.kinds):
                        found[number].append(stats)
            self._evidence[evidence] = {number: combined(each) for number, each in found.items()}
        return self._evidence[evidence].get(file, TypeStats())

    def _file_stats_with(self, column: StoredColumn, evidence: _Evidence, file: int) -> TypeStats:
        """Returns `_file_stats`, in which this column counts whatever it mostly holds."""
        of_file = self._file_stats(evidence, file)
        [by_file] = self._texts.stats([column])
        if _mostly_holds(column, by_file[file], evidence.kinds):
            return of_file
        return combined([of_file, by_file[file]])

    def _refusal(
        self,
        column: StoredColumn,
        file: int,
        stats: TypeStats,
        kinds: Collection[str],
        message: str,
    ) -> Unreadable:
        """Returns the error, with a value of one of these kinds as its example."""
        place = f"{self._texts.files[file].path}: " if self._texts.has_many_files else ""
        return Unreadable(f"{place}column {column.bound.name}: {message}", _example(stats, kinds))

    def _note(self, note: str) -> None:
        if note not in self._texts.source.notes:
            self._texts.source.notes.append(note)


def _example(stats: TypeStats, kinds: Collection[str]) -> str:
    return next((stats.examples[kind].strip() for kind in kinds if stats.count(kind)), "")


def _date_formats_like(example: str) -> tuple[str, str]:
    """Returns the formats for a date such as 01.02.26: with the day first, and with the month."""
    found = re.match(r"\d+(\D)\d+\D(\d+)", example)
    mark, year = found.groups() if found else ("/", "2026")
    end = "%y" if len(year) == 2 else "%Y"
    return mark.join(["%d", "%m", end]), mark.join(["%m", "%d", end])


def _mostly_holds(column: StoredColumn, stats: TypeStats, kinds: Collection[str]) -> bool:
    """Returns whether a column holds `NUMBERS`, or `DATES`: as declared, or by most values."""
    if declared := column.bound.spec.column_type:
        return declared in (NUMERIC if kinds == NUMBERS else TEMPORAL)
    return 2 * stats.count(*kinds) > stats.kinds.total()
