"""Every check type by name: those in `builtin/`, and those that installed packages add."""

import pkgutil
from collections.abc import Iterator, Mapping
from importlib import import_module

from dqgate.checks import builtin
from dqgate.checks.base import Check
from dqgate.checks.traits import TypeTraits
from dqgate.wording import closest

ENTRY_POINT_GROUP = "dqgate.checks"
# The check reference lists these modules first, in this order. A new module needs no entry.
_LISTED_FIRST = (
    "schema",
    "uniqueness",
    "completeness",
    "domain",
    "custom",
    "referential",
    "temporal",
    "series",
    "previous",
    "history",
    "drift",
    "anomaly",
    "monitor",
)
# These names were free when plugins could first be written, so a plugin's type wins over them.
_PLUGIN_WINS = ("change_from_previous", "unchanged", "monitor")


def _built_in_classes() -> Iterator[type[Check]]:
    """Yields each class in a module of `builtin/` that states a `type` of its own."""
    found = sorted(module.name for module in pkgutil.iter_modules(builtin.__path__))
    for name in dict.fromkeys([*_LISTED_FIRST, *found]):
        module = import_module(f"{builtin.__name__}.{name}")
        for member in vars(module).values():
            is_check = isinstance(member, type) and issubclass(member, Check)
            if is_check and member.__module__ == module.__name__ and "type" in vars(member):
                yield member


def built_in_types() -> dict[str, type[Check]]:
    """Returns the built-in check types by name. Raises `TypeError` if two have the same."""
    types: dict[str, type[Check]] = {}
    for check in _built_in_classes():
        if types.setdefault(check.type, check) is not check:
            raise TypeError(f"{check} and {types[check.type]} both have the type {check.type!r}")
    return types


class _BuiltInTypes(Mapping[str, type[Check]]):
    """The built-in types by name. A look-up imports no module beyond the one that has the type."""

    def __init__(self) -> None:
        self._found: dict[str, type[Check] | None] = {}

    def __getitem__(self, name: str) -> type[Check]:
        if name not in self._found:
            self._found[name] = next((one for one in _built_in_classes() if one.type == name), None)
        if check := self._found[name]:
            return check
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(built_in_types())

    def __len__(self) -> int:
        return len(built_in_types())


BUILT_IN: Mapping[str, type[Check]] = _BuiltInTypes()


def type_names() -> list[str]:
    """Returns the names of the built-in types, and then those of the plugins."""
    from importlib.metadata import entry_points

    return list(dict.fromkeys([*BUILT_IN, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]))


def check_type(name: str) -> type[Check]:
    """Returns a type's class. Raises `ValueError` if there is none, or it does not load."""
    if name in BUILT_IN and name not in _PLUGIN_WINS:
        return BUILT_IN[name]
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            found = entry.load()
        except Exception as error:
            raise ValueError(
                f"check type {name!r} ({entry.value}) fails to load: {error}"
            ) from None
        if not (isinstance(found, type) and issubclass(found, Check)):
            raise ValueError(f"check type {name!r} ({entry.value}) is not a dqgate.checks.Check")
        return found
    if name in BUILT_IN:
        return BUILT_IN[name]
    raise ValueError(f"unknown check type {name!r}. {closest(name, type_names())}")


def traits_of(name: str) -> TypeTraits:
    """Returns the traits of a type that a report names, or the defaults if it has no class here."""
    try:
        return check_type(name).type_traits
    except ValueError:
        return Check.type_traits


def is_built_in(name: str) -> bool:
    """Returns whether a type's name stands for a check of dqgate's own, and not a plugin's."""
    try:
        return check_type(name) is BUILT_IN.get(name)
    except ValueError:
        return False
