"""Finds objects in S3 and downloads them, through fsspec."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dqgate.errors import DqgateError, NoSuchData, RunError, UsageError
from dqgate.storage.paths import (
    DELTA_LOG,
    S3,
    WILDCARD,
    ObjectPath,
    first_passed_over,
    is_data,
    may_hold_data,
    not_plain_files,
)

_URL = re.compile(r"s3://[\w-][\w.-]*(/.*)?", re.DOTALL)
_QUERY = re.compile(r"\?[^/]*=")  # a `?` alone is a wildcard
_AT_ONCE = 16


def cause_of(error: BaseException) -> str:
    """Never the library's own words, which may quote a key, a token or the endpoint's password."""
    for raised in (error, error.__cause__):
        if isinstance(answer := getattr(raised, "response", None), dict):
            return f"S3 answered {answer.get('Error', {}).get('Code', 'with an error')}"
    if isinstance(error, OSError) and error.filename and error.strerror:  # of the local disk
        return error.strerror
    return f"{type(error).__name__}; check the network, and the AWS credentials and endpoint"


@contextmanager
def _reaching(place: object) -> Iterator[Any]:
    import fsspec

    try:
        fsspec.get_filesystem_class("s3")
    except ImportError:
        raise UsageError("nothing that is installed reads s3://; install dqgate[s3]") from None
    try:
        # A cached listing would hide what has been written since.
        yield fsspec.filesystem("s3", use_listings_cache=False)
    except DqgateError:
        raise
    except Exception as error:  # botocore's and aiohttp's errors share no base
        raise RunError(f"cannot read {place}: {cause_of(error)}") from None


def object_path(url: str) -> ObjectPath:
    if not _URL.fullmatch(url) or _QUERY.search(url):  # so it may hold a secret
        raise UsageError(
            "data in a bucket is named as s3://bucket/path. "
            "Credentials go in the environment, not in the URL"
        )
    if {"", ".", ".."} & set(url.removeprefix(S3).removesuffix("/").split("/")):
        raise UsageError(f"{url}: a key with an empty, . or .. part cannot be read; rename it")
    return ObjectPath(url)


def is_delta_table(folder: Path) -> bool:
    """Not by fsspec's `exists`, which takes a missing bucket for a missing key."""
    log = "/".join([*folder.parts[2:], DELTA_LOG, ""])
    # Rights often end at a prefix, and what lies above it cannot be asked about.
    with _reaching(folder) as fs, suppress(PermissionError):
        found = fs.call_s3("list_objects_v2", Bucket=folder.parts[1], Prefix=log, MaxKeys=1)
        return bool(found.get("Contents"))
    return False


def listing(folder: Path, start: str = "") -> dict[str, str]:
    """The ETag of each object below a folder, by its name from there."""
    with _reaching(folder) as fs:
        found = fs.find(str(folder), prefix=start, detail=True)
    root = f"{str(folder).removeprefix(S3)}/"
    # Tools mark a folder with an empty object of its name, with or without a slash.
    folders = {key[: slash.start()] for key in found for slash in re.finditer("/", key)}
    return {
        key.removeprefix(root): facts.get("ETag", "")
        for key, facts in sorted(found.items())
        if key.startswith(root) and facts["type"] == "file" and not key.endswith("/")
        if facts["size"] or key not in folders
    }


def objects_of(url: str, passed_over: list[Path]) -> dict[Path, str]:
    """The objects that a key, a prefix or a glob names, each with its ETag.

    Adds to `passed_over` what it leaves out, unless that is plainly no data.
    """
    path = object_path(url)
    found = (
        _below(path, "", "", passed_over)
        if url.endswith("/")
        else _key_or_prefix(path, passed_over)
    )
    if not found and WILDCARD.search(url):
        first = next(at for at, part in enumerate(path.parts) if WILDCARD.search(part))
        start = WILDCARD.split(path.parts[first])[0]
        folder, pattern = ObjectPath(*path.parts[:first]), "/".join(path.parts[first:])
        found = _below(folder, start, pattern, passed_over)
    if not found:
        raise NoSuchData(f"no file matches {url}")
    # A table among what was listed has been refused. One above it has not been seen.
    for folder in path.parents[:-2]:
        if is_delta_table(folder):
            raise not_plain_files(folder)
    return found


def _key_or_prefix(path: Path, passed_over: list[Path]) -> dict[Path, str]:
    with _reaching(path) as fs:
        try:
            facts = fs.info(str(path)) if len(path.parts) > 2 else {}
        except FileNotFoundError:
            facts = {}
        except PermissionError:  # a right to `prices/*` does not cover the key `prices`
            if (below := _below(path, "", "", passed_over)) or WILDCARD.search(str(path)):
                return below
            raise
    if facts.get("type") != "file":
        return _below(path, "", "", passed_over)
    own = {path: facts.get("ETag", "")}
    if not facts["size"]:  # it may only mark a folder
        with suppress(RunError):  # whoever may not list can still read the key
            return _below(path, "", "", passed_over) or own
    return own


def _below(folder: Path, start: str, pattern: str, passed_over: list[Path]) -> dict[Path, str]:
    """As on a disk: what the pattern matches, and the data below a folder that it matches."""
    from fsspec.utils import glob_translate

    try:
        matches = re.compile(glob_translate(pattern)).match
    except ValueError:
        raise UsageError(f"{folder}/{pattern}: ** must stand alone between slashes") from None
    found: dict[Path, str] = {}
    names = listing(folder, start)
    tables = {
        name.partition(f"{DELTA_LOG}/")[0] for name in names if f"/{DELTA_LOG}/" in f"/{name}"
    }
    for name, tag in names.items():
        parts = name.split("/")
        ends = range(len(parts)) if pattern else ()
        end = next((n for n in ends if matches("/".join(parts[: n + 1]))), None)
        if pattern and end is None:
            continue
        position = _first_unwanted(parts, end, pattern)
        if position is None:
            for table in filter(name.startswith, tables):
                raise not_plain_files(folder / table)
            found[object_path(f"{folder}/{name}")] = tag
        elif may_hold_data(parts[position]):
            passed_over.append(folder.joinpath(*parts[: position + 1]))
    return found


def _first_unwanted(parts: list[str], matched: int | None, pattern: str) -> int | None:
    """The position of the first part of a key that keeps it out of the batch, if any.

    `matched` is the part at which the pattern ends, where there is a pattern.
    """
    last, below = len(parts) - 1, 0 if matched is None else matched + 1
    if matched is not None:
        if not any(part.startswith(".") for part in pattern.split("/")):
            for position, part in enumerate(parts[:below]):
                if part.startswith("."):  # as on a disk, a wildcard matches no hidden name
                    return position
        named = [part or "/" for part in parts[:below]]
        unwanted = first_passed_over(named, pattern.split("/"), matched < last)
        if unwanted is not None:
            return unwanted
    positions = range(below, len(parts))
    return next((at for at in positions if parts[at] and not is_data(parts[at], at < last)), None)


def download(files: Iterable[Path], scratch: Path) -> dict[Path, Path]:
    """Returns each one's copy. The copies keep their folders."""
    copies = {file: scratch.joinpath(*object_path(str(file)).parts[1:]) for file in files}
    if copies:
        first = next(iter(copies))
        with _reaching(first if len(copies) == 1 else f"{first} or a file that goes with it") as fs:
            for copy in copies.values():
                copy.parent.mkdir(parents=True, exist_ok=True)
            fs.get(list(map(str, copies)), list(map(str, copies.values())), batch_size=_AT_ONCE)
    return copies
