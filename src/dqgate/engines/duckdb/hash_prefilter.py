"""Finds the 64-bit numbers that a query gives more than once. A sort beats grouping here."""

import glob
import shutil
from collections.abc import Iterator

import numpy as np

from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sql import literal

MOST_REPEATS = 200_000
_MOST_AT_ONCE = 24_000_000  # Ctrl-C has to wait for a sort
_BYTES_EACH = 24  # in DuckDB's result, in the array, and while it is sorted
_ROOM = 1.1  # for a slice that is larger than the others by chance


def repeated_values(engine: DuckEngine, select: str, rows: int) -> list[int] | None:
    """`select` gives a column `value` of that many rows. None where too many repeat."""
    most = min(_MOST_AT_ONCE, engine.spare_memory() // _BYTES_EACH)
    found: list[int] = []
    repeats = 0
    for query in [select] if rows <= most else _slices(engine, select, rows, most):
        values = engine.array(query)
        values.sort()
        again = values[1:][values[1:] == values[:-1]]
        if len(values) > most or (repeats := repeats + len(again)) > MOST_REPEATS:
            return None
        found += np.unique(again).tolist()
        del values
    return found


def _slices(engine: DuckEngine, select: str, rows: int, most: int) -> Iterator[str]:
    """Parts the values on disk, so that equal ones are in the same slice."""
    folder, slices = engine.new_file(), int(_ROOM * rows / most) + 1
    engine.execute(
        f"COPY (SELECT value, value % {slices} AS slice FROM ({select})) TO {literal(str(folder))}"
        " (FORMAT parquet, PARTITION_BY slice, COMPRESSION uncompressed, ROW_GROUP_SIZE 32768,"
        " DICTIONARY_SIZE_LIMIT 0)"
    )
    for part in sorted(folder.iterdir()):
        files = literal(f"{glob.escape(str(part))}/*")
        yield f"SELECT value FROM read_parquet({files}, hive_partitioning = false) LIMIT {most + 1}"
        shutil.rmtree(part)
