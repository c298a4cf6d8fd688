"""How much of the machine DuckDB may take."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from dqgate.errors import UsageError

_SIZE = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*([MGT])(i?)B?\s*", re.IGNORECASE)
_LEAST = 256 * 10**6
_BESIDE_DUCKDB = 120 * 10**6  # Python and its libraries
_COUNTED = 0.7  # DuckDB's own limit leaves out its readers and vectors
_FOR_RESULTS = 0.15
_DUCKDB_DEFAULT = 0.8  # of the memory there is, which in a small container is too much
_A_THREAD = 125 * 10**6  # the least that DuckDB advises
_MOST_THREADS = 1024


class Share(NamedTuple):
    """DuckDB's."""

    memory: int
    threads: int


@dataclass(frozen=True)
class Resources:
    memory: int | None = None  # bytes, for the whole process
    threads: int | None = None

    @classmethod
    def of(cls, memory_limit: str | None = None, threads: int | None = None) -> Self:
        """DQGATE_MEMORY_LIMIT and DQGATE_THREADS stand in for what is not given."""
        size = memory_limit or os.environ.get("DQGATE_MEMORY_LIMIT")
        count = str(os.environ.get("DQGATE_THREADS", "") if threads is None else threads)
        if count and not (count.isdecimal() and 0 < int(count[:9]) <= _MOST_THREADS):
            raise UsageError(f"--threads takes a number from 1 to {_MOST_THREADS}, not {count!r}")
        return cls(_bytes(size) if size else None, int(count) if count else None)

    @property
    def for_results(self) -> int | None:
        """The bytes of the limit that are left to hold results in Python, if there is a limit."""
        if self.memory is None:
            return None
        return int((self.memory - _BESIDE_DUCKDB) * _FOR_RESULTS)

    def share(self, default_limit: str, default_threads: int) -> Share:
        """From DuckDB's own settings, as it shows them. They follow a container's limits."""
        number, unit = default_limit.split()
        whole = float(number) * 1024 ** ("bKMGTP".index(unit[0])) / _DUCKDB_DEFAULT
        memory = int((max(self.memory or whole, _LEAST) - _BESIDE_DUCKDB) * _COUNTED)
        pinned = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else _MOST_THREADS
        return Share(memory, self.threads or min(default_threads, pinned, -(-memory // _A_THREAD)))


def _bytes(text: str) -> int:
    if found := _SIZE.fullmatch(str(text)):
        unit = (1024 if found[3] else 1000) ** (2 + "MGT".index(found[2].upper()))
        if (size := int(float(found[1]) * unit)) >= _LEAST:
            return size
    raise UsageError(f"--memory-limit takes a size of 256MB or more, such as 2GB, not {text!r}")
