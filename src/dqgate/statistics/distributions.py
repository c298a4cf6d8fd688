"""How far apart two distributions are, and whether chance could explain it."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtrc, kolmogorov

from dqgate.wording import short

_EMPTY_SHARE = 1e-4  # stands in for an empty bin, whose logarithm would be infinite
_MOST_FOR_EXACT_P = 10_000  # values a side, as in SciPy
_FEWEST_EXPECTED = 5  # in a cell of a chi-square test


@dataclass(frozen=True)
class Numbers:
    """Ordered ranges that do not overlap, each with its exact count. One value is a range too."""

    lows: Any
    highs: Any
    counts: Any

    @classmethod
    def of_ranges(cls, ranges: Sequence[Sequence[float]]) -> Self:
        return cls(*np.array(ranges, dtype=float).reshape(-1, 3).T)

    @classmethod
    def of_values(cls, values: Any) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct, distinct, counts.astype(float))

    @cached_property
    def _before(self) -> Any:
        return np.concatenate([[0], np.cumsum(self.counts)])

    @property
    def size(self) -> int:
        return int(self._before[-1])

    @property
    def error(self) -> float:
        """The most by which a share that is read off it can be wrong."""
        return float(self.counts[self.lows < self.highs].max(initial=0)) / self.size

    def share_up_to(self, points: Any, included: bool = True) -> Any:
        """Within a range, values are taken to be evenly spread."""
        whole = np.searchsorted(self.highs, points, side="right" if included else "left")
        at = np.minimum(whole, len(self.counts) - 1)
        low = self.lows[at] / 2  # halves, so that no difference overflows
        width = self.highs[at] / 2 - low
        inside = np.clip((points / 2 - low) / np.where(width > 0, width, np.inf), 0, 1)
        partial = np.where(whole < len(self.counts), inside * self.counts[at], 0)
        return (self._before[whole] + partial) / self.size

    def quantile(self, share: float) -> float:
        at = min(int(np.searchsorted(self._before[1:], share * self.size)), len(self.counts) - 1)
        part = (share * self.size - self._before[at]) / self.counts[at]
        low, high = self.lows[at], self.highs[at]
        return float(low if low == high else low * (1 - part) + high * part)


class Test(NamedTuple):
    statistic: float
    p_value: float


def kolmogorov_smirnov(baseline: Numbers, current: Numbers) -> Test:
    """Beyond small, exact summaries the p-value is asymptotic, and allows for their error."""
    points = np.concatenate([baseline.lows, baseline.highs, current.lows, current.highs])
    distance = max(
        float(np.abs(baseline.share_up_to(points, side) - current.share_up_to(points, side)).max())
        for side in (True, False)
    )
    if not baseline.error + current.error and max(baseline.size, current.size) <= _MOST_FOR_EXACT_P:
        from scipy.stats import ks_2samp

        with warnings.catch_warnings(action="ignore"):  # where it falls back on the asymptote
            samples = (
                np.repeat(side.lows, side.counts.astype(int)) for side in (baseline, current)
            )
            return Test(distance, float(ks_2samp(*samples).pvalue))
    certain = max(distance - baseline.error - current.error, 0)
    size = baseline.size * current.size / (baseline.size + current.size)
    return Test(distance, float(kolmogorov(math.sqrt(size) * certain)))


class Bin(NamedTuple):
    label: str
    baseline: float  # shares
    current: float


def quantile_bins(baseline: Numbers, current: Numbers, bins: int = 10) -> list[Bin]:
    """Equal shares of the baseline. The outer bins are open-ended, so nothing is left out."""
    # Where most rows are 0, equal shares would leave all the other values in one bin.
    weights = np.where(baseline.counts > baseline.size / 2, baseline.size / bins, baseline.counts)
    ranks = np.arange(1, bins) * weights.sum() / bins
    cuts: list[tuple[float, bool]] = []
    for at in np.unique(np.searchsorted(np.cumsum(weights), ranks)):
        # A value that fills a bin alone gets its own, or a move below a constant would not show.
        alone = (
            baseline.lows[at] == baseline.highs[at] and baseline.counts[at] > baseline.size / bins
        )
        cuts += [(float(baseline.highs[at]), included) for included in (False, True)[not alone :]]
    shares = [
        np.diff([0, *(side.share_up_to(np.array([x]), included)[0] for x, included in cuts), 1])
        for side in (baseline, current)
    ]
    labels = map(_label, [None, *cuts], [*cuts, None])
    found = map(Bin, labels, *(side.tolist() for side in shares))
    return [one for one in found if one.baseline > 1e-12 or one.current > 1e-12]


def _label(start: tuple[float, bool] | None, end: tuple[float, bool] | None) -> str:
    if start is None:
        return "all" if end is None else f"{'up to' if end[1] else 'below'} {short(end[0])}"
    if end is None:
        return f"above {short(start[0])}"
    return short(end[0]) if start[0] == end[0] else f"{short(start[0])} to {short(end[0])}"


def psi(bins: Sequence[Bin]) -> float:
    shares = ((max(b.baseline, _EMPTY_SHARE), max(b.current, _EMPTY_SHARE)) for b in bins)
    return sum((now - before) * math.log(now / before) for before, now in shares)


def beyond_range(baseline: Numbers, current: Numbers) -> Test:
    """The share of current values outside the baseline's range, and the chance of as many."""
    below = float(current.share_up_to(baseline.lows[:1], included=False)[0])
    above = 1 - float(current.share_up_to(baseline.highs[-1:])[0])
    total, count = baseline.size + current.size, round(max(below, above) * current.size)
    # The chance that the `count` most extreme of all the values are current ones, at either end.
    ways = math.lgamma(current.size + 1) - math.lgamma(current.size - count + 1)
    every = math.lgamma(total + 1) - math.lgamma(total - count + 1)
    return Test(below + above, min(2 * math.exp(ways - every), 1.0))


def category_bins(baseline: Mapping[Any, float], current: Mapping[Any, float]) -> list[Bin]:
    before, now = sum(baseline.values()), sum(current.values())
    names = dict.fromkeys([*baseline, *current])
    return [Bin(str(n), baseline.get(n, 0) / before, current.get(n, 0) / now) for n in names]


def chi_square(baseline: Mapping[Any, float], current: Mapping[Any, float]) -> Test:
    """On counts, without Yates' correction. Categories too rare for the test are pooled."""
    names = dict.fromkeys([*baseline, *current])
    table = np.array([[side.get(name, 0) for name in names] for side in (baseline, current)], float)
    rare = table.sum(0) * table.sum(1).min() / table.sum() < _FEWEST_EXPECTED
    if rare.sum() > 1 and not rare.all():
        table = np.column_stack([table[:, ~rare], table[:, rare].sum(1)])
    table = table[:, table.sum(0) > 0]
    if table.shape[1] < 2:
        return Test(0.0, 1.0)
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    statistic = float(((table - expected) ** 2 / expected).sum())
    return Test(statistic, float(chdtrc(table.shape[1] - 1, statistic)))
