"""Ways to break healthy data, which a check can propose to `prove`.

Columns go by the suite's names. `prove` leaves out a mutation of a column that it cannot change,
such as a constant. Unless a mutation has a share, `prove` chooses how many rows it changes.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SetValue:
    """Gives a column a constant value. None is a missing value."""

    column: str
    value: Any


@dataclass(frozen=True)
class SetComputed:
    """Gives a column a value that is computed from the row."""

    column: str
    sql: str  # in DuckDB's dialect; it reads columns by `Column.sql`
    description: str  # for the report, such as "close above high"


@dataclass(frozen=True)
class MakeUnreadable:
    """Gives a column a text that is not of its type."""

    column: str


@dataclass(frozen=True)
class ShiftDates:
    """Moves a date or timestamp. Negative days move it into the past."""

    column: str
    days: int
    in_half_of_the_rows: bool = False


@dataclass(frozen=True)
class DropColumns:
    columns: tuple[str, ...]


@dataclass(frozen=True)
class LoseRows:
    """Removes each of these shares of the rows in turn."""

    shares: tuple[float, ...] = (0.5, 0.95, 1)


@dataclass(frozen=True)
class RepeatRows:
    """Repeats rows once, then ten times, and often enough to have more than `to_exceed` rows."""

    to_exceed: int = 0


@dataclass(frozen=True)
class TruncateFile:
    """Cuts the file itself short, so that it cannot be read."""


Mutation = (
    SetValue
    | SetComputed
    | MakeUnreadable
    | ShiftDates
    | DropColumns
    | LoseRows
    | RepeatRows
    | TruncateFile
)
