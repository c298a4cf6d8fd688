"""What a run checked: the hash of each file, and how to copy the files and read them again."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

from dqgate.columns import loose
from dqgate.errors import Changed, RunError
from dqgate.gate.ledger.records import MEASURED_PREFIX
from dqgate.storage.disk import file_hash
from dqgate.storage.location import Location

if TYPE_CHECKING:
    from dqgate.sources.base import Source

# Every record has these keys of a source's details, also where they do not apply.
_NO_DETAILS = {"untyped": None, "delta": None}
_OWN_KEYS = ("label", "files", "measures", "folders")


@dataclass(frozen=True)
class File:
    """One file that was checked."""

    origin: str  # its absolute path or URL, from which folder keys and `from_path` take values
    name: str  # its path from the deepest folder above all the files of the source
    sha256: str
    size: int

    def require(self, path: Path, hash_of: Callable[[Path], str] = file_hash) -> Path:
        """Returns the path if it holds this file's bytes. Raises `Changed` otherwise."""
        if not path.is_file() or hash_of(path) != self.sha256:
            shown = self.origin if Location.of(self.origin).in_bucket else path
            raise Changed(f"{shown} is gone, or is not the file that was checked")
        return path


@dataclass(frozen=True)
class Content:
    """One input of a run, as inputs.json records it."""

    label: str
    files: tuple[File, ...]
    details: Mapping[str, Any] = field(default_factory=dict)  # from `Source.details`
    # A source that may not be copied has no files, so a hash of what was measured stands in.
    measures: str | None = None
    # The `key=value` folders above all the files that gave the checks a column. Copies keep them.
    folders: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: "Source") -> Self:
        """Returns the content of what `Source.snapshot` returned. It hashes each file."""
        if not data.is_copyable:
            return cls(data.label, ()).measured(data.own_filter)
        origins = [str(file.normalised()) for file in data.files]
        files = []
        try:
            for file, origin, name in zip(data.files, origins, data.file_names(), strict=True):
                path = data.at(file)
                files.append(File(origin, name, file_hash(path), path.stat().st_size))
        except OSError as error:
            raise RunError(f"cannot read {error.filename}: {error.strerror}") from None
        return cls(data.label, tuple(files), data.details())

    @cached_property
    def source(self) -> "Source":
        """Returns the source that was checked, which has yet to be given its bytes."""
        from dqgate.sources.opening import restore_source

        origins = [Location.of(file.origin) for file in self.files]
        return restore_source(self.label, origins, self.details)

    def measured(self, found: object) -> Self:
        """Returns the content with a hash of these JSON values in place of a hash of bytes."""
        facts = json.dumps([self.label, found], sort_keys=True).encode()
        return replace(self, measures=MEASURED_PREFIX + hashlib.sha256(facts).hexdigest())

    @property
    def hash(self) -> str:
        """Returns the `content_hash`, to which a verdict and an approval are bound."""
        if self.measures:
            return self.measures
        own = self.source.own_hash
        return f"sha256:{own}" if own else self.hash_of_files

    @property
    def hash_of_files(self) -> str:
        """Returns the SHA-256 of the one file, or of several files' sorted `sha256sum` lines."""
        if len(self.files) == 1:
            return f"sha256:{self.files[0].sha256}"
        lines = (f"{f.sha256}  {f.name}\n" for f in sorted(self.files, key=lambda f: f.name))
        return f"sha256:{hashlib.sha256(os.fsencode(''.join(lines))).hexdigest()}"

    def with_folders_for(self, columns: set[str]) -> Self:
        """Keeps the `key=value` folders above all files whose key is one of these loose names."""
        first = self.files[0]
        above = Location.of(first.origin).parts[: -len(first.name.split("/"))]
        by_key = {}
        for folder in above:
            key, equals, _ = unquote(folder).partition("=")
            if equals and loose(key) in columns:
                by_key[key] = folder  # of two folders with one key, the inner one gives the value
        return replace(self, folders=tuple(by_key.values()))

    def kept_name(self, file: File) -> str:
        """Returns the file's path within its folder of a snapshot."""
        return "/".join([*self.folders, file.name])

    def copy(
        self, data: "Source", folder: Path, names: Sequence[str] = (), scratch: Path | None = None
    ) -> "Source":
        """Copies the files to `folder`, and returns the same data as read from there.

        `names` replace the files' kept names. A file in `scratch` is moved, since nobody else
        writes there. Raises `Changed` or `OSError`.
        """
        copies = {}
        names = names or [self.kept_name(file) for file in self.files]
        for file, path, name in zip(self.files, data.files, names, strict=True):
            copy = folder / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copies[path] = copy
            if scratch and data.at(path).is_relative_to(scratch):
                data.at(path).rename(copy)
                continue
            shutil.copyfile(data.at(path), copy)
            if file_hash(copy) != file.sha256:
                raise Changed(f"{path} changed while it was being read; run again")
        return data.with_copies(copies)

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


def stamps(data: "Source") -> list[tuple[int, ...] | None]:
    """Returns enough about each file to see later that it was written to, without reading it."""
    return [_stamp(data.at(file)) for file in data.files]


def _stamp(path: Path) -> tuple[int, ...] | None:
    if not path.exists():
        return None
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
