"""Keeps the keys of each block until the pass ends, in as few bytes as they need."""

import pickle
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dqgate.columns import Column
from dqgate.engines.single_pass import arrays
from dqgate.engines.single_pass.arrays import Array, Mask, Values

_MOST_WORDS = 1 << 18  # Each block looks its words up among all, so more would be slow.


class TooManyValues(Exception):
    """The key does not fit into one integer, or a part that is no number has too many values."""


class Range(NamedTuple):
    """The numbers that one part of the key has in one block."""

    least: int
    greatest: int


class Codes(NamedTuple):
    """The keys of one block."""

    parts: list[Array]  # each number minus the least of its range
    present: list[Mask]  # for each part
    counted: Mask  # the rows that are in scope


class KeyBlock(NamedTuple):
    rows: int
    ranges: list[Range | None]  # None for a part that has no value in the block
    kept: Codes | Path

    def codes(self) -> Codes:
        if isinstance(self.kept, Codes):
            return self.kept
        codes: Codes = pickle.loads(self.kept.read_bytes())
        return codes


class Dictionary:
    """Numbers the values of a part that is no date or integer, in the order in which they come."""

    def __init__(self) -> None:
        self._words: Any = None
        self._lock = threading.Lock()

    def numbers_of(self, values: Values) -> Array:
        """Returns the number of each row's value. Raises `TooManyValues`."""
        positions, words = values.numbers, values.words
        if words is None:
            integers = arrays.as_arrow(positions.astype(np.int64, copy=False), pa.int64())
            encoded = integers.dictionary_encode()
            positions, words = arrays.numbers_in(encoded.indices, "int32"), encoded.dictionary
        with self._lock:
            known = words[:0] if self._words is None else self._words
            # The known words come first, so each keeps its number.
            together = pa.concat_arrays([known, words]).dictionary_encode()
            if len(together.dictionary) > _MOST_WORDS:
                raise TooManyValues
            self._words = together.dictionary
        numbers = arrays.numbers_in(together.indices[len(known) :], "int32")
        return numbers.take(positions, mode="clip")

    @cached_property
    def ranks(self) -> Array:
        """For each number, the place of its value among the sorted values, once all are known."""
        return np.argsort(arrays.numbers_in(pc.sort_indices(self._words), "uint64"))


class KeyStore:
    """Takes the keys of blocks from any thread. Codes beyond `memory` bytes go to files."""

    def __init__(self, key: Sequence[Column], memory: int, new_file: Callable[[], Path]) -> None:
        self.dictionaries = [None if c.type in ("date", "integer") else Dictionary() for c in key]
        self._room = memory
        self._new_file = new_file

    def keep(self, parts: Sequence[Values], counted: Mask) -> KeyBlock:
        """Returns a block's keys. Raises `TooManyValues`."""
        coded, ranges = zip(*map(_coded, parts, self.dictionaries), strict=True)
        codes = Codes(list(coded), [part.present for part in parts], counted)
        block = KeyBlock(len(coded[0]), list(ranges), codes)
        held = [*codes.parts, *codes.present, counted]
        self._room -= sum(one.nbytes for one in held if not isinstance(one, bool))
        if self._room >= 0:
            return block
        file = self._new_file()
        file.write_bytes(pickle.dumps(codes, pickle.HIGHEST_PROTOCOL))
        return block._replace(kept=file)


def _coded(values: Values, dictionary: Dictionary | None) -> tuple[Array, Range | None]:
    if not np.any(values.present):
        return np.zeros(len(values.numbers), np.uint8), None
    if values.present is not True:
        # A row without a value takes another row's, so that it does not widen the range.
        other = values.numbers[np.argmax(values.present)]
        values = values._replace(numbers=np.where(values.present, values.numbers, other))
    numbers = dictionary.numbers_of(values) if dictionary else values.numbers
    least, greatest = int(numbers.min()), int(numbers.max())
    return (numbers - least).astype(np.min_scalar_type(greatest - least)), Range(least, greatest)
