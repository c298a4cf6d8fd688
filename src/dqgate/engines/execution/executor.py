"""The interface between a plan and whatever runs it. An executor need not use SQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dqgate.engines.base import QueryError, QueryResult
from dqgate.expr import Expr
from dqgate.plan.scans import KeyScan, QueryScan, RowScan, Scan
from dqgate.plan.scope import Group

Row = tuple[Any, ...]


class TooManyGroups(QueryError):
    """A check's `by` makes more groups than dqgate handles."""


@dataclass
class MemoryBudget:
    """The bytes that the results of a run's scans may still take. None means no limit."""

    remaining: int | None = None


class Executor(ABC):
    """Runs scans on one table. Each method raises `QueryError` for what it cannot evaluate."""

    @abstractmethod
    def run(self, scan: Scan) -> Mapping[Group, Row]:
        """Returns the scan's outputs for each group."""

    @abstractmethod
    def fetch_rows(self, scan: RowScan) -> list[Row]:
        """Returns the scan's rows."""

    @abstractmethod
    def fetch_repeated_rows(
        self, scan: KeyScan, group: Group, values: Sequence[Expr], limit: int
    ) -> list[Row]:
        """Returns a few rows of a group whose key repeats, in the order of the key."""

    @abstractmethod
    def fetch_query_rows(self, scan: QueryScan, limit: int, order_by: Sequence[str]) -> QueryResult:
        """Returns the first rows that the query gives, sorted by the columns in `order_by`."""

    @abstractmethod
    def few_valued(self, expressions: Iterable[Expr]) -> frozenset[Expr]:
        """Returns those whose values repeat much in a large table. It may be a guess."""

    @abstractmethod
    def assuming_finite(self) -> "Executor":
        """Returns an executor that does not test stored numbers and dates for NaN and infinity.

        Its results are right only if the table's finite proofs hold, which the caller must check.
        """

    def cached(self, where: Expr, values: Iterable[Expr]) -> "Executor":
        """Returns an executor for further scans that want only these values of these few rows.

        An engine that can keep a copy of the rows answers such scans faster.
        """
        return self
