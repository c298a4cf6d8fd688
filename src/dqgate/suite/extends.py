"""Reads the suites that a suite extends, and puts them in the order in which they are merged."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dqgate.errors import Place, SuiteError
from dqgate.suite.document import place_of, places_in, read_yaml
from dqgate.suite.resolve import SuiteFile, find

MOST_EXTENDS = 20


@dataclass
class Ancestry:
    """A suite's own content and that of all that it extends.

    A suite that is reached twice is there once. So where two parents extend the same suite, the
    second does not undo what the first has changed in it.
    """

    documents: list[Mapping[str, Any]] = field(default_factory=list)  # each after its parents
    files: list[SuiteFile] = field(default_factory=list)  # the suite's own comes first

    def add_file(self, file: SuiteFile, chain: tuple[SuiteFile, ...] = ()) -> None:
        """Adds a file after its parents. `chain` holds the files that lead to it."""
        content = read_yaml(file.path, file.label)
        if not isinstance(content, Mapping) or not content:
            message = "a suite is a mapping with suite_version and checks"
            raise SuiteError(message, Place(file.label, 1, 1))
        self.files.append(file)
        self.add(content, (*chain, file))

    def add(self, content: Mapping[str, Any], chain: tuple[SuiteFile, ...] = ()) -> None:
        """Adds a suite's content after its parents. Raises `SuiteError`."""
        named: list[SuiteFile] = []
        for name, place in _parents_of(content):
            parent = find(name, chain[-1] if chain else None, place)
            if _is_among(parent, chain):
                circle = " > ".join(link.label for link in [*chain, parent])
                raise SuiteError(f"the suites extend each other: {circle}", place)
            if _is_among(parent, named):
                raise SuiteError(f"extends names {parent.label} twice", place)
            if len(chain) > MOST_EXTENDS:
                raise SuiteError(f"extends goes more than {MOST_EXTENDS} suites deep", place)
            named.append(parent)
            if not _is_among(parent, self.files):
                self.add_file(parent, chain)
        if (
            named and "suite_version" not in content
        ):  # A changed suite must not pass for its parent.
            message = "suite_version is missing: a suite does not inherit it"
            raise SuiteError(message, place_of(content, ["extends"]))
        self.documents.append(content)


def _parents_of(content: Mapping[str, Any]) -> list[tuple[str, Place | None]]:
    """Returns each name under `extends`, with its place."""
    if "extends" not in content:
        return []
    given = content["extends"]
    names = given if isinstance(given, list | tuple) and given else [given]
    parents = []
    for index, name in enumerate(names):
        place = places_in(names).get(index) or place_of(content, ["extends"])
        if not isinstance(name, str | os.PathLike):
            raise SuiteError("extends takes a name or a path, or a list of them", place)
        parents.append((os.fspath(name), place))
    return parents


def _is_among(file: SuiteFile, others: Iterable[SuiteFile]) -> bool:
    return any(file.path.resolve() == other.path.resolve() for other in others)
