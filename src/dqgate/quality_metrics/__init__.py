"""For notebooks: thin functions over the same checks and statistics, on any supported frame."""

from dqgate.quality_metrics.drift import (
    calculate_psi,
    detect_categorical_drift,
    detect_distribution_drift,
    detect_numeric_drift,
)
from dqgate.quality_metrics.scores import (
    QualityDimension,
    QualityMetric,
    QualityScorecard,
    calculate_completeness,
    calculate_uniqueness,
    check_freshness,
    check_volume,
    compare_schemas,
    generate_html_report,
    generate_scorecard,
)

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
