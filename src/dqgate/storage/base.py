"""Reads and writes a folder or a bucket, through fsspec."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dqgate.errors import DqgateError, RunError, UsageError
from dqgate.storage.clouds import cloud_for
from dqgate.storage.disk import file_hash, flush, move_durably, path_of_file_url
from dqgate.storage.location import Location


class Storage:
    """A local folder, or a prefix at any URL that fsspec reads.

    A key is a path from there. Whatever goes wrong is a `RunError`. On a disk, writes use the
    operating system's own calls, since fsspec neither flushes nor renames a whole folder at once.
    So do reads, since fsspec is slow to import.
    """

    def __init__(self, location: str | os.PathLike[str]) -> None:
        text = os.fspath(location)
        if text.startswith("file://"):
            text = path_of_file_url(text)
        is_url = "://" in text
        if not text or (is_url and any(mark in text for mark in "@?#")):
            raise UsageError(
                "a store or target is a folder or a URL such as s3://bucket/path. "
                "Credentials go in the environment, not in the URL"
            )
        self.local = None if is_url else Path(os.path.expanduser(text)).resolve()
        self.uri = self.local.as_uri() if self.local else text.rstrip("/")
        self._protocol = text.partition("://")[0] if is_url else "file"
        self.cloud = cloud_for(self._protocol)
        if is_url:
            _require_installed(self._protocol)

    @property
    def fs(self) -> Any:
        """Returns fsspec's file system. It is not kept, as a client does not survive a fork."""
        import fsspec

        # A cached listing would hide what another worker has written.
        return fsspec.filesystem(self._protocol, use_listings_cache=False)

    def __str__(self) -> str:
        return str(self.local or self.uri)

    def path(self, key: str) -> str:
        """Returns a key's whole path or URL, for fsspec and for messages."""
        self.require_nameable(key)
        return f"{self}/{key}"

    def require_nameable(self, key: str) -> None:
        """Refuses a key for which the bucket's client would read or write another."""
        if self.cloud and not self.cloud.can_name(key):
            raise UsageError(
                f"in {self}, a name cannot hold a #, a tab or a line break, or end in ?; "
                "rename the file"
            )

    def uri_of(self, key: str) -> str:
        return (self.local / key).as_uri() if self.local else self.path(key)

    def holds(self, other: "Storage") -> bool:
        """Returns whether the other is this folder, or lies in it."""
        return f"{other.uri}/".startswith(f"{self.uri}/")

    def keys_of(self, origin: str) -> list[str]:
        """Returns the keys of a path or URL in here: as it is written, and with links followed.

        There are none where it lies outside.
        """
        root = Location.of(str(self))
        location = Location.of(origin)
        forms = dict.fromkeys([location.normalised(), location.resolved()])
        inside = [form for form in forms if form.is_relative_to(root)]
        return [form.path.relative_to(root.path).as_posix() for form in inside]

    def overlaps(self, other: "Storage") -> bool:
        return self.holds(other) or other.holds(self)

    @contextmanager
    def map_errors(self, doing: str, what: str | None = None) -> Iterator[None]:
        """Turns any error within into the `RunError` "cannot DOING WHAT: cause"."""
        try:
            yield
        except DqgateError:
            raise
        except Exception as error:  # each kind of storage has errors of its own
            raise RunError(f"cannot {doing} {what or self}: {self.cause_of(error)}") from None

    def cause_of(self, error: Exception) -> str:
        """Returns the cause of an error, in words that hold no secret."""
        if self.cloud:
            return self.cloud.cause_of(error)
        return getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"

    def read(self, key: str) -> bytes | None:
        """Returns a file's content, or None if there is no such file."""
        with self.map_errors("read"), suppress(FileNotFoundError):
            if self.local:
                return Path(self.path(key)).read_bytes()
            return bytes(self.fs.cat_file(self.path(key)))
        return None

    def size(self, key: str) -> int | None:
        """Returns a file's size, or None if there is no such file."""
        with self.map_errors("read"), suppress(FileNotFoundError):
            if self.local:
                return Path(self.path(key)).stat().st_size
            return int(self.fs.size(self.path(key)))
        return None

    def names_in(self, key: str) -> list[str]:
        """Returns the names of a folder's entries. A folder that is not there has none."""
        with self.map_errors("read"), suppress(FileNotFoundError):
            if self.local:
                return [path.name for path in (self.local / key).iterdir()]
            found = self.fs.ls(self.path(key), detail=False)
            # In a bucket, the marker of the folder itself is listed too, and has no name.
            return list(filter(None, (path.rpartition("/")[2] for path in found)))
        return []

    def remove(self, key: str) -> None:
        """Deletes a folder with all that is in it."""
        with self.map_errors("delete from"), suppress(FileNotFoundError):
            if self.local:
                shutil.rmtree(self.local / key)
            else:
                for file in self.fs.find(self.path(key)):  # `rm` would take a name for a glob
                    self.fs.rm_file(file)

    def remove_file(self, key: str, up_to: str) -> None:
        """Deletes a file. On a disk, it also removes emptied folders, up to and with `up_to`."""
        with self.map_errors("delete from"), suppress(FileNotFoundError):
            if not self.local:
                self.fs.rm_file(self.path(key))
                return
            path = self.local / key
            path.unlink()
            flush(path.parent)
            with suppress(OSError):  # a folder that is not empty stays
                for folder in path.parents:
                    if folder.is_relative_to(self.local / up_to):
                        folder.rmdir()

    def sha256(self, key: str) -> str:
        """Returns a file's SHA-256. Its errors are not mapped, such as `FileNotFoundError`."""
        if self.local:
            return file_hash(Path(self.path(key)))
        with self.fs.open(self.path(key), "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def take_file(self, file: Path, key: str) -> None:
        """Moves a finished file in. It is whole or not there, and on a disk it is durable."""
        with self.map_errors("write to"):
            if not self.local:
                self.fs.put_file(str(file), self.path(key))
                return
            flush(file)
            move_durably(file, self.local, key)

    def take(self, folder: Path, key: str) -> None:
        """Moves a finished folder in. On a disk it is durable, and whole or not there."""
        files = [path for path in folder.rglob("*") if path.is_file()]
        with self.map_errors("write to"):
            if not self.local:
                for file in files:
                    self._upload_new(file, f"{key}/{file.relative_to(folder).as_posix()}")
                return
            for path in {*files, *(file.parent for file in files)}:
                flush(path)
            move_durably(folder, self.local, key)

    def _upload_new(self, file: Path, key: str) -> None:
        """Uploads a file. Where the bucket can see to that, it replaces no other."""
        if not (self.cloud and self.cloud.creates_once):
            self.fs.put_file(str(file), self.path(key))
            return
        try:
            self.fs.put_file(str(file), self.path(key), mode="create")
        except FileExistsError:
            # The client repeats a request whose answer was lost, and then meets its own upload.
            if self.sha256(key) != file_hash(file):
                raise RunError(f"cannot write to {self}: another file has that name") from None

    def fetch(self, key: str, copy: Path) -> Path:
        """Returns a local path to a file: its own on a disk, and else `copy`, after a download."""
        if self.local:
            return self.local / key
        with self.map_errors("read"), suppress(FileNotFoundError):
            copy.parent.mkdir(parents=True, exist_ok=True)
            self.fs.get_file(self.path(key), str(copy))
        return copy


def _require_installed(protocol: str) -> None:
    import fsspec

    try:
        fsspec.get_filesystem_class(protocol)
    except (ImportError, ValueError):
        cloud = cloud_for(protocol)
        extra = f"; install dqgate[{cloud.extra}]" if cloud else ""
        raise UsageError(f"nothing that is installed reads {protocol}://{extra}") from None
