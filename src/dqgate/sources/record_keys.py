"""Which keys the records of a JSON file or a list of dicts have together."""

from collections.abc import Mapping
from typing import Any


class RecordKeys:
    """Tells a key that a record lacks from one that is null, as both are NULL in the table."""

    def __init__(self) -> None:
        # A set of keys is held as an integer, in which each key has one bit.
        self._bits: dict[str, int] = {}
        self._always_with: dict[str, int] = {}  # for each key, the keys in all records that have it
        self._last: set[Any] = set()  # the keys of the last record, which the next often repeats

    def add(self, record: Mapping[Any, Any]) -> None:
        if record.keys() == self._last:
            return
        self._last = set(record)
        present = 0
        for key in map(str, record):
            if key not in self._bits:
                self._bits[key] = 1 << len(self._bits)
            present |= self._bits[key]
        for key in map(str, record):
            self._always_with[key] = self._always_with.get(key, present) & present

    def occurs_without(self, key: str, other: str) -> bool:
        """Returns whether some record has `key` and lacks `other`."""
        if key not in self._bits or other not in self._bits:
            return False
        return self._always_with[key] & self._bits[other] == 0
