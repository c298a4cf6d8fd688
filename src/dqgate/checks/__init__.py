"""Check types, and what it takes to write one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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

# These are loaded on first use, since `verify` needs `checks.params` and no check.
_HOMES = {
    "dqgate.checks.base": ("Check", "Context", "RowCheck", "Skip", "Verdict"),
    "dqgate.checks.measures": (
        "Aggregate",
        "Counts",
        "Measure",
        "Query",
        "Repeats",
        "Rows",
        "Values",
    ),
    "dqgate.columns": ("Column", "Need"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'dqgate.checks' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
