"""Merges a suite over the suites that it extends."""

import os
from collections.abc import Mapping
from typing import Any

from dqgate.errors import Place, SuiteError
from dqgate.suite.document import PlacedDict, PlacedList, place_of, places_in, read_yaml
from dqgate.suite.reading import in_full
from dqgate.suite.resolve import SuiteFile, find

MOST_EXTENDS = 20


def read_with_parents(file: SuiteFile, chain: list[SuiteFile]) -> Mapping[str, Any]:
    """Returns a file's content, merged over its parents'. Each file read is added to `chain`."""
    content = read_yaml(file.path, file.label)
    if not isinstance(content, Mapping) or not content:
        message = "a suite is a mapping with suite_version and checks"
        raise SuiteError(message, Place(file.label, 1, 1))
    chain.append(file)
    return with_parents(content, chain)


def with_parents(content: Mapping[str, Any], chain: list[SuiteFile]) -> Mapping[str, Any]:
    """Returns the content, merged over its parents'. `chain` holds the files read so far."""
    _refuse_repeated_names(content.get("checks"))
    if "extends" not in content:
        return content
    name = content["extends"]
    place = place_of(content, ["extends"])
    if not isinstance(name, str | os.PathLike):
        raise SuiteError("extends takes one name or path", place)
    parent = find(os.fspath(name), chain[-1] if chain else None, place)
    if any(parent.path.resolve() == link.path.resolve() for link in chain):
        circle = " > ".join(link.label for link in [*chain, parent])
        raise SuiteError(f"the suites extend each other: {circle}", place)
    if len(chain) > MOST_EXTENDS:
        raise SuiteError(f"extends goes more than {MOST_EXTENDS} suites deep", place)
    merged = _merged(read_with_parents(parent, chain), content, ())
    del merged["extends"]
    merged.places.pop("extends", None)
    if "suite_version" not in content:  # a changed suite must not pass for its parent
        raise SuiteError("suite_version is missing: a suite does not inherit it", place)
    return merged  # type: ignore[no-any-return]


def _names(checks: Any) -> list[Any]:
    """Returns the name of each check, or None where the check is malformed."""
    names = [check.get("name") if isinstance(check, Mapping) else None for check in checks]
    return [name if isinstance(name, str) else None for name in names]


def _refuse_repeated_names(checks: Any) -> None:
    """Raises `SuiteError` for two checks of one name, which merging would make one."""
    if not isinstance(checks, list | tuple):
        return
    seen = set()
    for index, name in enumerate(_names(checks)):
        if name and name in seen:
            raise SuiteError(
                f"two checks are named {name!r}. Give each its own name, and say `type:`",
                places_in(checks).get(index),
            )
        seen.add(name)


def _merged(parent: Any, child: Any, path: tuple[str, ...]) -> Any:
    """Returns the child's value merged over the parent's. `path` is the keys that lead to both."""
    if path == ("checks",) and isinstance(parent, list) and isinstance(child, list | tuple):
        return _merged_checks(parent, child)
    is_column = len(path) > 1 and path[-2] == "columns"
    if is_column and child is not None:
        parent = in_full(parent)
        child = in_full(child)
    if path == ("calendar",) and isinstance(parent, str):
        parent = {"base": parent}  # so that a suite can correct the calendar that it inherits
    if not (isinstance(parent, Mapping) and isinstance(child, Mapping)):
        return child
    merged = PlacedDict()
    merged.update(parent)
    merged.places = places_in(parent) | places_in(child)
    for key, value in child.items():
        if key not in parent:
            merged[key] = value
        elif value is None:  # `max: null` takes back what the parent set
            del merged[key]
            merged.places.pop(key, None)
        else:
            merged[key] = _merged(parent[key], value, (*path, key))
    return merged


def _merged_checks(parent: list[Any], child: Any) -> PlacedList:
    """Returns the parent's checks, each merged with the child's of its name, then the new ones."""
    merged = PlacedList()
    merged.extend(parent)
    merged.places = dict(places_in(parent))
    inherited = {name: index for index, name in enumerate(_names(parent)) if name}
    for position, (name, check) in enumerate(zip(_names(child), child, strict=True)):
        if name in inherited:
            index = inherited[name]
            merged[index] = _merged(parent[index], check, ("checks", name))
        else:
            index = len(merged)
            merged.append(check)
        if position in places_in(child):
            merged.places[index] = child.places[position]
    return merged
