"""The names of the tables that hold the partitions before the batch."""

import re

PREVIOUS = "previous"


def previous_table(steps_back: int) -> str:
    """Returns `previous` for the partition just before the batch, then `previous.2` and so on.

    A `--ref` cannot have a dot in its name, so only the first can be taken by one.
    """
    return PREVIOUS if steps_back == 1 else f"{PREVIOUS}.{steps_back}"


def steps_back(table: str) -> int | None:
    """Returns the number that `previous_table` made a name from, or None for another name."""
    found = re.fullmatch(rf"{PREVIOUS}(?:\.([1-9][0-9]*))?", table)
    return int(found[1] or 1) if found else None
