"""The number that a check judged, and the band or the limit that it held it against."""

import math
from decimal import Decimal
from typing import Any, NamedTuple

from dqgate.checks.bounds import Bounds
from dqgate.checks.builtin.completeness import CoverageDrop
from dqgate.checks.builtin.drift import DistributionDrift
from dqgate.checks.builtin.history import NullRateChange
from dqgate.checks.params import fraction
from dqgate.reports.model import CheckResult
from dqgate.suite.model import CheckSpec, Suite

# What the `value` of a check of these types is.
_VALUE_NAMES = {
    "coverage_drop": "Distinct values",
    "distribution_drift": "PSI",
    "monitor": "Largest departure",
    "not_empty": "Rows",
    "null_rate_change": "Rise in missing values, in points",
    "row_count": "Rows",
    "volume_change": "Rows",
}
_Band = tuple[float | None, float | None]


class Measure(NamedTuple):
    name: str
    value: float
    low: float | None = None
    high: float | None = None


def measure_of(result: CheckResult, suite: Suite | None) -> Measure | None:
    """Returns what a result has to chart. Limits that the report lacks come from `suite`."""
    details = result.details
    spec = next((one for one in suite.checks if one.name == result.name), None) if suite else None
    # With `by`, the value is only that of the first group that failed.
    is_grouped = "groups_total" in details
    if not is_grouped and (value := _number(details.get("value"))) is not None:
        band = _recorded_band(result)
        if band == (None, None) and suite and spec:
            band = _limits(spec, suite, result)
        return Measure(_VALUE_NAMES.get(result.type, "Value"), value, *band)
    if (violations := _number(details.get("violations"))) is not None:
        tolerated = _tolerated(spec, result) if spec and not is_grouped else None
        return Measure("Violations", violations, high=tolerated)
    if is_grouped:
        return Measure("Groups that failed", details["groups_failed"])
    return None


def _number(value: Any) -> float | None:
    if isinstance(value, Decimal):
        return float(value)
    return value if type(value) in (int, float) and math.isfinite(value) else None


def _recorded_band(result: CheckResult) -> _Band:
    """Returns the band that the check wrote into its result."""
    details = result.details
    if result.type == "monitor":
        return None, _number(details.get("limit"))
    if result.type == "volume_change" and details.get("trend"):
        details = details["trend"][-1]
    return _number(details.get("low")), _number(details.get("high"))


def _limits(spec: CheckSpec, suite: Suite, result: CheckResult) -> _Band:
    """Returns the lowest and the highest value that the suite lets pass."""
    params = spec.params
    if isinstance(params, Bounds):
        lows = [_number(params.min), _number(params.above)]
        highs = [_number(params.max), _number(params.below)]
        return (
            max((low for low in lows if low is not None), default=None),
            min((high for high in highs if high is not None), default=None),
        )
    if isinstance(params, CoverageDrop) and "baseline_value" in result.details:
        return math.ceil(result.details["baseline_value"] * (1 - fraction(params.max_drop))), None
    if isinstance(params, DistributionDrift):
        return None, params.max_psi or suite.drift_config.psi_thresholds.yellow
    if isinstance(params, NullRateChange):
        if params.max_increase:
            return None, float(100 * fraction(params.max_increase))
        return None, float(suite.drift_config.null_rate_thresholds.max_increase_pct)
    return None, None


def _tolerated(spec: CheckSpec, result: CheckResult) -> float | None:
    """Returns how many violations the check's tolerance allows, if it has one."""
    if isinstance(spec.tolerance, str):
        evaluated: int = result.details.get("evaluated", 0)
        return math.floor(fraction(spec.tolerance) * evaluated)
    return spec.tolerance
