"""Drift is a difference that is both significant and large. Neither is enough alone."""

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
    counts: Mapping[Any, int]
    others: int = 0  # rows whose categories were too many to keep

    @property
    def size(self) -> int:
        return self.others + sum(self.counts.values())


@dataclass(frozen=True)
class Drift:
    drifted: bool
    test: str
    statistic: float
    p_value: float
    psi: float
    bins: list[Bin]
    facts: dict[str, Any] = field(default_factory=dict)


def numeric_drift(
    baseline: Numbers, current: Numbers, significance: float, max_psi: float
) -> Drift:
    test, bins = kolmogorov_smirnov(baseline, current), quantile_bins(baseline, current)
    size, beyond = psi(bins), beyond_range(baseline, current)
    # An open-ended bin cannot tell a value just past the baseline's from one a million times it.
    escaped = beyond.p_value < significance and beyond.statistic >= LEAST_SHARE_BEYOND
    facts = {"outside_range": beyond.statistic, "share_error": baseline.error + current.error}
    drifted = escaped or (test.p_value < significance and size > max_psi)
    return Drift(drifted, "ks", *test, size, bins, facts)


def categorical_drift(
    baseline: Categories, current: Categories, significance: float, max_psi: float
) -> Drift:
    before, now = _comparable(baseline, current), _comparable(current, baseline)
    test, bins = chi_square(before, now), category_bins(before, now)
    size = psi(bins)
    facts = {
        "new_categories": [] if baseline.others else _only_in(current, baseline),
        "missing_categories": [] if current.others else _only_in(baseline, current),
    }
    return Drift(test.p_value < significance and size > max_psi, "chi2", *test, size, bins, facts)


def _only_in(one: Categories, other: Categories) -> list[Any]:
    """The most common first."""
    return sorted(one.counts.keys() - other.counts.keys(), key=lambda n: (-one.counts[n], str(n)))


def _comparable(one: Categories, other: Categories) -> dict[Any, float]:
    """A category that may lie among the rest is given as like a share as the counts allow."""
    known: dict[Any, float] = dict(one.counts)
    if not one.others:
        return known
    scale, most = one.size / other.size, min(one.counts.values())
    hidden = {n: min(c * scale, most) for n, c in other.counts.items() if n not in one.counts}
    room = min(one.others / (sum(hidden.values()) or 1), 1)
    known |= {name: count * room for name, count in hidden.items()}
    known[OTHER] = known.get(OTHER, 0) + max(one.others - room * sum(hidden.values()), 0)
    return known
