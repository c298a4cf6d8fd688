"""Merges a value of a suite over the value that it inherits."""

from collections.abc import Mapping
from typing import Any

from dqgate.suite.document import PlacedDict, places_in
from dqgate.suite.reading import in_full


def merged(parent: Any, child: Any, path: tuple[str, ...]) -> Any:
    """Returns the child's value merged over the parent's. `path` is the keys that lead to both."""
    is_column = len(path) > 1 and path[-2] == "columns"
    if is_column and child is not None:
        parent = in_full(parent)
        child = in_full(child)
    if path == ("calendar",) and isinstance(parent, str):
        parent = {"base": parent}  # so that a suite can correct the calendar that it inherits
    if not (isinstance(parent, Mapping) and isinstance(child, Mapping)):
        return child
    result = PlacedDict()
    result.update(parent)
    result.places = places_in(parent) | places_in(child)
    for key, value in child.items():
        if key not in parent:
            result[key] = value
        elif value is None:  # `max: null` takes back what the parent set
            del result[key]
            result.places.pop(key, None)
        else:
            result[key] = merged(parent[key], value, (*path, key))
    return result


def without(mapping: Mapping[str, Any], *keys: str) -> PlacedDict:
    """Returns a copy of the mapping that lacks these keys."""
    rest = PlacedDict()
    rest.update({key: value for key, value in mapping.items() if key not in keys})
    rest.places = {key: place for key, place in places_in(mapping).items() if key not in keys}
    return rest
