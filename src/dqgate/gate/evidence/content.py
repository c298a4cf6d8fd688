"""The very bytes that were checked: their hash, their copies, and the way back to them."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from dqgate.columns import loose
from dqgate.errors import RunError
from dqgate.sources.base import Changed as Changed
from dqgate.sources.base import Source
from dqgate.sources.opening import restore_source
from dqgate.storage.location import S3, Location

MEASURES = "measures:"  # what a table's hash starts with
# Every record has these keys of a source's details, also where they do not apply.
_NO_DETAILS = {"untyped": None, "delta": None}
_OWN_KEYS = ("label", "files", "measures", "folders")


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class File:
    origin: str  # folders and `from_path` give it meaning, so it outlives the file
    name: str  # within a snapshot
    sha256: str
    size: int

    def require(self, path: Path, hash_of: Callable[[Path], str] = file_hash) -> Path:
        if not path.is_file() or hash_of(path) != self.sha256:
            shown = self.origin if self.origin.startswith(S3) else path
            raise Changed(f"{shown} is gone, or is not the file that was checked")
        return path


@dataclass(frozen=True)
class Content:
    label: str
    files: tuple[File, ...]
    details: Mapping[str, Any] = field(default_factory=dict)  # what else restores the source
    measures: str | None = None  # a table has no bytes, so a hash of what was found stands in
    # The `key=value` folders above all the files that gave the checks a column. Copies keep them.
    folders: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Source) -> Self:
        """`data` is files, a frame that has been saved, or a table."""
        if not data.is_copyable:
            return cls(data.label, ()).measured(data.own_filter)
        origins = [file.normalised() for file in data.files]
        rooted = {origin: Path("/", str(origin)) for origin in origins}  # URLs too
        root = os.path.commonpath([path.parent for path in rooted.values()])
        try:
            files = tuple(
                File(
                    str(origin),
                    rooted[origin].relative_to(root).as_posix(),
                    file_hash(data.at(file)),
                    data.at(file).stat().st_size,
                )
                for origin, file in zip(origins, data.files, strict=True)
            )
        except OSError as error:
            raise RunError(f"cannot read {error.filename}: {error.strerror}") from None
        return cls(data.label, files, data.details())

    @cached_property
    def source(self) -> Source:
        """Returns the source that was checked, which has yet to be given its bytes."""
        origins = [Location.of(file.origin) for file in self.files]
        return restore_source(self.label, origins, self.details)

    def measured(self, found: object) -> Self:
        facts = json.dumps([self.label, found], sort_keys=True).encode()
        return replace(self, measures=MEASURES + hashlib.sha256(facts).hexdigest())

    @property
    def hash(self) -> str:
        if self.measures:
            return self.measures
        own = self.source.own_hash
        return f"sha256:{own}" if own else self.hash_of_files

    @property
    def hash_of_files(self) -> str:
        """Of one file, its SHA-256. Of several, that of their sorted `sha256sum` lines."""
        if len(self.files) == 1:
            return f"sha256:{self.files[0].sha256}"
        lines = (f"{f.sha256}  {f.name}\n" for f in sorted(self.files, key=lambda f: f.name))
        return f"sha256:{hashlib.sha256(os.fsencode(''.join(lines))).hexdigest()}"

    def with_folders_for(self, columns: set[str]) -> Self:
        """Keeps the `key=value` folders above all files whose key is one of these loose names."""
        first = self.files[0]
        above = Location.of(first.origin).parts[: -len(first.name.split("/"))]
        pairs = {folder: unquote(folder).partition("=") for folder in above}
        # Of two folders with one key, the inner one gives the value.
        by_key = {key: folder for folder, (key, is_pair, _) in pairs.items() if is_pair}
        return replace(self, folders=tuple(by_key[key] for key in by_key if loose(key) in columns))

    def kept_name(self, file: File) -> str:
        """Returns the file's path within its folder of a snapshot."""
        return "/".join([*self.folders, file.name])

    def copy(self, data: Source, folder: Path, names: Sequence[str] = ()) -> Source:
        """The same data, read from copies in `folder`. Raises `Changed` or `OSError`."""
        copies = {}
        names = names or [self.kept_name(file) for file in self.files]
        for file, path, name in zip(self.files, data.files, names, strict=True):
            (copy := folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data.at(path), copy)
            if file_hash(copy) != file.sha256:
                raise Changed(f"{path} changed while it was being read; run again")
            copies[path] = copy
        return data.with_copies(copies)

    def reopen(self, find: Callable[[File], Path]) -> Source:
        copies = {Location.of(file.origin): file.require(find(file)) for file in self.files}
        return self.source.with_copies(copies)

    def to_dict(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "files": [asdict(file) for file in self.files],
            **_NO_DETAILS,
            **self.details,
            "measures": self.measures,
            "folders": list(self.folders),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        files = tuple(File(f["origin"], f["name"], f["sha256"], f["size"]) for f in stored["files"])
        details = {
            key: value
            for key, value in stored.items()
            if key not in _OWN_KEYS and value is not None
        }
        folders = tuple(stored.get("folders", ()))
        return cls(stored["label"], files, details, stored.get("measures"), folders)


def stamps(data: Source) -> list[tuple[int, ...] | None]:
    """Enough to see that a file was written to, without reading it again."""
    found = (path.stat() if path.exists() else None for path in map(data.at, data.files))
    return [stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in found]
