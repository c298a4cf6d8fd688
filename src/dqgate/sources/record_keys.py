"""Which keys the records of a JSON file or a list of dicts have together."""

from collections.abc import Mapping
from typing import Any


class RecordKeys:
    """A key that a record lacks and a null both become NULL, so this tells them apart."""

    def __init__(self) -> None:
        self._bits: dict[str, int] = {}
        self._always_with: dict[str, int] = {}  # for each key, the bits of those never absent
        self._last: set[Any] = set()

    def add(self, record: Mapping[Any, Any]) -> None:
        if record.keys() == self._last:
            return
        self._last = set(record)
        present = 0
        for key in map(str, record):
            present |= 1 << self._bits.setdefault(key, len(self._bits))
        for key in map(str, record):
            self._always_with[key] = self._always_with.get(key, present) & present

    def occurs_without(self, key: str, other: str) -> bool:
        """Whether some record has `key` and lacks `other`."""
        if key not in self._bits or other not in self._bits:
            return False
        return not self._always_with[key] >> self._bits[other] & 1
