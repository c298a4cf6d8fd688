"""Looks up, lists and downloads the objects of a bucket, through the bucket's `Storage`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from dqgate.errors import RunError, UsageError
from dqgate.storage.base import Storage
from dqgate.storage.location import S3, Location

_URL = re.compile(r"s3://[\w-][\w.-]*(/.*)?", re.DOTALL)
_QUERY = re.compile(r"\?[^/]*=")  # a `?` without `=` is a wildcard
_DOWNLOADS_AT_ONCE = 16


class AccessDenied(RunError):
    """The credentials have no right to a key."""


class ObjectInfo(NamedTuple):
    size: int
    tag: str  # the ETag, which changes with the content


def parse_url(url: str) -> Location:
    """Returns the location of an `s3://` URL. Refuses a secret in it, or a way out of a folder."""
    if not _URL.fullmatch(url) or _QUERY.search(url):  # the message must not repeat such a URL
        raise UsageError(
            "data in a bucket is named as s3://bucket/path. "
            "Credentials go in the environment, not in the URL"
        )
    parts = url.removeprefix(S3).removesuffix("/").split("/")
    if any(part in ("", ".", "..") for part in parts):
        raise UsageError(f"{url}: a key with an empty, . or .. part cannot be read; rename it")
    return Location.of(url)


def _bucket_and_key(location: Location) -> tuple[str, str]:
    bucket, _, key = str(location).removeprefix(S3).partition("/")
    return bucket, key


def _storage_of(location: Location) -> Storage:
    bucket, _ = _bucket_and_key(location)
    return Storage(S3 + bucket)


@contextmanager
def _reading(location: Location, shown: str | None = None) -> Iterator[Any]:
    """Yields the bucket's file system. An error names `shown`, or else the location."""
    storage = _storage_of(location)
    with storage.map_errors("read", shown or str(location)):
        yield storage.fs


def describe(location: Location) -> ObjectInfo | None:
    """Returns the size and ETag of the object with this key, or None if there is none."""
    _, key = _bucket_and_key(location)
    if not key:
        return None
    with _reading(location) as fs:
        try:
            info = fs.info(str(location))
        except FileNotFoundError:
            return None
        except PermissionError as error:
            cause = _storage_of(location).cause_of(error)
            raise AccessDenied(f"cannot read {location}: {cause}") from None
    return ObjectInfo(info["size"], info.get("ETag", "")) if info["type"] == "file" else None


def has_folder(parent: Location, name: str) -> bool:
    """Returns whether any object lies below `parent/name`, as far as the credentials may list."""
    bucket, key = _bucket_and_key(parent / name)
    # Rights often end at a prefix, and what lies above it cannot be asked about.
    with _reading(parent) as fs, suppress(PermissionError):
        # fsspec's `exists` would take a missing bucket for a missing key.
        found = fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=f"{key}/", MaxKeys=1)
        return bool(found.get("Contents"))
    return False


def list_objects(folder: Location, prefix: str = "") -> dict[str, str]:
    """Returns the ETag of each object below a folder, by its name from there, in order.

    Only the names that start with `prefix` are listed.
    """
    with _reading(folder) as fs:
        found = fs.find(str(folder), prefix=prefix, detail=True)
    root = f"{str(folder).removeprefix(S3)}/"
    folders = {key[: slash.start()] for key in found for slash in re.finditer("/", key)}
    tags = {}
    for key, info in sorted(found.items()):
        # Tools mark a folder with an empty object of its name, with or without a slash.
        marks_a_folder = key.endswith("/") or (not info["size"] and key in folders)
        if key.startswith(root) and info["type"] == "file" and not marks_a_folder:
            tags[key.removeprefix(root)] = info.get("ETag", "")
    return tags


def sha256(location: Location) -> str:
    """Returns an object's SHA-256, without keeping a copy of it."""
    storage = _storage_of(location)
    _, key = _bucket_and_key(location)
    with storage.map_errors("read", str(location)):
        return storage.sha256(key)


def copy_of(location: Location, scratch: Path) -> Path:
    """Returns where `download` puts an object or a folder. The copy keeps its folders."""
    checked = parse_url(str(location))  # a `..` would lead out of the scratch folder
    return scratch.joinpath(*checked.parts[1:])


def download(files: Iterable[Location], scratch: Path) -> dict[Location, Path]:
    """Downloads objects into a folder, and returns the copy of each."""
    copies = {file: copy_of(file, scratch) for file in files}
    if not copies:
        return copies
    first = next(iter(copies))
    shown = str(first) if len(copies) == 1 else f"{first} or a file that goes with it"
    with _reading(first, shown) as fs:
        for copy in copies.values():
            copy.parent.mkdir(parents=True, exist_ok=True)
        urls = list(map(str, copies))
        paths = list(map(str, copies.values()))
        fs.get(urls, paths, batch_size=_DOWNLOADS_AT_ONCE)
    return copies
