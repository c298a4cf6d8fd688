"""Finds the 64-bit hashes that a query gives more than once, by a sort, which beats grouping."""

import glob
import shutil
from collections.abc import Iterator

import numpy as np

from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sql import literal

MOST_REPEATS = 200_000
_MOST_AT_ONCE = 24_000_000  # Ctrl-C has to wait for a sort, so each is kept short.
_BYTES_EACH = 24  # in DuckDB's result, in the array, and while it is sorted
_ROOM = 1.1  # for a slice that is larger than the others by chance


def repeated_values(engine: DuckEngine, select: str, rows: int) -> list[int] | None:
    """Returns the values that repeat, or None if too many do.

    `select` gives one column, `value`, with at most `rows` rows.
    """
    most = min(_MOST_AT_ONCE, engine.free_memory() // _BYTES_EACH)
    found: list[int] = []
    repeats = 0
    queries = [select] if rows <= most else _slices(engine, select, rows, most)
    for query in queries:
        values = engine.array(query)
        values.sort()
        again = values[1:][values[1:] == values[:-1]]
        repeats += len(again)
        if len(values) > most or repeats > MOST_REPEATS:
            return None
        found += np.unique(again).tolist()
        del values
    return found


def _slices(engine: DuckEngine, select: str, rows: int, most: int) -> Iterator[str]:
    """Divides the values on disk so that equal ones stay together, and yields a query for each."""
    folder = engine.new_file()
    slices = int(_ROOM * rows / most) + 1
    engine.execute(
        f"COPY (SELECT value, value % {slices} AS slice FROM ({select})) TO {literal(str(folder))}"
        " (FORMAT parquet, PARTITION_BY slice, COMPRESSION uncompressed, ROW_GROUP_SIZE 32768,"
        " DICTIONARY_SIZE_LIMIT 0)"
    )
    for part in sorted(folder.iterdir()):
        files = literal(f"{glob.escape(str(part))}/*")
        yield f"SELECT value FROM read_parquet({files}, hive_partitioning = false) LIMIT {most + 1}"
        shutil.rmtree(part)
