"""A ref whose own dataset marks some of its columns as sensitive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dqgate.suite.reading import ColumnSpec, Reading, ReadOptions

# Each sensitive column, with the names that it is read from.
RefMarks = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class MarkedRef:
    """Stands in a call's refs for data that stays masked whatever the call's own suite says."""

    data: Any
    marks: RefMarks


def reading_with(marks: RefMarks) -> Reading:
    """Returns a reading that says nothing but that these columns are sensitive."""
    columns = {
        name: ColumnSpec.model_construct(sources=(name, *sources), sensitive=True)
        for name, sources in marks.items()
    }
    return Reading.model_construct(read=ReadOptions.model_construct(), columns=columns)
