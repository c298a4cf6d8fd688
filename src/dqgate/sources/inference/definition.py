"""The SELECT of a typed relation, whole or cut down to the columns that a query names."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from dqgate.sources.model import Part
from dqgate.sql import INTERNAL, literals

FILE = f"{INTERNAL}file"  # the column that says which file a row is from
FILE_NUMBER = f"{INTERNAL}file_number"  # the position of a row's file among all of the source
_WORD = re.compile(r"\w+")
_WHOLE_ROW = re.compile(r"(?<! AS )\bdata\b|#\d", re.IGNORECASE)  # as a subquery can read it


class Views(NamedTuple):
    """One column of the source."""

    written: str  # the name of its value as the source has it
    stored: list[str]  # SQL for that, in each part of the source
    parsed: str  # its typed value, under the name by which `shown` reads it
    shown: dict[str, str]  # each name in SQL, and what it stands for


@dataclass
class Definition:
    parts: list[Part]
    exact: list[Views]
    hopeful: list[Views]
    numbered: bool = False  # whether `FILE_NUMBER` is there, for views that differ by file

    def __post_init__(self) -> None:
        names = [FILE, *(name for views in self.exact for name in views.shown)]
        self._words = {name: _words(name) for name in names}

    def names(self, sql: str | None) -> list[str]:
        """Every column that the SQL names, however it spells them, and maybe more."""
        used = None if sql is None or _WHOLE_ROW.search(sql) else _words(sql)
        return [name for name, words in self._words.items() if used is None or words <= used]

    def select(self, sql: str | None = None, hopeful: bool = False) -> str:
        """Each value is parsed once, in the inner query."""
        wanted = set(self.names(sql))
        columns = self.hopeful if hopeful else self.exact
        read = [views for views in columns if not wanted.isdisjoint(views.shown)]
        stored = {views.written: views.stored for views in read}
        raw = as_stored(self.parts, stored, FILE in wanted, self.numbered)
        parsed = ", ".join(["*", *(views.parsed for views in read)])
        shown = [
            f"{how} AS {name}" for v in read for name, how in v.shown.items() if name in wanted
        ]
        inner = f"SELECT {parsed} FROM ({raw}) AS stored"
        files = [FILE, FILE_NUMBER] if self.numbered else [FILE]
        return f"SELECT {', '.join([*files, *shown])} FROM ({inner}) AS parsed"


def file_numbers(parts: list[Part]) -> list[range]:
    """The values of `FILE_NUMBER` in each part. A frame or a table counts as one file."""
    ends = accumulate((max(len(part.files), 1) for part in parts), initial=0)
    return [range(start, end) for start, end in pairwise(ends)]


def in_files(numbers: Iterable[int]) -> str:
    """SQL that is true of the rows of these files."""
    return f"{FILE_NUMBER} IN ({literals(numbers)})"


def as_stored(
    parts: list[Part],
    columns: Mapping[str, list[str]],
    with_files: bool = False,
    numbered: bool = False,
) -> str:
    """The parts as one table. `columns` gives SQL for each of them."""
    selects = []
    for index, (part, numbers) in enumerate(zip(parts, file_numbers(parts), strict=True)):
        file = part.per_file([str(file) for file in part.files] if with_files else [])
        values = [f"{file} AS {FILE}", *(f"{sql[index]} AS {n}" for n, sql in columns.items())]
        if numbered:
            position = f"CAST({part.file_index} AS INTEGER)" if len(numbers) > 1 else "0"
            values.append(f"{numbers.start} + {position} AS {FILE_NUMBER}")
        selects.append(f"SELECT {', '.join(values)} FROM {part.relation}")
    nothing = ", ".join(f"CAST(NULL AS VARCHAR) AS {name}" for name in (FILE, *columns))
    return _balanced(selects) if selects else f"SELECT {nothing} WHERE FALSE"


def _balanced(selects: list[str]) -> str:
    """A chain of a thousand unions would pass the parser's limit on depth."""
    if len(selects) == 1:
        return selects[0]
    half = len(selects) // 2
    return f"({_balanced(selects[:half])}) UNION ALL ({_balanced(selects[half:])})"


def _words(sql: str) -> set[str]:
    return set(_WORD.findall(sql.casefold()))
