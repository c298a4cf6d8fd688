"""The rules for finding a batch's files that are the same on a disk and in a bucket."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from dqgate.errors import UsageError
from dqgate.storage.location import Location
from dqgate.storage.names import is_data

WILDCARD = re.compile(r"[*?[]")


def first_wildcard(parts: Sequence[str]) -> int:
    """Returns the position of the first part of a pattern that has a wildcard."""
    return next(position for position, part in enumerate(parts) if WILDCARD.search(part))


def first_passed_over(parts: Sequence[str], pattern: Sequence[str], is_folder: bool) -> int | None:
    """Returns the position of the first part of a glob's match that keeps it out of the batch.

    A wildcard enters no folder that reading its parent would pass over, such as `_temporary`.
    A pattern can still ask for one by its start, as `_temp*` does, or for a file by its suffix.
    """
    explicit = [part for part in pattern if not WILDCARD.match(part)]
    for position, name in enumerate(parts):
        is_last = position == len(parts) - 1
        if is_data(name, is_folder or not is_last):
            continue
        suffix = Path(name).suffix
        asked_by_start = any(fnmatchcase(name, part) for part in explicit)
        asked_by_suffix = is_last and suffix and pattern[-1].endswith(suffix)
        if not (asked_by_start or asked_by_suffix):
            return position
    return None


def not_plain_files(table: Location) -> UsageError:
    """Returns the error for a path that would read a Delta table's files as plain Parquet."""
    return UsageError(
        f"{table} is a Delta table, whose files hold removed rows too. "
        "Give the table's own folder alone, and choose rows with --where"
    )
