"""Scores of one frame, each from a check, and the scorecard of several."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any

from dqgate.api import check
from dqgate.errors import Blocked, UsageError
from dqgate.reports.model import CheckResult, plain
from dqgate.reports.scorecard import means


class QualityDimension(StrEnum):
    COMPLETENESS = "completeness"
    UNIQUENESS = "uniqueness"
    VALIDITY = "validity"
    ACCURACY = "accuracy"
    CONSISTENCY = "consistency"
    TIMELINESS = "timeliness"


@dataclass
class QualityMetric:
    """A score from 0 to 100, and whether it reaches its threshold."""

    name: str
    dimension: QualityDimension
    score: float
    threshold: float
    passed: bool
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class QualityScorecard:
    """Several metrics of one frame. It passes if it has any, and all of them pass."""

    name: str
    metrics: list[QualityMetric] = field(default_factory=list)

    @property
    def overall_score(self) -> float:
        """Returns the mean of the measured dimensions, as in a report. Without a metric, 0."""
        overall, _ = means((metric.dimension, metric.score) for metric in self.metrics)
        return float(overall or 0)

    @property
    def passed(self) -> bool:
        return bool(self.metrics) and all(metric.passed for metric in self.metrics)


def _results(
    df: Any, *checks: dict[str, Any], timezone: str = "UTC", **keywords: Any
) -> tuple[list[CheckResult], int]:
    """Runs these checks on the frame. Returns each one's result, and the number of rows."""
    named = [{"name": f"check {index}", **one} for index, one in enumerate(checks)]
    report = check(df, {"suite_version": "1", "timezone": timezone, "checks": named}, **keywords)
    if report.summary.row_count is None:
        raise Blocked(report["readable"].message, report)
    return [report[one["name"]] for one in named], report.summary.row_count


def _listed(columns: str | Iterable[str] | None) -> list[str]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str) else list(columns)


def _names(columns: str | Iterable[str]) -> list[str]:
    if not (names := _listed(columns)):
        raise UsageError("name at least one column")
    return names


def _share_metric(
    name: str, good: int, total: int, threshold: float, details: dict[str, Any]
) -> QualityMetric:
    """Returns the metric of the share `good / total`. With a total of 0, it scores 0 and fails."""
    passed = total > 0 and 100 * good >= Decimal(str(threshold)) * total
    score = 100 * good / total if total else 0.0
    return QualityMetric(name, QualityDimension(name), score, threshold, passed, details)


def calculate_completeness(
    df: Any, required_cols: Iterable[str], threshold: float = 100
) -> QualityMetric:
    """Scores the share of those columns' cells that are present. An absent column has none."""
    names = _names(required_cols)
    checks = [{"type": "not_null", "params": {"column": name}} for name in names]
    results, rows = _results(df, *checks)
    missing = {}
    absent = []
    for name, result in zip(names, results, strict=True):
        missing[name] = result.details.get("violations", rows)
        if result.outcome == "error":
            absent.append(name)
    cells = rows * len(missing)
    details = {"rows": rows, "missing": missing, "absent_columns": absent}
    return _share_metric("completeness", cells - sum(missing.values()), cells, threshold, details)


def calculate_uniqueness(df: Any, key_cols: Iterable[str], threshold: float = 100) -> QualityMetric:
    """Scores distinct keys over rows. Missing parts are equal; unreadable keys do not count."""
    [found], rows = _results(df, {"type": "unique_key", "params": {"key": _names(key_cols)}})
    repeats = found.details.get("violations")
    keys = found.details.get("evaluated", 0)
    details = {"rows": rows, "duplicates": repeats, "message": found.message}
    return _share_metric("uniqueness", keys - (repeats or 0), rows, threshold, details)


def _all_or_nothing(
    name: str, dimension: QualityDimension, found: CheckResult, **details: Any
) -> QualityMetric:
    """Returns a metric that scores 100 if the check passed, and 0 otherwise."""
    passed = found.outcome == "passed"
    details = {**details, **found.details, "message": found.message}
    return QualityMetric(name, dimension, 100.0 if passed else 0.0, 100, passed, details)


def check_freshness(
    df: Any,
    timestamp_col: str,
    max_age_hours: float | timedelta,
    *,
    now: datetime | str | None = None,
    timezone: str = "UTC",
) -> QualityMetric:
    """Scores 100 if the newest timestamp is recent enough, and 0 otherwise.

    `timezone` is that of timestamps that carry none.
    """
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
    """Scores 100 if the row count is within the bounds and `tolerance_pct` of an expected one."""
    lows = [] if min_rows is None else [Decimal(str(min_rows))]
    highs = [] if max_rows is None else [Decimal(str(max_rows))]
    if expected_count is not None:
        expected = Decimal(str(expected_count))
        room = expected * Decimal(str(tolerance_pct)) / 100
        lows.append(expected - room)
        highs.append(expected + room)
    if not lows and not highs:
        raise UsageError("give min_rows, max_rows or expected_count")
    if lows and highs and max(lows) > min(highs):
        raise UsageError(f"no count is at least {max(lows)} and at most {min(highs)}")
    params = {"min": max(lows, default=None), "max": min(highs, default=None)}
    [found], rows = _results(df, {"type": "row_count", "params": params})
    return _all_or_nothing(
        "volume", QualityDimension.COMPLETENESS, found, rows=rows, **plain(params)
    )


def compare_schemas(baseline: Any, current: Any) -> dict[str, list[Any]]:
    """Returns the columns that were added or removed, and the changes of type and constraint."""
    [found], _ = _results(current, {"type": "schema_drift"}, baseline=baseline)
    if found.outcome not in ("passed", "failed"):
        raise UsageError(f"cannot compare the schemas: {found.message}")
    return {name: value for name, value in found.details.items() if isinstance(value, list)}


def generate_scorecard(
    df: Any, name: str, required_cols: Iterable[str] = (), key_cols: Iterable[str] = ()
) -> QualityScorecard:
    """Returns the completeness of `required_cols` and the uniqueness of `key_cols`, if given."""
    metrics = []
    if required := _listed(required_cols):
        metrics.append(calculate_completeness(df, required))
    if key := _listed(key_cols):
        metrics.append(calculate_uniqueness(df, key))
    return QualityScorecard(name, metrics)


def generate_html_report(scorecard: QualityScorecard) -> str:
    """Returns the scorecard as one HTML page, which makes no outside requests."""
    from dqgate.reports.html import render_metrics

    return render_metrics(scorecard)
