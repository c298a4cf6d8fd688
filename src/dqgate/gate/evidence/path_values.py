"""The values that a batch takes from its paths: `key=value` folders and `from_path` columns.

They are part of the data, but not of its bytes, and so not of its content hash.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

from dqgate.columns import loose
from dqgate.gate.evidence.content import Content
from dqgate.sources.path_values import folder_values, from_path_values
from dqgate.storage.location import Location
from dqgate.suite.reading import ColumnSpec

PathValues = dict[tuple[str, str], str | None]  # by a file's name in the batch, and a column


def folder_keys(content: Content) -> set[str]:
    """Returns the loose names of the columns that the folders above all files gave."""
    return {loose(key) for key in folder_values(Location(Path("/", *content.folders, "file")))}


def path_values(
    content: Content,
    keys: Collection[str],
    columns: Mapping[str, ColumnSpec],
    names_only: bool = False,
) -> PathValues:
    """Returns the values of these folder keys and of the `from_path` columns, where there are any.

    With `names_only`, a `from_path` is tried on each file's name alone, which a copy keeps.
    """
    values: PathValues = {}
    for file in content.files:
        path = Location.of(file.origin)
        name = file.name if len(content.files) > 1 else ""
        for key, value in folder_values(path).items():
            if loose(key) in keys:
                values[name, loose(key)] = value
        searched = Location(Path("/", path.name)) if names_only else path
        for column, value in from_path_values(columns, searched).items():
            values[name, column] = value
    return values
