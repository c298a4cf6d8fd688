"""A small cache of results that are slow to make, and that are stored in temporary folders."""

import threading
from collections.abc import Callable, Hashable
from tempfile import TemporaryDirectory
from typing import Generic, Protocol, TypeVar


class _HasFolder(Protocol):
    @property
    def folder(self) -> TemporaryDirectory[str]: ...


Stored = TypeVar("Stored", bound=_HasFolder)


class FolderCache(Generic[Stored]):
    """Keeps the newest `size` results. An older one's folder goes once nothing refers to it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: dict[Hashable, Stored] = {}  # oldest first
        # Results are made one at a time, so that their memory does not add up.
        self._making = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Stored]) -> Stored:
        """Returns the result with this key, and calls `make` for it unless it is cached."""
        if result := self._results.get(key):
            return result
        with self._making:
            if key not in self._results:
                self._results[key] = make()
                if len(self._results) > self._size:
                    oldest = next(iter(self._results))
                    del self._results[oldest]
            return self._results[key]

    def clear(self) -> None:
        """Forgets all results, and deletes their folders."""
        while self._results:
            _, result = self._results.popitem()
            result.folder.cleanup()
