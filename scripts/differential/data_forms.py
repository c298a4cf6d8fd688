"""Writes generated rows as files or tables of each kind that dqgate reads."""

import csv
import json
import math
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from differential.generated_rows import COLUMN_TYPES, Row

TABLE = "prices"  # its name in a database
_ARROW_TYPES = {
    "integer": pa.int64(),
    "number": pa.float64(),
    "text": pa.string(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
}
_SQLITE_TYPES = {
    "integer": "INTEGER",
    "number": "REAL",
    "text": "TEXT",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
}


def write(path: Path, columns: list[str], rows: list[Row]) -> None:
    """Writes these columns of the rows, in the form that the path's suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _WRITERS[path.suffix](path, columns, rows)


def _write_csv(path: Path, columns: list[str], rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def _write_json(path: Path, columns: list[str], rows: list[Row]) -> None:
    path.write_text(json.dumps(_records(columns, rows)))


def _write_json_lines(path: Path, columns: list[str], rows: list[Row]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in _records(columns, rows)))


def _write_parquet(path: Path, columns: list[str], rows: list[Row]) -> None:
    pq.write_table(_arrow_table(columns, rows), path)


def _write_delta(path: Path, columns: list[str], rows: list[Row]) -> None:
    from deltalake import write_deltalake  # an extra, which only this form needs

    write_deltalake(path, _arrow_table(columns, rows))


def _write_duckdb(path: Path, columns: list[str], rows: list[Row]) -> None:
    with duckdb.connect(path) as connection:
        connection.from_arrow(_arrow_table(columns, rows)).create(TABLE)


def _write_sqlite(path: Path, columns: list[str], rows: list[Row]) -> None:
    """Writes a table with declared types. SQLite keeps a value of another type as it is."""
    declared = ", ".join(f"{name} {_SQLITE_TYPES[COLUMN_TYPES[name]]}" for name in columns)
    marks = ", ".join("?" for _ in columns)
    values = [list(record.values()) for record in _records(columns, rows)]
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"CREATE TABLE {TABLE} ({declared})")
        connection.executemany(f"INSERT INTO {TABLE} VALUES ({marks})", values)
        connection.commit()


def _records(columns: list[str], rows: list[Row]) -> list[Row]:
    return [{name: _json_value(row[name]) for name in columns} for row in rows]


def _json_value(value: Any) -> Any:
    if isinstance(value, date) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return value


def _arrow_table(columns: list[str], rows: list[Row]) -> pa.Table:
    """Returns typed columns. One that holds any text is stored as text throughout."""
    arrays = []
    for name in columns:
        values = [row[name] for row in rows]
        if any(isinstance(value, str) for value in values):
            texts = [None if value is None else str(value) for value in values]
            arrays.append(pa.array(texts, pa.string()))
        else:
            arrays.append(pa.array(values, _ARROW_TYPES[COLUMN_TYPES[name]]))
    return pa.table(arrays, columns)


_WRITERS = {
    ".csv": _write_csv,
    ".json": _write_json,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".delta": _write_delta,
    ".duckdb": _write_duckdb,
    ".sqlite": _write_sqlite,
}
