"""Python values into the engine as text, so that no sample of them decides a type."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from dqgate.errors import Unreadable
from dqgate.sources.model import Field, Part, Reader
from dqgate.sql import literal


class Number(str):
    """A number in JSON, as it is written there."""


def cell_text(value: Any, reader: Reader) -> str | None:
    if value is None or type(value) is str:
        return value
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas
        return None
    if hasattr(value, "tolist"):  # NumPy
        is_time = value.dtype.kind == "M"
        return cell_text((value.astype("datetime64[us]") if is_time else value).tolist(), reader)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal) and math.isnan(value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, Number | int | float | Decimal):
        # Text in the same column may follow `read`, and one format must fit both.
        with_comma = reader.options.decimal == "," or reader.options.thousands == "."
        return str(value).replace(".", ",") if with_comma else str(value)
    if isinstance(value, datetime):
        return (value.astimezone(reader.zone) if value.tzinfo else value).isoformat(sep=" ")
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, default=str, ensure_ascii=False)
    return value.isoformat() if isinstance(value, date) else str(value)


def load_records(records: Iterable[Any], reader: Reader, names: Iterable[Any] = ()) -> Part:
    """One part from mappings. Its columns are `names`, then every other key as it appears."""
    columns = {name: f"c{index}" for index, name in enumerate(names)}
    not_only_text = set()
    spool: Path = reader.engine.new_file(".jsonl")
    with spool.open("w", encoding="utf-8") as stream:
        for position, record in enumerate(records, 1):
            if not isinstance(record, Mapping):
                raise Unreadable(f"record {position:,} is not an object with named fields")
            row = {}
            for key, value in record.items():
                column = columns.get(key) or columns.setdefault(key, f"c{len(columns)}")
                if type(value) is not str and (value := cell_text(value, reader)) is not None:
                    not_only_text.add(column)
                row[column] = value
            stream.write(json.dumps(row, ensure_ascii=False) + "\n")
    fields = [
        Field(str(key), column, "untyped" if column in not_only_text else "text")
        for key, column in columns.items()
    ]
    types = ", ".join(f"{column}: 'VARCHAR'" for column in columns.values()) or "c: 'VARCHAR'"
    table = reader.engine.new_name()
    reader.engine.execute(
        f"CREATE TABLE {table} AS FROM read_json({literal(str(spool))}, columns = {{{types}}}, "
        "format = 'newline_delimited', records = true, hive_partitioning = false)"
    )
    spool.unlink()
    return Part(table, fields)
