"""Counts the values of a text column from its blocks, and gives the measure `TopValues`."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dqgate.checks.measures import MOST_TOP_VALUES, TextShapes, Top
from dqgate.engines.single_pass.arrays import Array, Values, as_arrow, bits_in, numbers_in


class WordCounts(NamedTuple):
    words: Any  # an Arrow array
    counts: Array  # the rows of each word

    @classmethod
    def of(cls, values: Values) -> Self:
        """Returns the counts of one block. A dictionary may list a word that no row has."""
        counts = np.bincount(values.where_present(), minlength=len(values.words))
        used = np.flatnonzero(counts)
        return cls(values.words.take(as_arrow(used, pa.int64())), counts[used])

    @classmethod
    def merged(cls, parts: Sequence["WordCounts"]) -> Self:
        """Returns the counts of one or more parts together, with each word once."""
        encoded = pa.concat_arrays([part.words for part in parts]).dictionary_encode()
        counts = np.zeros(len(encoded.dictionary), dtype=np.int64)
        if len(encoded):
            rows = np.concatenate([part.counts for part in parts])
            np.add.at(counts, numbers_in(encoded.indices, "int32"), rows)
        return cls(encoded.dictionary, counts)


def top_of(parts: Sequence[WordCounts], patterns: Sequence[str]) -> Top:
    """Returns what `engines/execution/summaries.py` gives for the same values in SQL."""
    if not any(len(part.words) for part in parts):
        return Top([], 0, 0)
    words, counts = WordCounts.merged(parts)
    by_value = numbers_in(pc.sort_indices(words), "int64")
    order = by_value[np.argsort(-counts[by_value], kind="stable")[:MOST_TOP_VALUES]]
    common = [(words[int(place)].as_py(), int(counts[place])) for place in order]
    shapes = _shapes(words, counts, patterns) if patterns else None
    return Top(common, int(counts.sum()), len(words), shapes)


def _shapes(words: Any, counts: Array, patterns: Sequence[str]) -> TextShapes:
    lengths = numbers_in(pc.utf8_length(words), "int64")
    found = (bits_in(pc.match_substring_regex(words, pattern)) for pattern in patterns)
    matching = tuple(int(counts[is_found].sum()) for is_found in found)
    total_length = int((lengths * counts).sum())
    return TextShapes(int(lengths.min()), int(lengths.max()), total_length, matching)
