"""A step of a plan: one scan, and how each measure is read from the scan's result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dqgate.checks.measures import Counts, Measure
from dqgate.plan.scans import Scan
from dqgate.plan.scope import Scope

Request = tuple[Measure, Scope]  # a measure, and the rows on which it is taken


@dataclass(frozen=True)
class Total:
    """A number that is derived from a scan's counts, which are given by their positions."""

    plus: tuple[int, ...] = ()
    minus: tuple[int, ...] = ()

    def __sub__(self, other: "Total") -> "Total":
        return Total(self.plus + other.minus, self.minus + other.plus)

    def read(self, row: Sequence[Any]) -> int:
        # A sum over no rows is NULL.
        added = sum(int(row[position] or 0) for position in self.plus)
        return added - sum(int(row[position] or 0) for position in self.minus)


@dataclass(frozen=True)
class RuleAnswer:
    """Reads a row rule's `Counts` from one group's outputs."""

    violations: Total
    evaluated: Total

    def read(self, row: Sequence[Any]) -> Counts:
        return Counts(self.violations.read(row), self.evaluated.read(row))


@dataclass(frozen=True)
class ValueAnswer:
    """Reads one of a group's outputs as it is."""

    position: int = 0

    def read(self, row: Sequence[Any]) -> Any:
        return row[self.position]


Answer = RuleAnswer | ValueAnswer


@dataclass(frozen=True)
class Step:
    scan: Scan
    answers: Mapping[Request, Answer]
