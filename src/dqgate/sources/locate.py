"""From the paths, folders and globs that a user gives to the files of the batch."""

import errno
import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

from dqgate.errors import NoSuchData, RunError, UsageError
from dqgate.sources.table import kind_of
from dqgate.storage import bucket
from dqgate.storage.paths import (
    DELTA_LOG,
    S3,
    WILDCARD,
    ObjectPath,
    first_passed_over,
    folder_values,
    is_data,
    may_hold_data,
    not_plain_files,
)
from dqgate.wording import closest

_URL = re.compile(r"([a-zA-Z][\w+]+)://")
_LOGIN = re.compile(r"^jdbc:|(^|[ ;])(password|pwd)=", re.IGNORECASE)  # never to be echoed
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Located:
    files: list[Path]
    tags: dict[Path, str]  # the ETags of those that are in a bucket
    passed_over: list[Path] = field(default_factory=list)  # files and folders that may hold data
    repeated: list[Path] = field(default_factory=list)  # further ways to a file of the batch


def names_in(data: Any) -> list[str]:
    """Returns the paths or URLs that a caller gave as data, or none if it gave something else."""
    given = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(item, str | os.PathLike) for item in given):
        return [os.fspath(item) for item in given]
    return []


def is_delta_table(path: Path) -> bool:
    if isinstance(path, ObjectPath):
        return bucket.is_delta_table(path)
    return os.path.isdir(path / DELTA_LOG)  # noqa: PTH112


def locate(names: Sequence[str]) -> Located:
    """Each file once, however many of the names lead to it. Nothing is downloaded."""
    files: dict[Path, Path] = {}  # by their real paths
    tags: dict[Path, str] = {}
    passed_over: list[Path] = []
    repeated: list[Path] = []
    for name in names:
        path = path_named(name)
        if is_delta_table(path):
            raise not_plain_files(path)
        if isinstance(path, ObjectPath):
            tags |= (objects := bucket.objects_of(name, passed_over))
            found = {file: file for file in objects}
        else:
            found = {file: file.resolve() for file in _files_of(path, passed_over)}
        for file, real in found.items():
            if real in files:
                _refuse_other_folder_values(files[real], file)
                repeated.append(file)
            files[real] = file
    for real, file in files.items():
        if _UNDECODED.search(f"{real}{file}"):
            raise UsageError(f"the path {os.fsencode(real)!r} is not UTF-8; rename it")
    for folder in {folder for file in files if file not in tags for folder in file.parents}:
        if is_delta_table(folder):
            raise not_plain_files(folder)
    # One name may lead to what another passes over.
    read = {*files.values(), *(folder for file in files.values() for folder in file.parents)}
    unread = [path for path in dict.fromkeys(passed_over) if path not in read]
    return Located(list(files.values()), tags, passed_over=unread, repeated=repeated)


def _refuse_other_folder_values(file: Path, again: Path) -> None:
    """The rows of a file are read once, so they can have only one value for each folder's key."""
    first, second = folder_values(file), folder_values(again)
    if keys := [key for key in first if key in second and first[key] != second[key]]:
        raise UsageError(
            f"links put the file {file.name} under two values of the folder key {keys[0]}; "
            "give one of the folders, or copy the file"
        )


def path_named(name: str) -> Path:
    if name.startswith(S3):
        return bucket.object_path(name)
    if name.startswith("file://"):
        from urllib.request import url2pathname  # it brings ssl and http

        name = url2pathname(urlsplit(name).path)
    elif kind_of(name) and "://" in name:
        raise UsageError("a batch is one table of a database, with no other data beside it")
    elif _LOGIN.search(name):
        raise UsageError("name a database by its URL, as in postgresql://USER@HOST/DB")
    elif url := _URL.match(name):  # the rest of it may hold a password
        raise UsageError(
            f"{url[0]} is not a source that dqgate reads; give a file, a folder or an s3:// URL"
        )
    if not name:
        raise UsageError("the data's path is empty")
    return Path(os.path.expanduser(name))


def _files_of(path: Path, passed_over: list[Path]) -> list[Path]:
    """Adds to `passed_over` what it leaves out, unless that is plainly no data."""
    name = str(path)
    try:
        is_glob = WILDCARD.search(name) and not path.exists()
        matches = _matches(path, passed_over) if is_glob else [path]
        files = [file for match in matches for file in _under(match, passed_over)]
    except OSError as error:
        raise RunError(f"cannot read {error.filename or name}: {error.strerror}") from None
    if not files:
        raise NoSuchData(f"no data file in {name}" if path.is_dir() else f"no file matches {name}")
    return files


def _glob(pattern: Path) -> list[Path]:
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def _matches(pattern: Path, passed_over: list[Path]) -> Iterator[Path]:
    _require_readable_folders(pattern)
    fixed = next(at for at, part in enumerate(pattern.parts) if WILDCARD.search(part))
    for match in _glob(pattern):
        position = first_passed_over(match.parts[fixed:], pattern.parts[fixed:], match.is_dir())
        if position is None:
            yield match
        else:
            _pass_over(Path(*match.parts[: fixed + position + 1]), passed_over)


def _require_readable_folders(pattern: Path) -> None:
    """Raises `OSError` for a folder that `glob` would take to be empty, as it may not list it."""
    for step in (pattern, *pattern.parents):
        if WILDCARD.search(step.name):
            searched = step if step.name == "**" else step.parent
            for folder in _glob(searched):
                is_locked = not os.access(folder, os.R_OK | os.X_OK) and folder.is_dir()
                if is_locked and is_data(folder.name or "/", True):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))


def _pass_over(path: Path, passed_over: list[Path]) -> None:
    if may_hold_data(path.name):
        passed_over.append(path)


def _under(path: Path, passed_over: list[Path]) -> Iterator[Path]:
    if path.is_dir():
        if path.name == DELTA_LOG:
            raise not_plain_files(path.parent)
        for entry in sorted(path.iterdir()):
            if is_data(entry.name, entry.is_dir()):
                yield from _under(entry, passed_over)
            else:
                _pass_over(entry, passed_over)
    elif path.is_file():
        yield path
    elif path.exists():
        raise UsageError(f"{path} is a pipe or a device; save the data to a file first")
    else:
        _no_such_file(path)


def _no_such_file(path: Path) -> NoReturn:
    beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    hint = closest(path.name, beside)
    raise NoSuchData(f"no such file: {path}" + (f". {hint}" if hint.endswith("?") else ""))
