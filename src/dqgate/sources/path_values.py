"""Reads the values that a file's path gives its rows: `key=value` folders and `from_path`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

from dqgate.checks.params import compiled_pattern
from dqgate.errors import Unreadable
from dqgate.storage.location import Location
from dqgate.suite.reading import ColumnSpec

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"  # Hive and Spark name the folder of NULL so


def folder_values(file: Location) -> dict[str, str | None]:
    """Returns the value of each `key=value` folder above a file. The innermost of a key wins."""
    values: dict[str, str | None] = {}
    if "=" not in unquote(os.path.abspath(file.path)):  # Taking a path apart is slow.
        return values
    for folder in file.normalised().parent.parts:
        key, equals, value = unquote(folder).partition("=")
        if key and equals:
            values[key] = None if value == _NO_VALUE else value
    return values


def value_from_path(name: str, regex: str, file: Location) -> str | None:
    """Returns what the regex's first group matches in the path, for the column `name`."""
    # The file's name is tried first, so that the verdict does not depend on the file's folder.
    search = compiled_pattern(regex).search
    found = search(file.name.encode()) or search(file.absolute().as_posix().encode())
    if not found:
        raise Unreadable(f"{file}: from_path of the column {name} does not match this path")
    return None if found[1] is None else str(found[1], errors="replace")


def from_path_values(columns: Mapping[str, ColumnSpec], file: Location) -> dict[str, str | None]:
    """Returns the value of each `from_path` column whose pattern matches this file's path."""
    values = {}
    for name, spec in columns.items():
        if spec.from_path:
            with suppress(Unreadable):
                values[name] = value_from_path(name, spec.from_path, file)
    return values
