"""Columns as checks see them: a type, and SQL for each view of the value."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple, Protocol

from dqgate.blocks import Vectors
from dqgate.capabilities import Capabilities
from dqgate.sql import INTERNAL, SUITE_MARK, quote

ColumnType = Literal["text", "integer", "number", "boolean", "date", "timestamp"]
NestedType = Literal["list", "record"]
# What a suite may declare. Checks see a `decimal` as a number, and a nested type as "other".
DeclaredType = Literal[
    "text", "integer", "number", "decimal", "boolean", "date", "timestamp", "list", "record"
]
EVERY_COLUMN = f"{INTERNAL}every"  # in a check's `mentions`, it stands for all of them
NUMERIC = ("integer", "number")
TEMPORAL = ("date", "timestamp")
NESTED = ("list", "record")


class Need(IntEnum):
    """What a check asks of a column that the suite does not declare. The highest wins."""

    NAME = -1  # only whether it is there
    ANY = 0  # the type that all its values have
    TEXT = 1  # text stays text, however much it looks like a number
    ORDERED = 2  # the type that most of its values have
    BOOLEAN = 3
    TEMPORAL = 4  # a date or a timestamp
    NUMBER = 5


@dataclass(frozen=True)
class Column:
    """A column of a typed table. The fields from `sql` to `written` are SQL for views of it."""

    name: str
    type: ColumnType | Literal["other"]
    sql: str  # the typed value; NULL where it is missing or unreadable
    text: str  # the same value as it is written
    day: str  # the date of a date or timestamp
    unreadable: str  # true where there is a value that is not of the type; never NULL
    written: str  # the source's own value, whatever it is
    # Where `written` has the type: a test that an index can serve, true of any unreadable value.
    suspect: str | None = None
    sensitive: bool = False
    absent_from: tuple[str, ...] = ()  # the files of the batch that lack the column
    native: str | None = None  # its stored type, where the source has types
    required: bool | None = None  # whether the source forbids NULL in it, where it says
    named: bool = True  # whether the suite declares or reads it by name
    optional: bool = False
    stand_in: bool = False  # an `optional` column that no file has
    void: bool = False  # it has no value from which to tell its type
    # The type of `sql` as DuckDB names it, such as DECIMAL(18,2), for numbers and timestamps.
    sql_type: str = ""
    advice: str = ""  # a setting under which its unreadable values may be read
    is_decimal: bool = False  # whether it is declared `decimal`
    nested_type: NestedType | None = None  # where it holds lists or records
    json_structure: str | None = None  # Where they are JSON text, `from_json` takes this type.
    parent: str | None = None  # for a field of a record, the source's name of its column

    @property
    def type_name(self) -> str:
        """Its type as a suite would declare it."""
        return "decimal" if self.is_decimal else self.nested_type or self.type

    @property
    def readable(self) -> str:
        """SQL that is true where the value is of the column's type, or is missing."""
        return "TRUE" if self.unreadable == "FALSE" else f"NOT {self.unreadable}"


class FiniteProof(NamedTuple):
    """An aggregate that is true if a column of stored numbers or dates has no NaN or infinity."""

    column: Column
    sql: str  # It reads `column.written`.


class Definition(Protocol):
    """The SELECT behind a relation. An executor may use a cheaper form of it for one query.

    `columns` are the SQL names that the query reads, and None stands for all of them.
    """

    name: str  # of the relation
    proofs: tuple[FiniteProof, ...]
    vectors: Vectors | None  # where the rows can be read without SQL

    def reading(self, rows: str) -> "Definition":
        """Returns the same columns over other rows, which are from `Blocks.relation_of_rows`."""

    def names(self, columns: Collection[str] | None) -> list[str]:
        """Returns the relation's own names for those of `columns` that it has."""

    def select(self, columns: Collection[str] | None, assume_finite: bool = False) -> str:
        """Returns the SELECT of these columns. `assume_finite` is right where the proofs hold."""


@dataclass(frozen=True)
class Relation:
    """A typed table on an engine: the batch, a baseline, or a `--ref`."""

    name: str  # in SQL, with every view of every column
    visible: tuple[str, ...]  # the names that a suite's SQL sees, in the order of `*`
    columns: Mapping[str, Column]  # by each spelling that the suite uses
    layout: tuple[Column, ...]  # every column, in the source's order
    headers: Mapping[str, str]  # the source's name of each of its columns, to the column's name
    schema: Mapping[str, str]  # the same names, to the type that is declared or stored
    declared: frozenset[str] = frozenset()  # the names under the suite's `columns`
    shadowed: frozenset[str] = frozenset()  # spellings that SQL would take for another column
    unfound: Mapping[str, str] = field(default_factory=dict)  # loose names that `--column` missed
    has_secrets: bool = False
    lacks_a_secret: bool = False  # whether a column that is marked sensitive was not found
    # The source's names that may be data, each under the name that is shown in its place.
    hidden_headers: Mapping[str, str] = field(default_factory=dict)
    capabilities: Capabilities = field(default_factory=Capabilities)  # of its engine
    definition: Definition | None = field(default=None, compare=False)
    folder_dates: tuple[str, ...] = ()  # of `as_of_date=` folders in its paths
    folder_times: tuple[str, ...] = ()  # of `as_of_time=` folders
    notes: tuple[str, ...] = field(default=(), compare=False)
    name_advice: str = ""  # a setting that may be the reason why a column is not found

    def __post_init__(self) -> None:
        # A copy under another name, such as the rows that a filter keeps, has other rows.
        if self.definition and self.definition.name != self.name:
            object.__setattr__(self, "definition", None)

    @property
    def public(self) -> str:
        """Returns the SELECT list of what a suite's SQL sees: the typed values alone."""
        # A SELECT list cannot be empty, so a table without columns shows the row's file.
        return ", ".join(map(quote, self.visible)) or f"{INTERNAL}file"

    def with_advice(self, message: str) -> str:
        """Returns a message on a column that is not found, with the setting that may find it."""
        return f"{message}; {self.name_advice}" if self.name_advice else message

    def marked(self, suite_sql: str) -> str:
        """Returns a user's SQL, marked for an engine that must hold it to the portable subset."""
        return suite_sql if self.capabilities.runs_any_user_sql else SUITE_MARK + suite_sql


@lru_cache(maxsize=16_384)  # Binding and each check ask for the same names.
def loose(name: str) -> str:
    """Returns a name without what does not tell columns apart: case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", name).casefold()


def reads_every_column(needs: Mapping[str, Need]) -> bool:
    """Returns whether some check reads the values of all columns, and not just their names."""
    return needs.get(EVERY_COLUMN, Need.NAME) > Need.NAME


def enclosing_paths(names: Iterable[str]) -> frozenset[str]:
    """Returns the records that these paths lead through: `a` and `a.b` for `a.b.c`."""
    return frozenset(name[: dot.start()] for name in names for dot in re.finditer(r"\.", name))


def overlaps(name: str, paths: Collection[str]) -> bool:
    """Returns whether a column is one of these loose names, lies within one, or holds one."""
    own = loose(name)
    is_within = not enclosing_paths([own]).isdisjoint(paths)
    return own in paths or is_within or any(path.startswith(f"{own}.") for path in paths)
