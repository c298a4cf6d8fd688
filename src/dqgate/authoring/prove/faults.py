"""A fault: one way to break a copy of the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dqgate.columns import Column
from dqgate.sql import INTERNAL

ROW = f"{INTERNAL}row"  # a column of each copy that numbers its rows
ODD_TEXTS = ("?", "~ Zz 0é", "x" * 300)


@dataclass(frozen=True)
class Fault:
    """One way to break the data. It applies to a copy of any size."""

    text: str  # how the report describes it
    values: Mapping[str, str] = field(default_factory=dict)  # per column, SQL for its new value
    share: float = 1  # of the rows, which get those values or are repeated
    repeats: int = 0  # how many more times each of those rows comes
    lost: float = 0  # the share of the rows that go
    kept: str = "TRUE"  # SQL that is true of the rows that stay
    dropped: tuple[str, ...] = ()
    retyped: bool = False  # whether the new values make their columns text
    cut_short: bool = False  # whether the file itself ends too early

    def affects(self, columns: set[str]) -> bool:
        """Returns whether a check that reads just these columns could notice it."""
        changes_rows = self.repeats or self.lost or self.kept != "TRUE"
        return bool(changes_rows or columns & {*self.values, *self.dropped})


NO_FAULT = Fault("nothing")


def shifted_dates(column: Column, days: int) -> Fault:
    text = f"{column.name} {abs(days):,} days {'later' if days > 0 else 'earlier'}"
    return Fault(text, {column.name: f"{column.sql} + INTERVAL ({days}) DAY"})
