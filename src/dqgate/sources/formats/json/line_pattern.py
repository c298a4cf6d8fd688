"""A pattern that matches just the lines of JSON Lines that have a known shape.

A line that matches it and is valid JSON has no key twice, no unknown key, and in each place only a
kind of value that the shape lists. So DuckDB can read it, and nothing is left to a sample.
"""

import json
import re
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
        self._orders: dict[Shape, list[str]] = {}

    def add(self, record: dict[str, Any]) -> None:
        self.shape.add(record)
        self._add_order(record, self.shape)

    def _add_order(self, value: Any, shape: Shape | None) -> None:
        """Puts each new key behind the one that it follows here."""
        if shape and isinstance(value, list):
            for item in value:
                self._add_order(item, shape.items)
        elif shape and isinstance(value, dict) and not shape.is_open:
            order = self._orders.setdefault(shape, [])
            before = None
            for key, inner in value.items():
                if key not in order:
                    order.insert(0 if before is None else order.index(before) + 1, key)
                self._add_order(inner, shape.fields[key])
                before = key

    @property
    def regex(self) -> str:
        """The pattern of a whole line, in RE2's syntax."""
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
            for key in self._orders.get(shape, ())
        )
        return rf"\{{{''.join(members)}\}}"


def _key(key: str) -> str:
    """Returns the pattern of a key, which may be written with or without escapes."""
    spellings = dict.fromkeys(json.dumps(key, ensure_ascii=is_ascii) for is_ascii in (False, True))
    escaped = (re.sub(r"[][\\.^$|?*+(){}]", r"\\\g<0>", spelling) for spelling in spellings)
    return f"(?:{'|'.join(escaped)})"
