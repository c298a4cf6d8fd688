"""Python values into the engine as text, so that no sample of them decides a type."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dqgate.errors import Unreadable
from dqgate.sources.formats.delimited.line_counts import lost_rows
from dqgate.sources.formats.python_values import ValueTypes
from dqgate.sources.limits import refuse_too_wide
from dqgate.sources.model import Part, Reader
from dqgate.sources.record_keys import RecordKeys
from dqgate.sql import literal
from dqgate.wording import counted

LONGEST_RECORD = 16_000_000  # bytes; DuckDB reads no longer one


def load_records(records: Iterable[Any], reader: Reader, names: Iterable[Any] = ()) -> Part:
    """One part from mappings. Its columns are `names`, then every other key as it appears."""
    columns = {name: (f"c{index}", ValueTypes()) for index, name in enumerate(names)}
    refuse_too_wide(len(columns))
    spool: Path = reader.engine.new_file(".jsonl")
    position, keys = 0, RecordKeys()
    with spool.open("w", encoding="utf-8") as stream:
        for position, record in enumerate(records, 1):
            if not isinstance(record, Mapping):
                raise Unreadable(f"record {position:,} is not an object with named fields")
            row = {}
            for key, value in record.items():
                if key not in columns:
                    columns[key] = f"c{len(columns)}", ValueTypes()
                    refuse_too_wide(len(columns))
                column, kinds = columns[key]
                row[column] = kinds.text(value, reader)
            keys.add(record)
            line = json.dumps(row, ensure_ascii=False) + "\n"
            if len(line) > LONGEST_RECORD // 4 and len(line.encode()) > LONGEST_RECORD:
                raise Unreadable(f"record {position:,} is longer than {LONGEST_RECORD:,} bytes")
            stream.write(line)
    fields = [
        kinds.field(str(key) or f"column{index}", column)
        for index, (key, (column, kinds)) in enumerate(columns.items())
    ]
    types = ", ".join(f"{column}: 'VARCHAR'" for column, _ in columns.values()) or "c: 'VARCHAR'"
    table = reader.engine.new_name()
    reader.engine.execute(
        f"CREATE TABLE {table} AS FROM read_json({literal(str(spool))}, columns = {{{types}}}, "
        "format = 'newline_delimited', records = true, hive_partitioning = false)"
    )
    spool.unlink()
    part = Part(table, fields, keys=keys)
    if (rows := count_rows(part, reader)) != position:
        raise lost_rows(counted(position, "record"), f"{counted(rows, 'row')} could be read")
    return part


def count_rows(part: Part, reader: Reader) -> int:
    return int(reader.engine.execute(f"SELECT count(*) FROM {part.relation}").rows[0][0])
