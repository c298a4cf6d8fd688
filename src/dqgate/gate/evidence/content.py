"""What a run checked: the hash of each file, and how to copy the files and read them again."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

from dqgate.columns import loose
from dqgate.errors import Changed, RunError
from dqgate.gate.evidence.written import WrittenFiles
from dqgate.gate.ledger.records import MEASURED_PREFIX
from dqgate.storage.disk import file_hash
from dqgate.storage.location import Location

if TYPE_CHECKING:
    from dqgate.sources.base import Source

# Every record has these keys of a source's details, also where they do not apply.
_NO_DETAILS = {"untyped": None, "delta": None}
_OWN_KEYS = ("label", "files", "measures", "folders")
_BLOCK = 1 << 20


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
        with _reading():
            return cls._described(data, lambda path, _: (file_hash(path), path.stat().st_size))

    @classmethod
    def of_copy(
        cls, data: "Source", folder: Path, written: WrittenFiles, scratch: Path | None = None
    ) -> tuple[Self, "Source"]:
        """Copies the files to `folder`, and hashes each as it is copied.

        Returns the content of the copies, and the same data as read from them. A file in `scratch`
        is moved, since nobody else writes there. Raises `OSError` where it cannot write.
        """

        def take(path: Path, name: str) -> tuple[str, int]:
            copy = folder / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            if scratch and path.is_relative_to(scratch):
                sha256 = file_hash(path.rename(copy))
            else:
                sha256 = _copy_and_hash(path, copy)
            written.add(copy, sha256)
            return sha256, copy.stat().st_size

        content = cls._described(data, take)
        pairs = zip(data.files, content.files, strict=True)
        return content, data.with_copies({place: folder / file.name for place, file in pairs})

    @classmethod
    def _described(
        cls, data: "Source", hash_and_size: Callable[[Path, str], tuple[str, int]]
    ) -> Self:
        """Returns the content. `hash_and_size` is given each file's local path and its name."""
        if not data.is_copyable:
            return cls(data.label, ()).measured(data.own_filter)
        files = tuple(
            File(str(file.normalised()), name, *hash_and_size(data.at(file), name))
            for file, name in zip(data.files, data.file_names(), strict=True)
        )
        return cls(data.label, files, data.details())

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
        self, data: "Source", folder: Path, written: WrittenFiles, names: Sequence[str] = ()
    ) -> None:
        """Copies the files to `folder`. Raises `Changed` or `OSError`.

        Each copy is hashed, unless its original is `written` and still untouched afterwards.
        `names` replace the files' kept names.
        """
        names = names or [self.kept_name(file) for file in self.files]
        for file, path, name in zip(self.files, data.files, names, strict=True):
            copy = folder / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data.at(path), copy)
            is_whole = copy.stat().st_size == file.size
            if is_whole and written.is_untouched(data.at(path), file.sha256):
                continue
            if file_hash(copy) != file.sha256:
                raise changed_while_read(path)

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


def changed_while_read(file: Location) -> Changed:
    """Returns the error for a file that was written to while it was being copied."""
    return Changed(f"{file} changed while it was being read; run again")


def _copy_and_hash(path: Path, copy: Path) -> str:
    """Copies a file, and returns the SHA-256 of the bytes that it wrote."""
    digest = hashlib.sha256()
    with copy.open("wb") as target:
        for block in _blocks(path):
            digest.update(block)
            target.write(block)
    return digest.hexdigest()


def _blocks(path: Path) -> Iterator[bytes]:
    with _reading(path), path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            yield block


@contextmanager
def _reading(path: Path | None = None) -> Iterator[None]:
    """Turns a failure to read an input into a `RunError`, so that the store is not blamed."""
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot read {error.filename or path}: {error.strerror}") from None
