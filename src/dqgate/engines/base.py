"""The boundary between dqgate and whatever runs its SQL.

All SQL arrives in DuckDB's dialect, and only reads. Another engine translates it in `fetch`, and
must refuse what it cannot run with the same meaning.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from dqgate.capabilities import Capabilities
from dqgate.columns import Column


class QueryError(Exception):
    """The engine could not evaluate this SQL. It ends as the `error` of a check.

    Trouble that says nothing about the data or the suite is a `RunError` instead.
    """

    def __init__(self, message: str, may_quote_data: bool = True) -> None:
        super().__init__(message)
        self.may_quote_data = may_quote_data


class Table(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]


class Buckets(NamedTuple):
    group_by: list[str]  # equal keys share a bucket
    distinct: str  # an aggregate: how many keys a bucket holds


class Engine(ABC):
    capabilities: Capabilities
    explain: Callable[[str], None] | None = None  # is shown each query as the engine gets it

    @abstractmethod
    def define(self, name: str, select: str) -> None:
        """Lets later queries read `select` by this quoted name: as a view, or as a CTE."""

    @abstractmethod
    def fetch(self, select: str) -> Table:
        """Runs one query. Raises `QueryError` or `RunError`."""

    @abstractmethod
    def borrow(self, name: str, owner: "Engine") -> str:
        """A name by which queries read a small table of another engine."""

    def scratch_table(self, select: str) -> str:
        """Keeps a query's rows as a private table, and returns its name.

        Only an engine with the capability `has_scratch_tables` is asked for one.
        """
        raise NotImplementedError

    def hashing(self) -> AbstractContextManager[None]:
        """Within it, queries group many rows into far fewer, so a sort would be the slow way."""
        return nullcontext()

    def buckets(self, key: Sequence[Column]) -> Buckets:
        """How to count distinct keys. An engine may know a faster way that is as exact."""
        return Buckets([column.sql for column in key], "1")


def dense_part(key: Sequence[Column]) -> tuple[str, list[str]] | None:
    """SQL for a part of the key as a number that has close neighbours, and for the other parts."""
    dense = [c for c in key if c.type == "date"] or [c for c in key if c.type == "integer"]
    if not dense:
        return None
    part = dense[-1]
    number = f"({part.sql} - DATE '1970-01-01')" if part.type == "date" else part.sql
    return number, [column.sql for column in key if column is not part]
