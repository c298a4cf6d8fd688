"""The type that a column's stored values are cast to."""

from typing import NamedTuple

from dqgate.columns import ColumnType


class CastTarget(NamedTuple):
    type: ColumnType
    sql_type: str = ""  # as DuckDB names it, for numbers and timestamps
    within_64_bits: bool = False  # whether a longer integer is unreadable
