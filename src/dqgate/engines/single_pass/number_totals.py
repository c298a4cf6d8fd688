"""Computes the aggregates of `checks/column_statistics.py` from the blocks of a numeric column."""

import threading
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dqgate.checks.column_statistics import LARGEST_SUMMED, MOST_DISTINCT
from dqgate.engines.single_pass.arrays import Array, NotUnderstood, Values, as_arrow, numbers_in

_FIRST_ROWS = 2 * MOST_DISTINCT  # These often show that a block has too many distinct values.
_of_thread = threading.local()


@dataclass(frozen=True)
class NumberTotals:
    """The totals of some values, of which there is at least one."""

    count: int
    zero: int
    negative: int
    whole: int
    low: float
    high: float
    mean: float
    squares: float  # the sum of the squared distances from the mean
    distinct: Array | None  # None once there are `MOST_DISTINCT`

    @classmethod
    def of(cls, values: Values, needs_distinct: bool) -> Self | None:
        """Returns the totals of one block, or None if it has no value."""
        numbers = values.where_present()
        if not len(numbers):
            return None
        low, high = float(numbers.min()), float(numbers.max())
        if max(-low, high) >= LARGEST_SUMMED:
            raise NotUnderstood
        scratch = _scratch(len(numbers))
        whole = len(numbers)
        if numbers.dtype.kind == "f":
            whole = _how_many(numbers == np.floor(numbers, out=scratch))
        mean = float(numbers.mean())
        distances = np.subtract(numbers, mean, out=scratch)
        return cls(
            count=len(numbers),
            zero=_how_many(numbers == 0) if low <= 0 <= high else 0,
            negative=_how_many(numbers < 0) if low < 0 else 0,
            whole=whole,
            low=low,
            high=high,
            mean=mean,
            squares=float(np.einsum("i,i", distances, distances)),
            distinct=_distinct(numbers) if needs_distinct else None,
        )

    def __add__(self, other: "NumberTotals") -> "NumberTotals":
        count = self.count + other.count
        shift = other.mean - self.mean
        distinct = None
        if self.distinct is not None and other.distinct is not None:
            distinct = _if_few(np.union1d(self.distinct, other.distinct))
        return NumberTotals(
            count=count,
            zero=self.zero + other.zero,
            negative=self.negative + other.negative,
            whole=self.whole + other.whole,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            mean=self.mean + shift * other.count / count,
            squares=self.squares + other.squares + shift**2 * self.count * other.count / count,
            distinct=distinct,
        )


def aggregates_of(totals: NumberTotals | None) -> dict[str, Any]:
    """Returns the value of each aggregate by its name. None stands for a column without values."""
    if totals is None:
        counts = dict.fromkeys(["count", "zero", "negative", "whole", "distinct"], 0)
        return counts | dict.fromkeys(["min", "max", "mean", "spread"])
    return {
        "count": totals.count,
        "zero": totals.zero,
        "negative": totals.negative,
        "whole": totals.whole,
        "distinct": MOST_DISTINCT if totals.distinct is None else len(totals.distinct),
        "min": totals.low,
        "max": totals.high,
        "mean": totals.mean,
        "spread": (totals.squares / totals.count) ** 0.5,
    }


def _scratch(size: int) -> Array:
    """Returns room for doubles. A thread keeps it, as new memory costs more than the arithmetic."""
    if len(getattr(_of_thread, "scratch", ())) < size:
        _of_thread.scratch = np.empty(size)
    return np.asarray(_of_thread.scratch[:size])


def _how_many(mask: Array) -> int:
    return int(np.count_nonzero(mask))


def _distinct(numbers: Array) -> Array | None:
    if len(np.unique(numbers[:_FIRST_ROWS])) >= MOST_DISTINCT:
        return None
    found = pc.unique(as_arrow(numbers, pa.from_numpy_dtype(numbers.dtype)))
    # Arrow tells 0 from -0, which NumPy and SQL do not.
    return _if_few(np.unique(numbers_in(found, numbers.dtype.name)))


def _if_few(distinct: Array) -> Array | None:
    return distinct if len(distinct) < MOST_DISTINCT else None
