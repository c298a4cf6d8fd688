"""What dqgate knows about a piece of a suite's SQL."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from dqgate.columns import Need

Shape = Literal["condition", "aggregate", "query"]


@dataclass(frozen=True)
class SuiteSql:
    # The SQL to run, given the as-of date and the columns that have no value and so no type.
    # Those become a bare NULL, which fits whatever it meets.
    render: Callable[[date | None, Collection[str]], str]
    needs: dict[str, Need]  # columns that the batch must have
    exposed: frozenset[str]  # columns whose values, and not just their count, can come out
    mentions: dict[str, Need] = field(default_factory=dict)  # in subqueries, so of any table
    tables: frozenset[str] = frozenset()  # other than `data`, in lower case
    uses_as_of: bool = False
    windowed: bool = False
    has_subquery: bool = False
