"""The row groups of Parquet files, as blocks for the single-pass executor."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from dqgate.blocks import Block, Blocks, Task, rows_per_block
from dqgate.sql import literals

# Below this size, importing pyarrow and NumPy takes longer than the single pass saves.
LEAST_BYTES = 48_000_000
_READ_BUFFER = 1 << 20  # Without one, a column of a row group would be read whole.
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
                chunks = footer.row_group(group)
                _refuse_old_timestamps(chunks, (leaves.get(name) for name in names.values()))
                coded = [n for n in names.values() if _is_coded_text(chunks, leaves.get(n))]
                yield partial(_decode, path, footer, group, names, coded)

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


def _refuse_old_timestamps(row_group: Any, leaves: Iterable[int | None]) -> None:
    """Raises for INT96, which pyarrow reads as nanoseconds that wrap around after the year 2262."""
    if any(row_group.column(at).physical_type == "INT96" for at in leaves if at is not None):
        raise OSError("a column has timestamps of the type INT96")


def _is_coded_text(row_group: Any, leaf: int | None) -> bool:
    """Returns whether a column is best read as a dictionary. That changes only the speed."""
    if leaf is None:
        return False
    chunk = row_group.column(leaf)
    is_small = chunk.total_uncompressed_size <= _MOST_BYTES_PER_CODE * chunk.num_values
    return bool(chunk.physical_type == "BYTE_ARRAY" and is_small)


def _decode(
    path: str, footer: Any, group: int, names: dict[int, str], coded: list[str]
) -> Iterator[Block]:
    import pyarrow.parquet as pq

    options = {"read_dictionary": coded, "buffer_size": _READ_BUFFER, "pre_buffer": False}
    rows = 0
    with pq.ParquetFile(path, metadata=footer, **options) as file:
        size = rows_per_block(len(names))
        for batch in file.iter_batches(size, [group], list(names.values()), use_threads=False):
            rows += batch.num_rows
            yield {position: batch.column(name) for position, name in names.items()}
    if rows != footer.row_group(group).num_rows:
        raise OSError("a row group has not as many rows as the footer says")
