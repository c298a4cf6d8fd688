"""The text of a suite file while changes are made to it, with the reason for each."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dqgate.authoring.revise.yaml_edits import (
    CannotEdit,
    parsed,
    with_item,
    with_value,
    without_item,
)
from dqgate.authoring.suggest.model import Rule
from dqgate.authoring.suggest.writing import entries, entry_lines
from dqgate.errors import SuiteError
from dqgate.suite.document import parse_yaml
from dqgate.suite.each_column import EACH_COLUMN
from dqgate.suite.model import Suite
from dqgate.suite.resolve import SuiteFile, find

_BYTE_ORDER_MARK = "\ufeff"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Change:
    """One proposal, as `--json` lists it."""

    kind: str  # such as "new_column"
    subject: str  # the name of the check or column
    summary: str
    evidence: str


class Draft:
    """A suite file with the changes so far. The file itself is never written."""

    def __init__(self, file: SuiteFile) -> None:
        """Raises `UsageError` if the suite does not load, or `UnicodeError` if it is not UTF-8."""
        self.file = file
        self.suite = Suite.load(file.path)  # with the changes so far
        self.changes: list[Change] = []
        self.notes: list[str] = []
        self._original = self.suite.text.decode()
        self._body = self._original.removeprefix(_BYTE_ORDER_MARK)

    @property
    def text(self) -> str:
        mark = _BYTE_ORDER_MARK if self._original.startswith(_BYTE_ORDER_MARK) else ""
        return mark + self._body

    @property
    def content(self) -> Any:
        """What the file itself says, without the suites that it extends."""
        return parsed(self._body)

    @contextmanager
    def changing(self, change: Change) -> Iterator[None]:
        """Keeps the block's edits if the suite still loads, and else notes the change instead."""
        before = self._body
        try:
            yield
            self.suite = self._loaded()
        except (CannotEdit, SuiteError) as error:
            self._body = before
            why = error if isinstance(error, CannotEdit) else "the suite would not load with it"
            proposal = f"{change.subject}: {change.summary} ({change.evidence})"
            self.notes.append(f"Left for you to change, since {why}. {proposal}")
        else:
            self.changes.append(change)

    def set(self, path: Sequence[str], value: Any) -> None:
        self._body = with_value(self._body, path, value)

    def set_in_check(self, name: str, path: Sequence[str], value: Any) -> None:
        """Sets an option or a parameter of one check, wherever that check is written."""
        if _is_a_variable(self._setting(name, path)):
            raise CannotEdit("a variable sets it")
        index = self._own_entry(name)
        self._body = with_value(self._body, ["checks", index, *path], value)

    def extend_in_check(self, name: str, path: Sequence[str], items: Sequence[Any]) -> None:
        """Adds items to a list of one check, or of one entry with `each_column`."""
        index = self._own_entry(name)
        if _value_at(self.content["checks"][index], path) is None:
            # A list replaces that of the suite which is extended, so it must repeat its items.
            self.set_in_check(name, path, [*self._setting(name, path), *items])
            return
        for item in items:
            self._body = with_item(self._body, ["checks", index, *path], item)

    def add_rule(self, rule: Rule) -> None:
        taken = [check.name for check in self.suite.checks]
        taken += [entry["name"] for entry in self.content.get("checks") or ()]
        [entry] = entries([rule], taken)
        self._add_entry(entry, rule.evidence)

    def diff(self) -> str:
        """Returns the changes as a unified diff, with paths from the working directory."""
        path = Path(os.path.relpath(self.file.path)).as_posix()
        path += "\t" if " " in path else ""  # A tab tells `patch` where such a name ends.
        old, new = _LINE.findall(self._original), _LINE.findall(self.text)
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in difflib.unified_diff(old, new, f"a/{path}", f"b/{path}")
        )

    def text_for(self, path: Path) -> str:
        """Returns the text for a file at this path, from where `extends` finds the same suites."""
        parents = self._parents()
        is_beside_it = path.resolve().parent == self.file.path.resolve().parent
        if is_beside_it or all(parent.is_built_in for parent in parents):
            return self.text
        names = [
            parent.label if parent.is_built_in else os.path.relpath(parent.path, path.parent)
            for parent in parents
        ]
        return with_value(self._body, ["extends"], names if len(names) > 1 else names[0])

    def _own_entry(self, name: str) -> int:
        """Returns the index of the file's entry of this name, after adding one if it has none."""
        own = self.content.get("checks") or []
        for index, entry in enumerate(own):
            if entry["name"] == name:
                return index
        for index, entry in enumerate(own):
            columns = entry.get(EACH_COLUMN) or []
            columns = columns if isinstance(columns, list) else [columns]
            names = [f"{entry['name']}_{column}" for column in columns]
            if names == [name]:
                return index
            if name in names:
                # One file cannot both list a column in `each_column` and change just its check.
                self._body = without_item(
                    self._body, ["checks", index, EACH_COLUMN], names.index(name)
                )
                self._add_entry(self._setting(name, []), f"was part of {entry['name']}")
                return len(own)
        self._add_entry({"name": name}, "changes the check of the suite that this one extends")
        return len(own)

    def _add_entry(self, entry: Mapping[str, Any], comment: str) -> None:
        self._body = with_item(
            self._body, ["checks"], entry, lambda margin: entry_lines(entry, comment, margin)
        )

    def _setting(self, name: str, path: Sequence[str]) -> Any:
        """Returns a setting of a check as the suite has it now, with `$name` for a variable."""
        checks = self.suite.to_dict()["checks"]
        return _value_at(next(check for check in checks if check["name"] == name), path)

    def _parents(self) -> list[SuiteFile]:
        names = self.content.get("extends") or []
        return [find(name, self.file) for name in (names if isinstance(names, list) else [names])]

    def _loaded(self) -> Suite:
        content = parse_yaml(self._body.encode(), self.file.label)
        if parents := self._parents():
            content["extends"] = [str(parent.path.absolute()) for parent in parents]
        return Suite.load(content)


def _value_at(content: Any, path: Sequence[str]) -> Any:
    for key in path:
        content = content.get(key) if isinstance(content, dict) else None
    return content


def _is_a_variable(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("$")
