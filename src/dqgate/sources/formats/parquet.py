"""Parquet files, which are scanned where they lie unless they are many and small."""

import glob
import json
import os
import re
import shutil
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from dqgate.engines.base import QueryError
from dqgate.errors import Unreadable
from dqgate.sources.formats.duckdb_types import by_position, native_fields, note_lost_nanoseconds
from dqgate.sources.formats.pandas_metadata import RangeIndex, aliases_of, range_indexes
from dqgate.sources.formats.parquet_blocks import blocks_of
from dqgate.sources.model import ROUNDED_DECIMAL, Field, Part, Reader
from dqgate.sql import MOST_DIGITS, literal, literals
from dqgate.storage.location import Location

DAMAGED = "it is not a whole Parquet file; it may be cut short, or still being written"
ALIASES_KEY = "dqgate_aliases"  # in the metadata of a file that dqgate writes from a frame or sheet
_FOOTERS_AT_ONCE = 500
# At least this many files, with at most so many bytes and values on average, are loaded.
_MANY_FILES = 50
_FEW_BYTES = 256_000
_FEW_VALUES = 10_000


def read_parquet(files: dict[Location, Path], reader: Reader) -> None:
    """Adds a part for each schema to the reader's source. `files` gives their unpacked paths."""
    paths = {_scannable(plain, reader): file for file, plain in files.items()}
    if paths:  # Cached footers take memory outside DuckDB's limit.
        reader.engine.execute(f"SET parquet_metadata_cache = {len(paths) < _MANY_FILES}")
    alike = defaultdict(list)
    waiting = iter(paths.items())
    indexes: dict[str, RangeIndex] = {}
    while batch := dict(islice(waiting, _FOOTERS_AT_ONCE)):
        schemas = _schemas(batch, reader)
        indexes |= range_indexes(batch, reader)
        for path, schema in schemas.items():
            index_name = indexes[path].name if path in indexes else None
            alike[tuple(schema), index_name].append(path)
    for (layout, index_name), group in alike.items():
        note_lost_nanoseconds(layout, reader)
        columns = _top_level(layout)
        names = [name for name, _ in columns]
        # Writers leave NaN out of a file's statistics, which DuckDB would otherwise trust.
        scan = f"read_parquet([{literals(group)}], hive_partitioning = false, can_have_nan = true)"
        try:
            fields = native_fields(reader.engine, scan, names, dict(columns))
        except QueryError as error:
            raise Unreadable(f"{paths[group[0]]}: {DAMAGED}", str(error)) from None
        fields = _with_rounded_decimals(fields, layout, reader)
        fields = [replace(field, aliases=aliases_of(field.name)) for field in fields]
        members = [paths[path] for path in group]
        part = Part(by_position(scan, len(names)), fields, members, "file_index")
        part.blocks = blocks_of(group, names, part.relation)
        if index_name is not None and index_name not in names:
            part = _with_index(part, [indexes[path] for path in group])
        are_many = len(group) >= _MANY_FILES
        if are_many and sum(map(os.path.getsize, group)) < _FEW_BYTES * len(group):
            part = _loaded(part, reader)
        reader.source.parts.append(part)
    reader.source.scanned += paths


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


def _with_rounded_decimals(
    fields: list[Field], schema: tuple[tuple[Any, ...], ...], reader: Reader
) -> list[Field]:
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


def _loaded(part: Part, reader: Reader) -> Part:
    """Returns the part as a table if it is small, as opening its files is the slow step."""
    table = reader.engine.new_name()
    try:
        [(rows,)] = reader.engine.execute(f"SELECT count(*) FROM {part.relation}").rows
        if rows * len(part.fields) > _FEW_VALUES * len(part.files):
            return part
        reader.engine.execute(
            f"CREATE TABLE {table} AS SELECT *, {part.file_index} AS file FROM {part.relation}"
        )
    except QueryError:  # The damage may be in a column that no check reads.
        return part
    return replace(part, relation=table, file_index="file")


def _scannable(path: Path, reader: Reader) -> str:
    """Returns a path by which DuckDB reads just this file."""
    name = str(path.resolve())
    if re.search(r"[*?[]", name):  # DuckDB would take the name for a glob.
        return str(shutil.copyfile(path, reader.engine.new_file()))
    return name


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


def _top_level(schema: tuple[tuple[Any, ...], ...]) -> list[tuple[str, bool]]:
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
