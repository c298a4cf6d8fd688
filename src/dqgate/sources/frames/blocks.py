"""Slices of a frame in memory, as blocks for the single-pass executor."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from dqgate.blocks import Block, Blocks, Task, rows_per_block
from dqgate.engines.arrow_stream import ArrowStream
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sources.formats.duckdb_types import by_position

LEAST_ROWS = 200_000  # With fewer, DuckDB is as fast.
_ROWS_PER_TASK = 1 << 18
_MOST_CHUNKS = 8  # in a task; more are joined, since each block has a fixed cost
_MOST_BYTES_PER_VALUE = 100
_SAMPLED_OBJECTS = 1000


class FrameBlocks(Blocks):
    """A frame that the engine knows as `relation`."""

    def __init__(self, frame: Any, relation: str, engine: DuckEngine) -> None:
        self.relation = relation
        self._frame = frame
        self._engine = engine

    def tasks(self, positions: Sequence[int]) -> Iterator[Task]:
        for start in range(0, len(self._frame), _ROWS_PER_TASK):
            yield Task(partial(_blocks_in, self._as_arrow, start, positions))

    def count_rows(self) -> int:
        return len(self._frame)

    def relation_of_rows(self, rows: Sequence[int]) -> str:
        # Taking rows from the whole frame would first join the chunks of each column, in a copy.
        by_slice = groupby(rows, lambda row: row - row % _ROWS_PER_TASK)
        few = self._taken({start: [row - start for row in own] for start, own in by_slice})
        return by_position(self._engine.register(few), self._frame.shape[1])

    @abstractmethod
    def _as_arrow(self, start: int, positions: Sequence[int]) -> Any:
        """Returns these columns of the slice that begins at `start`, as an Arrow table."""

    @abstractmethod
    def _taken(self, rows: dict[int, list[int]]) -> Any:
        """Returns a frame of some rows of each slice, which is given by its start."""


class ArrowBlocks(FrameBlocks):
    def suits(self, position: int) -> bool:
        column = self._frame.column(position)
        try:
            size = column.nbytes
        except TypeError:  # An older pyarrow cannot tell which bytes a column of views uses.
            size = column.get_total_buffer_size()
        return bool(size <= _MOST_BYTES_PER_VALUE * len(self._frame))

    def _as_arrow(self, start: int, positions: Sequence[int]) -> Any:
        return self._frame.select(positions).slice(start, _ROWS_PER_TASK)

    def _taken(self, rows: dict[int, list[int]]) -> Any:
        import pyarrow as pa

        # pyarrow cannot take rows from text that is stored as views, as that of Polars is.
        fields = [
            field.with_type(pa.large_string()) if field.type == pa.string_view() else field
            for field in self._frame.schema
        ]
        slices = {start: self._frame.slice(start, max(own) + 1) for start, own in rows.items()}
        taken = [slices[start].cast(pa.schema(fields)).take(own) for start, own in rows.items()]
        return ArrowStream(pa.concat_tables(taken))


class PandasBlocks(FrameBlocks):
    def suits(self, position: int) -> bool:
        values = self._frame.iloc[:, position]
        if values.dtype == object or getattr(values.dtype, "storage", None) == "python":
            values = values.iloc[:: len(values) // _SAMPLED_OBJECTS + 1]  # Each is asked its size.
        size = values.memory_usage(index=False, deep=True)
        return bool(size <= _MOST_BYTES_PER_VALUE * len(values))

    def _as_arrow(self, start: int, positions: Sequence[int]) -> Any:
        import pyarrow as pa

        rows = slice(start, start + _ROWS_PER_TASK)
        columns = [self._frame.iloc[rows, position] for position in positions]
        # A NaN is missing to the checks anyway, and marking each as NULL would take time.
        arrays = [pa.array(one, from_pandas=one.dtype != "float64") for one in columns]
        return pa.table(arrays, names=list(map(str, positions)))

    def _taken(self, rows: dict[int, list[int]]) -> Any:
        from pandas import concat

        frame = self._frame
        taken = [
            frame.iloc[start : start + _ROWS_PER_TASK].take(own) for start, own in rows.items()
        ]
        return concat(taken, ignore_index=True)


def _blocks_in(as_arrow: Any, start: int, positions: Sequence[int]) -> Iterator[Block]:
    table = as_arrow(start, positions)
    if any(column.num_chunks > _MOST_CHUNKS for column in table.columns):
        table = table.combine_chunks()
    for batch in table.to_batches(rows_per_block(len(positions))):
        yield dict(zip(positions, batch.columns, strict=True))
