"""The row groups of Parquet files, as blocks for the single-pass executor."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from dqgate.blocks import Block, Blocks, Task, rows_per_block
from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sql import literals

# Below this size, importing pyarrow and NumPy takes longer than the single pass saves.
LEAST_BYTES = 48_000_000
_READ_WHOLE = 32 << 20  # If the wanted columns of a row group take more, they are read in pieces.
_READ_BUFFER = 1 << 20
LEAST_ROWS_IN_A_GROUP = 10_000  # on average; each row group costs a task
# Text that takes more than this for each value is long, or seldom repeats.
_MOST_BYTES_PER_TEXT = 32
_FEW_BYTES = 1 << 20


def blocks_of(
    paths: Sequence[str], names: Sequence[str], relation: str, engine: DuckEngine
) -> Blocks | None:
    """Returns the blocks of files with these columns, if they are large enough to gain by it."""
    # pyarrow picks columns by name, and takes a dot for a path. DuckDB numbers rows under these.
    lowered = {name.lower() for name in names}
    has_clear_names = len(lowered) == len(names) and not lowered & {"file_row_number", "file_index"}
    if not has_clear_names or sum(map(os.path.getsize, paths)) < LEAST_BYTES:
        return None
    # DuckDB is asked, since pyarrow aborts the process if it is asked about a damaged column.
    most_bytes = f"greatest({_MOST_BYTES_PER_TEXT} * num_values, {_FEW_BYTES})"
    try:
        columns = engine.execute(
            "SELECT path_in_schema, any_value(type), avg(row_group_num_rows),"
            f" bool_or(total_uncompressed_size > {most_bytes})"
            f" FROM parquet_metadata([{literals(paths)}]) GROUP BY path_in_schema"
        ).rows
    except QueryError:
        return None
    if any(rows < LEAST_ROWS_IN_A_GROUP for _, _, rows, _ in columns):
        return None
    # pyarrow reads INT96 as nanoseconds, which wrap around after the year 2262.
    types = {
        name: stored for name, stored, _, is_long in columns if stored != "INT96" and not is_long
    }
    return ParquetBlocks(paths, names, relation, types)


class ParquetBlocks(Blocks):
    """Files of one schema, which `relation` reads in this order.

    `types` has the physical type of each column that can be read in blocks, by its name.
    """

    def __init__(
        self, paths: Sequence[str], names: Sequence[str], relation: str, types: Mapping[str, str]
    ) -> None:
        self.relation = relation
        self._paths = paths
        self._names = names
        self._types = types
        self._rows: dict[str, int] = {}  # of each file, as its footer says

    def suits(self, position: int) -> bool:
        return self._names[position] in self._types

    def tasks(self, positions: Sequence[int]) -> Iterator[Task]:
        import pyarrow.parquet as pq

        names = {position: self._names[position] for position in positions}
        texts = [name for name in names.values() if self._types[name] == "BYTE_ARRAY"]
        for file, path in enumerate(self._paths):
            footer = pq.read_metadata(path)
            self._rows[path] = footer.num_rows
            for group in range(footer.num_row_groups):
                options = _reading_options(footer.row_group(group), texts, len(names))
                yield Task(partial(_decode, path, footer, group, names, options), file)

    def count_rows(self) -> int:
        return sum(self._rows.values())

    def relation_of_rows(self, rows: Sequence[int]) -> str:
        starts = [0, *accumulate(self._rows.values())]
        files = [bisect_right(starts, row) - 1 for row in rows]
        in_file = {row - starts[file] for row, file in zip(rows, files, strict=True)}
        # With two plain lists DuckDB skips the other files and row groups. Extra rows do no harm.
        wanted = f"file_row_number IN ({literals(sorted(in_file))})"
        wanted += f" AND file_index IN ({literals(sorted(set(files)))})"
        # A long list becomes a join, which keeps no order.
        order = "ORDER BY file_index, file_row_number"
        return f"(SELECT *, file_index FROM {self.relation} WHERE {wanted} {order}) AS few"


def _reading_options(row_group: Any, texts: list[str], columns: int) -> dict[str, Any]:
    """Returns how pyarrow best reads so many columns of a row group. That changes no value."""
    is_large = row_group.total_byte_size * columns > _READ_WHOLE * row_group.num_columns
    return {"read_dictionary": texts, "buffer_size": _READ_BUFFER if is_large else 0}


def _decode(
    path: str, footer: Any, group: int, names: dict[int, str], options: dict[str, Any]
) -> Iterator[Block]:
    import pyarrow.parquet as pq

    rows = 0
    with pq.ParquetFile(path, metadata=footer, pre_buffer=False, **options) as file:
        size = rows_per_block(len(names))
        for batch in file.iter_batches(size, [group], list(names.values()), use_threads=False):
            rows += batch.num_rows
            yield {position: batch.column(name) for position, name in names.items()}
    if rows != footer.row_group(group).num_rows:
        raise OSError("a row group has not as many rows as the footer says")
