"""Columns as checks see them: a type, and SQL for each view of the value."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

from dqgate.capabilities import Capabilities
from dqgate.sql import INTERNAL, SUITE_MARK, all_of, quote

ColumnType = Literal["text", "integer", "number", "boolean", "date", "timestamp"]
EVERY_COLUMN = f"{INTERNAL}every"  # in a check's `mentions`, it stands for all of them
NUMERIC = ("integer", "number")
TEMPORAL = ("date", "timestamp")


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

    @property
    def readable(self) -> str:
        return "TRUE" if self.unreadable == "FALSE" else f"NOT {self.unreadable}"


class Shortcut(NamedTuple):
    """A faster definition of a relation, which takes stored numbers and dates to be finite."""

    hopeful: str
    proofs: tuple[str, ...]  # aggregates over it: one is false where the hope was wrong
    exact: str


class Slim(NamedTuple):
    """A relation in DuckDB, cut down to the columns that some SQL may name."""

    name: str
    names: Callable[[str], list[str]]  # given that SQL
    select: Callable[[str, bool], str]  # given it, and whether to take the shortcut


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
    shortcut: Shortcut | None = None
    slim: Slim | None = field(default=None, compare=False)
    folder_dates: tuple[str, ...] = ()  # of `as_of_date=` folders in its paths
    notes: tuple[str, ...] = field(default=(), compare=False)

    @property
    def public(self) -> str:
        """Returns the SELECT list of what a suite's SQL sees: the typed values alone."""
        # A SELECT list cannot be empty, so a table without columns shows the row's file.
        return ", ".join(map(quote, self.visible)) or f"{INTERNAL}file"

    def marked(self, suite_sql: str) -> str:
        """Returns a user's SQL, marked for an engine that must hold it to the portable subset."""
        return suite_sql if self.capabilities.runs_any_user_sql else SUITE_MARK + suite_sql


def loose(name: str) -> str:
    """A name without what does not tell columns apart: case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", name).casefold()


def all_present(columns: Iterable[Column]) -> str:
    return all_of(f"{column.sql} IS NOT NULL" for column in columns)


def all_readable(columns: Iterable[Column]) -> str:
    return all_of(column.readable for column in columns)
