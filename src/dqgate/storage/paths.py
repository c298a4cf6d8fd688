"""What a path says about a file, on a disk or in a bucket."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import unquote

from dqgate.errors import UsageError

S3 = "s3://"
DELTA_LOG = "_delta_log"
WILDCARD = re.compile(r"[*?[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TABLE_SUFFIXES = (".csv", ".tsv", ".gz", ".parquet", ".xlsx", ".jsonl")
_NOT_DATA = re.compile(
    r"[._].*|~\$.*|readme(\..*)?|.*\.md|thumbs\.db|desktop\.ini|.*_\$folder\$", re.IGNORECASE
)
# What tools leave beside data. Anything else that a folder's batch leaves out is reported.
_PLAINLY_NOT_DATA = re.compile(
    r"_SUCCESS|_(committed|started)_.*|_(common_|spark_)?metadata|.*\.crc|.*_\$folder\$"
    r"|\.DS_Store|\._.*|\.git.*|\.keep|\.dqgate.*|~\$.*|\.~lock\..*|thumbs\.db|desktop\.ini"
    r"|readme(\.(txt|rst|html|pdf))?|.*\.md",
    re.IGNORECASE,
)

if TYPE_CHECKING:
    _LocalPath = Path
else:
    _LocalPath = type(Path())  # before Python 3.12, `Path` itself cannot be a base


class ObjectPath(_LocalPath):
    """The URL of an object. It has a name and folders, but its bytes are read from a copy."""

    def __str__(self) -> str:
        return S3 + "/".join(self.parts[1:])

    def absolute(self) -> Self:
        return self


def path_of(origin: str) -> Path:
    return ObjectPath(origin) if origin.startswith(S3) else Path(origin)


def in_full(path: Path) -> Path:
    return path if isinstance(path, ObjectPath) else Path(os.path.abspath(path))


def uri_of(path: Path) -> str:
    return str(path) if isinstance(path, ObjectPath) else path.as_uri()


def is_data(name: str, is_folder: bool) -> bool:
    """Whether an entry of a folder is part of the batch."""
    return (
        name == DELTA_LOG
        or ("=" in name[1:] and is_folder)
        or (name[0] == "_" and name.lower().endswith(_TABLE_SUFFIXES))  # _GSPC.csv
        or not _NOT_DATA.fullmatch(name)
    )


def may_hold_data(name: str) -> bool:
    """Whether an entry that `is_data` passes over could hold rows, and so must be reported."""
    return not _PLAINLY_NOT_DATA.fullmatch(name)


def first_passed_over(parts: Sequence[str], pattern: Sequence[str], is_folder: bool) -> int | None:
    """The position of the first part of a glob's match that keeps it out of the batch, if any.

    A wildcard enters no folder that reading its parent would pass over, such as `_temporary`.
    A pattern can still ask for one by its start, as `_temp*` does, or for a file by its suffix.
    """
    explicit = [part for part in pattern if not WILDCARD.match(part)]
    for position, name in enumerate(parts):
        is_last = position == len(parts) - 1
        if is_data(name, is_folder or not is_last) or any(fnmatchcase(name, e) for e in explicit):
            continue
        suffix = Path(name).suffix
        if not (is_last and suffix and pattern[-1].endswith(suffix)):
            return position
    return None


def not_plain_files(table: Path) -> UsageError:
    return UsageError(
        f"{table} is a Delta table, whose files hold removed rows too. "
        "Give the table's own folder alone, and choose rows with --where"
    )


def folder_values(file: Path) -> dict[str, str | None]:
    """The `key=value` folders above a file."""
    pairs = (unquote(folder).partition("=") for folder in in_full(file).parent.parts)
    return {key: None if value == _NO_VALUE else value for key, is_, value in pairs if key and is_}
