"""One version of a Delta table, as one Parquet file.

deltalake only ever reads a disk. From a bucket, the log and the version's files are downloaded
first, so that there is one S3 client, with one set of credentials.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dqgate.errors import DqgateError, RunError, UsageError
from dqgate.storage import objects
from dqgate.storage.location import Location
from dqgate.storage.names import DELTA_LOG
from dqgate.wording import some

_ENTRY = re.compile(r"(\d{20})\.(json|checkpoint\..*(parquet|json))")
# `variantType` changes nothing until a column has that type, and then the column is refused.
_FEATURES = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "variantType"}
_NEWER_FEATURES, _NEWER = {"deletionVectors", "columnMapping"}, (1, 7)
_ROW_GROUP = 120_000


@dataclass(frozen=True)
class Version:
    table: str  # its absolute path, or its URL
    number: int
    # Of the table's id, this number and the live files. The rows come in no fixed order, so
    # the copy's own hash would differ from one reading to the next.
    sha256: str


def newest_version(table: Location) -> int:
    return _newest(table, _log_of(table))


def copy_version(table: Location, copy: Path, number: int | None = None) -> Version:
    """Writes the rows of a version, by default the newest, to `copy`. Its folder is scratch."""
    log = _log_of(table)
    number = _newest(table, log) if number is None else number
    try:
        import deltalake
        import pyarrow  # noqa: F401
    except ImportError:
        raise UsageError(f"{table} is a Delta table; install dqgate[delta] to read it") from None
    local = _with_log(table, log, number, copy.parent)
    if unquote(str(local)) != str(local):  # deltalake would decode it, and read another folder
        raise _refused(table, "a percent escape in its path")
    with _reading(table, "its log is damaged, or needs a newer deltalake"):
        opened = deltalake.DeltaTable(local, version=number)
        features = _require_readable(table, opened, deltalake.__version__)
        names = _live_files(table, opened)
    if table.in_bucket:
        stored = objects.list_objects(table) if "deletionVectors" in features else {}
        vectors = [name for name in stored if Path(name).match("deletion_vector_*.bin")]
        objects.download((table / name for name in [*names, *vectors]), copy.parent)
    with _reading(table, f"a file of version {number} is damaged or gone"):
        if _mapping_of(opened) == "none":
            _require_same_case(table, opened, [local / name for name in names])
        facts = [opened.metadata().id, number, [(name, _hash(local / name)) for name in names]]
        _write(opened, copy)
    digest = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
    return Version(str(table.normalised()), number, digest)


@contextmanager
def _reading(table: Location, fault: str) -> Iterator[None]:
    try:
        yield
    except (DqgateError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no `Exception`
        if feature := re.search(r"Feature '([\w-]+)' is not supported", str(error)):
            raise _refused(table, feature[1]) from None
        # The library's own words may quote the data.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise RunError(f"cannot read the Delta table {table}: {fault} ({cause})") from None


def _log_of(table: Location) -> list[str]:
    if table.in_bucket:
        return list(objects.list_objects(table / DELTA_LOG))
    with _reading(table, "its log cannot be listed"):
        return [entry.name for entry in (table.path / DELTA_LOG).iterdir()]


def _newest(table: Location, log: list[str]) -> int:
    if not (numbers := [int(entry[1]) for entry in map(_ENTRY.fullmatch, log) if entry]):
        raise UsageError(f"{table} looks like a Delta table, but its {DELTA_LOG} holds no commit")
    return max(numbers)


def _with_log(table: Location, log: list[str], number: int, scratch: Path) -> Path:
    """A local folder with the log from the last whole checkpoint up to this version."""
    if table.local:
        return table.path.resolve()
    entries = {e[0]: int(e[1]) for e in map(_ENTRY.fullmatch, log) if e and int(e[1]) <= number}
    whole = (at for name, at in entries.items() if name == f"{at:020}.checkpoint.parquet")
    first = max(whole, default=0)
    names = [name for name, at in entries.items() if at >= first]
    names += [name for name in log if name.startswith("_sidecars/")]
    objects.download((table / DELTA_LOG / name for name in names), scratch)
    return scratch.joinpath(*table.parts[1:]).resolve()


def _mapping_of(opened: Any) -> str:
    return str(opened.metadata().configuration.get("delta.columnMapping.mode", "none"))


def _require_readable(table: Location, opened: Any, release: str) -> set[str]:
    """Returns the features that a reader must know."""
    protocol = opened.protocol()
    features = set(protocol.reader_features or ())
    mapping = _mapping_of(opened)
    features |= {"columnMapping"} if mapping != "none" else set()
    unknown = sorted(features - _FEATURES - _NEWER_FEATURES)
    if protocol.min_reader_version > 3:
        unknown.append(f"reader version {protocol.min_reader_version}")
    if mapping not in ("none", "name"):
        unknown.append(f"column mapping by {mapping}")
    if re.search(r'"(element|key|value)?type": ?"variant"', opened.schema().to_json(), re.I):
        unknown.append("a variant column")
    if unknown:
        raise _refused(table, some(unknown))
    if (newer := features & _NEWER_FEATURES) and tuple(map(int, release.split(".")[:2])) < _NEWER:
        least = ".".join(map(str, _NEWER))
        raise UsageError(f"the Delta table {table} uses {min(newer)}; install deltalake>={least}")
    return features


def _refused(table: Location, what: str) -> UsageError:
    return UsageError(
        f"the Delta table {table} uses {what}, which dqgate does not read. "
        "Check it as a Spark DataFrame, or export it to Parquet"
    )


def _live_files(table: Location, opened: Any) -> list[str]:
    if not opened.file_uris():
        return []
    paths = opened.get_add_actions().column("path").to_pylist()
    names = sorted(map(unquote, paths))
    if any(re.match(r"/|\w+:/", name) or ".." in name.split("/") for name in names):
        raise _refused(table, "files outside its folder, as a shallow clone does")
    return names


def _require_same_case(table: Location, opened: Any, files: list[Path]) -> None:
    """Spark finds a file's column whatever its case. deltalake would read it as missing."""
    import pyarrow.parquet as pq

    stored = {field.name for field in opened.schema().fields}
    own = {name.lower(): name for name in stored - set(opened.metadata().partition_columns)}
    for file in files:
        for name in pq.read_schema(file).names:
            if own.get(name.lower(), name) != name:
                raise _refused(table, f"{own[name.lower()]!r} spelt as {name!r} in a file")


def _hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _write(opened: Any, copy: Path) -> None:
    """By deltalake's query engine: its Arrow datasets know no deletion vectors or mappings."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    from deltalake import QueryBuilder

    schema = pa.schema(opened.schema().to_arrow())
    stream = QueryBuilder().register("data", opened).execute("SELECT * FROM data")
    copy.parent.mkdir(parents=True, exist_ok=True)
    # DuckDB would skip a NaN by Arrow's statistics, which leave it out.
    with pq.ParquetWriter(copy, schema, write_statistics=False) as writer:
        group, rows = [], 0
        for batch in pa.RecordBatchReader.from_stream(stream):
            group.append(batch.select(schema.names).cast(schema))
            if (rows := rows + batch.num_rows) >= _ROW_GROUP:
                writer.write_table(pa.Table.from_batches(group, schema))
                group, rows = [], 0
        writer.write_table(pa.Table.from_batches(group, schema))
