"""Compares the lines of a delimited file with the rows that were loaded from it.

The lines are counted without a parser, so a line that the parser loses cannot go unnoticed.
"""

import re
from functools import cached_property
from typing import Any, NamedTuple

from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Unreadable
from dqgate.sources.formats.delimited.layout import Layout
from dqgate.sources.formats.row_accounting import lost_rows
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.model import Part, Reader
from dqgate.sql import literal
from dqgate.wording import counted, rows_have


class _Counts(NamedTuple):
    """The numbers of lines in the rows that were loaded from one file."""

    filled_lines: int = 0  # those that are not blank
    all_lines: int = 0
    rows_of_several_lines: int = 0


class LoadedLines:
    """Counts the lines in the loaded rows of a part, which is a set of files read together."""

    def __init__(self, part: Part, engine: DuckEngine) -> None:
        self._part = part
        self._engine = engine
        self._rows = dict(self._per_file("count(*)"))
        # A line of only these is blank, whether it stands between rows or inside quotes.
        blanks = f' \t\r\n\f"{part.delimiter}'
        self._filled = "[^" + "".join(_escaped(character) for character in blanks) + "]"

    def has_a_row_for_each_line(self, index: int, text: TextFile, layout: Layout) -> bool:
        """Returns whether that is certain of the file at this position in the part."""
        return rows_by_lines(text, layout) == int(self._rows.get(index, 0))

    def reconcile(self, index: int, text: TextFile, layout: Layout, reader: Reader) -> None:
        """Raises `Unreadable` unless each line of the table is blank or part of a row.

        `index` is the file's position in the part, and `reader` takes the notes on it.
        """
        if self.has_a_row_for_each_line(index, text, layout):
            return
        filled = last_filled = 0
        is_filled = re.compile(self._filled).search
        with text.stream() as stream:
            for number, line in enumerate(layout.data_lines(stream), 1):
                if is_filled(line):
                    filled += 1
                    last_filled = number
        loaded = self._counts.get(index, _Counts())
        if filled != loaded.filled_lines:
            raise _lost_lines(filled, loaded.filled_lines)
        # In a file of one column, blank lines are rows too.
        if len(self._part.fields) == 1 and loaded.all_lines < last_filled:
            raise _lost_lines(last_filled, loaded.all_lines)
        if rows := loaded.rows_of_several_lines:
            reader.note(f"{rows_have(rows)} a line break inside quotes")

    @cached_property
    def _counts(self) -> dict[int, _Counts]:
        """The counts of each file that has rows, by the file's position in the part."""
        # The quote keeps one cell's last CR from pairing with the next cell's first LF.
        row = f"concat_ws('\"', {', '.join(field.sql for field in self._part.fields)})"
        has_break = f"contains({row}, chr(10)) OR contains({row}, chr(13))"
        filled_line = literal(self._filled + r"[^\r\n]*")
        line_end = literal(r"\r\n?|\n")
        filled_lines = (
            f"CASE WHEN {has_break} THEN len(regexp_extract_all({row}, {filled_line}))"
            f" ELSE CAST(regexp_matches({row}, {literal(self._filled)}) AS INTEGER) END"
        )
        breaks = f"CASE WHEN {has_break} THEN len(regexp_extract_all({row}, {line_end})) ELSE 0 END"
        sums = f"sum({filled_lines}), sum(1 + {breaks}), count(*) FILTER ({has_break})"
        return {index: _Counts(*counts) for index, *counts in self._per_file(sums)}

    def _per_file(self, aggregates: str) -> list[Any]:
        """Returns the index and the aggregates of each file that has rows."""
        rows = self._part.relation
        if len(self._part.files) == 1:  # Then the column `file` need not be read.
            return self._engine.execute(
                f"SELECT 0, {aggregates} FROM {rows} HAVING count(*) > 0"
            ).rows
        return self._engine.execute(f"SELECT file, {aggregates} FROM {rows} GROUP BY file").rows


def rows_by_lines(text: TextFile, layout: Layout) -> int | None:
    """Returns how many rows the file has if each line is one, where its lines were counted."""
    end = text.lines if layout.data_ends is None else layout.data_ends
    return None if end is None else end - layout.data_starts


def _lost_lines(lines: int, loaded: int) -> Unreadable:
    return lost_rows(
        f"{counted(lines, 'line')} of data", f"the rows that were read hold {loaded:,}"
    )


def _escaped(character: str) -> str:
    """Returns a character as both Python and RE2 read it between square brackets."""
    return rf"\x{ord(character):02x}" if character.isascii() else character
