"""Loads Python mappings into the engine as text, so that no sample of them decides a type."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dqgate.errors import Unreadable
from dqgate.sources.formats.python_values import ValueTypes
from dqgate.sources.formats.row_accounting import count_rows, lost_rows
from dqgate.sources.limits import refuse_too_wide
from dqgate.sources.model import Part, Reader
from dqgate.sources.record_keys import RecordKeys
from dqgate.sql import literal
from dqgate.wording import counted

LONGEST_RECORD = 16_000_000  # bytes; DuckDB reads no longer one


# For each key of the records, the name of its column in SQL and the types of its values.
_Columns = dict[Any, tuple[str, ValueTypes]]


def load_records(records: Iterable[Any], reader: Reader, names: Iterable[Any] = ()) -> Part:
    """Returns the records as one part. Its columns are `names`, then each other key in turn."""
    columns: _Columns = {name: (f"c{index}", ValueTypes()) for index, name in enumerate(names)}
    refuse_too_wide(len(columns))
    keys = RecordKeys()
    spool = reader.engine.new_file(".jsonl")
    written = _write_as_text(records, spool, columns, keys, reader)

    types = ", ".join(f"{column}: 'VARCHAR'" for column, _ in columns.values()) or "c: 'VARCHAR'"
    table = reader.engine.new_name()
    reader.engine.execute(
        f"CREATE TABLE {table} AS FROM read_json({literal(str(spool))}, columns = {{{types}}}, "
        "format = 'newline_delimited', records = true, hive_partitioning = false)"
    )
    spool.unlink()
    fields = [
        value_types.field(str(key) or f"column{index}", column)
        for index, (key, (column, value_types)) in enumerate(columns.items())
    ]
    part = Part(table, fields, keys=keys)
    rows = count_rows(part, reader)
    if rows != written:
        raise lost_rows(counted(written, "record"), f"{counted(rows, 'row')} could be read")
    return part


def _write_as_text(
    records: Iterable[Any], spool: Path, columns: _Columns, keys: RecordKeys, reader: Reader
) -> int:
    """Writes the records as JSON Lines and returns their number. Fills `columns` and `keys`."""
    position = 0
    with spool.open("w", encoding="utf-8") as stream:
        for position, record in enumerate(records, 1):
            if not isinstance(record, Mapping):
                raise Unreadable(f"record {position:,} is not an object with named fields")
            row = {}
            for key, value in record.items():
                if key not in columns:
                    columns[key] = f"c{len(columns)}", ValueTypes()
                    refuse_too_wide(len(columns))
                column, value_types = columns[key]
                row[column] = value_types.text(value, reader)
            keys.add(record)
            line = json.dumps(row, ensure_ascii=False) + "\n"
            # A character takes at most four bytes, so a short line need not be encoded.
            if len(line) > LONGEST_RECORD // 4 and len(line.encode()) > LONGEST_RECORD:
                raise Unreadable(f"record {position:,} is longer than {LONGEST_RECORD:,} bytes")
            stream.write(line)
    return position
