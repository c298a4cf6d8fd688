"""Parses the limits on memory and threads, and works out DuckDB's share of them."""

import math
import os
import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from dqgate.errors import UsageError

_SIZE = re.compile(
    r"\s*(?P<number>\d{1,9}(?:\.\d+)?)\s*(?P<prefix>[MGT])(?P<binary>i?)B?\s*", re.IGNORECASE
)
_POWER_OF_PREFIX = {"B": 0, "K": 1, "M": 2, "G": 3, "T": 4, "P": 5}
_LEAST_BYTES = 256 * 10**6
_BYTES_FOR_PYTHON = 120 * 10**6  # with its libraries
_BYTES_PER_THREAD = 125 * 10**6  # the least that DuckDB advises
# These divide the rest. DuckDB gets less than all, as its limit leaves out readers and vectors.
_FRACTION_FOR_DUCKDB = 0.7
_FRACTION_FOR_RESULTS = 0.15
# DuckDB's default limit is this much of the memory, which in a small container is too much.
_DUCKDB_DEFAULT_FRACTION = 0.8
_MOST_THREADS = 1024


class DuckDbLimits(NamedTuple):
    memory: int  # in bytes
    threads: int


@dataclass(frozen=True)
class Resources:
    """The limits that the caller has set."""

    memory: int | None = None  # in bytes, for the whole process
    threads: int | None = None

    @classmethod
    def of(cls, memory_limit: str | None = None, threads: int | None = None) -> Self:
        """Parses the limits. One that is not given is DQGATE_MEMORY_LIMIT or DQGATE_THREADS."""
        size = memory_limit or os.environ.get("DQGATE_MEMORY_LIMIT")
        count = os.environ.get("DQGATE_THREADS", "") if threads is None else str(threads)
        thread_count = _parse_threads(count) if count else None
        return cls(_parse_size(size) if size else None, thread_count)

    @property
    def for_results(self) -> int | None:
        """The bytes of the limit that are left to hold results in Python, if there is a limit."""
        if self.memory is None:
            return None
        return int((self.memory - _BYTES_FOR_PYTHON) * _FRACTION_FOR_RESULTS)

    def share(self, default_limit: str, default_threads: int) -> DuckDbLimits:
        """Returns DuckDB's share, given its default settings, which follow a container's limits.

        `default_limit` is as DuckDB shows it, such as "6.2 GiB".
        """
        number, unit = default_limit.split()
        default_bytes = float(number) * 1024 ** _POWER_OF_PREFIX[unit[0].upper()]
        available = self.memory or default_bytes / _DUCKDB_DEFAULT_FRACTION
        memory = int((max(available, _LEAST_BYTES) - _BYTES_FOR_PYTHON) * _FRACTION_FOR_DUCKDB)
        affordable_threads = math.ceil(memory / _BYTES_PER_THREAD)
        threads = self.threads or min(default_threads, _usable_cores(), affordable_threads)
        return DuckDbLimits(memory, threads)


def _usable_cores() -> int:
    """Returns the number of cores that this process is pinned to, where the system says."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else _MOST_THREADS


def _parse_threads(text: str) -> int:
    is_short_number = text.isdecimal() and len(text) < 10  # `int` refuses a very long one.
    if is_short_number and 0 < int(text) <= _MOST_THREADS:
        return int(text)
    raise UsageError(f"--threads takes a number from 1 to {_MOST_THREADS}, not {text!r}")


def _parse_size(text: str) -> int:
    """Returns the bytes of a size such as 2GB or 512MiB."""
    if found := _SIZE.fullmatch(str(text)):
        base = 1024 if found["binary"] else 1000
        unit: int = base ** _POWER_OF_PREFIX[found["prefix"].upper()]
        size = int(float(found["number"]) * unit)
        if size >= _LEAST_BYTES:
            return size
    raise UsageError(f"--memory-limit takes a size of 256MB or more, such as 2GB, not {text!r}")
