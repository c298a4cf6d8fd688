"""Drift between two series, on every value and not on summaries."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from dqgate.checks.builtin.drift import MOST_CODES
from dqgate.checks.drift_config import DEFAULTS
from dqgate.errors import UsageError
from dqgate.statistics.distributions import Numbers, psi, quantile_bins
from dqgate.statistics.drift import Categories, Drift, categorical_drift, numeric_drift

_BANDS = DEFAULTS.psi_thresholds


def _present(series: Any) -> Any:
    """The values that are not missing: an array of floats where all are numbers, else a list."""
    if hasattr(series, "dropna"):
        series = series.dropna()
    is_category = str(getattr(series, "dtype", "")) == "category"
    values = np.asarray(series) if hasattr(series, "__array__") else np.array(list(series), object)
    if values.ndim != 1:
        raise UsageError("give one column of values on each side")
    if values.dtype.kind in "Mm":
        values = (values - np.zeros(1, values.dtype)) / np.timedelta64(1, "s")
    if values.dtype.kind not in "iuf" or is_category:
        kept = [v for v in values.tolist() if not _is_missing(v)]
        if is_category or not all(map(_is_quantity, kept)):
            return kept
        values = np.array([v.timestamp() if isinstance(v, datetime) else v for v in kept], float)
    return np.nan_to_num(values[~np.isnan(values)])  # infinity counts, as the largest number


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or str(value) in ("nan", "NaN", "<NA>", "NaT")


def _is_quantity(value: Any) -> bool:
    kinds = int | float | Decimal | np.number | datetime
    return isinstance(value, kinds) and not isinstance(value, bool)


def _chance(significance: float) -> float:
    if not 0 < significance < 1:
        raise UsageError(f"significance is a share such as 0.05, not {significance}")
    return significance


def _numbers(series: Any) -> Any:
    if isinstance(values := _present(series), list):
        raise UsageError("these values are not all numbers; use detect_categorical_drift")
    return values


def _without_values(baseline: Sequence[Any], current: Sequence[Any], test: str) -> Drift | None:
    """As in the check: losing every value is drift, and having had none is not."""
    if len(baseline) and len(current):
        return None
    return Drift(len(baseline) > 0, test, float("nan"), float("nan"), float("nan"), [])


def calculate_psi(baseline: Any, current: Any, bins: int = 10) -> float:
    """Over equal shares of the baseline, with open outer bins. NaN where a side has no values."""
    before, now = _numbers(baseline), _numbers(current)
    if not isinstance(bins, int | np.integer) or bins < 2:
        raise UsageError("bins is how many bins to use: at least 2")
    if not (len(before) and len(now)):
        return float("nan")
    return psi(quantile_bins(Numbers.of_values(before), Numbers.of_values(now), bins))


def detect_numeric_drift(
    baseline: Any, current: Any, significance: float = 0.05, *, max_psi: float = _BANDS.green
) -> dict[str, Any]:
    before, now = _numbers(baseline), _numbers(current)
    drift = _without_values(before, now, "ks") or numeric_drift(
        Numbers.of_values(before), Numbers.of_values(now), _chance(significance), max_psi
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
    before, now = (
        v if isinstance(v, list) else v.tolist() for v in map(_present, (baseline, current))
    )
    drift = _without_values(before, now, "chi2") or categorical_drift(
        Categories(Counter(before)), Categories(Counter(now)), _chance(significance), max_psi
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
    """By Kolmogorov-Smirnov where both series are numbers, else by chi-square."""
    before, now = _present(baseline), _present(current)
    lists = [side for side in (before, now) if isinstance(side, list)]
    values = {value for side in lists for value in side}
    strays = [value for value in values if not _is_quantity(value)]
    if strays and len(values) - len(strays) > MOST_CODES:
        raise UsageError(f"the numbers are mixed with other values, such as {strays[0]!r}")
    if lists:
        found, test = detect_categorical_drift(before, now, significance, max_psi=max_psi), "chi2"
    else:
        found, test = detect_numeric_drift(before, now, significance, max_psi=max_psi), "ks"
    return {"test": test, "p_value": found[f"{test}_pvalue"], **found}
