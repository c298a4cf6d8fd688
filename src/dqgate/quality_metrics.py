"""For notebooks: thin functions over the same checks and statistics, on any supported frame."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any

import numpy as np

from dqgate.api import check
from dqgate.checks.drift import MOST_CODES
from dqgate.checks.drift_config import DEFAULTS
from dqgate.errors import Blocked, UsageError
from dqgate.reports.model import CheckResult, plain
from dqgate.reports.scorecard import means
from dqgate.statistics.distributions import Numbers, psi, quantile_bins
from dqgate.statistics.drift import Categories, Drift, categorical_drift, numeric_drift

__all__ = [
    "QualityDimension",
    "QualityMetric",
    "QualityScorecard",
    "calculate_completeness",
    "calculate_psi",
    "calculate_uniqueness",
    "check_freshness",
    "check_volume",
    "compare_schemas",
    "detect_categorical_drift",
    "detect_distribution_drift",
    "detect_numeric_drift",
    "generate_html_report",
    "generate_scorecard",
]

_BANDS = DEFAULTS.psi_thresholds


class QualityDimension(StrEnum):
    COMPLETENESS = "completeness"
    UNIQUENESS = "uniqueness"
    VALIDITY = "validity"
    ACCURACY = "accuracy"
    CONSISTENCY = "consistency"
    TIMELINESS = "timeliness"


@dataclass
class QualityMetric:
    name: str
    dimension: QualityDimension
    score: float
    threshold: float
    passed: bool
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class QualityScorecard:
    name: str
    metrics: list[QualityMetric] = field(default_factory=list)

    @property
    def overall_score(self) -> float:
        """The mean of the measured dimensions, as in a report. Without a metric, 0."""
        return float(means((metric.dimension, metric.score) for metric in self.metrics)[0] or 0)

    @property
    def passed(self) -> bool:
        return bool(self.metrics) and all(metric.passed for metric in self.metrics)


def _results(
    df: Any, *checks: dict[str, Any], timezone: str = "UTC", **keywords: Any
) -> tuple[list[CheckResult], int]:
    """Each check's result, and the number of rows."""
    named = [{"name": f"check {index}", **one} for index, one in enumerate(checks)]
    report = check(df, {"suite_version": "1", "timezone": timezone, "checks": named}, **keywords)
    if report.summary.row_count is None:
        raise Blocked(report["readable"].message, report)
    return [report[one["name"]] for one in named], report.summary.row_count


def _listed(columns: str | Iterable[str] | None) -> list[str]:
    return [columns] if isinstance(columns, str) else [] if columns is None else list(columns)


def _names(columns: str | Iterable[str]) -> list[str]:
    if not (names := _listed(columns)):
        raise UsageError("name at least one column")
    return names


def _share(
    name: str, good: int, total: int, threshold: float, details: dict[str, Any]
) -> QualityMetric:
    """No rows is no evidence, so it scores 0 and does not pass."""
    passed = total > 0 and 100 * good >= Decimal(str(threshold)) * total
    score = 100 * good / total if total else 0.0
    return QualityMetric(name, QualityDimension(name), score, threshold, passed, details)


def calculate_completeness(
    df: Any, required_cols: Iterable[str], threshold: float = 100
) -> QualityMetric:
    """The share of those cells that are present. An absent column has none."""
    names = _names(required_cols)
    results, rows = _results(df, *({"type": "not_null", "params": {"column": n}} for n in names))
    missing = {n: r.details.get("violations", rows) for n, r in zip(names, results, strict=True)}
    absent = [name for name, found in zip(names, results, strict=True) if found.outcome == "error"]
    cells = rows * len(missing)
    details = {"rows": rows, "missing": missing, "absent_columns": absent}
    return _share("completeness", cells - sum(missing.values()), cells, threshold, details)


def calculate_uniqueness(df: Any, key_cols: Iterable[str], threshold: float = 100) -> QualityMetric:
    """Distinct keys over rows, with missing parts equal. An unreadable key is none."""
    [found], rows = _results(df, {"type": "unique_key", "params": {"key": _names(key_cols)}})
    repeats, keys = found.details.get("violations"), found.details.get("evaluated", 0)
    details = {"rows": rows, "duplicates": repeats, "message": found.message}
    return _share("uniqueness", keys - (repeats or 0), rows, threshold, details)


def _all_or_nothing(
    name: str, dimension: QualityDimension, found: CheckResult, **details: Any
) -> QualityMetric:
    passed = found.outcome == "passed"
    details = {**details, **found.details, "message": found.message}
    return QualityMetric(name, dimension, 100.0 * passed, 100, passed, details)


def check_freshness(
    df: Any,
    timestamp_col: str,
    max_age_hours: float | timedelta,
    *,
    now: datetime | str | None = None,
    timezone: str = "UTC",
) -> QualityMetric:
    """`timezone` is that of timestamps that carry none."""
    if isinstance(max_age_hours, timedelta):
        max_age_hours = max_age_hours / timedelta(hours=1)
    params = {"column": timestamp_col, "max_age": f"{Decimal(str(max_age_hours)):f}h"}
    [found], _ = _results(df, {"type": "freshness", "params": params}, timezone=timezone, now=now)
    return _all_or_nothing("freshness", QualityDimension.TIMELINESS, found, age_hours=None)


def check_volume(
    df: Any,
    min_rows: int | None = None,
    max_rows: int | None = None,
    *,
    expected_count: float | None = None,
    tolerance_pct: float = 10,
) -> QualityMetric:
    """The row count lies within the bounds, and within `tolerance_pct` of an expected count."""
    lows, highs = ([Decimal(str(n))] if n is not None else [] for n in (min_rows, max_rows))
    if expected_count is not None:
        expected = Decimal(str(expected_count))
        room = expected * Decimal(str(tolerance_pct)) / 100
        lows, highs = [*lows, expected - room], [*highs, expected + room]
    if not lows + highs:
        raise UsageError("give min_rows, max_rows or expected_count")
    if lows and highs and max(lows) > min(highs):
        raise UsageError(f"no count is at least {max(lows)} and at most {min(highs)}")
    params = {"min": max(lows, default=None), "max": min(highs, default=None)}
    [found], rows = _results(df, {"type": "row_count", "params": params})
    return _all_or_nothing(
        "volume", QualityDimension.COMPLETENESS, found, rows=rows, **plain(params)
    )


def compare_schemas(baseline: Any, current: Any) -> dict[str, list[Any]]:
    [found], _ = _results(current, {"type": "schema_drift"}, baseline=baseline)
    if found.outcome not in ("passed", "failed"):
        raise UsageError(f"cannot compare the schemas: {found.message}")
    return {name: value for name, value in found.details.items() if isinstance(value, list)}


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


def generate_scorecard(
    df: Any, name: str, required_cols: Iterable[str] = (), key_cols: Iterable[str] = ()
) -> QualityScorecard:
    pairs = (calculate_completeness, required_cols), (calculate_uniqueness, key_cols)
    named = ((measure, _listed(columns)) for measure, columns in pairs)
    return QualityScorecard(name, [measure(df, columns) for measure, columns in named if columns])


def generate_html_report(scorecard: QualityScorecard) -> str:
    """One page, with no outside requests."""
    from dqgate.reports.html import render_metrics

    return render_metrics(scorecard)
