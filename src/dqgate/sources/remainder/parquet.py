"""Writes a Parquet file again without some rows, with its schema, metadata and compression."""

from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from dqgate.sources.formats.parquet import read_parquet
from dqgate.sources.limits import ROWS_IN_A_GROUP
from dqgate.sources.model import Field, RawTable, Reader
from dqgate.sources.remainder.model import FileRows, NotSeparable, require_all_seen
from dqgate.storage.location import Location

_BYTES_AT_ONCE = 32_000_000  # as the file counts them before compression
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}  # where pyarrow writes under another name
_DEFAULT_INDEX = {"name": None, "start": 0, "step": 1}  # It only numbers the rows.
_BYTES_OF_A_NUMBER = {"INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8}
_NANOSECOND_YEARS = range(1678, 2262)


def write_parquet(source: Path, reader: Reader, rows: FileRows, target: Path) -> None:
    """Writes the other rows. Raises `NotSeparable` if a column would not keep its type."""
    import pyarrow as pa

    try:
        _write(source, rows, target)
    except pa.ArrowException as error:  # Its message may quote a value.
        raise NotSeparable(f"pyarrow cannot copy a file ({type(error).__name__})") from None
    pairs = zip(_fields_of(source, reader), _fields_of(target, reader), strict=True)
    for position, (before, after) in enumerate(pairs, 1):
        if before != after:
            raise NotSeparable(
                f"column {position} of a Parquet file would not keep its type, {before.native}"
            )


def _write(source: Path, rows: FileRows, target: Path) -> None:
    import pyarrow.parquet as pq

    unit = _unit_of_int96(source)
    with _open(source, unit) as file:
        require_all_seen(file.metadata.num_rows, rows)
        require_no_implied_index(file.schema_arrow)
        # A file that has no Arrow schema of its own must not gain one.
        metadata = dict(file.metadata.metadata or {})
        has_arrow_schema = metadata.pop(b"ARROW:schema", None) is not None
        options = _writer_options(file) | {"store_schema": has_arrow_schema}
        with pq.ParquetWriter(target, file.schema_arrow, **options) as writer:
            for table in _read_ahead(_kept_rows(file, sorted(rows.left_out))):
                writer.write_table(table)
            if metadata and not has_arrow_schema:
                writer.add_key_value_metadata(metadata)


def require_no_implied_index(schema: Any) -> None:
    """Refuses a file whose pandas index is only a range, which fits no other number of rows."""
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        as_range = index if isinstance(index, dict) else {}
        if any(as_range.get(name, usual) != usual for name, usual in _DEFAULT_INDEX.items()):
            raise NotSeparable(
                "the file's pandas index is stored as a range, and would be lost. "
                "Save it with to_parquet(index=True)"
            )


def _open(source: Path, int96_unit: str) -> Any:
    import pyarrow.parquet as pq

    # With a buffer, a row group is read piece by piece, however large it is.
    return pq.ParquetFile(
        source,
        buffer_size=1 << 20,
        pre_buffer=False,
        coerce_int96_timestamp_unit=int96_unit,
        arrow_extensions_enabled=True,
    )


def _kept_rows(file: Any, left_out: list[int]) -> Iterator[Any]:
    """Yields the file's rows as small tables, without those at the sorted positions."""
    import pyarrow as pa

    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    size = max(sum(group.total_byte_size for group in groups), 1)
    at_once = min(ROWS_IN_A_GROUP, _BYTES_AT_ONCE * file.metadata.num_rows // size + 1)
    first = 0
    for batch in file.iter_batches(at_once):
        end = first + batch.num_rows
        within = left_out[bisect_left(left_out, first) : bisect_left(left_out, end)]
        starts = [first, *(position + 1 for position in within)]
        stretches = zip(starts, [*within, end], strict=True)
        pieces = [
            batch.slice(start - first, stop - start) for start, stop in stretches if stop > start
        ]
        if pieces:
            yield _without_unused_entries(pa.Table.from_batches(pieces))
        first = end


def _read_ahead(tables: Iterator[Any]) -> Iterator[Any]:
    """Yields the tables, and reads each on another thread while the one before is written."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, tables, None)
        while (table := coming.result()) is not None:
            coming = pool.submit(next, tables, None)
            yield table


def _without_unused_entries(table: Any) -> Any:
    """Returns the table with no value of a left-out row in an unordered column's dictionary."""
    import pyarrow as pa

    for position, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and not field.type.ordered:
            values = table.column(position).cast(field.type.value_type).combine_chunks()
            table = table.set_column(position, field, values.dictionary_encode().cast(field.type))
    return table


def _writer_options(file: Any) -> dict[str, Any]:
    """Returns the options under which pyarrow stores each column as this file does."""
    columns = [file.schema.column(index) for index in range(len(file.schema))]
    decimals = [column for column in columns if column.logical_type.type == "DECIMAL"]
    first_group = file.metadata.row_group(0)
    chunks = [first_group.column(index) for index in range(len(columns))]
    return {
        "compression": _CODECS.get(chunks[0].compression, chunks[0].compression),
        "use_dictionary": [one.path_in_schema for one in chunks if _suits_a_dictionary(one)],
        "use_deprecated_int96_timestamps": any(c.physical_type == "INT96" for c in columns),
        "store_decimal_as_integer": any(c.physical_type.startswith("INT") for c in decimals),
        "use_compliant_nested_type": not any(".list.item" in c.path for c in columns),
    }


def _suits_a_dictionary(chunk: Any) -> bool:
    """Returns false for numbers that the file stores in no less than their plain size.

    Building a dictionary of those takes much of the time, and makes the file larger.
    """
    width = _BYTES_OF_A_NUMBER.get(chunk.physical_type)
    return width is None or bool(chunk.total_uncompressed_size < width * chunk.num_values)


def _unit_of_int96(source: Path) -> str:
    """Returns the unit in which the old timestamps of Spark and Hive are read without loss.

    Nanoseconds reach only to the year 2262, and tables often end a period in the year 9999.
    """
    import pyarrow.compute as pc

    with _open(source, "us") as file:
        columns = [file.schema.column(index) for index in range(len(file.schema))]
        names = [column.path for column in columns if column.physical_type == "INT96"]
        if not names:
            return "ns"
        if not set(names) <= set(file.schema_arrow.names):  # One lies within a list or a record.
            return "us"
        for batch in file.iter_batches(columns=names):
            for values in batch.columns:
                ends: list[datetime | None] = list(pc.min_max(values).as_py().values())
                if any(end and end.year not in _NANOSECOND_YEARS for end in ends):
                    return "us"
    return "ns"


def _fields_of(path: Path, reader: Reader) -> list[Field]:
    """Returns the columns of a file as the checks would get them."""
    own_reader = replace(reader, source=RawTable([]))
    read_parquet({Location(path): path}, own_reader)
    return own_reader.source.parts[0].fields
