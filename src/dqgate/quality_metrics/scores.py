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
