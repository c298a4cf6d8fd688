"""Decides whether an engine's answer is the expected one."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from dqgate.conformance.model import Agreement, CaseResult

# Engines add floats in different orders, and their logarithms differ in the last bits.
_SIGNIFICANT_DIGITS = 13


def compared(case: str, expected: Any, found: Any, exactly: bool = False) -> CaseResult:
    """Returns the result of a case that the engine answered. `exactly` forbids any rounding."""
    is_same = _comparable(found, exactly) == _comparable(expected, exactly)
    return CaseResult(case, Agreement.SAME if is_same else Agreement.DIFFERENT, expected, found)


def refused(case: str, expected: Any, cause: object, is_allowed: bool = False) -> CaseResult:
    """Returns the result of a case that the engine did not answer."""
    return CaseResult(case, Agreement.REFUSED, expected, str(cause), may_be_refused=is_allowed)


def not_stored(case: str, expected: Any, needs: str) -> CaseResult:
    """Returns the result of a case that was not run, as the engine cannot hold its data."""
    return refused(case, expected, f"the engine stores no {needs}", is_allowed=True)


def in_order(rows: Any) -> list[Any]:
    """Returns rows in an order that depends only on their values."""
    return sorted(rows, key=lambda row: [_sort_key(value) for value in row])


def _sort_key(value: Any) -> str:
    is_number = isinstance(value, int | float | Decimal)
    return f"{float(value):.{_SIGNIFICANT_DIGITS}g}" if is_number else repr(value)


def _comparable(value: Any, exactly: bool) -> Any:
    if isinstance(value, Mapping):
        return {key: _comparable(inner, exactly) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_comparable(inner, exactly) for inner in value]
    # Python holds a time in the hour that occurs twice to be unequal to any in another zone.
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC)
    if isinstance(value, float | Decimal) and math.isfinite(value) and not exactly:
        return float(f"{value:.{_SIGNIFICANT_DIGITS}g}")
    return value
