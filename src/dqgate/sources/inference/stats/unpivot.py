"""SQL that stacks several columns into one, in a form that every engine can run."""

import math
from collections.abc import Sequence

from dqgate.sql import INTERNAL

POSITION = f"{INTERNAL}position"  # of the column that a value is from, starting at 0
VALUE = f"{INTERNAL}stacked"
_COLUMNS_PER_CASE = 16
_BASE = 5  # the most SELECTs in one union, as SQLite's parser takes little nesting


def unpivot(table: str, columns: Sequence[str], kept: Sequence[str]) -> str:
    """Returns a SELECT with a row for each value of `columns`, which reads `table` once.

    Each row has `POSITION`, `VALUE` and the `kept` columns. `table` is what follows FROM.
    """
    if len(columns) == 1:
        chosen = [f"0 AS {POSITION}", f"{columns[0]} AS {VALUE}", *kept]
        return f"SELECT {', '.join(chosen)} FROM {table}"
    chosen = [POSITION, f"{_value_at_position(columns)} AS {VALUE}", *kept]
    # With a cross join, a planner could loop over the positions and read the table for each.
    join = f"LEFT JOIN ({_positions(len(columns))}) AS positions ON TRUE"
    return f"SELECT {', '.join(chosen)} FROM {table} {join}"


def _value_at_position(columns: Sequence[str]) -> str:
    """Returns a CASE that picks a column. It has two levels, so wide tables need few tests."""
    arms = [f"WHEN {POSITION} = {index} THEN {name}" for index, name in enumerate(columns)]
    if len(arms) <= _COLUMNS_PER_CASE:
        return f"CASE {' '.join(arms)} END"
    groups = []
    for start in range(0, len(arms), _COLUMNS_PER_CASE):
        end = start + _COLUMNS_PER_CASE
        groups.append(f"WHEN {POSITION} < {end} THEN CASE {' '.join(arms[start:end])} END")
    return f"CASE {' '.join(groups)} END"


def _positions(count: int) -> str:
    """Returns a SELECT of the numbers from 0 to `count` - 1, as `POSITION`.

    Portable SQL has no VALUES and no `range`, so larger numbers are put together from digits.
    """
    if count <= _BASE:
        return " UNION ALL ".join(f"SELECT {number} AS {POSITION}" for number in range(count))
    leading_digits = _positions(math.ceil(count / _BASE))
    number = f"{_BASE} * high.{POSITION} + low.{POSITION}"
    return (
        f"SELECT {number} AS {POSITION} FROM ({leading_digits}) AS high"
        f" CROSS JOIN ({_positions(_BASE)}) AS low WHERE {number} < {count}"
    )
