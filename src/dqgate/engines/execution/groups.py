"""Values by group of a check's `by`: in a dict, or on disk where they do not fit in memory."""

import pickle
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from dqgate.errors import RunError
from dqgate.plan.scope import Group

_Row = tuple[Any, ...]


class GroupsOnDisk(Mapping[Group, _Row]):
    """Each group's row of a query, in a temporary SQLite file, in the order given."""

    def __init__(self, rows: Iterable[tuple[Group, _Row]]) -> None:
        import sqlite3

        # An empty name makes a private file, which SQLite deletes when it is closed.
        self._file = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._file.close)
        encoded = ((repr(group), pickle.dumps((group, row))) for group, row in rows)
        try:
            self._file.execute("CREATE TABLE groups (key TEXT UNIQUE, pair BLOB)")
            self._file.executemany("INSERT OR REPLACE INTO groups VALUES (?, ?)", encoded)
        except sqlite3.OperationalError as error:
            raise RunError(f"cannot keep the groups in a temporary file: {error}") from None
        # A caller usually asks next for the group that it has just been given.
        self._latest: tuple[Group | None, _Row] = (None, ())

    def __iter__(self) -> Iterator[Group]:
        for (pair,) in self._file.execute("SELECT pair FROM groups ORDER BY rowid"):
            group, row = pickle.loads(pair)
            self._latest = group, row
            yield group

    def __getitem__(self, group: Group) -> _Row:
        if group is not self._latest[0]:
            select = "SELECT pair FROM groups WHERE key = ?"
            found = self._file.execute(select, [repr(group)]).fetchone()
            if found is None:
                raise KeyError(group)
            self._latest = group, pickle.loads(found[0])[1]
        return self._latest[1]

    def __len__(self) -> int:
        return int(self._file.execute("SELECT count(*) FROM groups").fetchone()[0])


class _Converted(Mapping[Group, Any]):
    """Another mapping's groups, with values that are worked out as they are asked for."""

    def __init__(self, source: Mapping[Group, Any], convert: Callable[[Group, Any], Any]) -> None:
        self._source = source
        self._convert = convert

    def __iter__(self) -> Iterator[Group]:
        return iter(self._source)

    def __getitem__(self, group: Group) -> Any:
        return self._convert(group, self._source[group])

    def __len__(self) -> int:
        return len(self._source)


def converted(
    source: Mapping[Group, Any], convert: Callable[[Group, Any], Any]
) -> Mapping[Group, Any]:
    """Returns the same groups with converted values. Groups that are on disk stay there."""
    if isinstance(source, dict):
        return {group: convert(group, value) for group, value in source.items()}
    return _Converted(source, convert)


def in_order(groups: Mapping[Group, Any]) -> Iterable[Group]:
    """Returns the groups by ascending key, missing values last. Those on disk are stored so."""
    if isinstance(groups, dict):
        return sorted(groups, key=lambda group: [(value is None, value) for value in group])
    return groups
