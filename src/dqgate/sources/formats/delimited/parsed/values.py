"""Converts the cells of a chunk to numbers or dates, where they are written as programs write.

pyarrow would take `0x10`, `inf` and `1e0005` for numbers, so it sees only cells of digits, a point
and a minus. Property tests hold the values and the counts of kinds to those of type inference.
"""

from collections import Counter
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dqgate.engines.single_pass import arrays

# These spellings of a missing value are common. Any other leaves its column as text.
_WORDS = ("NULL", "NAN", "NA", "N/A", "#N/A", "NONE")
_MISSING = arrays.texts_as_arrow(["", "NaN", "None", *chain(_WORDS, map(str.lower, _WORDS))])
_ISO_DATE = r"[1-9]\d{3}-\d\d-\d\d"
_TOO_LONG = 1e15  # From here on, inference measures the digits to choose an exact type.
_MINUS, _POINT, _ZERO, _NINE = b"-.09"


class Converted(NamedTuple):
    values: Any  # an Arrow array of doubles or dates
    kinds: Counter[str]  # how many there are of each kind of `value_formats`
    least_point3: str | None = None  # the example that a message on an ambiguous column shows


def as_numbers(cells: Any) -> Converted | None:
    """Returns the cells as doubles, or None unless each is missing or a plain number."""
    return _numbers(cells) or _numbers(_without_missing_words(cells))


def as_dates(cells: Any) -> Converted | None:
    """Returns the cells as dates, or None unless each is missing or a day in ISO form."""
    return _dates(cells) or _dates(_without_missing_words(cells))


def _without_missing_words(cells: Any) -> Any:
    is_missing = pc.is_in(cells, value_set=_MISSING)
    return pc.if_else(is_missing, pa.nulls(len(cells), cells.type), cells)


def _numbers(cells: Any) -> Converted | None:
    if cells.null_count == len(cells):
        return Converted(pa.nulls(len(cells), pa.float64()), Counter())
    given = cells.drop_null()
    bounds = np.frombuffer(given.buffers()[1], np.int32, len(given) + 1, given.offset * 4)
    if bounds[0] == bounds[-1]:
        return None
    text = np.frombuffer(given.buffers()[2], np.uint8)
    written = text[bounds[0] : bounds[-1]]
    if written.min() < _MINUS or written.max() > _NINE:  # Only the slash lies between these too.
        return None
    try:
        values = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    numbers = arrays.numbers_in(values.drop_null(), "float64")
    if max(numbers.max(), -numbers.min()) >= _TOO_LONG or _has_a_leading_zero(text, bounds):
        return None

    # Such a number as 1.234 is counted apart, since its point may stand between thousands.
    ends = bounds[1:]
    rows = np.flatnonzero(text.take(ends - 4, mode="clip") == _POINT)
    sizes = np.abs(numbers[rows])
    rows = rows[(ends[rows] - bounds[rows] > 4) & (sizes >= 1) & (sizes < 1000)]
    least = pc.min(given.take(arrays.as_arrow(rows, pa.int64()))).as_py()
    points = int(np.count_nonzero(written == _POINT))
    kinds = Counter(integer=len(given) - points, point=points - len(rows), point3=len(rows))
    return Converted(values, +kinds, least)


def _has_a_leading_zero(text: arrays.Array, bounds: arrays.Array) -> bool:
    """Returns whether a number such as 007 is there, which may be an identifier."""
    first = text.take(bounds[:-1])
    rows = np.flatnonzero(first <= _ZERO)
    digit = bounds[rows] + (first[rows] == _MINUS)
    digit = digit[digit + 1 < bounds[rows + 1]]
    return bool(np.any((text[digit] == _ZERO) & (text[digit + 1] != _POINT)))


def _dates(cells: Any) -> Converted | None:
    encoded = cells.dictionary_encode()
    words = encoded.dictionary
    if len(words) and arrays.words_matching(words, _ISO_DATE) is not True:
        return None
    try:
        days = words.cast(pa.date32())
    except pa.ArrowInvalid:  # such as 30 February
        return None
    kinds = Counter({"year first": len(cells) - cells.null_count})
    return Converted(days.take(encoded.indices), +kinds)
