"""Check types, and what it takes to write one."""

from dqgate.checks.base import Check, Context, RowCheck, Skip, Verdict
from dqgate.checks.measures import Aggregate, Counts, Measure, Query, Repeats, Rows, Values
from dqgate.columns import Column, Need

__all__ = [
    "Aggregate",
    "Check",
    "Column",
    "Context",
    "Counts",
    "Measure",
    "Need",
    "Query",
    "Repeats",
    "RowCheck",
    "Rows",
    "Skip",
    "Values",
    "Verdict",
]
