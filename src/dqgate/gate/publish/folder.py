"""A partition's folder in a target: what it holds, and changes that spare other people's files."""

import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from dqgate.errors import RunError
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.manifest import PublishedFile
from dqgate.storage.base import Storage
from dqgate.storage.disk import file_hash, flush
from dqgate.storage.listing import leads_to_data, sizes_in, sizes_on_disk


class Folder:
    """The folder as it was when this object was made. Names are relative to it."""

    def __init__(self, target: Storage, partition: PartitionKey) -> None:
        self.target = target
        self.key = partition.folder
        self._hashes: dict[str, str | None] = {}
        self.is_link = False  # whether the folder, or that of its date or period, is a link
        with target.map_errors("read"):
            if target.local:
                steps = _with_parents(self.key)
                self.is_link = any((target.local / step).is_symlink() for step in steps)
        self.sizes = sizes_in(target, self.key)

    def __str__(self) -> str:
        return self.target.path(self.key)

    def has(self, file: PublishedFile, by_hash: bool = True) -> bool:
        """Returns whether the file is here, with its size and, if asked, with its hash."""
        if self.sizes.get(file.name) != file.size:
            return False
        return not by_hash or self._hash(file.name) == file.sha256

    def matching(self, files: Iterable[PublishedFile], by_hash: bool = True) -> set[PublishedFile]:
        """Returns those of the files that are here unchanged, and not behind a link."""
        return set() if self.is_link else {file for file in files if self.has(file, by_hash)}

    def others(self, own: Iterable[PublishedFile]) -> set[str]:
        """Returns the names of all entries but these files."""
        return self.sizes.keys() - {file.name for file in own}

    def other_data(self, own: Iterable[PublishedFile]) -> list[str]:
        """Returns the other files that a reader of the folder would take for data."""
        return sorted(filter(leads_to_data, self.others(own)))

    def in_the_way(self, files: Iterable[PublishedFile], own: Iterable[PublishedFile]) -> list[str]:
        """Returns the other entries that have the name of one of the files, or of its folders."""
        names = {file.name for file in files}
        taken = {step for name in names for step in _with_parents(name)}
        return sorted(
            other
            for other in self.others(own)
            if other in taken or names.intersection(_with_parents(other))
        )

    def copies_of(self, files: Collection[PublishedFile]) -> set[str]:
        """Returns the entries that have the content of one of the files, under any name."""
        sizes = {file.size for file in files}
        hashes = {file.sha256 for file in files}
        candidates = (name for name, size in self.sizes.items() if size in sizes)
        return {name for name in candidates if self._hash(name) in hashes}

    def swap(self, new: Path | None, trash: Path) -> None:
        """Replaces a local folder that holds only dqgate's files, so it is whole or absent."""
        assert self.target.local
        path = self.target.local / self.key
        old = trash / "old"
        with self.target.map_errors("write to"):
            if path.exists():
                if new:
                    shutil.copymode(path, new)  # Its owner may have restricted who reads it.
                path.rename(old)
                flush(path.parent)
                if sizes_on_disk(old) != self.sizes:
                    old.rename(path)
                    raise RunError(f"{self} changed while it was being replaced")
        if new:
            self.target.take(new, self.key)

    def remove(self, files: Iterable[PublishedFile]) -> None:
        """Deletes the files one by one, and the folders that this leaves empty."""
        with self.target.map_errors("delete from"):
            for file in files:
                self.target.remove_file(f"{self.key}/{file.name}", up_to=self.key)

    def add(self, files: Iterable[PublishedFile], source: Path) -> None:
        """Moves the files in from `source`, one by one."""
        with self.target.map_errors("write to"):
            for file in sorted(files):
                key = f"{self.key}/{file.name}"
                if self.target.size(key) is not None:
                    raise RunError(f"{self.target.path(key)} was written by someone else meanwhile")
                self.target.take_file(source / file.name, key)

    def _hash(self, name: str) -> str | None:
        if name not in self._hashes:
            key = f"{self.key}/{name}"
            self._hashes[name] = None  # in case the file has just been deleted
            with self.target.map_errors("read"), suppress(FileNotFoundError):
                local = self.target.local
                self._hashes[name] = file_hash(local / key) if local else self.target.sha256(key)
        return self._hashes[name]


def _with_parents(name: str) -> list[str]:
    path = PurePosixPath(name)
    return [str(step) for step in (path, *path.parents[:-1])]
