"""From the paths, folders and globs that a user gives to the files of the batch."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from dqgate.errors import NoSuchData, RunError, UsageError
from dqgate.sources import bucket, delta
from dqgate.sources.paths import DELTA_LOG, S3, WILDCARD, ObjectPath, is_data, not_plain_files
from dqgate.sources.table import kind_of
from dqgate.wording import closest

_URL = re.compile(r"([a-zA-Z][\w+]+)://")
_LOGIN = re.compile(r"^jdbc:|(^|[ ;])(password|pwd)=", re.IGNORECASE)  # never to be echoed
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Located:
    files: list[Path]
    tags: dict[Path, str]  # the ETags of those that are in a bucket
    delta_table: Path | None = None  # in place of files


def locate(names: Sequence[str]) -> Located:
    """Each file once, however many of the names lead to it. Nothing is downloaded."""
    files: dict[Path, Path] = {}
    tags: dict[Path, str] = {}
    for name in names:
        path = _path_of(name)
        if delta.is_table(path):
            if len(names) > 1:
                raise not_plain_files(path)
            return Located([], {}, path)
        if isinstance(path, ObjectPath):
            tags |= (found := bucket.objects_of(name))
            files |= {file: file for file in found}
        else:
            files |= {file.resolve(): file for file in _files_of(path)}
    for real, file in files.items():
        if _UNDECODED.search(f"{real}{file}"):
            raise UsageError(f"the path {os.fsencode(real)!r} is not UTF-8; rename it")
    for folder in {folder for file in files if file not in tags for folder in file.parents}:
        if delta.is_table(folder):
            raise not_plain_files(folder)
    return Located(list(files.values()), tags)


def _path_of(name: str) -> Path:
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


def _files_of(path: Path) -> list[Path]:
    name = str(path)
    try:
        if path.exists() or not WILDCARD.search(name):
            files = list(_under(path))
        else:
            found = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            named = (m for m in found if _is_data(m) or (m.suffix and name.endswith(m.suffix)))
            files = [file for match in named for file in _under(match)]
    except OSError as error:
        raise RunError(f"cannot read {error.filename or name}: {error.strerror}") from None
    if not files:
        raise NoSuchData(f"no data file in {name}" if path.is_dir() else f"no file matches {name}")
    return files


def _is_data(path: Path) -> bool:
    return is_data(path.name, path.is_dir())


def _under(path: Path) -> Iterator[Path]:
    if path.is_dir():
        if path.name == DELTA_LOG:
            raise not_plain_files(path.parent)
        for entry in sorted(filter(_is_data, path.iterdir())):
            yield from _under(entry)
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
