"""Finds the files that a path, a folder or a glob names on a disk."""

import errno
import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from dqgate.errors import NoSuchData, RunError, UsageError
from dqgate.sources.locating.rules import (
    WILDCARD,
    first_passed_over,
    first_wildcard,
    not_plain_files,
)
from dqgate.storage.location import Location
from dqgate.storage.names import DELTA_LOG, is_data, may_hold_data
from dqgate.wording import closest


def find_files(path: Path, passed_over: list[Location]) -> list[Location]:
    """Returns the data files that the path names.

    Adds to `passed_over` what it leaves out, unless that is plainly no data.
    """
    try:
        is_glob = WILDCARD.search(str(path)) and not path.exists()
        matches = _matches(path, passed_over) if is_glob else [path]
        files = [file for match in matches for file in _files_under(match, passed_over)]
    except OSError as error:
        raise RunError(f"cannot read {error.filename or path}: {error.strerror}") from None
    if not files:
        raise NoSuchData(f"no data file in {path}" if path.is_dir() else f"no file matches {path}")
    return [Location(file) for file in files]


def _glob(pattern: Path) -> list[Path]:
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def _matches(pattern: Path, passed_over: list[Location]) -> Iterator[Path]:
    """Yields the files and folders that a glob matches, except the hidden and temporary ones."""
    _require_readable_folders(pattern)
    fixed = first_wildcard(pattern.parts)
    for match in _glob(pattern):
        position = first_passed_over(match.parts[fixed:], pattern.parts[fixed:], match.is_dir())
        if position is None:
            yield match
        else:
            _pass_over(Path(*match.parts[: fixed + position + 1]), passed_over)


def _require_readable_folders(pattern: Path) -> None:
    """Raises `OSError` for a folder that may not be listed, which `glob` would take to be empty."""
    for step in (pattern, *pattern.parents):
        if not WILDCARD.search(step.name):
            continue
        searched = step if step.name == "**" else step.parent
        for folder in _glob(searched):
            is_locked = not os.access(folder, os.R_OK | os.X_OK) and folder.is_dir()
            if is_locked and is_data(folder.name, is_folder=True):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))


def _pass_over(path: Path, passed_over: list[Location]) -> None:
    if may_hold_data(path.name):
        passed_over.append(Location(path))


def _files_under(path: Path, passed_over: list[Location]) -> Iterator[Path]:
    """Yields the path itself if it is a file, and else the data files at any depth below it."""
    if path.is_dir():
        if path.name == DELTA_LOG:
            raise not_plain_files(Location(path.parent))
        is_plain = _plain_files_in(path)
        for name in sorted(is_plain, key=os.path.normcase):
            entry = path / name
            if not is_data(name, is_folder=not is_plain[name] and entry.is_dir()):
                _pass_over(entry, passed_over)
            elif is_plain[name]:
                yield entry
            else:
                yield from _files_under(entry, passed_over)
    elif path.is_file():
        yield path
    elif path.exists():
        raise UsageError(f"{path} is a pipe or a device; save the data to a file first")
    else:
        _no_such_file(path)


def _plain_files_in(folder: Path) -> dict[str, bool]:
    """Returns for each name in a folder whether the listing alone shows it to be a plain file."""
    can_enter = os.access(folder, os.X_OK)  # Otherwise asking about an entry gives the error.
    with os.scandir(folder) as listing:
        return {one.name: can_enter and one.is_file(follow_symlinks=False) for one in listing}


def _no_such_file(path: Path) -> NoReturn:
    beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    hint = closest(path.name, beside)
    is_suggestion = hint.endswith("?")
    raise NoSuchData(f"no such file: {path}. {hint}" if is_suggestion else f"no such file: {path}")
