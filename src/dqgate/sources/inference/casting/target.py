"""The type that a column's stored values are cast to."""

from typing import NamedTuple

from dqgate.columns import ColumnType
from dqgate.suite.reading import Epoch


class CastTarget(NamedTuple):
    type: ColumnType
    sql_type: str = ""  # as DuckDB names it, for numbers and timestamps
    within_64_bits: bool = False  # whether a longer integer is unreadable
    epoch: Epoch | None = None  # what a number counts, where it stands for a time
