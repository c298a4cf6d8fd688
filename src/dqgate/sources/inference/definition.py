"""The SELECT of a typed relation, whole or cut down to the columns that a query names."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from dqgate.blocks import Vectors
from dqgate.columns import FiniteProof
from dqgate.sources.model import Part
from dqgate.sql import INTERNAL, literals

FILE = f"{INTERNAL}file"  # the column that says which file a row is from
FILE_NUMBER = f"{INTERNAL}file_number"  # the position of a row's file among all of the source


class ColumnViews(NamedTuple):
    """The SQL that leads from one column of the source to the views that checks read."""

    written: str  # the name of its value as the source has it
    stored: list[str]  # SQL for that value, in each part of the source
    parsed: str  # `SQL AS name` for its typed value
    views: dict[str, str]  # the name of each view, and its SQL over the written and typed values


@dataclass
class TypedSelect:
    """The SELECT of a typed relation. It implements `dqgate.columns.Definition`."""

    name: str
    parts: list[Part]
    exact: list[ColumnViews]
    if_finite: list[ColumnViews]  # the same columns, without the tests for NaN and infinity
    proofs: tuple[FiniteProof, ...]
    numbered: bool  # whether `FILE_NUMBER` is there, for views that differ by file
    vectors: Vectors | None = None
    # A faster SELECT of some of the same views, from the values that a parser has already typed.
    parsed: "TypedSelect | None" = None

    def reading(self, rows: str) -> "TypedSelect":
        [part] = self.parts
        return replace(self, parts=[replace(part, relation=rows)], vectors=None, parsed=None)

    def names(self, columns: Collection[str] | None) -> list[str]:
        names = [FILE, *(name for column in self.exact for name in column.views)]
        if columns is None:
            return names
        wanted = set(map(_as_sql_compares, columns))
        return [name for name in names if _as_sql_compares(name) in wanted]

    def select(self, columns: Collection[str] | None, assume_finite: bool = False) -> str:
        wanted = set(self.names(columns))
        if self.parsed and wanted.issubset(self.parsed.names(None)):
            return self.parsed.select(wanted)
        every = self.if_finite if assume_finite else self.exact
        read = [column for column in every if not wanted.isdisjoint(column.views)]
        stored = {column.written: column.stored for column in read}
        rows = as_stored(self.parts, stored, FILE in wanted, self.numbered)
        # Each value is parsed once, in this inner query, however many views read it.
        parsed = ", ".join(["*", *(column.parsed for column in read)])
        inner = f"SELECT {parsed} FROM ({rows}) AS stored"
        chosen = [FILE, FILE_NUMBER] if self.numbered else [FILE]
        for column in read:
            chosen += [f"{sql} AS {name}" for name, sql in column.views.items() if name in wanted]
        return f"SELECT {', '.join(chosen)} FROM ({inner}) AS parsed"


def _as_sql_compares(name: str) -> str:
    """Returns a name without quotes and letter case, which do not tell columns apart in SQL."""
    return name.replace('"', "").casefold()


def file_numbers(parts: list[Part]) -> list[range]:
    """Returns the values of `FILE_NUMBER` in each part. A frame or a table counts as one file."""
    ends = accumulate((max(len(part.files), 1) for part in parts), initial=0)
    return [range(start, end) for start, end in pairwise(ends)]


def in_files(numbers: Iterable[int]) -> str:
    """Returns SQL that is true of the rows of these files."""
    return f"{FILE_NUMBER} IN ({literals(numbers)})"


def as_stored(
    parts: list[Part],
    columns: Mapping[str, list[str]],
    with_files: bool = False,
    numbered: bool = False,
) -> str:
    """Returns a SELECT of all the parts. `columns` gives each column's SQL in each part."""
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
    """Returns their union as a balanced tree. A long chain would be too deep for the parser."""
    if len(selects) == 1:
        return selects[0]
    half = len(selects) // 2
    return f"({_balanced(selects[:half])}) UNION ALL ({_balanced(selects[half:])})"
