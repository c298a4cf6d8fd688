"""Finds repeated keys by sorting the packed keys: all at once, or in slices that fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np

from dqgate.engines.single_pass.arrays import Array, is_among
from dqgate.engines.single_pass.key_blocks import KeyBlock
from dqgate.engines.single_pass.key_packing import Packing
from dqgate.engines.single_pass.threads import Threads

MOST_ROWS_FETCHED = 20_000  # by their numbers; for more, DuckDB scans the table
_COMPARED_AT_ONCE = 1 << 18
# Multiplying by an odd number spreads keys evenly over their type, and can be undone.
_SPREAD = 0x9E3779B97F4A7C15


@dataclass
class RepeatedKeys:
    """`memory` is the number of bytes that may be sorted at once."""

    blocks: Sequence[KeyBlock]
    packing: Packing
    threads: Threads
    memory: int
    new_file: Callable[[], Path]

    def find(self) -> tuple[int, list[int]]:
        """Returns the rows minus the distinct keys, and the numbers of the rows for the samples."""
        extra_rows = 0
        examples = np.empty(0, self.packing.dtype)
        rows = sum(block.rows for block in self.blocks)
        slices = rows * examples.itemsize // self.memory + 1
        for repeats in self._in_memory(rows) if slices == 1 else self._in_slices(slices):
            extra_rows += len(repeats)
            if len(repeats):
                examples = self.packing.in_first_buckets(np.concatenate([examples, repeats]))
        return extra_rows, self._rows_with(examples) if extra_rows else []

    def _in_memory(self, rows: int) -> Iterator[Array]:
        """Yields each key once for every copy of it after the first."""
        keys = np.empty(rows, self.packing.dtype)
        filled = 0
        for own in self.threads.map(self._counted_keys, range(len(self.blocks))):
            keys[filled : filled + len(own)] = own
            filled += len(own)
        return self._repeats_in(keys[:filled])

    def _in_slices(self, slices: int) -> Iterator[Array]:
        """Yields the same, by way of files in which equal keys meet."""
        dtype = self.packing.dtype
        size = int(np.iinfo(dtype).max) + 1
        spread, undo = dtype(_SPREAD % size), dtype(pow(_SPREAD, -1, size))
        bounds = np.array([size * index // slices for index in range(1, slices)], dtype)
        files = [self.new_file() for _ in range(slices)]

        def sorted_keys(block: int) -> Array:
            return np.sort(self._counted_keys(block) * spread)

        for keys in self.threads.map(sorted_keys, range(len(self.blocks))):
            # A block writes each key once, so that a very common key cannot swell its slice.
            is_repeat = np.zeros(len(keys), bool)
            is_repeat[1:] = keys[1:] == keys[:-1]
            yield keys[is_repeat] * undo
            distinct = keys[~is_repeat]
            pieces = np.split(distinct, distinct.searchsorted(bounds))
            for file, piece in zip(files, pieces, strict=True):
                with file.open("ab") as stream:
                    stream.write(piece.data)
        for file in files:
            yield from (repeats * undo for repeats in self._repeats_in(np.fromfile(file, dtype)))
            file.unlink()

    def _counted_keys(self, block: int) -> Array:
        codes = self.blocks[block].codes()
        keys = self.packing.packed(block, codes)
        if isinstance(codes.counted, bool):
            return keys if codes.counted else keys[:0]
        return np.asarray(keys[codes.counted])

    def _repeats_in(self, keys: Array) -> Iterator[Array]:
        if len(keys) < 2:
            return
        # No key of the first half is then above one of the second, so each is sorted by itself.
        middle = len(keys) // 2
        keys.partition(middle)
        list(self.threads.map(np.ndarray.sort, [keys[:middle], keys[middle:]]))
        # In pieces, the comparison needs no mask as long as all the keys.
        for start in range(0, len(keys), _COMPARED_AT_ONCE):
            piece = keys[start : start + _COMPARED_AT_ONCE + 1]
            yield piece[1:][piece[1:] == piece[:-1]]

    def _rows_with(self, keys: Array) -> list[int]:
        """Returns the numbers of the rows that have one of these keys, or none if they are many."""
        starts = [0, *accumulate(block.rows for block in self.blocks)]

        def rows_in(block: int) -> Array:
            packed = self.packing.packed(block, self.blocks[block].codes())
            is_wanted = np.broadcast_to(is_among(packed, keys.tolist()), len(packed))
            return starts[block] + np.flatnonzero(is_wanted)

        rows: list[int] = []
        for found in self.threads.map(rows_in, range(len(self.blocks))):
            rows += found.tolist()
            if len(rows) > MOST_ROWS_FETCHED:
                return []
        return rows
