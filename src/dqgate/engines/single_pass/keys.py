"""Counts repeated keys by packing each key into one integer, and sorting those.

Each block keeps its parts of the key in as few bytes as they need. Once all blocks are there, the
range of each part is known, and so two keys get the same integer only if they are equal.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dqgate.engines.duckdb.engine import BUCKET_WIDTH
from dqgate.engines.execution.keys import EXAMPLES_PER_GROUP
from dqgate.engines.single_pass.arrays import (
    Array,
    Mask,
    Values,
    as_arrow,
    has_many_words,
    is_among,
    numbers_in,
)

InThreads = Callable[[Callable[[int], Any], range], Iterable[Any]]  # as `map` is
_COMPARED_AT_ONCE = 1 << 18


class TooManyValues(Exception):
    """The key does not fit into one integer, or into memory."""


class _Codes(NamedTuple):
    """One part of the key in one block."""

    codes: Array  # each value minus `least`, or its position in `words`
    present: Mask
    least: int = 0
    greatest: int = 0
    words: Any = None


class KeyBlock:
    """The keys of one block. `counted` says which rows are in scope."""

    def __init__(self, parts: Sequence[Values], are_numbers: Sequence[bool], counted: Mask) -> None:
        self.parts = list(map(_codes_of, parts, are_numbers))
        self.rows = len(parts[0].numbers)
        self.counted = np.zeros(self.rows, bool) if counted is False else counted
        self.size = self.rows if self.counted is True else int(np.count_nonzero(self.counted))

    @property
    def memory(self) -> int:
        """The most bytes that it takes, with its share of the sorted keys."""
        arrays = [self.counted, *(one for part in self.parts for one in (part.codes, part.present))]
        own = sum(array.nbytes for array in arrays if not isinstance(array, bool))
        # Ranking the words of all blocks takes several copies of them.
        words = sum(4 * part.words.nbytes for part in self.parts if part.words is not None)
        return int(own + words + 8 * self.rows)


def _codes_of(values: Values, is_number: bool) -> _Codes:
    """Returns dates and integers as distances, and other values as positions in a dictionary."""
    numbers, present, _, words = values
    if present is not True:
        present = np.broadcast_to(present, len(numbers))
        # A row without a value takes another row's, so that it does not widen the range.
        numbers = np.where(present, numbers, numbers[present.argmax()] if present.any() else 0)
    if is_number:
        least, greatest = int(numbers.min()), int(numbers.max())
        distances = (numbers - least).astype(np.min_scalar_type(greatest - least))
        return _Codes(distances, present, least, greatest)
    if words is None:
        encoded = as_arrow(numbers.astype(np.int64, copy=False), pa.int64()).dictionary_encode()
        numbers, words = numbers_in(encoded.indices, "int32"), encoded.dictionary
        if has_many_words(words, len(numbers)):
            raise TooManyValues
    return _Codes(numbers.astype(np.min_scalar_type(len(words))), present, words=words)


class _Part:
    """One part of the key in all blocks. It ranks values in their order, and a missing one last."""

    def __init__(self, blocks: Sequence[_Codes]) -> None:
        self._blocks = blocks
        self._ranks: list[Array] = []  # of each block's words
        if blocks[0].words is None:
            filled = [one for one in blocks if np.any(one.present)] or blocks
            self.least = min(one.least for one in filled)
            self.missing = max(one.greatest for one in filled) - self.least + 1
            return
        encoded = pa.concat_arrays([one.words for one in blocks]).dictionary_encode()
        ranks = np.argsort(numbers_in(pc.sort_indices(encoded.dictionary), "uint64"))
        ends = list(accumulate(len(one.words) for one in blocks))
        self._ranks = np.split(ranks[numbers_in(encoded.indices, "int32")], ends[:-1])
        self.missing = len(ranks)

    def ranks_in(self, block: int, dtype: Any) -> Array:
        codes, present, least, _, words = self._blocks[block]
        if not np.any(present):
            return np.full(len(codes), self.missing, dtype)
        if words is None:
            ranks: Array = np.add(codes, dtype(least - self.least), dtype=dtype)
        else:
            ranks = self._ranks[block].astype(dtype).take(codes)
        return ranks if present is True else np.where(present, ranks, dtype(self.missing))


class PackedKeys:
    """The keys of all blocks. Raises `TooManyValues` if their ranges need 64 bits or more."""

    def __init__(self, blocks: Sequence[KeyBlock], in_threads: InThreads) -> None:
        self._blocks = blocks
        self._in_threads = in_threads
        self._parts = [_Part(one) for one in zip(*(block.parts for block in blocks), strict=True)]
        self._sizes = [part.missing + 1 for part in self._parts]
        if math.prod(self._sizes) >= 2**63:
            raise TooManyValues
        self._dtype = np.uint32 if math.prod(self._sizes) < 2**32 else np.uint64

    def repeats(self) -> Array:
        """Returns each key once for every copy of it after the first."""
        starts = [0, *accumulate(block.size for block in self._blocks)]
        keys = np.empty(starts[-1], self._dtype)

        def fill(index: int) -> None:
            packed, counted = self._packed(index), self._blocks[index].counted
            keys[starts[index] : starts[index + 1]] = packed if counted is True else packed[counted]

        list(self._in_threads(fill, range(len(self._blocks))))
        if len(keys) < 2:
            return keys[:0]
        # No key of the first half is then above one of the second, so each is sorted by itself.
        middle = len(keys) // 2
        keys.partition(middle)
        halves = keys[:middle], keys[middle:]
        list(self._in_threads(lambda index: halves[index].sort(), range(2)))
        # In pieces, the comparison needs no mask as long as all the keys.
        step = _COMPARED_AT_ONCE
        pieces = (keys[at : at + step + 1] for at in range(0, len(keys), step))
        return np.concatenate([piece[1:][piece[1:] == piece[:-1]] for piece in pieces])

    def example_rows(self, repeats: Array, dense: int | None) -> list[int]:
        """Returns the rows of the repeated keys in the buckets from which DuckDB takes samples.

        `dense` is the position of the part whose neighbouring values share a bucket.
        """
        repeats = np.unique(repeats)
        order: list[Array] = []
        rest = repeats
        for size in reversed(self._sizes):
            rest, ranks = np.divmod(rest, self._dtype(size))
            order.insert(0, ranks)
        if dense is not None:
            part, ranks = self._parts[dense], order.pop(dense)
            buckets = (ranks.astype(np.int64) + part.least % BUCKET_WIDTH) // BUCKET_WIDTH
            order.insert(0, np.where(ranks == part.missing, buckets.max() + 1, buckets))

        is_chosen = np.zeros(len(repeats), bool)
        for _ in range(EXAMPLES_PER_GROUP):
            first = np.flatnonzero(~is_chosen)
            for ranks in order if len(first) else ():
                first = first[ranks[first] == ranks[first].min()]
            is_chosen[first] = True

        starts = [0, *accumulate(block.rows for block in self._blocks)]

        def rows_in(index: int) -> Array:
            is_wanted = is_among(self._packed(index), repeats[is_chosen].tolist())
            in_block = np.flatnonzero(np.broadcast_to(is_wanted, self._blocks[index].rows))
            return starts[index] + in_block

        found = np.concatenate(list(self._in_threads(rows_in, range(len(self._blocks)))))
        return list(found.tolist())

    def _packed(self, block: int) -> Array:
        first, *others = self._parts
        packed = first.ranks_in(block, self._dtype)
        for part in others:
            packed *= self._dtype(part.missing + 1)
            packed += part.ranks_in(block, self._dtype)
        return packed
