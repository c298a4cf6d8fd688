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
    """A summary of numbers: ordered ranges that do not overlap, each with its exact count.

    A single value is a range too, whose low equals its high.
    """

    lows: Any  # NumPy arrays, with an item for each range
    highs: Any
    counts: Any

    @classmethod
    def of_ranges(cls, ranges: Sequence[Sequence[float]]) -> Self:
        """Returns the summary of rows that each hold a low, a high and a count."""
        return cls(*np.array(ranges, dtype=float).reshape(-1, 3).T)

    @classmethod
    def of_values(cls, values: Any) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct, distinct, counts.astype(float))

    @cached_property
    def _cumulative(self) -> Any:
        """Returns the number of values before each range and, last, of all values."""
        return np.concatenate([[0], np.cumsum(self.counts)])

    @property
    def size(self) -> int:
        return int(self._cumulative[-1])

    @property
    def error(self) -> float:
        """Returns the most by which a share that is read off the summary can be wrong."""
        return float(self.counts[self.lows < self.highs].max(initial=0)) / self.size

    def share_up_to(self, points: Any, included: bool = True) -> Any:
        """Returns the share of the values up to each point, or below it if not `included`.

        Within a range, values are taken to be evenly spread.
        """
        whole = np.searchsorted(self.highs, points, side="right" if included else "left")
        at = np.minimum(whole, len(self.counts) - 1)
        # All values are halved, so that no difference overflows.
        low = self.lows[at] / 2
        width = self.highs[at] / 2 - low
        inside = np.clip((points / 2 - low) / np.where(width > 0, width, np.inf), 0, 1)
        partial = np.where(whole < len(self.counts), inside * self.counts[at], 0)
        return (self._cumulative[whole] + partial) / self.size

    def quantile(self, share: float) -> float:
        """Returns the value below which this share of the values lies."""
        at = min(
            int(np.searchsorted(self._cumulative[1:], share * self.size)), len(self.counts) - 1
        )
        part = (share * self.size - self._cumulative[at]) / self.counts[at]
        low = self.lows[at]
        high = self.highs[at]
        return float(low if low == high else low * (1 - part) + high * part)


class TestResult(NamedTuple):
    statistic: float
    p_value: float


def kolmogorov_smirnov(baseline: Numbers, current: Numbers) -> TestResult:
    """Returns the two-sample Kolmogorov-Smirnov test.

    The p-value is exact for small summaries of single values. Otherwise it is asymptotic, and
    allows for the summaries' error.
    """
    points = np.concatenate([baseline.lows, baseline.highs, current.lows, current.highs])
    distance = 0.0
    for included in (True, False):
        gaps = baseline.share_up_to(points, included) - current.share_up_to(points, included)
        distance = max(distance, float(np.abs(gaps).max()))
    is_exact = baseline.error == 0 and current.error == 0
    if is_exact and max(baseline.size, current.size) <= _MOST_FOR_EXACT_P:
        from scipy.stats import ks_2samp

        # SciPy warns where it falls back on the asymptotic p-value.
        with warnings.catch_warnings(action="ignore"):
            samples = (
                np.repeat(side.lows, side.counts.astype(int)) for side in (baseline, current)
            )
            return TestResult(distance, float(ks_2samp(*samples).pvalue))
    certain = max(distance - baseline.error - current.error, 0)
    size = baseline.size * current.size / (baseline.size + current.size)
    return TestResult(distance, float(kolmogorov(math.sqrt(size) * certain)))


class Bin(NamedTuple):
    label: str
    baseline: float  # the share of the baseline's values that fall into it
    current: float


class _Cut(NamedTuple):
    """The upper edge of a bin."""

    value: float
    included: bool  # whether the value itself is in the bin


def quantile_bins(baseline: Numbers, current: Numbers, bins: int = 10) -> list[Bin]:
    """Returns bins that hold equal shares of the baseline, without the empty ones.

    The outer bins are open-ended, so no current value is left out.
    """
    cuts = _quantile_cuts(baseline, bins)
    labels = map(_label, [None, *cuts], [*cuts, None])
    found = map(Bin, labels, _shares_between(baseline, cuts), _shares_between(current, cuts))
    return [one for one in found if one.baseline > 1e-12 or one.current > 1e-12]


def _quantile_cuts(baseline: Numbers, bins: int) -> list[_Cut]:
    # Where most rows are 0, equal shares would leave all the other values in one bin. So a range
    # with more than half of the rows weighs only as much as one bin.
    weights = np.where(baseline.counts > baseline.size / 2, baseline.size / bins, baseline.counts)
    ranks = np.arange(1, bins) * weights.sum() / bins
    cuts = []
    for at in np.unique(np.searchsorted(np.cumsum(weights), ranks)):
        value = float(baseline.highs[at])
        # A value that fills a bin alone gets its own, or a move below a constant would not show.
        if baseline.lows[at] == value and baseline.counts[at] > baseline.size / bins:
            cuts.append(_Cut(value, included=False))
        cuts.append(_Cut(value, included=True))
    return cuts


def _shares_between(numbers: Numbers, cuts: list[_Cut]) -> list[float]:
    """Returns the share of the values in each bin, from below the first cut to above the last."""
    up_to = [numbers.share_up_to(np.array([cut.value]), cut.included)[0] for cut in cuts]
    return [float(share) for share in np.diff([0, *up_to, 1])]


def _label(start: _Cut | None, end: _Cut | None) -> str:
    if start is None:
        if end is None:
            return "all"
        return f"{'up to' if end.included else 'below'} {short(end.value)}"
    if end is None:
        return f"above {short(start.value)}"
    if start.value == end.value:
        return short(end.value)
    return f"{short(start.value)} to {short(end.value)}"


def psi(bins: Sequence[Bin]) -> float:
    """Returns the population stability index."""
    shares = [(max(one.baseline, _EMPTY_SHARE), max(one.current, _EMPTY_SHARE)) for one in bins]
    return sum((now - before) * math.log(now / before) for before, now in shares)


def beyond_range(baseline: Numbers, current: Numbers) -> TestResult:
    """Returns the share of current values outside the baseline's range, and its p-value."""
    below = float(current.share_up_to(baseline.lows[:1], included=False)[0])
    above = 1 - float(current.share_up_to(baseline.highs[-1:])[0])
    total = baseline.size + current.size
    count = round(max(below, above) * current.size)
    # The chance that the `count` most extreme of all the values are current ones, at either end.
    log_ways = math.lgamma(current.size + 1) - math.lgamma(current.size - count + 1)
    log_all_ways = math.lgamma(total + 1) - math.lgamma(total - count + 1)
    return TestResult(below + above, min(2 * math.exp(log_ways - log_all_ways), 1.0))


def category_bins(baseline: Mapping[Any, float], current: Mapping[Any, float]) -> list[Bin]:
    """Returns a bin for each category that either side counts."""
    before = sum(baseline.values())
    now = sum(current.values())
    names = dict.fromkeys([*baseline, *current])
    return [
        Bin(str(name), baseline.get(name, 0) / before, current.get(name, 0) / now) for name in names
    ]


def chi_square(baseline: Mapping[Any, float], current: Mapping[Any, float]) -> TestResult:
    """Returns the chi-square test on these counts, without Yates' correction.

    Categories that are too rare for the test are pooled.
    """
    names = dict.fromkeys([*baseline, *current])
    table = np.array([[side.get(name, 0) for name in names] for side in (baseline, current)], float)
    # A category is rare where its expected count on the smaller side is too low.
    rare = table.sum(0) * table.sum(1).min() / table.sum() < _FEWEST_EXPECTED
    if rare.sum() > 1 and not rare.all():
        table = np.column_stack([table[:, ~rare], table[:, rare].sum(1)])
    table = table[:, table.sum(0) > 0]
    if table.shape[1] < 2:
        return TestResult(0.0, 1.0)
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    statistic = float(((table - expected) ** 2 / expected).sum())
    return TestResult(statistic, float(chdtrc(table.shape[1] - 1, statistic)))
