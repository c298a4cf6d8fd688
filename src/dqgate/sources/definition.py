"""The SELECT of a typed relation, whole or cut down to the columns that a query names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dqgate.sources.model import Part
from dqgate.sql import INTERNAL

FILE = f"{INTERNAL}file"  # the column that says which file a row is from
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
        raw = as_stored(self.parts, {views.written: views.stored for views in read}, FILE in wanted)
        parsed = ", ".join(["*", *(views.parsed for views in read)])
        shown = [
            f"{how} AS {name}" for v in read for name, how in v.shown.items() if name in wanted
        ]
        inner = f"SELECT {parsed} FROM ({raw}) AS stored"
        return f"SELECT {', '.join([FILE, *shown])} FROM ({inner}) AS parsed"


def as_stored(parts: list[Part], columns: Mapping[str, list[str]], with_files: bool = False) -> str:
    """The parts as one table. `columns` gives SQL for each of them."""
    selects = []
    for index, part in enumerate(parts):
        file = part.per_file([str(file) for file in part.files] if with_files else [])
        values = [f"{file} AS {FILE}", *(f"{sql[index]} AS {n}" for n, sql in columns.items())]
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
