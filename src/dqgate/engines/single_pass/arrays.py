"""Turns the Arrow arrays of a block into NumPy arrays, without a copy where it can.

It goes through the buffers, since pyarrow's own conversions import pandas, which takes 0.3 s.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dqgate.blocks import Vector

Array = np.ndarray[Any, Any]
# Says of each row whether something holds. A plain bool stands for the same answer in all rows.
Mask = Array | bool

_PER_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_DAYS = range(-719_162, 2_932_897)  # from the year 1 to 9999, counted from 1970
_FEW_COMPARISONS = 16
_FEW_WORDS = 20_000
_LARGEST = 2**63 - 1  # DuckDB reads a timestamp of this size as infinite.


class NotUnderstood(Exception):
    """The block holds something that DuckDB might read differently, so DuckDB must read it."""


class Values(NamedTuple):
    """One view of a column in one block. What `numbers` holds in a row without a value is open."""

    numbers: Array  # For text, these are positions in `words`.
    present: Mask
    unreadable: Mask = False
    words: Any = None  # the Arrow array of a text's distinct values

    def where_present(self) -> Array:
        """Returns `numbers` in just the rows that have a value."""
        if isinstance(self.present, bool):
            return self.numbers if self.present else self.numbers[:0]
        return np.asarray(self.numbers[self.present])

    def per_row(self, of_words: Mask) -> Mask:
        """Returns, for each row, what the mask says of the row's word."""
        if isinstance(of_words, bool):
            return of_words
        # Comparing with a few positions is many times faster than looking each one up.
        count = np.count_nonzero(of_words)
        if count <= _FEW_COMPARISONS:
            return is_among(self.numbers, np.flatnonzero(of_words).tolist())
        if len(of_words) - count <= _FEW_COMPARISONS:
            return opposite(is_among(self.numbers, np.flatnonzero(~of_words).tolist()))
        # A row without a value may hold any position.
        return settled(of_words.take(self.numbers, mode="clip"))


def both(first: Mask, second: Mask) -> Mask:
    if first is False or second is True:
        return first
    return second if first is True or second is False else first & second


def either(first: Mask, second: Mask) -> Mask:
    if first is True or second is False:
        return first
    return second if first is False or second is True else first | second


def opposite(mask: Mask) -> Mask:
    return not mask if isinstance(mask, bool) else ~mask


def settled(mask: Array) -> Mask:
    """Returns a plain bool if all rows agree, which makes each later step free."""
    if not len(mask):
        return False
    if mask[0]:
        return True if mask.all() else mask
    return mask if mask.any() else False


def is_among(numbers: Array, constants: Sequence[Any]) -> Mask:
    if len(constants) > 2 * _FEW_COMPARISONS:
        return settled(np.isin(numbers, constants))
    if len(constants) > 2 and numbers.dtype.kind == "i":
        size = max(-int(numbers.min()), int(numbers.max()))
        if size < 2**15:  # Short integers are compared several times as fast.
            numbers = numbers.astype(np.int16)
    found = np.zeros(len(numbers), bool)
    for constant in constants:
        found |= numbers == constant
    return settled(found)


def values_of(array: Any, vector: Vector) -> Values:
    """Returns a view of the stored values. Raises `NotUnderstood` for an unexpected type."""
    stored = array.type
    match vector.kind:
        case "text":
            return _text(array, vector.missing)
        case "float" if pa.types.is_float64(stored):
            return _floats(array)
        case "integer" if pa.types.is_integer(stored) and not pa.types.is_uint64(stored):
            integers = numbers_in(array, str(stored))
            return Values(integers.astype(np.int64, copy=False), _is_valid(array))
        case "whole" if pa.types.is_float64(stored):
            is_valid = _is_valid(array)
            wholes = np.where(is_valid, numbers_in(array, "float64"), 0)
            return Values(wholes.astype(np.int64), is_valid)
        case "boolean" if pa.types.is_boolean(stored):
            return Values(bits_in(array), _is_valid(array))
        case "date" if pa.types.is_date32(stored):
            return _within(numbers_in(array, "int32"), _is_valid(array), _DAYS)
        case "timestamp" if pa.types.is_timestamp(stored):
            return _timestamps(array)
        case "day" if pa.types.is_timestamp(stored) and stored.tz is None:
            times = _timestamps(array)
            return Values(times.numbers // _PER_DAY[stored.unit], times.present)
    raise NotUnderstood


def numbers_in(array: Any, dtype: str) -> Array:
    """Returns the values of an Arrow array of that fixed-width type."""
    start = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array), start)


def bits_in(array: Any, buffer: int = 1) -> Array:
    """Returns the values of an Arrow array of booleans or, from buffer 0, which rows are valid."""
    first_byte, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8, offset=first_byte)
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def as_arrow(numbers: Array, arrow_type: Any) -> Any:
    """Returns numbers as an Arrow array of the same width."""
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(arrow_type, len(numbers), [None, buffer])


def texts_as_arrow(texts: Sequence[str]) -> Any:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def has_many_words(words: Any, rows: int) -> bool:
    return len(words) > max(_FEW_WORDS, rows // 2)


def words_matching(words: Any, regex: str) -> Mask:
    """Returns which words match a pattern of RE2 as a whole."""
    return settled(bits_in(pc.match_substring_regex(words, rf"\A(?:{regex})\z")))


def _is_valid(array: Any) -> Mask:
    return bits_in(array, buffer=0) if array.null_count else True


def _floats(array: Any) -> Values:
    numbers = numbers_in(array, "float64")
    is_valid = _is_valid(array)
    is_finite = settled(np.isfinite(numbers))
    is_infinite = False if is_finite is True else settled(np.isinf(numbers))
    return Values(numbers, both(is_valid, is_finite), both(is_valid, is_infinite))


def _timestamps(array: Any) -> Values:
    per_day = _PER_DAY[array.type.unit]
    usual = range(max(_DAYS.start * per_day, 1 - _LARGEST), min(_DAYS.stop * per_day, _LARGEST))
    return _within(numbers_in(array, "int64"), _is_valid(array), usual)


def _within(numbers: Array, present: Mask, usual: range) -> Values:
    """Returns the values, unless one is out of range, as an infinite date or damage would be."""

    def fit(some: Array) -> bool:
        return not len(some) or (int(some.min()) in usual and int(some.max()) in usual)

    # The rows without a value seldom hold anything odd, and leaving them out takes a copy.
    if not (fit(numbers) or (present is not True and fit(numbers[present]))):
        raise NotUnderstood
    return Values(numbers, present)


def _text(array: Any, missing: str | None) -> Values:
    if not pa.types.is_dictionary(array.type):
        array = array.dictionary_encode()
    words = array.dictionary
    if words.type not in (pa.string(), pa.large_string(), pa.string_view()) or words.null_count:
        raise NotUnderstood
    words = words.cast(pa.large_string())
    words.validate(full=True)  # DuckDB refuses text that is not UTF-8.
    positions = numbers_in(array.indices, str(array.indices.type))
    values = _within(positions, _is_valid(array), range(len(words)))._replace(words=words)
    if missing is None:
        return values
    is_missing = values.per_row(words_matching(words, missing))
    return values._replace(present=both(values.present, opposite(is_missing)))
