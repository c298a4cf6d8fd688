"""The row groups of Parquet files, as blocks for the single-pass executor."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from dqgate.blocks import Block, Blocks, Task, rows_per_block
from dqgate.sql import literals

# Below this size, importing pyarrow and NumPy takes longer than the single pass saves.
LEAST_BYTES = 48_000_000
_READ_WHOLE = 32 << 20  # If the wanted columns of a row group take more, they are read in pieces.
_READ_BUFFER = 1 << 20
_MOST_BYTES_PER_CODE = 4  # A column that takes more for each value is not stored as a dictionary.


def blocks_of(paths: Sequence[str], names: Sequence[str], relation: str) -> Blocks | None:
    """Returns the blocks of files with these columns, if they are large enough to gain by it."""
    # pyarrow picks columns by name, and takes a dot for a path. DuckDB numbers rows under these.
    lowered = {name.lower() for name in names}
    has_clear_names = len(lowered) == len(names) and not lowered & {"file_row_number", "file_index"}
    if has_clear_names and sum(map(os.path.getsize, paths)) >= LEAST_BYTES:
        return ParquetBlocks(paths, names, relation)
    return None


class ParquetBlocks(Blocks):
    """Files of one schema, which `relation` reads in this order."""

    def __init__(self, paths: Sequence[str], names: Sequence[str], relation: str) -> None:
        self.relation = relation
        self._paths = paths
        self._names = names
        self._rows: dict[str, int] = {}  # of each file, as its footer says

    def tasks(self, positions: Sequence[int]) -> Iterator[Task]:
        import pyarrow.parquet as pq

        names = {position: self._names[position] for position in positions}
        for path in self._paths:
            footer = pq.read_metadata(path)
            self._rows[path] = footer.num_rows
            leaves = {footer.schema.column(leaf).path: leaf for leaf in range(footer.num_columns)}
            for group in range(footer.num_row_groups):
                row_group = footer.row_group(group)
                chunks = {name: row_group.column(leaves[name]) for name in names.values()}
                _refuse_old_timestamps(chunks.values())
                options = _reading_options(chunks)
                yield partial(_decode, path, footer, group, names, options)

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


def _refuse_old_timestamps(chunks: Iterable[Any]) -> None:
    """Raises for INT96, which pyarrow reads as nanoseconds that wrap around after the year 2262."""
    if any(chunk.physical_type == "INT96" for chunk in chunks):
        raise OSError("a column has timestamps of the type INT96")


def _reading_options(chunks: Mapping[str, Any]) -> dict[str, Any]:
    """Returns how pyarrow best reads these columns of a row group. That changes no value."""
    coded = [
        name
        for name, chunk in chunks.items()
        if chunk.physical_type == "BYTE_ARRAY"
        and chunk.total_uncompressed_size <= _MOST_BYTES_PER_CODE * chunk.num_values
    ]
    is_large = sum(chunk.total_compressed_size for chunk in chunks.values()) > _READ_WHOLE
    return {"read_dictionary": coded, "buffer_size": _READ_BUFFER if is_large else 0}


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
