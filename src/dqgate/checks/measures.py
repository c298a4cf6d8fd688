"""What a check can ask of the data. Each is measured within the check's `where` and `by`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from dqgate.columns import Column
from dqgate.expr import TRUE, Expr

Sql = str | Expr  # Plugins give text in DuckDB's dialect, and built-in checks an expression.
RESOLUTION = 250
MOST_TOP_VALUES = 500


class Counts(NamedTuple):
    violations: int
    evaluated: int


@dataclass(frozen=True)
class Counterpart:
    """The value in another table that a row's own was compared with.

    Its expressions may read whatever the rule's `holds` may.
    """

    table: str  # the other table, as the suite names it
    column: Column  # of the batch
    value: Expr
    is_marked: bool  # whether the other table's column is sensitive
    differs: Expr = TRUE  # A sample shows the value only where this is true.

    @property
    def name(self) -> str:
        """Its name in samples and exports, such as `vendor2.close`."""
        return f"{self.table}.{self.column.name}"

    @property
    def sensitive(self) -> bool:
        """Whether it is masked. Either of the two values gives the other one away."""
        return self.is_marked or self.column.sensitive


@dataclass(frozen=True)
class Rows:
    """A rule for each row: true where it holds, false where it is broken, NULL to pass over.

    The count, the samples and the export all come from this one predicate. Gives `Counts`.
    """

    holds: Sql
    # Window columns that `holds` reads, as (name, SQL). Each may read those before it.
    helpers: tuple[tuple[str, Sql], ...] = ()
    # Where `holds` is text that reads just one SQL name: that name. The rule can then be judged
    # once for each distinct value. Of an expression, the planner finds this out by itself.
    only: str | None = None
    # A LEFT JOIN that adds columns to `data`, and no row. It goes with `helpers`.
    lookup: Sql = ""
    # What samples and exports show beside a bad row's own values. They go with `helpers`.
    counterparts: tuple[Counterpart, ...] = ()


@dataclass(frozen=True)
class Repeats:
    """Rows minus distinct keys, over the rows whose key is readable. Gives `Counts`."""

    key: tuple[Column, ...]


@dataclass(frozen=True)
class Query:
    """A SELECT whose every row is a violation. Gives `Counts`, with none evaluated."""

    sql: str
    of_batch: bool = True  # whether its rows stand for rows of the batch
    order_by: tuple[str, ...] = ()  # names of its columns, by which the samples are chosen


@dataclass(frozen=True)
class Aggregate:
    """One SQL aggregate. Gives its value."""

    sql: Sql


@dataclass(frozen=True)
class Values:
    """Gives the distinct values of an expression, in order, without NULL."""

    sql: Sql
    most: int = 5_000_000  # over all groups; with more than this, each group's value is None


@dataclass(frozen=True)
class Ranges:
    """Gives a number's distribution, as ordered [low, high, count].

    A range of more than one value holds at most one in `RESOLUTION` of the rows.
    """

    sql: Sql


class TextShapes(NamedTuple):
    """The lengths of all values of a text, and how many rows each pattern is found in."""

    shortest: int
    longest: int
    total_length: int
    matching: tuple[int, ...]


class Top(NamedTuple):
    counts: list[tuple[Any, int]]  # the most common first
    rows: int  # that have a value
    distinct: int
    shapes: TextShapes | None = None


@dataclass(frozen=True)
class TopValues:
    """Gives a `Top`, with the `MOST_TOP_VALUES` most common values.

    With `patterns`, the values must be text, and the `Top` also has their shapes.
    """

    sql: Sql
    patterns: tuple[str, ...] = ()


Measure = Rows | Repeats | Query | Aggregate | Values | Ranges | TopValues
ViolationMeasure = Rows | Repeats | Query  # the measures that can point at bad rows
EVERY_ROW = Rows("TRUE")


def of_nothing(measure: Measure) -> object:
    """Returns the value of a measure where there are no rows."""
    if isinstance(measure, ViolationMeasure):
        return Counts(0, 0)
    if isinstance(measure, TopValues):
        return Top([], 0, 0)
    return [] if isinstance(measure, Values | Ranges) else None
