"""The names that a suite or a dataset may give as its time zone."""

from zoneinfo import available_timezones

from dqgate.wording import closest

# "localtime" is a file in some zone databases, and means the host's.
_NOT_ZONES = {"localtime", "Factory"}


def known_zone(name: str) -> str:
    """Returns the name of a time zone. Raises ValueError if there is none of that name."""
    # Listing the host's zones opens each of their files, so the usual names are tried first.
    if name in _packaged_zones() - _NOT_ZONES:
        return name
    zones = available_timezones() - _NOT_ZONES
    if name not in zones:
        raise ValueError(f"unknown time zone {name!r}. {closest(name, sorted(zones))}")
    return name


def _packaged_zones() -> set[str]:
    """Returns the names that the package tzdata lists, all of which `zoneinfo` can load."""
    from importlib.resources import files

    try:
        return set(files("tzdata").joinpath("zones").read_text().split())
    except (ImportError, OSError):
        return set()
