"""Turns whatever a caller gives as data into a source."""

from typing import Any

from dqgate.sources.base import Source


def find_source(data: Any) -> Source:
    """Returns the source that the caller means. Raises `RunError` where there is no such file."""
    return Source.find(data)
