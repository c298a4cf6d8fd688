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

    A failure that says nothing about the data or the suite is a `RunError` instead.
    """

    def __init__(self, message: str, may_quote_data: bool = True) -> None:
        super().__init__(message)
        self.may_quote_data = may_quote_data


class QueryResult(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]


class Buckets(NamedTuple):
    """SQL that divides rows into groups in which the distinct keys can be counted."""

    group_by: list[str]  # equal keys share a bucket
    distinct: str  # an aggregate: how many keys a bucket holds


class Engine(ABC):
    """Holds tables and views, and runs queries on them."""

    capabilities: Capabilities
    explain: Callable[[str], None] | None = None  # It is called with each query, as it is sent.

    @abstractmethod
    def define(self, name: str, select: str) -> None:
        """Lets later queries read `select` by this quoted name: as a view, or as a CTE."""

    @abstractmethod
    def fetch(self, select: str) -> QueryResult:
        """Runs one query. Raises `QueryError` or `RunError`."""

    @abstractmethod
    def upload(self, name: str, owner: "Engine") -> str:
        """Makes a small table of another engine readable here, and returns its name here."""

    def scratch_table(self, select: str) -> str:
        """Keeps a query's rows as a private table, and returns its name.

        Only an engine with the capability `has_scratch_tables` is asked for one.
        """
        raise NotImplementedError

    def hashing(self) -> AbstractContextManager[None]:
        """Tells the engine that the queries within are better grouped by hash than by sort."""
        return nullcontext()

    def buckets(self, key: Sequence[Column]) -> Buckets:
        """Returns how to count distinct keys. By default, each key is a bucket of its own."""
        return Buckets([column.sql for column in key], "1")


def dense_column(key: Sequence[Column]) -> Column | None:
    """Returns the key's last date, or else its last integer."""
    dates = [column for column in key if column.type == "date"]
    integers = [column for column in key if column.type == "integer"]
    dense = dates or integers
    return dense[-1] if dense else None


def dense_part(key: Sequence[Column]) -> tuple[str, list[str]] | None:
    """Returns SQL for a date or integer of the key as a number, and SQL for the other parts.

    Such numbers tend to be neighbours, so that an engine can count many of them in one bit mask.
    """
    part = dense_column(key)
    if not part:
        return None
    number = f"({part.sql} - DATE '1970-01-01')" if part.type == "date" else part.sql
    return number, [column.sql for column in key if column is not part]
