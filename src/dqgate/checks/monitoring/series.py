"""A statistic of each partition, with the scale on which it varies about evenly.

The constants in this package were chosen on public data, and `benchmarks/monitoring/` tests them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dqgate.statistics.levels import Array
from dqgate.statistics.replay import Table

RISE, FALL, EITHER = 1, -1, 0
# A "flag" is 1 where its statement is true. "days" are counted from the series' `origin`.
Unit = Literal["number", "share", "flag", "days"]
_LARGEST_EXPONENT = 700  # whose `sinh` is still a finite double


@dataclass(frozen=True, kw_only=True)
class Series:
    """One statistic of the partitions, oldest first. NaN is a value that is not known."""

    column: str | None  # None for the number of rows
    statistic: str  # words such as "mean", or for a share "with a digit"
    values: Array
    unit: Unit = "number"
    origin: float = 0  # for the batch, in days since 1970
    # A number is judged by its ratio to the forecast, and by the difference where it is below this.
    linear_below: float | None = None
    noise: Array | float  # On that scale, its spread is never taken to be less than this.
    least: Array | float | None = None  # the same, where the statistic has never varied
    rows: Array | None = None  # that it was taken of, if it varies more where those are few
    allowance: float = 1  # It is above 1 for a statistic that sound data often moves far.
    direction: int = EITHER  # in which it can depart
    has_level: bool = True  # whether a lasting change becomes its new level
    examples: Sequence[str] = ()  # values of the batch that are behind it

    def scaled(self) -> Array:
        if self.unit == "share":  # On this scale, the error of sampling depends only on the rows.
            return np.asarray(2 * np.arcsin(np.sqrt(self.values)))
        if self.linear_below:
            return np.asarray(np.arcsinh(self.values / self.linear_below))
        return self.values

    def unscaled(self, point: float) -> float:
        if self.unit == "share":
            return float(np.sin(np.clip(point, 0, np.pi) / 2) ** 2)
        if self.linear_below:
            bounded = np.clip(point, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
            return float(np.nan_to_num(np.sinh(bounded) * self.linear_below))
        return float(point)

    def widening(self) -> Array | float:
        """Returns how much more than usual each value varies, for its number of rows."""
        if self.rows is None:
            return 1
        return np.asarray(np.sqrt(np.fmax(typical(self.rows) / np.fmax(self.rows, 1), 1)))


def as_table(series: Sequence[Series]) -> Table:
    """Returns the series side by side."""
    shape = (len(series[0].values), len(series))
    values, noise, least, widening = (np.empty(shape) for _ in range(4))
    for place, one in enumerate(series):
        values[:, place] = one.scaled()
        widening[:, place] = one.widening()
        # The noise of a share allows for its rows already.
        for_few_rows = 1 if one.unit == "share" else widening[:, place]
        noise[:, place] = one.noise * for_few_rows
        least[:, place] = (one.noise if one.least is None else one.least) * for_few_rows
    return Table(
        # A ratio can overflow, and is then as far out as a double can be.
        values=np.clip(values, -1e100, 1e100),
        noise=noise,
        least=least,
        widening=widening,
        allowance=np.array([one.allowance for one in series]),
        direction=np.array([one.direction for one in series]),
        has_level=np.array([one.has_level for one in series]),
    )


def share(
    column: str,
    statistic: str,
    hits: Array,
    rows: Array,
    *,
    allowance: float = 1,
    tolerates_strays: bool = False,
    is_text_shape: bool = False,
) -> Series:
    """Returns the series of a share of rows.

    Where the share has always been 0, one row departs, or about three with `tolerates_strays`.
    In a large batch it takes about 1 row in 10,000, or 1 in 1,000 with `is_text_shape`.
    """
    rows = np.where(rows > 0, rows, np.nan)
    sampling = 1 / np.sqrt(rows)
    smallest = 0.015 if is_text_shape else 0.005
    return Series(
        column=column,
        statistic=statistic,
        values=hits / rows,
        unit="share",
        noise=np.maximum(sampling, smallest),
        least=np.maximum((0.45 if tolerates_strays else 0.3) * sampling, smallest),
        rows=rows,
        allowance=allowance,
    )


def count(column: str | None, statistic: str, values: Array, rows: Array | None = None) -> Series:
    """Returns the series of a count, of which one more or less is usual unless it never varied."""
    usual = max(typical(values), 1)
    return Series(
        column=column,
        statistic=statistic,
        values=values,
        linear_below=1,
        noise=max(0.01, 1 / usual),
        least=max(0.005, 0.2 / np.hypot(usual, 1)),
        rows=rows,
        allowance=1 if column is None else 1.1,
    )


def amount(
    column: str,
    statistic: str,
    values: Array,
    rows: Array,
    *,
    linear_below: float,
    noise: float,
    least: float | None = None,
    allowance: float = 1,
    direction: int = EITHER,
) -> Series:
    """Returns the series of an amount. Its `noise` and `least` are given in its own unit."""
    slope = 1 / np.hypot(typical(np.abs(values)), linear_below)
    return Series(
        column=column,
        statistic=statistic,
        values=values,
        linear_below=linear_below,
        noise=noise * slope,
        least=(least or noise) * slope,
        rows=rows,
        allowance=allowance,
        direction=direction,
    )


def flag(column: str, statement: str, is_true: Sequence[bool | None] | Array) -> Series:
    """Returns the series of a statement, which departs if it is true and has never been."""
    values = np.array(is_true, dtype=float)
    return Series(
        column=column,
        statistic=statement,
        values=values,
        unit="flag",
        noise=0.3,
        least=0.001,
        direction=RISE,
    )


def typical(values: Array) -> float:
    """Returns the median of the earlier values that are known, or else 0."""
    known = values[:-1][np.isfinite(values[:-1])]
    return float(np.median(known)) if len(known) else 0.0
