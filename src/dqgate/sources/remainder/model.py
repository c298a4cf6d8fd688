"""Which rows of a file are left out, and the error for a file that cannot be written so."""

from typing import NamedTuple


class FileRows(NamedTuple):
    """The rows that were read from one file."""

    total: int
    left_out: frozenset[int]  # their positions among the file's rows, from 0


class NotSeparable(Exception):
    """The other rows cannot be written as they were. The message holds no value or path."""


def require_all_seen(seen: int, rows: FileRows) -> None:
    """Raises `NotSeparable` unless a writer has met as many rows as the checks read."""
    if seen != rows.total:
        raise NotSeparable(
            f"a file's rows do not add up ({seen:,} found in it, {rows.total:,} checked), as when "
            "a quoted line break has a space before its quote"
        )
