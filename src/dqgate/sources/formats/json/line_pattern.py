"""A pattern that matches just the lines of JSON Lines that have a known shape.

A line that matches it and is valid JSON has no key twice, no unknown key, and in each place only a
kind of value that the shape lists. So DuckDB can read it, and nothing is left to a sample.
"""

import json
import re
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Any

from dqgate.sources.nested.shape import NUMBER_KINDS, Kind, Shape

# DuckDB and Python write the escapes of control characters differently, so none may stand here.
_CODE_POINT = r"(?:00[2-9a-fA-F]|0[1-9a-fA-F][[:xdigit:]]|[1-9a-fA-F][[:xdigit:]]{2})"
_SCALARS: dict[Kind, str] = {
    "string": rf'"(?:[^"\\]|\\[^u]|\\u{_CODE_POINT})*"',
    "boolean": "true|false",
    **NUMBER_KINDS,
}


class LinePattern:
    """Learns the shape of some records, and the order of their keys."""

    def __init__(self) -> None:
        self.shape = Shape()
        self._keys_before: dict[Shape, dict[str, dict[str, None]]] = {}

    def add(self, record: dict[str, Any]) -> None:
        self.shape.add(record)
        self._add_order(record, self.shape)

    def _add_order(self, value: Any, shape: Shape | None) -> None:
        """Notes which key each key follows here."""
        if shape and isinstance(value, list):
            for item in value:
                self._add_order(item, shape.items)
        elif shape and isinstance(value, dict) and not shape.is_open:
            keys_before = self._keys_before.setdefault(shape, {})
            for key, inner in value.items():
                keys_before.setdefault(key, {})
                self._add_order(inner, shape.fields[key])
            for before, key in pairwise(value):
                keys_before[key][before] = None

    @property
    def regex(self) -> str:
        """The pattern of a whole line, for RE2. Raises `CycleError` if keys change their order."""
        return self._record(self.shape)

    def _value(self, shape: Shape) -> str:
        # The JSON parser finds a missing comma, but allows one at the end, which this does not.
        choices = ["null", *(one for kind, one in _SCALARS.items() if kind in shape.kinds)]
        if shape.items:
            choices.append(rf"\[(?:,? ?{self._value(shape.items)})*\]")
        if "record" in shape.kinds:
            choices.append(self._record(shape))
        return f"(?:{'|'.join(choices)})"

    def _record(self, shape: Shape) -> str:
        members = (
            f"(?:,? ?{_key(key)}: ?{self._value(shape.fields[key])})?"
            for key in TopologicalSorter(self._keys_before.get(shape, {})).static_order()
        )
        return rf"\{{{''.join(members)}\}}"


def _key(key: str) -> str:
    """Returns the pattern of a key, which may be written with or without escapes."""
    spellings = dict.fromkeys(json.dumps(key, ensure_ascii=is_ascii) for is_ascii in (False, True))
    escaped = (re.sub(r"[][\\.^$|?*+(){}]", r"\\\g<0>", spelling) for spelling in spellings)
    return f"(?:{'|'.join(escaped)})"
