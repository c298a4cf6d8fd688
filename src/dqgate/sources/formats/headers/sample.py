"""The first rows of a file or a sheet, with their places in it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from dqgate.sources.formats.headers.row_shapes import Row


class Sample(NamedTuple):
    rows: Sequence[Row]
    numbers: Sequence[int]  # the line or row on which each starts, from 1
    unit: Literal["line", "row"]

    def place(self, position: int) -> str:
        """Returns how a message names one of the rows, such as "line 5"."""
        return f"{self.unit} {self.numbers[position]}"
