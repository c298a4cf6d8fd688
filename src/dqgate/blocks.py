"""How a source hands its rows to the single-pass executor: as blocks of Arrow arrays.

Arrow is not imported here, since a small batch is checked without it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

# The stored values of neighbouring rows: an Arrow array for each position of a column.
Block = Mapping[int, Any]
# A "whole" is an integer that is stored as a double. A "day" is the date of a stored timestamp.
Kind = Literal["text", "float", "integer", "whole", "boolean", "date", "timestamp", "day"]

ROWS_NOTED = 2_000  # The pass notes this many of the rows of which a condition is true.
_MOST_ROWS = 1 << 18
_MOST_VALUES = 1 << 22


class Task(NamedTuple):
    """Some neighbouring rows of one file. The tasks of a source follow the order of its rows."""

    decode: Callable[[], Iterator[Block]]  # It may be called in any thread.
    file: int = 0  # the position of the file in its part


class Blocks(ABC):
    """The rows of one part of a source. They are those of `relation` in SQL, in the same order."""

    relation: str
    # Whether a query on `relation` parses all of the text again, however few rows it keeps.
    is_text: bool = False

    def suits(self, position: int) -> bool:
        """Returns whether a column can be read in blocks. Long text would make one too large."""
        return True

    @abstractmethod
    def tasks(self, positions: Sequence[int]) -> Iterator[Task]:
        """Yields the tasks that decode the columns at these positions, which are one or more."""

    @abstractmethod
    def count_rows(self) -> int:
        """Returns how many rows `tasks` should have given. It is known without decoding any."""

    @abstractmethod
    def relation_of_rows(self, rows: Sequence[int]) -> str:
        """Returns what follows FROM for these rows, and perhaps a few others, in their order.

        Rows are numbered from 0, as `tasks` gave them. The relation is read as the part's own is.
        """


class Vector(NamedTuple):
    """A view of a column that follows from its stored values alone.

    A float that is not finite has no value, and an infinite one is unreadable.
    """

    position: int
    kind: Kind
    is_unreadable_view: bool = False  # whether it is the view that says which values those are
    # Stored text that matches this pattern of RE2, as a whole, is missing.
    missing: str | None = None


class Vectors(NamedTuple):
    """The blocks of a table, and the views that can be computed from them, by their SQL names."""

    blocks: Blocks
    views: Mapping[str, Vector]
    files: Sequence[str]  # by their positions, as a query names a row's file


def rows_per_block(columns: int) -> int:
    """Returns how many rows a block may have, so that a wide one takes no more memory."""
    return min(_MOST_ROWS, _MOST_VALUES // columns)
