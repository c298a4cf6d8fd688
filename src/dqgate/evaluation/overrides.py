"""Applies `--column` and `--constant` to the way in which a suite reads data."""

from collections.abc import Mapping
from typing import Any

from dqgate.columns import loose
from dqgate.errors import UsageError
from dqgate.suite.reading import ColumnSpec, Reading


def with_overrides(
    reading: Reading, column: Mapping[str, str], constant: Mapping[str, Any]
) -> Reading:
    """Returns how data is read after a call's `--column` and `--constant`."""
    if both := column.keys() & constant.keys():
        raise UsageError(f"{min(both)} is given both as a column and as a constant")
    changes: dict[str, dict[str, Any]] = {}
    for name, source in column.items():
        changes[name] = {"sources": (source,), "value": None, "from_path": None, "optional": False}
    for name, value in constant.items():
        changes[name] = {"value": "" if value is None else str(value)}
    columns = dict(reading.columns)
    for given_name, change in changes.items():
        name = declared_name(given_name, columns)
        before = columns.get(name, ColumnSpec.model_construct())
        columns[name] = before.model_copy(update=change).replacing(before)
    return Reading.model_construct(read=reading.read, columns=columns)


def declared_name(name: str, columns: Mapping[str, Any]) -> str:
    """Returns how a suite's `columns` spell a name, or the name itself if they lack it."""
    if name in columns:
        return name
    return next((declared for declared in columns if loose(declared) == loose(name)), name)
