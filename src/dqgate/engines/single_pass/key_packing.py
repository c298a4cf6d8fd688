"""Packs each key into one integer, once the values of all blocks are known.

Each part becomes a digit of the integer: its distance from that part's least number in any block.
So two keys get the same integer only if they are equal.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dqgate.engines.duckdb.engine import BUCKET_WIDTH
from dqgate.engines.execution.keys import EXAMPLES_PER_GROUP
from dqgate.engines.single_pass.arrays import Array, Mask
from dqgate.engines.single_pass.key_blocks import (
    Codes,
    Dictionary,
    KeyBlock,
    KeyStore,
    Range,
    TooManyValues,
)


class _Part:
    """One part of the key in all blocks. A missing value gets the highest digit."""

    def __init__(self, ranges: Sequence[Range | None], dictionary: Dictionary | None) -> None:
        self._ranges = ranges
        self._dictionary = dictionary
        filled = [one for one in ranges if one]
        self._least = min((one.least for one in filled), default=0)
        self._missing = max((one.greatest + 1 for one in filled), default=0) - self._least
        self.base = self._missing + 1

    def digits(self, block: int, codes: Array, present: Mask, dtype: Any) -> Array:
        own = self._ranges[block]
        if own is None:
            return np.full(len(codes), self._missing, dtype)
        digits: Array = np.add(codes, dtype(own.least - self._least), dtype=dtype)
        return digits if present is True else np.where(present, digits, dtype(self._missing))

    def sort_keys(self, digits: Array, width: int = 1) -> Array:
        """Returns numbers that sort as the values do. `width` neighbours share one."""
        places = digits.astype(np.int64)
        is_given = places != self._missing
        if not self._dictionary:
            places = (places + self._least % width) // width
        elif is_given.any():
            places[is_given] = self._dictionary.ranks[places[is_given] + self._least]
        return np.where(is_given, places, places.max() + 1)


class Packing:
    """The packing of the keys of these blocks. Raises `TooManyValues` if it needs 64 bits or more.

    `dense` is the position of the part whose neighbouring values DuckDB puts into one bucket.
    """

    def __init__(self, blocks: Sequence[KeyBlock], store: KeyStore, dense: int | None) -> None:
        self._dense = dense
        ranges = zip(*(block.ranges for block in blocks), strict=True)
        self._parts = list(map(_Part, ranges, store.dictionaries))
        size = math.prod(part.base for part in self._parts)
        if size >= 2**63:
            raise TooManyValues
        self.dtype: Any = np.uint32 if size < 2**32 else np.uint64

    def packed(self, block: int, codes: Codes) -> Array:
        """Returns the key of each row of the block at this position."""
        packed, *others = (
            part.digits(block, own, present, self.dtype)
            for part, own, present in zip(self._parts, codes.parts, codes.present, strict=True)
        )
        for part, digits in zip(self._parts[1:], others, strict=True):
            packed *= self.dtype(part.base)
            packed += digits
        return packed

    def in_first_buckets(self, keys: Array) -> Array:
        """Returns those of the keys that lie in the buckets from which DuckDB takes its samples."""
        keys = np.unique(keys)
        order: list[Array] = []
        rest = keys
        for position, part in reversed(list(enumerate(self._parts))):
            rest, digits = np.divmod(rest, self.dtype(part.base))
            order.insert(0, part.sort_keys(digits, BUCKET_WIDTH if position == self._dense else 1))
        if self._dense is not None:
            order.insert(0, order.pop(self._dense))

        is_chosen = np.zeros(len(keys), bool)
        for _ in range(EXAMPLES_PER_GROUP):
            first = np.flatnonzero(~is_chosen)
            if not len(first):
                break
            for ranks in order:
                first = first[ranks[first] == ranks[first].min()]
            is_chosen[first] = True
        return np.asarray(keys[is_chosen])
