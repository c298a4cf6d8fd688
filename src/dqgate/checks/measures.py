"""What a check can ask of the data. Each is measured within the check's `where` and `by`."""

from dataclasses import dataclass
from typing import NamedTuple

from dqgate.columns import Column


class Counts(NamedTuple):
    violations: int
    evaluated: int


@dataclass(frozen=True)
class Rows:
    """A rule for each row: true where it holds, false where it is broken, NULL to pass over.

    The count, the samples and the export all come from this one predicate. Gives `Counts`.
    """

    holds: str
    # Window columns that `holds` reads, as (name, SQL). Each may read those before it.
    helpers: tuple[tuple[str, str], ...] = ()
    # The one SQL name that `holds` reads, if so: it can then be judged once per distinct value.
    only: str | None = None


@dataclass(frozen=True)
class Repeats:
    """Rows minus distinct keys, over the rows whose key is readable. Gives `Counts`."""

    key: tuple[Column, ...]


@dataclass(frozen=True)
class Query:
    """A SELECT whose every row is a violation. Gives `Counts`, with none evaluated."""

    sql: str
    of_batch: bool = True  # whether its rows stand for rows of the batch


@dataclass(frozen=True)
class Aggregate:
    """One SQL aggregate. Gives its value."""

    sql: str


@dataclass(frozen=True)
class Values:
    """Gives the distinct values of an expression, in order, without NULL."""

    sql: str
    most: int = 5_000_000  # over all groups; with more than this, each group's value is None


Measure = Rows | Repeats | Query | Aggregate | Values
Offences = Rows | Repeats | Query  # the measures that can point at rows
EVERY_ROW = Rows("TRUE")


def of_nothing(measure: Measure) -> object:
    """The value of a measure where there are no rows."""
    if isinstance(measure, Offences):
        return Counts(0, 0)
    return [] if isinstance(measure, Values) else None
