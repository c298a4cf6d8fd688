"""Bounds on a value, as `range` and `metric` take them."""

import math
import operator
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from dqgate.suite.importers.draft import Entry, check
from dqgate.suite.importers.fragments import constant

Limits = Mapping[str, Any]  # some of min, above, max and below

LOWER, UPPER = {"min", "above"}, {"max", "below"}
SIGNS = {"min": ">=", "above": ">", "max": "<=", "below": "<"}
_TESTS = {"min": operator.ge, "above": operator.gt, "max": operator.le, "below": operator.lt}


def admit_zero(limits: Limits) -> bool:
    return all(isinstance(b, Decimal) and _TESTS[side](0, b) for side, b in limits.items())


def allowance(limits: Limits) -> int | None:
    """The highest count that passes, if every lower count passes too."""
    highest = [math.floor(limits["max"])] if "max" in limits else []
    highest += [math.ceil(limits["below"]) - 1] if "below" in limits else []
    return min(highest) if highest and admit_zero(limits) else None


def within(sql: str, limits: Limits) -> str:
    return " AND ".join(f"{sql} {SIGNS[side]} {constant(b)}" for side, b in limits.items())


def true_of_table(statement: str) -> Entry:
    """A check that a statement on aggregates is true, and neither false nor NULL."""
    return check("metric", sql=f"CASE WHEN {statement} THEN 1 ELSE 0 END", min=1)
