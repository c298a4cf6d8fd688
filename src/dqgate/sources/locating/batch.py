"""Turns the paths, folders, globs and URLs that a user gives into the files of one batch."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dqgate.errors import UsageError
from dqgate.sources.locating.bucket import Tags, find_objects
from dqgate.sources.locating.disk import find_files
from dqgate.sources.locating.rules import not_plain_files
from dqgate.sources.path_values import folder_values
from dqgate.sources.table import kind_of
from dqgate.storage import objects
from dqgate.storage.clouds import SCHEMES
from dqgate.storage.disk import RealPaths
from dqgate.storage.location import Location
from dqgate.storage.names import DELTA_LOG

_URL = re.compile(r"([a-zA-Z][\w+]+)://")
# A database login may hold a password, so no message repeats it.
_LOGIN = re.compile(r"^jdbc:|(^|[ ;])(password|pwd)=", re.IGNORECASE)
_UNDECODED = re.compile("[\udc80-\udcff]")  # Python's stand-ins for bytes that are not UTF-8


@dataclass(frozen=True)
class Located:
    """The files of a batch, and what was met on the way and is not read."""

    files: list[Location]
    tags: Tags  # of the files that are in a bucket
    passed_over: list[Location]  # hidden or temporary files and folders that may hold data
    repeated: list[Location]  # further paths to a file of the batch


def names_in(data: Any) -> list[str]:
    """Returns the paths or URLs that a caller gave as data, or none if it gave something else."""
    given = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(item, str | os.PathLike) for item in given):
        return [os.fspath(item) for item in given]
    return []


def parse_name(name: str) -> Location:
    """Returns the location that a user's path or URL names. Refuses what is neither."""
    if name.startswith(SCHEMES):
        return objects.parse_url(name)
    if name.startswith("file://"):
        from urllib.request import url2pathname  # it brings ssl and http

        name = url2pathname(urlsplit(name).path)
    elif kind_of(name) and "://" in name:
        raise UsageError("a batch is one table of a database, with no other data beside it")
    elif _LOGIN.search(name):
        raise UsageError("name a database by its URL, as in postgresql://USER@HOST/DB")
    elif url := _URL.match(name):  # only the scheme is shown, as the rest may hold a password
        raise UsageError(
            f"{url[0]} is not a source that dqgate reads; "
            "give a file, a folder or an s3://, gs:// or az:// URL"
        )
    if not name:
        raise UsageError("the data's path is empty")
    return Location(Path(os.path.expanduser(name)))


def is_delta_table(folder: Location) -> bool:
    if folder.local:
        return os.path.isdir(folder.local / DELTA_LOG)  # noqa: PTH112
    return objects.has_folder(folder, DELTA_LOG)


def locate(names: Sequence[str]) -> Located:
    """Returns each file once, however many of the names lead to it. Nothing is downloaded."""
    by_real_path: dict[str, Location] = {}
    real_paths = RealPaths()
    tags: Tags = {}
    passed_over: list[Location] = []
    repeated: list[Location] = []
    for name in names:
        location = parse_name(name)
        if is_delta_table(location):
            raise not_plain_files(location)
        if location.local:
            found = find_files(location.local, passed_over)
        else:
            found_tags = find_objects(name, passed_over)
            tags |= found_tags
            found = list(found_tags)
        for file in dict.fromkeys(found):
            real = real_paths.of(file.local) if file.local else str(file)
            if real in by_real_path:
                _refuse_other_folder_values(by_real_path[real], file)
                repeated.append(file)
            by_real_path[real] = file
    for real, file in by_real_path.items():
        if _UNDECODED.search(f"{real}{file}"):
            raise UsageError(f"the path {os.fsencode(real)!r} is not UTF-8; rename it")

    files = list(by_real_path.values())
    folders = {
        above for parent in {file.parent for file in files} for above in (parent, *parent.parents)
    }
    for folder in folders:
        if folder.local and is_delta_table(folder):  # `find_objects` has seen to the others
            raise not_plain_files(folder)
    # One name may lead to what another passes over.
    read = {*files, *folders}
    unread = [location for location in dict.fromkeys(passed_over) if location not in read]
    return Located(files, tags, unread, repeated)


def _refuse_other_folder_values(file: Location, again: Location) -> None:
    """Refuses two paths to a file that differ in a folder's value, since it is read only once."""
    first, second = folder_values(file), folder_values(again)
    differing = [key for key in first if key in second and first[key] != second[key]]
    if differing:
        raise UsageError(
            f"links put the file {file.name} under two values of the folder key {differing[0]}; "
            "give one of the folders, or copy the file"
        )
