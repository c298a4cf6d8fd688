"""The values of the measures that were taken. Judging reads these, and runs no query."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dqgate.checks.measures import EVERY_ROW
from dqgate.engines.base import QueryError
from dqgate.expr import TRUE, Expr
from dqgate.plan.scope import Group, Scope
from dqgate.plan.steps import Request

ByGroup = Mapping[Group, Any]


class Unaccounted(Exception):
    """Rows were lost or counted twice. The message holds counts, and never a value."""


class ScanSize(NamedTuple):
    """How many rows the scan that took a measure saw, summed over the groups that it returned."""

    rows: int
    only_in_scope: bool  # whether the scan left out the rows that are out of scope


@dataclass
class Measurements:
    """`measurements[measure, scope]` gives a measure's value in each group.

    For a measure that could not be taken, it raises that measure's `QueryError`.
    """

    found: dict[Request, ByGroup | QueryError] = field(default_factory=dict)
    scan_sizes: dict[Request, ScanSize] = field(default_factory=dict)

    def __getitem__(self, request: Request) -> ByGroup:
        found = self.found[request]
        if isinstance(found, QueryError):
            raise found
        return found

    def __contains__(self, request: Request) -> bool:
        return request in self.found

    @property
    def has_errors(self) -> bool:
        return any(isinstance(found, QueryError) for found in self.found.values())

    def rows(self, where: Expr = TRUE) -> int:
        """Returns the number of rows of the batch, or of those in a check's scope."""
        return int(self[EVERY_ROW, Scope(where)][()].evaluated)

    def violations(self, request: Request) -> int:
        """Returns the violations of a measure that counts them, summed over its groups."""
        return sum(counts.violations for counts in self[request].values())
