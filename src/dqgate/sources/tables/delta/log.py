"""Opens a Delta table's log with deltalake, and refuses a table that it would not read exactly.

deltalake only ever reads a disk, so the log of a table in a bucket is downloaded first. Its own S3
client has other settings than the one that reads all other data: it does not know `AWS_CA_BUNDLE`,
for instance. It would also fetch each file a second time, beside the reading for the content hash.
"""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dqgate.errors import UsageError
from dqgate.sources.tables.delta.errors import map_errors, refused
from dqgate.storage import objects
from dqgate.storage.location import Location
from dqgate.storage.names import DELTA_LOG
from dqgate.wording import some

DAMAGED_LOG = "its log is damaged, or needs a newer deltalake"
_ENTRY = re.compile(r"(\d{20})\.(json|checkpoint\..*(parquet|json))")
_READABLE_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",  # it changes nothing until a column has that type, which is then refused
}
_VARIANT_COLUMN = re.compile(r'"(element|key|value)?type": ?"variant"', re.IGNORECASE)


def newest_version(table: Location) -> int:
    return _newest(table, _list_log(table))


def open_log(table: Location, number: int | None, scratch: Path) -> tuple[Any, Path]:
    """Returns a version of the table as a `DeltaTable`, and the local folder that it reads.

    A `number` of None means the newest version.
    """
    log = _list_log(table)
    if number is None:
        number = _newest(table, log)
    try:
        import deltalake
    except ImportError:
        raise UsageError(f"{table} is a Delta table; install dqgate[delta] to read it") from None
    if table.in_bucket:
        objects.download([table / DELTA_LOG / name for name in _needed(log, number)], scratch)
    folder = (table.local or objects.copy_of(table, scratch)).resolve()
    if unquote(str(folder)) != str(folder):  # deltalake would decode it, and read another folder
        raise refused(table, "a percent escape in its path")
    with map_errors(table, DAMAGED_LOG):
        opened = deltalake.DeltaTable(folder, version=number)
        _require_readable(table, opened)
    return opened, folder


def column_mapping(opened: Any) -> str:
    """Returns how the table names its columns in its files: "none", "name" or "id"."""
    return str(opened.metadata().configuration.get("delta.columnMapping.mode", "none"))


def _list_log(table: Location) -> list[str]:
    if table.local:
        with map_errors(table, "its log cannot be listed"):
            return [entry.name for entry in (table.local / DELTA_LOG).iterdir()]
    return list(objects.list_objects(table / DELTA_LOG))


def _versions(log: list[str]) -> dict[str, int]:
    """Returns the version of each commit and checkpoint among the log's files."""
    return {entry[0]: int(entry[1]) for entry in map(_ENTRY.fullmatch, log) if entry}


def _newest(table: Location, log: list[str]) -> int:
    versions = _versions(log)
    if not versions:
        raise UsageError(f"{table} looks like a Delta table, but its {DELTA_LOG} holds no commit")
    return max(versions.values())


def _needed(log: list[str], number: int) -> list[str]:
    """Returns the log's files from the last checkpoint in one piece up to this version."""
    versions = {name: version for name, version in _versions(log).items() if version <= number}
    checkpoints = [v for name, v in versions.items() if name == f"{v:020}.checkpoint.parquet"]
    first = max(checkpoints, default=0)
    sidecars = [name for name in log if name.startswith("_sidecars/")]
    return [name for name, version in versions.items() if version >= first] + sidecars


def _require_readable(table: Location, opened: Any) -> None:
    protocol = opened.protocol()
    mapping = column_mapping(opened)
    unknown = sorted(set(protocol.reader_features or ()) - _READABLE_FEATURES)
    if protocol.min_reader_version > 3:
        unknown.append(f"reader version {protocol.min_reader_version}")
    if mapping not in ("none", "name"):
        unknown.append(f"column mapping by {mapping}")
    if _VARIANT_COLUMN.search(opened.schema().to_json()):
        unknown.append("a variant column")
    if unknown:
        raise refused(table, some(unknown))
