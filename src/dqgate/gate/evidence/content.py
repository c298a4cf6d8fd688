"""The very bytes that were checked: their hash, their copies, and the way back to them."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from dqgate.columns import loose
from dqgate.errors import RunError
from dqgate.sources.base import Source
from dqgate.sources.tables.delta import Version
from dqgate.storage.paths import S3, in_full, path_of

MEASURES = "measures:"  # what a table's hash starts with


class Changed(RunError):
    """A file is not what it was when its hash was taken."""


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class File:
    origin: str  # folders and `from_path` give it meaning, so it outlives the file
    name: str  # within a snapshot
    sha256: str
    size: int

    def require(self, path: Path) -> Path:
        if not path.is_file() or file_hash(path) != self.sha256:
            shown = self.origin if self.origin.startswith(S3) else path
            raise Changed(f"{shown} is gone, or is not the file that was checked")
        return path


@dataclass(frozen=True)
class Content:
    label: str
    files: tuple[File, ...]
    untyped: list[str] | None = None  # as in `Source`
    delta: Version | None = None
    measures: str | None = None  # a table has no bytes, so a hash of what was found stands in
    # The `key=value` folders above all the files that gave the checks a column. Copies keep them.
    folders: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Source) -> Self:
        """`data` is files, a frame that has been saved, or a table."""
        if data.table:
            return cls(data.label, ()).measured(data.table.where)
        origins = [in_full(file) for file in data.files]
        rooted = {origin: Path("/", *origin.parts) for origin in origins}  # URLs too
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
        return cls(data.label, files, data.untyped, data.delta)

    def measured(self, found: object) -> Self:
        facts = json.dumps([self.label, found], sort_keys=True).encode()
        return replace(self, measures=MEASURES + hashlib.sha256(facts).hexdigest())

    @property
    def hash(self) -> str:
        if self.measures:
            return self.measures
        return f"sha256:{self.delta.sha256}" if self.delta else self.hash_of_files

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
        above = path_of(first.origin).parts[: -len(first.name.split("/"))]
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
        return replace(data, copies=copies)

    def reopen(self, find: Callable[[File], Path]) -> Source:
        copies = {path_of(file.origin): file.require(find(file)) for file in self.files}
        return Source(
            self.label, list(copies), copies=copies, untyped=self.untyped, delta=self.delta
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        files = tuple(
            File(f["origin"], f["name"], f["sha256"], f["size"]) for f in content["files"]
        )
        delta = (d := content.get("delta")) and Version(d["table"], d["number"], d["sha256"])
        measures, folders = content.get("measures"), tuple(content.get("folders", ()))
        return cls(content["label"], files, content["untyped"], delta, measures, folders)


def stamps(data: Source) -> list[tuple[int, ...] | None]:
    """Enough to see that a file was written to, without reading it again."""
    found = (path.stat() if path.exists() else None for path in map(data.at, data.files))
    return [stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in found]
