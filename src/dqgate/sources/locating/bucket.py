"""Finds the objects that a key, a prefix or a glob names in a bucket.

A glob is matched with fsspec's own pattern, against one listing. fsspec's `glob` is not enough: it
enters hidden folders, does not say what it left out, and does not list the folders that it matches.
"""

import re
from collections.abc import Callable
from contextlib import suppress

from dqgate.errors import NoSuchData, RunError, UsageError
from dqgate.sources.locating.rules import (
    WILDCARD,
    first_passed_over,
    first_wildcard,
    not_plain_files,
)
from dqgate.storage import objects
from dqgate.storage.location import Location
from dqgate.storage.names import DELTA_LOG, is_data, may_hold_data

Tags = dict[Location, str]  # each object's ETag


def find_objects(url: str, passed_over: list[Location]) -> Tags:
    """Returns the data objects that the URL names.

    Adds to `passed_over` what it leaves out, unless that is plainly no data.
    """
    location = objects.parse_url(url)
    if url.endswith("/"):
        found = _below(location, passed_over)
    else:
        found = _key_or_prefix(location, passed_over)
    if not found and WILDCARD.search(url):
        pattern = location.parts[first_wildcard(location.parts) :]
        found = _below(location.parents[len(pattern) - 1], passed_over, "/".join(pattern))
    if not found:
        raise NoSuchData(f"no file matches {url}")
    # A table among the listed objects has been refused, but one above them has not been seen.
    for folder in location.parents[:-1]:
        if objects.has_folder(folder, DELTA_LOG):
            raise not_plain_files(folder)
    return found


def _key_or_prefix(location: Location, passed_over: list[Location]) -> Tags:
    """Returns the one object with this key if there is one, and else the objects below it."""
    try:
        found = objects.describe(location)
    except objects.AccessDenied:  # a right to `prices/*` does not cover the key `prices`
        below = _below(location, passed_over)
        if below or WILDCARD.search(str(location)):
            return below
        raise
    if found is None:
        return _below(location, passed_over)
    itself = {location: found.tag}
    if found.size == 0:  # an empty object may only mark a folder
        with suppress(RunError):  # whoever may not list can still read the key
            return _below(location, passed_over) or itself
    return itself


def _below(folder: Location, passed_over: list[Location], pattern: str = "") -> Tags:
    """Returns the data below a folder. With a pattern, it is what that matches or leads into."""
    matches = _matcher(folder, pattern)
    listing = objects.list_objects(folder, prefix=WILDCARD.split(pattern)[0])
    in_a_log = (name for name in listing if f"/{DELTA_LOG}/" in f"/{name}")
    tables = {name.partition(f"{DELTA_LOG}/")[0] for name in in_a_log}
    found: Tags = {}
    for name, tag in listing.items():
        parts = name.split("/")
        matched = _matched_parts(parts, matches) if pattern else 0
        if matched is None:
            continue
        position = _first_unwanted(parts, matched, pattern.split("/"))
        if position is None:
            for table in tables:
                if name.startswith(table):
                    raise not_plain_files(folder / table)
            found[objects.parse_url(f"{folder}/{name}")] = tag
        elif may_hold_data(parts[position]):
            passed_over.append(folder / "/".join(filter(None, parts[: position + 1])))
    return found


def _matcher(folder: Location, pattern: str) -> Callable[[str], object]:
    from fsspec.utils import glob_translate

    try:
        return re.compile(glob_translate(pattern)).match
    except ValueError:
        raise UsageError(f"{folder}/{pattern}: ** must stand alone between slashes") from None


def _matched_parts(parts: list[str], matches: Callable[[str], object]) -> int | None:
    """Returns the fewest leading parts of a key that the pattern matches, or None if none do."""
    counts = range(1, len(parts) + 1)
    return next((count for count in counts if matches("/".join(parts[:count]))), None)


def _first_unwanted(parts: list[str], matched: int, pattern: list[str]) -> int | None:
    """Returns the position of the first part of a key that keeps it out of the batch, if any.

    The first `matched` parts are judged as a glob's match, and the others as a folder's entries.
    """
    if not any(part.startswith(".") for part in pattern):
        for position, part in enumerate(parts[:matched]):
            if part.startswith("."):  # as on a disk, a wildcard matches no hidden name
                return position
    unwanted = first_passed_over(parts[:matched], pattern, is_folder=matched < len(parts))
    if unwanted is not None:
        return unwanted
    for position in range(matched, len(parts)):
        if not is_data(parts[position], is_folder=position < len(parts) - 1):
            return position
    return None
