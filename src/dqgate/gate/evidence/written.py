"""Spares a run from hashing again the files that it has itself written and hashed."""

from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    """Enough about a file to see later that it was written to, without reading it."""

    inode: int
    size: int
    modified: int
    changed: int  # Unlike `modified`, a writer cannot set this time back.

    def has_same_writes(self, other: "Stamp") -> bool:
        """Returns whether the two differ in `changed` at most, which a `chmod` also moves."""
        return self._replace(changed=other.changed) == other


def stamp_of(path: Path) -> Stamp | None:
    """Returns the file's stamp, or None if it is gone. Renaming a folder above it changes none."""
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Stamp(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


class WrittenFiles:
    """The hashes of the files that one run has written. They are not kept beyond that run."""

    def __init__(self) -> None:
        self._known: set[tuple[Stamp, str]] = set()

    def add(self, path: Path, sha256: str) -> None:
        """Notes the hash of a file as it is now."""
        if stamp := stamp_of(path):
            self._known.add((stamp, sha256))

    def is_untouched(self, path: Path, sha256: str) -> bool:
        """Returns whether the file was noted with this hash, and has not been touched since."""
        return bool(self._known) and (stamp_of(path), sha256) in self._known
