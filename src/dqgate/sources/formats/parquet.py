"""Parquet files, which are scanned where they lie unless they are many and small."""

import glob
import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from dqgate.engines.base import QueryError
from dqgate.errors import Unreadable
from dqgate.sources.formats.duckdb_types import by_position, native_fields, note_lost_nanoseconds
from dqgate.sources.formats.pandas_metadata import RangeIndex, aliases_of, range_indexes
from dqgate.sources.formats.parquet_blocks import blocks_of
from dqgate.sources.formats.parquet_footer import Footer, FooterReader
from dqgate.sources.formats.parquet_row_counts import first_with_wrong_count
from dqgate.sources.formats.row_accounting import count_rows
from dqgate.sources.model import ROUNDED_DECIMAL, Field, Part, Reader
from dqgate.sql import MOST_DIGITS, literal, literals
from dqgate.storage.disk import RealPaths
from dqgate.storage.location import Location

DAMAGED = "it is not a whole Parquet file; it may be cut short, or still being written"
MISCOUNTED = "its footer has a wrong number of rows for a row group; write the file again"
ALIASES_KEY = "dqgate_aliases"  # in the metadata of a file that dqgate writes from a frame or sheet
_FOOTERS_AT_ONCE = 500
# At least this many files, with at most so many bytes and values on average, are loaded.
_MANY_FILES = 50
_FEW_BYTES = 256_000
_FEW_VALUES = 10_000
_WILDCARD = re.compile(r"[*?[]")

Schema = tuple[tuple[Any, ...], ...]  # its nodes, depth first


def read_parquet(files: dict[Location, Path], reader: Reader) -> None:
    """Adds a part for each schema to the reader's source. `files` gives their unpacked paths."""
    real = RealPaths()
    paths = {_scannable(real.of(plain), reader): file for file, plain in files.items()}
    if paths:  # Cached footers take memory outside DuckDB's limit.
        reader.engine.execute(f"SET parquet_metadata_cache = {len(paths) < _MANY_FILES}")
    footers = _footers(paths, reader) if len(paths) >= _MANY_FILES else {}
    schemas, indexes = _schemas_and_indexes(paths, footers, reader)
    alike = defaultdict(list)
    for path, schema in schemas.items():
        alike[schema, indexes[path].name if path in indexes else None].append(path)
    in_place: set[str] = set()
    for (layout, index_name), group in alike.items():
        note_lost_nanoseconds(layout, reader)
        columns = _top_level(layout)
        names = [name for name, _ in columns]
        try:
            fields = native_fields(reader.engine, _scan(group[:1]), names, dict(columns))
        except QueryError as error:
            raise Unreadable(f"{paths[group[0]]}: {DAMAGED}", str(error)) from None
        fields = _with_rounded_decimals(fields, layout, reader)
        fields = [replace(field, aliases=aliases_of(field.name)) for field in fields]
        members = [paths[path] for path in group]
        relation = by_position(_scan(group), len(names))
        part = Part(relation, fields, members, "file_index")
        if index_name is not None and index_name not in names:
            part = _with_index(part, [indexes[path] for path in group])
        loaded = _loaded(part, group, footers, reader)
        if not loaded:
            in_place.update(group)
            part.blocks = blocks_of(group, names, relation, reader.engine)
        reader.source.parts.append(loaded or part)
    # DuckDB has read the whole footer of each file that it has loaded, but not of all the others.
    _require_right_counts({path: paths[path] for path in paths if path in in_place}, reader)
    reader.source.scanned += (path for path in paths if path in in_place)


def read_converted_workbook(
    file: Location, path: Path, decimal: str | None, reader: Reader
) -> None:
    """Adds a sheet that was written as Parquet. It is read as the sheet was, as text without types.

    Checks that compare a batch's columns with those of other days then see no change.
    """
    read_parquet({file: path}, reader)
    part = reader.source.parts[-1]
    as_text = [Field(one.name, _as_cell_text(one, reader), "untyped") for one in part.fields]
    part.fields = with_saved_aliases(as_text, path, reader)
    part.localised = True
    part.decimal = decimal


def with_saved_aliases(fields: list[Field], path: Path, reader: Reader) -> list[Field]:
    """Returns the fields with the aliases that dqgate has noted in the file's metadata."""
    metadata = f"parquet_kv_metadata({literal(glob.escape(str(path)))})"
    found = reader.engine.execute(f"SELECT value FROM {metadata} WHERE key = '{ALIASES_KEY}'").rows
    aliases = json.loads(found[0][0]) if found else {}
    return [replace(field, aliases=tuple(aliases.get(field.name, ()))) for field in fields]


def _as_cell_text(field: Field, reader: Reader) -> str:
    """Returns SQL that writes a column's values as `cell_text` does."""
    text = f"CAST({field.sql} AS VARCHAR)"
    if field.stored != "float":
        return text
    number = rf"regexp_replace({text}, '\.0$', '')"
    return f"replace({number}, '.', ',')" if reader.options.has_decimal_comma else number


def _with_rounded_decimals(fields: list[Field], schema: Schema, reader: Reader) -> list[Field]:
    """Marks the decimals that are too long for DuckDB, which reads them as doubles."""
    long = {name for name, *_, precision in schema if (precision or 0) > MOST_DIGITS}
    rounded = [field for field in fields if field.name in long and field.stored == "float"]
    if rounded:
        reader.note(f"decimals of more than {MOST_DIGITS} digits were read as doubles")
    return [replace(f, sql_type=ROUNDED_DECIMAL) if f in rounded else f for f in fields]


def _with_index(part: Part, indexes: list[RangeIndex]) -> Part:
    """Returns the part with a column for the index, which counts each file's rows."""
    start = part.per_file([str(index.values.start) for index in indexes])
    step = part.per_file([str(index.values.step) for index in indexes])
    values = f"CAST({start} AS BIGINT) + CAST({step} AS BIGINT) * file_row_number"
    rows = f"SELECT *, {values} AS index_value, file_index AS file_position FROM {part.relation}"
    field = Field(
        indexes[0].name,
        "index_value",
        "integer",
        native="bigint",
        required=False,
        sql_type="BIGINT",
    )
    fields = [*part.fields, field]
    return replace(part, relation=f"({rows}) AS indexed", fields=fields, file_index="file_position")


def _scan(paths: list[str]) -> str:
    # Writers leave NaN out of a file's statistics, which DuckDB would otherwise trust.
    return f"read_parquet([{literals(paths)}], hive_partitioning = false, can_have_nan = true)"


def _loaded(
    part: Part, paths: list[str], footers: dict[str, Footer], reader: Reader
) -> Part | None:
    """Returns the part as a table if its files are many and small, as opening them is slow."""
    if len(paths) < _MANY_FILES or sum(map(os.path.getsize, paths)) >= _FEW_BYTES * len(paths):
        return None
    table = reader.engine.new_name()
    try:
        if all(path in footers for path in paths):
            rows = sum(footers[path].rows for path in paths)
        else:
            _require_right_counts(dict(zip(paths, part.files, strict=True)), reader)
            rows = count_rows(part, reader)
        if rows * len(part.fields) > _FEW_VALUES * len(part.files):
            return None
        [(loaded_rows,)] = reader.engine.execute(
            f"CREATE TABLE {table} AS SELECT *, {part.file_index} AS file FROM {part.relation}"
        ).rows
    except QueryError:  # The damage may be in a column that no check reads.
        return None
    if loaded_rows != rows:  # Files that are scanned in place have each of their counts checked.
        return None
    return replace(part, relation=table, file_index="file")


def _scannable(real_path: str, reader: Reader) -> str:
    """Returns a path by which DuckDB reads just this file."""
    if _WILDCARD.search(real_path):  # DuckDB would take the name for a glob.
        return str(shutil.copyfile(real_path, reader.engine.new_file()))
    return real_path


def _footers(paths: Iterable[str], reader: Reader) -> dict[str, Footer]:
    """Returns the footer of each file whose footer can be read without DuckDB."""
    footers = {}
    footer_reader = FooterReader()
    for path in paths:
        reader.engine.deadline.left()
        if footer := footer_reader.read(path):
            footers[path] = footer
    return footers


def _schemas_and_indexes(
    paths: dict[str, Location], footers: dict[str, Footer], reader: Reader
) -> tuple[dict[str, Schema], dict[str, RangeIndex]]:
    """Returns each file's schema, and the range indexes that there are. Raises `Unreadable`.

    Of the files whose `footers` have the same schema, DuckDB is asked only about the first.
    """
    first_with: dict[bytes, str] = {}
    stand_ins = {
        path: first_with.setdefault(footers[path].schema, path) if path in footers else path
        for path in paths
    }
    of_pandas = [path for path in paths if path not in footers or footers[path].mentions_pandas]
    schemas: dict[str, Schema] = {}
    indexes: dict[str, RangeIndex] = {}
    try:
        for batch in _batches(dict.fromkeys(stand_ins.values())):
            found = _schemas({path: paths[path] for path in batch}, reader)
            schemas |= {path: tuple(nodes) for path, nodes in found.items()}
        for batch in _batches(of_pandas):
            indexes |= range_indexes(batch, reader)
    except (Unreadable, QueryError):
        if footers:  # The first damaged file may be one that DuckDB was not asked about.
            _require_whole(paths, reader)
        raise
    return {path: schemas[stand_in] for path, stand_in in stand_ins.items()}, indexes


def _require_whole(paths: dict[str, Location], reader: Reader) -> None:
    """Raises `Unreadable` for the first of these files whose footer is damaged."""
    for batch in _batches(paths):
        _schemas({path: paths[path] for path in batch}, reader)


def _require_right_counts(paths: dict[str, Location], reader: Reader) -> None:
    """Raises `Unreadable` for the first of these files whose footer is damaged or miscounts."""
    for batch in _batches(paths):
        if wrong := first_with_wrong_count(batch, reader.engine):
            _require_whole({wrong: paths[wrong]}, reader)
            raise Unreadable(f"{paths[wrong]}: {MISCOUNTED}")


def _batches(paths: Collection[str]) -> Iterator[list[str]]:
    waiting = iter(paths)
    while batch := list(islice(waiting, _FOOTERS_AT_ONCE)):
        yield batch


def _schemas(paths: dict[str, Location], reader: Reader) -> dict[str, list[tuple[Any, ...]]]:
    """Returns the nodes of each file's schema. Raises `Unreadable` for a damaged file."""
    schemas: dict[str, list[tuple[Any, ...]]] = {path: [] for path in paths}
    try:
        nodes = reader.engine.fetch(
            "SELECT file_name, name, num_children, repetition_type, type, converted_type,"
            f" logical_type, scale, precision FROM parquet_schema([{literals(paths)}])"
        )
    except QueryError:
        if len(paths) == 1:
            raise Unreadable(f"{next(iter(paths.values()))}: {DAMAGED}") from None
        return {path: _schemas({path: file}, reader)[path] for path, file in paths.items()}
    for path, *node in nodes.rows:
        schemas[path].append(tuple(node))
    return schemas


def _top_level(schema: Schema) -> list[tuple[str, bool]]:
    """Returns each column's name and whether it is required. The nodes are listed depth first."""
    names = []
    nested = 0  # how many of the next nodes are inside the last column
    for name, children, repetition, *_ in schema[1:]:
        if nested:
            nested -= 1
        else:
            names.append((name, repetition == "REQUIRED"))
        nested += children or 0
    return names
