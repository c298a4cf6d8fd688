"""Decides whether a column has drifted: the difference must be both significant and large."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dqgate.statistics.distributions import (
    Bin,
    Numbers,
    beyond_range,
    category_bins,
    chi_square,
    kolmogorov_smirnov,
    psi,
    quantile_bins,
)

OTHER = "(other)"
LEAST_SHARE_BEYOND = 0.1  # of values outside the baseline's range, to be drift by itself


@dataclass(frozen=True)
class Categories:
    """The number of rows of each category."""

    counts: Mapping[Any, int]
    others: int = 0  # rows whose categories were too many to keep

    @property
    def size(self) -> int:
        return self.others + sum(self.counts.values())


@dataclass(frozen=True)
class Drift:
    """The result of comparing a column with its baseline."""

    drifted: bool
    test: str  # "ks" or "chi2"
    statistic: float
    p_value: float
    psi: float
    bins: list[Bin]
    facts: dict[str, Any] = field(default_factory=dict)  # further details for the report


def numeric_drift(
    baseline: Numbers, current: Numbers, significance: float, max_psi: float
) -> Drift:
    """Compares two summaries of numbers, by Kolmogorov-Smirnov and the PSI."""
    test = kolmogorov_smirnov(baseline, current)
    bins = quantile_bins(baseline, current)
    size = psi(bins)
    # An open-ended bin cannot tell a value just past the baseline's from one a million times it.
    beyond = beyond_range(baseline, current)
    left_the_range = beyond.p_value < significance and beyond.statistic >= LEAST_SHARE_BEYOND
    drifted = left_the_range or (test.p_value < significance and size > max_psi)
    facts = {"outside_range": beyond.statistic, "share_error": baseline.error + current.error}
    return Drift(drifted, "ks", test.statistic, test.p_value, size, bins, facts)


def categorical_drift(
    baseline: Categories, current: Categories, significance: float, max_psi: float
) -> Drift:
    """Compares two counts of categories, by chi-square and the PSI."""
    before = _comparable(baseline, current)
    now = _comparable(current, baseline)
    test = chi_square(before, now)
    bins = category_bins(before, now)
    size = psi(bins)
    facts = {
        "new_categories": [] if baseline.others else _only_in(current, baseline),
        "missing_categories": [] if current.others else _only_in(baseline, current),
    }
    drifted = test.p_value < significance and size > max_psi
    return Drift(drifted, "chi2", test.statistic, test.p_value, size, bins, facts)


def _only_in(one: Categories, other: Categories) -> list[Any]:
    """Returns the categories that only `one` has, the most common first."""
    names = one.counts.keys() - other.counts.keys()
    return sorted(names, key=lambda name: (-one.counts[name], str(name)))


def _comparable(one: Categories, other: Categories) -> dict[Any, float]:
    """Returns the counts of `one`, with estimates for the categories that only `other` kept.

    Such a category may be among the `others` of `one`. It gets the share that it has on the other
    side, as far as the counts allow, so that a cut-off list does not look like drift.
    """
    counts: dict[Any, float] = dict(one.counts)
    if not one.others:
        return counts
    scale = one.size / other.size
    rarest_kept = min(one.counts.values())  # no category that was cut off is more common
    estimates = {
        name: min(count * scale, rarest_kept)
        for name, count in other.counts.items()
        if name not in one.counts
    }
    estimated = sum(estimates.values())
    shrink = min(one.others / (estimated or 1), 1)  # together they must fit into `others`
    counts |= {name: count * shrink for name, count in estimates.items()}
    counts[OTHER] = counts.get(OTHER, 0) + max(one.others - shrink * estimated, 0)
    return counts
