"""From the paths, folders and globs that a user gives to the files of the batch."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from dqgate.errors import NoSuchData, RunError, UsageError
from dqgate.wording import closest

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TABLE_SUFFIXES = (".csv", ".tsv", ".gz", ".parquet", ".xlsx", ".jsonl")
_URL = re.compile(r"([a-zA-Z][\w+]+)://")
_NOT_DATA = re.compile(r"[._].*|~\$.*|readme(\..*)?|.*\.md|thumbs\.db|desktop\.ini", re.IGNORECASE)


def locate(names: Iterable[str]) -> list[Path]:
    """Each file once, however many of the names lead to it."""
    files = {file.resolve(): file for name in names for file in _files_of(name)}
    return list(files.values())


def _files_of(name: str) -> list[Path]:
    if name.startswith("file://"):
        name = url2pathname(urlsplit(name).path)
    elif url := _URL.match(name):  # the rest of it may hold a password
        raise UsageError(f"{url[0]} is not a source that dqgate reads; give a file or a folder")
    if not name:
        raise UsageError("the data's path is empty")
    path = Path(os.path.expanduser(name))
    try:
        if path.exists() or not re.search(r"[*?[]", name):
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
    return (
        path.name == "_delta_log"
        or ("=" in path.name[1:] and path.is_dir())
        or (path.name[0] == "_" and path.suffix.lower() in _TABLE_SUFFIXES)  # _GSPC.csv
        or not _NOT_DATA.fullmatch(path.name)
    )


def _under(path: Path) -> Iterator[Path]:
    if path.is_dir():
        if path.name == "_delta_log":
            raise UsageError(f"{path.parent} is a Delta table, whose files hold removed rows too")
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


def folder_values(file: Path) -> dict[str, str | None]:
    """The `key=value` folders above a file."""
    folders = Path(os.path.abspath(file)).parent.parts
    pairs = (unquote(folder).partition("=") for folder in folders)
    return {key: None if value == _NO_VALUE else value for key, is_, value in pairs if key and is_}
