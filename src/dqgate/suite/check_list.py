"""Merges the `checks` of a suite and its parents by name, and expands `each_column`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dqgate.errors import Place, SuiteError
from dqgate.suite.document import PlacedList, places_in
from dqgate.suite.each_column import EACH_COLUMN, check_on, columns_of, refuse_own_column
from dqgate.suite.merging import merged, without


@dataclass
class _Entry:
    """An entry as the suites so far have written it."""

    content: Any
    place: Place | None
    # With `each_column`, these are the entry's checks by name. They hold any changes to just one.
    members: "dict[str, _Entry] | None" = None

    def merge(self, content: Mapping[str, Any], place: Place | None) -> None:
        self.content = merged(self.content, content, ("checks", content.get("name", "")))
        self.place = place or self.place


class CheckList:
    """The checks of the suites that have been added, of which later ones win."""

    def __init__(self, filled: Callable[[Any], Any]) -> None:
        """`filled` returns a value with the suite's variables in it."""
        self._filled = filled
        self._entries: dict[object, _Entry] = {}  # by name; a malformed entry has some other key

    def add(self, checks: Sequence[Any]) -> None:
        """Merges one suite's checks over the earlier ones. Raises `SuiteError`."""
        own = _by_name(checks)
        inherited = self._members()
        # A change to one check of an `each_column` wins over the same suite's change to all.
        for name in sorted(own, key=lambda name: name in inherited):
            entry = own[name]
            if name in inherited:
                self._change_member(str(name), entry)
            elif name in self._entries:
                self._entries[name].merge(entry.content, entry.place)
                self._expand(self._entries[name], entry.content, own)
            else:
                self._entries[name] = entry
                if isinstance(name, str):
                    self._expand(entry, entry.content, own)

    def as_list(self) -> PlacedList:
        checks = PlacedList()
        for entry in self._entries.values():
            for check in entry.members.values() if entry.members else [entry]:
                is_named = _name_of(check.content) is not None
                content = without(check.content, EACH_COLUMN) if is_named else check.content
                checks.add(content, check.place)
        return checks

    def _members(self) -> dict[str, _Entry]:
        groups = (entry.members or {} for entry in self._entries.values())
        return {name: member for members in groups for name, member in members.items()}

    def _change_member(self, name: str, change: _Entry) -> None:
        member = self._members().get(name)
        if member is None:
            message = f"check {name!r} is gone, since its column is no longer in each_column"
            raise SuiteError(message, change.place)
        if EACH_COLUMN in change.content:
            raise _clash(name, change.place)
        member.merge(change.content, change.place)

    def _expand(self, entry: _Entry, written: Mapping[str, Any], own: Collection[object]) -> None:
        """Brings an entry's checks up to date with `written`, the newest suite's part of it."""
        earlier = entry.members or {}
        entry.members = None
        if entry.content.get(EACH_COLUMN) is None:
            return
        columns = columns_of(entry.content, self._filled(entry.content[EACH_COLUMN]))
        refuse_own_column(entry.content, written)
        taken = {*self._entries, *self._members(), *own}
        entry.members = {}
        for column, place in columns.items():
            check = check_on(entry.content, column, place)
            name = check["name"]
            if name in earlier:
                earlier[name].merge(without(written, "name", EACH_COLUMN), entry.place)
            elif name in taken:
                raise _clash(name, place)
            entry.members[name] = earlier.get(name) or _Entry(check, entry.place)


def _clash(name: str, place: Place | None) -> SuiteError:
    return SuiteError(
        f"each_column makes a check named {name!r}, and another check has that name. Rename one",
        place,
    )


def _name_of(check: Any) -> str | None:
    """Returns the name of a check, or None if it is malformed."""
    name = check.get("name") if isinstance(check, Mapping) else None
    return name if name and isinstance(name, str) else None


def _by_name(checks: Sequence[Any]) -> dict[object, _Entry]:
    """Returns one suite's entries. Raises `SuiteError` for two that merging would make one."""
    entries: dict[object, _Entry] = {}
    for index, check in enumerate(checks):
        name = _name_of(check)
        place = places_in(checks).get(index)
        if name in entries:
            message = f"two checks are named {name!r}. Give each its own name, and say `type:`"
            raise SuiteError(message, place)
        entries[name or object()] = _Entry(check, place)
    return entries
