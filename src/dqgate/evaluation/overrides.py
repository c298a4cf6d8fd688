"""Applies `--read`, `--column` and `--constant` to the way in which a suite reads data."""

import json
import re
from collections.abc import Mapping
from typing import Any

from dqgate.columns import loose
from dqgate.errors import SuiteError, UsageError
from dqgate.suite.faults import validated
from dqgate.suite.reading import ColumnSpec, Reading, ReadOptions

_LISTS = ("names", "missing", "currency")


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


def with_read(reading: Reading, given: Mapping[str, Any] | None) -> Reading:
    """Returns how data is read after a call's `--read`. A value of None removes a setting."""
    if not given:
        return reading
    settings = reading.read.model_dump(exclude_defaults=True)
    settings |= {key: _as_listed(key, value) for key, value in given.items()}
    settings = {key: value for key, value in settings.items() if value is not None}
    try:
        read = validated(ReadOptions, settings, placed=False)
    except SuiteError as error:
        raise UsageError(f"--read: {error}") from None
    return Reading.model_construct(read=read, columns=reading.columns)


def given_read(reading: Reading, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """Returns the values that a call's `--read` has set, as JSON and as a suite writes them."""
    if not given:
        return {}
    return reading.read.model_dump(mode="json", include=set(given))


def _as_listed(key: str, value: Any) -> Any:
    """Returns `a,b`, `[a, b]` or `["a", "b"]` as a list, for a setting that takes one."""
    if key not in _LISTS or not isinstance(value, str):
        return value
    if not value.startswith('["'):
        is_one_token = key == "missing" and "," not in value  # Some statistics write [x].
        if re.fullmatch(r"\[[^][]*\]", value) and not is_one_token:
            value = value[1:-1]
        return [item.strip() for item in value.split(",")]
    try:
        return json.loads(value)
    except ValueError:
        raise UsageError(f'--read {key}: write a list as a,b or as ["a", "b"]') from None


def declared_name(name: str, columns: Mapping[str, Any]) -> str:
    """Returns how a suite's `columns` spell a name, or the name itself if they lack it."""
    if name in columns:
        return name
    return next((declared for declared in columns if loose(declared) == loose(name)), name)
