"""Counts the rows that a reader loaded, and words the error for rows that it lost."""

from dqgate.errors import Unreadable
from dqgate.sources.model import Part, Reader


def count_rows(part: Part, reader: Reader) -> int:
    return int(reader.engine.execute(f"SELECT count(*) FROM {part.relation}").rows[0][0])


def lost_rows(expected: str, found: str) -> Unreadable:
    """Returns the error for a file that has more rows or lines than were read from it."""
    return Unreadable(
        f"not all of it is accounted for: it has {expected}, but {found}. Look for a stray quote "
        "or line end; if there is none, this is a bug in dqgate"
    )
