"""A pattern that matches just the lines of JSON Lines that have a known shape.

A line that matches it and is valid JSON has no key twice, no unknown key, and in each place only a
kind of value that the shape lists. So DuckDB can read it, and nothing is left to a sample.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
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
_LONGEST_PATTERN = 100_000
_MOST_KEY_SETS = 2_000  # Each new one is sorted with all keys of its place, which takes time.
_MOST_ORDERS = 6  # in which the records in one place may have their keys

_Keys = tuple[str, ...]
_Order = dict[str, _Keys]  # for each key, those that have stood right before it


class Irregular(Exception):
    """No pattern of a useful size describes the lines."""


class _KeyOrders:
    """A few orders of keys. The keys of each record seen so far follow one of them."""

    def __init__(self) -> None:
        self._seen: set[_Keys] = set()
        self._orders: list[_Order] = []

    def add(self, keys: _Keys) -> None:
        if keys in self._seen:
            return
        self._seen.add(keys)
        if len(self._seen) > _MOST_KEY_SETS:
            raise Irregular
        own: _Order = dict.fromkeys(keys, ())
        for before, key in pairwise(keys):
            own[key] = (before,)
        for order in self._orders:
            merged = {key: tuple(dict.fromkeys(order.get(key, ()) + own[key])) for key in own}
            if not _has_a_cycle(order | merged):
                order.update(merged)
                return
        if len(self._orders) == _MOST_ORDERS:
            raise Irregular
        self._orders.append(own)

    def __iter__(self) -> Iterator[Iterable[str]]:
        return (TopologicalSorter(order).static_order() for order in self._orders)


def _has_a_cycle(order: _Order) -> bool:
    """Returns whether some key would have to stand both before and after another."""
    try:
        TopologicalSorter(order).prepare()
    except CycleError:
        return True
    return False


class LinePattern:
    """Learns the shape of some records, and the orders of their keys. It may raise `Irregular`."""

    def __init__(self) -> None:
        self.shape = Shape()
        self._orders: dict[Shape, _KeyOrders] = defaultdict(_KeyOrders)

    def add(self, record: dict[str, Any]) -> None:
        self.shape.add(record)
        self._add_order(record, self.shape)

    def _add_order(self, value: Any, shape: Shape | None) -> None:
        if shape and isinstance(value, list):
            for item in value:
                self._add_order(item, shape.items)
        elif shape and isinstance(value, dict) and not shape.is_open:
            self._orders[shape].add(tuple(value))
            for key, inner in value.items():
                self._add_order(inner, shape.fields[key])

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
        members = {
            key: f"(?:,? ?{_key(key)}: ?{self._value(inner)})?"
            for key, inner in shape.fields.items()
        }
        orders = "|".join("".join(members[key] for key in keys) for keys in self._orders[shape])
        if len(orders) > _LONGEST_PATTERN:
            raise Irregular
        return rf"\{{(?:{orders})\}}"


def _key(key: str) -> str:
    """Returns the pattern of a key, which may be written with or without escapes."""
    spellings = dict.fromkeys(json.dumps(key, ensure_ascii=is_ascii) for is_ascii in (False, True))
    escaped = (re.sub(r"[][\\.^$|?*+(){}]", r"\\\g<0>", spelling) for spelling in spellings)
    return f"(?:{'|'.join(escaped)})"
