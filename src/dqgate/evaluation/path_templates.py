"""Fills in `{as_of}`, `{as_of:%Y%m%d}` and `{part}` in the paths of a call."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from dqgate.errors import UsageError
from dqgate.periods import Periods

AS_OF = re.compile(r"\{as_of(?::([^{}]+))?\}")
PART = "{part}"
DEFAULT_FORMAT = "%Y-%m-%d"
_ANY_DAY = date(2026, 1, 15)
_TIME_OF_DAY = re.compile("%-?[HIklMpRTXcs]")


def has_placeholder(path: str) -> bool:
    return PART in path or bool(AS_OF.search(path))


def names_the_time(path: str) -> bool:
    """Returns whether the path has a time of day."""
    return any(_TIME_OF_DAY.search(found[1] or "") for found in AS_OF.finditer(path))


@dataclass(frozen=True)
class PathValues:
    """What the placeholders stand for."""

    as_of: date | None
    as_of_time: datetime | None = None  # the start of a period that is shorter than a day, in UTC
    part: str | None = None
    has_unused_time: bool = False  # the call gave a time, and its partition is a whole day

    def fill(self, data: Any) -> Any:
        """Returns a path or a list of paths with the values filled in, and other data as it is."""
        if isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike):
            return [self.fill(path) for path in data]
        if not isinstance(data, str | os.PathLike):
            return data
        path = os.fspath(data)
        # A file may really have braces in its name.
        if not has_placeholder(path) or os.path.lexists(Path(path)):
            return data
        return self.fill_text(path)

    def fill_text(self, path: str) -> str:
        """Returns the text with the values filled in. Raises `UsageError` where one is missing."""
        # The errors leave the path out, since a database's URL may hold a password.
        if PART in path and not self.part:
            raise UsageError("a path has {part}, so give --part NAME")
        if self.has_unused_time and names_the_time(path):
            raise UsageError(
                "a path has a time of day in {as_of:...}, but the partition is a whole day. "
                "Give the dataset a cadence such as `hourly` in dqgate.yaml"
            )
        dated = AS_OF.sub(self._formatted, path)
        return dated.replace(PART, self.part or "")

    def _formatted(self, placeholder: re.Match[str]) -> str:
        if self.as_of is None:
            raise UsageError("a path has {as_of}, so give --as-of DATE")
        return format(self.as_of_time or self.as_of, placeholder[1] or DEFAULT_FORMAT)


def differ_by_period(paths: Sequence[str], periods: Periods) -> bool:
    """Returns whether no two periods of a day get the same paths."""
    of_a_day = periods.of_day(_ANY_DAY)
    values = [PathValues(period.day, period.start, "part") for period in of_a_day]
    return len({tuple(map(one.fill_text, paths)) for one in values}) == len(of_a_day)


def may_name(pattern: str, path: str) -> bool:
    """Returns whether a path with placeholders names a file, or a folder above it, on any date."""
    globs = AS_OF.sub(_as_a_glob, os.path.normpath(pattern)).replace(PART, "*").split("/")
    names = path.split("/")
    return len(globs) <= len(names) and all(map(fnmatchcase, names, globs))


def _as_a_glob(placeholder: re.Match[str]) -> str:
    numbers = re.sub("%-?[YymdHMj]", "[0-9]*", placeholder[1] or DEFAULT_FORMAT)
    return re.sub("%.", "*", numbers)


def placeholder_for(periods: Periods) -> str:
    """Returns a placeholder that gives each period its own path, as an example in a message."""
    time_of_day = "%H" if periods.minutes % 60 == 0 else "%H%M"
    return f"{{as_of:%Y-%m-%d/{time_of_day}}}"
