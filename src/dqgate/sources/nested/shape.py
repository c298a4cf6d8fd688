"""What the JSON values of one column have held, at every depth."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from dqgate.columns import NestedType

Kind = Literal["string", "boolean", "integer", "fraction", "long", "number", "list", "record"]
# A number is of the first kind that it matches. DuckDB keeps the digits of the first two as they
# are written. It writes any other anew, so that 1.50 becomes 1.5, and a long amount is rounded.
NUMBER_KINDS: dict[Kind, str] = {
    "integer": r"0|-?[1-9]\d{0,14}",
    "fraction": r"-?(?:0|[1-9]\d{0,8})\.(?:0|\d{0,5}[1-9])",
    "long": r"-?[1-9]\d{15,37}",
    "number": r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?",
}
CONTAINERS: frozenset[Kind] = frozenset({"list", "record"})
MOST_KEYS = 10_000  # in all records of one column
_KIND_OF_NUMBER = re.compile("|".join(f"(?P<{kind}>{one})" for kind, one in NUMBER_KINDS.items()))


class Number(str):
    """A number in JSON, as it is written there."""


@dataclass
class _KeyCount:
    """How many keys the shapes of one column list. All of them share this count."""

    total: int = 0


class Shape:
    """The kinds of the values in one place, and the shapes of what is inside them."""

    def __init__(self, key_count: _KeyCount | None = None) -> None:
        self.kinds: set[Kind] = set()
        self.fields: dict[str, Shape] = {}  # in the order in which they were first seen
        self.items: Shape | None = None
        self.is_open = False  # whether its records have more keys than `fields` lists
        self._key_count = key_count or _KeyCount()

    def add(self, value: Any) -> None:
        """Takes in a decoded value, whose numbers are of the class `Number`."""
        if isinstance(value, dict):
            self.kinds.add("record")
            for key, inner in value.items():
                if field := self._field(key):
                    field.add(inner)
        elif isinstance(value, list):
            self.kinds.add("list")
            self.items = self.items or Shape(self._key_count)
            for item in value:
                self.items.add(item)
        elif value is not None:
            self.kinds.add(_kind_of_scalar(value))

    def _field(self, key: str) -> "Shape | None":
        if key not in self.fields:
            if self._key_count.total == MOST_KEYS:
                self.is_open = True
                return None
            self._key_count.total += 1
            self.fields[key] = Shape(self._key_count)
        return self.fields[key]

    @classmethod
    def of_anything(cls) -> "Shape":
        """Returns the shape of values that were not looked at."""
        shape = cls()
        shape.kinds = {"string", "number", "list", "record"}
        shape.is_open = True
        return shape

    @property
    def nested_type(self) -> NestedType | None:
        if "list" in self.kinds:
            return "list"
        return "record" if "record" in self.kinds else None

    @property
    def has_rewritten_numbers(self) -> bool:
        """Whether DuckDB may change the digits of a number here, at any depth."""
        is_own = self.is_open or not self.kinds.isdisjoint({"long", "number"})
        return is_own or any(shape.has_rewritten_numbers for shape in self._inner())

    def count_key(self, key: str) -> int:
        """Returns in how many places a key may stand, at any depth."""
        own = 2 if self.is_open else int(key in self.fields)
        return own + sum(shape.count_key(key) for shape in self._inner())

    def _inner(self) -> list["Shape"]:
        return [*self.fields.values(), *([self.items] if self.items else [])]


def structure(shapes: Iterable[Shape], nested_type: NestedType) -> str:
    """Returns the type that holds the lists, or the records, of all shapes, for `from_json`."""
    shapes = list(shapes)
    return json.dumps(_list_type(shapes) if nested_type == "list" else _record_type(shapes))


def _type_of(shapes: list[Shape]) -> Any:
    """Returns a type for values of these shapes. Values of mixed kinds are text."""
    kinds = {kind for shape in shapes for kind in shape.kinds}
    if not kinds:
        return "NULL"
    if kinds == {"list"}:
        return _list_type(shapes)
    if kinds == {"record"}:
        return _record_type(shapes)
    if kinds == {"boolean"}:
        return "BOOLEAN"
    if kinds <= {"integer", "long"}:
        return "HUGEINT" if "long" in kinds else "BIGINT"
    return "DOUBLE" if kinds <= {"integer", "fraction", "number"} else "VARCHAR"


def _list_type(shapes: list[Shape]) -> Any:
    return [_type_of([shape.items for shape in shapes if shape.items])]


def _record_type(shapes: list[Shape]) -> Any:
    keys = dict.fromkeys(key for shape in shapes for key in shape.fields)
    names = {key.lower() for key in keys if key and "\0" not in key}
    if not keys or len(names) < len(keys) or any(shape.is_open for shape in shapes):
        return "JSON"  # No struct can have these keys.
    return {key: _type_of([s.fields[key] for s in shapes if key in s.fields]) for key in keys}


def _kind_of_scalar(value: Any) -> Kind:
    if isinstance(value, bool):
        return "boolean"
    if type(value) is str:
        return "string"
    found: Any = _KIND_OF_NUMBER.fullmatch(str(value))
    return found.lastgroup if found else "number"  # Otherwise it is NaN or infinite.
