"""The limit on wrong tokens."""

import math
from collections import Counter
from ipaddress import IPv6Address, IPv6Network, ip_address
from time import monotonic
from typing import NamedTuple

from dqgate.web.tokens import digest

MOST_FAILURES = 10
WINDOW_SECONDS = 60
MOST_SOURCES = 10_000


class _Window(NamedTuple):
    ends: float
    failures: Counter[str]  # by the hash of the wrong token


class FailedAttempts:
    """Counts the wrong tokens of each source, for a minute from its first.

    Ten different ones block the source. One that is sent ten times blocks only itself, so that a
    program with a withdrawn token does not lock out everyone else behind the same proxy.
    """

    def __init__(self) -> None:
        self._windows: dict[str, _Window] = {}  # oldest first

    def seconds_to_wait(self, source: str, token: str) -> int:
        """Returns for how long this token from this source must go unchecked, or 0."""
        window = self._windows.get(source)
        if not window or max(len(window.failures), window.failures[digest(token)]) < MOST_FAILURES:
            return 0
        return max(math.ceil(window.ends - monotonic()), 0)

    def add(self, source: str, token: str) -> None:
        now = monotonic()
        if source in self._windows and self._windows[source].ends <= now:
            del self._windows[source]
        window = self._windows.setdefault(source, _Window(now + WINDOW_SECONDS, Counter()))
        window.failures[digest(token)] += 1
        if len(self._windows) > MOST_SOURCES:
            del self._windows[next(iter(self._windows))]


def source_of(peer: str) -> str:
    """Returns what a peer's failures count against: its address, or its /64 network in IPv6."""
    try:
        address = ip_address(peer)
    except ValueError:
        return peer
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)
