"""The limits that hold for data of every format."""

from collections.abc import Mapping

from dqgate.errors import Unreadable

MOST_COLUMNS = 10_000
MOST_NESTING = 100
# A record with more keys is taken for a map, whose keys are data. They are columns only by name.
MOST_FIELDS_LISTED = 200
TOO_DEEP = f"nested more than {MOST_NESTING} levels deep"
ROWS_IN_A_GROUP = 122_880  # in a Parquet file that dqgate writes, as in those of DuckDB


def refuse_too_wide(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise Unreadable(
            f"it has more than {MOST_COLUMNS:,} columns; leave out those that no check reads"
        )


def is_too_deep(value: object) -> bool:
    """Returns whether lists and mappings nest too deeply, as in a value that holds itself."""
    level = [value]
    for _ in range(MOST_NESTING + 1):
        # An object that occurs many times is opened once, or the levels could grow without bound.
        containers = {id(item): item for item in level if isinstance(item, Mapping | list | tuple)}
        if not containers:
            return False
        level = []
        for container in containers.values():
            level += container.values() if isinstance(container, Mapping) else container
    return True
