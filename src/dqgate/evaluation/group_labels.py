"""The values of a group of `by`, as a report and the history write them."""

import re
from decimal import Decimal
from typing import Any

from dqgate.plan.scope import Group, Scope
from dqgate.reports.model import plain

_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.(\d+))?([+-]\d\d)?(:[\d:]+)?")


def labels_of(group: Group, scope: Scope) -> list[Any]:
    """Returns a group's values in JSON, with no digit lost."""
    pairs = zip(scope.by, group, strict=True)
    return [_label(value, column.type == "timestamp") for column, value in pairs]


def _label(value: Any, is_timestamp: bool) -> Any:
    if is_timestamp and (parts := _TIMESTAMP.fullmatch(str(value))):
        # History holds timestamps as `datetime.isoformat` writes them.
        day, clock, fraction, offset_hours, offset_minutes = parts.groups()
        fraction = f".{fraction:0<6}" if fraction else ""
        offset = offset_hours + (offset_minutes or ":00") if offset_hours else ""
        return f"{day}T{clock}{fraction}{offset}"
    if isinstance(value, Decimal) and Decimal(str(plain(value))) != value:
        return f"{value:f}".rstrip("0")
    return plain(value)
