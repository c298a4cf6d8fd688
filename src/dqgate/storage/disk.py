"""Helpers for local files: scratch folders, hashes, and writes that survive a crash."""

import hashlib
import os
import shutil
import tempfile
import weakref
from pathlib import Path
from urllib.parse import urlsplit

from dqgate.errors import RunError


class ScratchFolder:
    """A private folder that is removed when the last reference to this object goes."""

    def __init__(self) -> None:
        try:
            self.path = Path(tempfile.mkdtemp(prefix="dqgate-"))
        except OSError as error:
            raise RunError(f"cannot make a temporary folder: {error.strerror}") from None
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class RealPaths:
    """Follows the links in the paths of many files, and those of each folder only once."""

    def __init__(self) -> None:
        self._folders: dict[str, str] = {}

    def of(self, file: Path) -> str:
        """Returns the same as `os.path.realpath` does for a file that is there."""
        if file.is_symlink():
            return os.path.realpath(file)
        folder, name = os.path.split(file)
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder)
        return os.path.join(self._folders[folder], name)  # noqa: PTH118


def first_bytes(path: Path, count: int) -> bytes:
    """Returns the start of a file. It sets up no buffer, which counts for thousands of files."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        return os.read(descriptor, count)
    finally:
        os.close(descriptor)


def path_of_file_url(url: str) -> str:
    """Returns the path that a `file://` URL names."""
    path = urlsplit(url).path
    if os.name == "posix" and "%" not in path:
        return path
    from urllib.request import url2pathname  # It brings ssl and http, which are slow to import.

    return url2pathname(path)


def file_hash(path: Path) -> str:
    """Returns a file's SHA-256, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def flush(path: Path) -> None:
    """Makes a file's content, or a folder's list of names, survive a loss of power."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def move_durably(path: Path, root: Path, key: str) -> None:
    """Renames a flushed file or folder to `root/key`, and flushes the folders up to the root."""
    target = root / key
    target.parent.mkdir(parents=True, exist_ok=True)
    path.replace(target)
    for folder in target.parents[: key.count("/") + 1]:
        flush(folder)
