"""The row groups of Parquet files, as blocks for the single-pass executor."""

import os
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from dqgate.blocks import Block, Blocks, Task, rows_per_block
from dqgate.sql import literals

# Below this size, importing pyarrow and NumPy takes longer than the single pass saves.
LEAST_BYTES = 48_000_000
_READ_WHOLE = 32 << 20  # If the wanted columns of a row group take more, they are read in pieces.
_READ_BUFFER = 1 << 20
# A dictionary grows through the blocks of a row group, and each block judges all of it.
_MOST_ROWS_IN_A_DICTIONARY = 1 << 20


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
        for file, path in enumerate(self._paths):
            footer = pq.read_metadata(path)
            self._rows[path] = footer.num_rows
            texts = _text_columns(footer.schema, names.values())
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


def _text_columns(schema: Any, names: Collection[str]) -> list[str]:
    """Returns those of the columns that hold text. Raises `OSError` for old timestamps."""
    leaves = (schema.column(index) for index in range(len(schema)))
    types = {leaf.path: leaf.physical_type for leaf in leaves}
    if any(types[name] == "INT96" for name in names):
        raise OSError("pyarrow reads INT96 as nanoseconds, which wrap around after the year 2262")
    return [name for name in names if types[name] == "BYTE_ARRAY"]


def _reading_options(row_group: Any, texts: list[str], columns: int) -> dict[str, Any]:
    """Returns how pyarrow best reads so many columns of a row group. That changes no value.

    It must not ask for `row_group.column`, which aborts the process where the footer is damaged.
    """
    is_large = row_group.total_byte_size * columns > _READ_WHOLE * row_group.num_columns
    return {
        "read_dictionary": texts if row_group.num_rows <= _MOST_ROWS_IN_A_DICTIONARY else [],
        "buffer_size": _READ_BUFFER if is_large else 0,
    }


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
