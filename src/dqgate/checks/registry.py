"""Every check type by name: those defined here, and those that installed packages add."""

from dqgate.checks.base import Check
from dqgate.checks.builtin import (
    completeness,
    custom,
    domain,
    drift,
    guards,
    history,
    referential,
    schema,
    series,
    temporal,
    uniqueness,
)
from dqgate.wording import closest

ENTRY_POINT_GROUP = "dqgate.checks"
_MODULES = (
    schema,
    uniqueness,
    completeness,
    domain,
    custom,
    referential,
    temporal,
    series,
    history,
    drift,
    guards,
)

BUILT_IN: dict[str, type[Check]] = {
    found.type: found
    for module in _MODULES
    for found in vars(module).values()
    if isinstance(found, type) and issubclass(found, Check) and "type" in vars(found)
}


def type_names() -> list[str]:
    from importlib.metadata import entry_points

    return list(dict.fromkeys([*BUILT_IN, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]))


def check_type(name: str) -> type[Check]:
    """Raises ValueError where there is no such type, or its package does not load."""
    if name in BUILT_IN:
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
    raise ValueError(f"unknown check type {name!r}. {closest(name, type_names())}")
