"""Bounds on a value, as `range` and `metric` take them."""

import math
import operator
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from dqgate.suite.importers.draft import Entry, check
from dqgate.suite.importers.fragments import constant

Limits = Mapping[str, Any]  # some of min, above, max and below

LOWER = {"min", "above"}
UPPER = {"max", "below"}
SIGNS = {"min": ">=", "above": ">", "max": "<=", "below": "<"}
_TESTS = {"min": operator.ge, "above": operator.gt, "max": operator.le, "below": operator.lt}


def admit_zero(limits: Limits) -> bool:
    """Returns whether the limits are numbers, and 0 lies within them."""
    return all(
        isinstance(bound, Decimal) and _TESTS[side](0, bound) for side, bound in limits.items()
    )


def allowance(limits: Limits) -> int | None:
    """Returns the highest count that passes, or None unless every lower count passes too."""
    highest = []
    if "max" in limits:
        highest.append(math.floor(limits["max"]))
    if "below" in limits:
        highest.append(math.ceil(limits["below"]) - 1)
    return min(highest) if highest and admit_zero(limits) else None


def within(sql: str, limits: Limits) -> str:
    """Returns the condition that this SQL's value lies within the limits."""
    return " AND ".join(f"{sql} {SIGNS[side]} {constant(bound)}" for side, bound in limits.items())


def true_of_table(statement: str) -> Entry:
    """Returns a check that a statement on aggregates is true, and neither false nor NULL."""
    return check("metric", sql=f"CASE WHEN {statement} THEN 1 ELSE 0 END", min=1)
