"""The limits that hold for data of every format."""

from collections.abc import Mapping

from dqgate.errors import Unreadable

MOST_COLUMNS = 10_000
MOST_NESTING = 100
TOO_DEEP = f"nested more than {MOST_NESTING} levels deep"


def refuse_too_wide(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise Unreadable(
            f"it has more than {MOST_COLUMNS:,} columns; leave out those that no check reads"
        )


def is_too_deep(value: object) -> bool:
    """Also true of a value that holds itself."""
    level = [value]
    for _ in range(MOST_NESTING + 1):
        nested = {id(v): v for v in level if isinstance(v, Mapping | list | tuple)}.values()
        if not nested:
            return False
        level = [item for v in nested for item in (v.values() if isinstance(v, Mapping) else v)]
    return True
