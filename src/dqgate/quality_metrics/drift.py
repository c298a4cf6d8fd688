"""Drift between two series, on every value and not on summaries."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from dqgate.characters import quoted
from dqgate.checks.builtin.drift import MOST_CODES
from dqgate.checks.drift_config import DEFAULTS
from dqgate.errors import UsageError
from dqgate.quality_metrics.series import (
    is_quantity,
    present_categories,
    present_numbers,
    present_values,
)
from dqgate.statistics.distributions import Numbers, psi, quantile_bins
from dqgate.statistics.drift import Categories, Drift, categorical_drift, numeric_drift

_BANDS = DEFAULTS.psi_thresholds


def _valid_significance(significance: float) -> float:
    if not 0 < significance < 1:
        raise UsageError(f"significance is a share such as 0.05, not {significance}")
    return significance


def _without_values(baseline: Sequence[Any], current: Sequence[Any], test: str) -> Drift | None:
    """Returns the result where a side has no values, and None where both have some.

    As in the check, losing every value is drift, and having had none is not.
    """
    if len(baseline) and len(current):
        return None
    return Drift(len(baseline) > 0, test, float("nan"), float("nan"), float("nan"), [])


def calculate_psi(baseline: Any, current: Any, bins: int = 10) -> float:
    """Returns the population stability index, or NaN where a side has no values.

    The bins hold equal shares of the baseline, and the outer ones are open-ended.
    """
    before = present_numbers(baseline)
    now = present_numbers(current)
    if not isinstance(bins, int | np.integer) or bins < 2:
        raise UsageError("bins is how many bins to use: at least 2")
    if not (len(before) and len(now)):
        return float("nan")
    return psi(quantile_bins(Numbers.of_values(before), Numbers.of_values(now), bins))


def detect_numeric_drift(
    baseline: Any, current: Any, significance: float = 0.05, *, max_psi: float = _BANDS.green
) -> dict[str, Any]:
    """Compares two series of numbers, by Kolmogorov-Smirnov and the PSI."""
    before = present_numbers(baseline)
    now = present_numbers(current)
    drift = _without_values(before, now, "ks") or numeric_drift(
        Numbers.of_values(before),
        Numbers.of_values(now),
        _valid_significance(significance),
        max_psi,
    )
    return {
        "ks_statistic": drift.statistic,
        "ks_pvalue": drift.p_value,
        "psi": drift.psi,
        "psi_alert": _BANDS.band(drift.psi) if drift.bins else None,
        "drifted": drift.drifted,
    }


def detect_categorical_drift(
    baseline: Any, current: Any, significance: float = 0.05, *, max_psi: float = _BANDS.green
) -> dict[str, Any]:
    """Compares two series of categories, by chi-square and the PSI."""
    before = present_categories(baseline)
    now = present_categories(current)
    drift = _without_values(before, now, "chi2") or categorical_drift(
        Categories(Counter(before)),
        Categories(Counter(now)),
        _valid_significance(significance),
        max_psi,
    )
    return {
        "chi2_statistic": drift.statistic,
        "chi2_pvalue": drift.p_value,
        "psi": drift.psi,
        "new_categories": drift.facts.get("new_categories", list(dict.fromkeys(now))),
        "missing_categories": drift.facts.get("missing_categories", list(dict.fromkeys(before))),
        "drifted": drift.drifted,
    }


def detect_distribution_drift(
    baseline: Any, current: Any, significance: float = 0.05, *, max_psi: float = _BANDS.green
) -> dict[str, Any]:
    """Compares two series: by Kolmogorov-Smirnov if both are numbers, else by chi-square."""
    before = present_values(baseline)
    now = present_values(current)
    lists = [side for side in (before, now) if isinstance(side, list)]
    values = {value for side in lists for value in side}
    not_numbers = [value for value in values if not is_quantity(value)]
    if not_numbers and len(values) - len(not_numbers) > MOST_CODES:
        example = not_numbers[0]
        shown = quoted(example) if isinstance(example, str) else repr(example)
        raise UsageError(f"the numbers are mixed with other values, such as {shown}")
    if lists:
        test = "chi2"
        found = detect_categorical_drift(before, now, significance, max_psi=max_psi)
    else:
        test = "ks"
        found = detect_numeric_drift(before, now, significance, max_psi=max_psi)
    return {"test": test, "p_value": found[f"{test}_pvalue"], **found}
