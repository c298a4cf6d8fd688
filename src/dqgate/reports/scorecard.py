"""Scores from 0 to 100 for people to read. They never decide a verdict."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, get_args

from dqgate.checks.base import Dimension
from dqgate.reports.content import CheckResult

DIMENSIONS: tuple[str, ...] = get_args(Dimension)


def check_score(check: CheckResult) -> Fraction | None:
    """Returns the per cent of evaluated rows without a violation, or None for a skipped check.

    A check that counts no rows scores 100 or 0.
    """
    if check.outcome == "skipped":
        return None
    violations = check.details.get("violations")
    evaluated = check.details.get("evaluated")
    if violations and evaluated:
        return 100 * max(1 - Fraction(violations, evaluated), Fraction())
    return Fraction(100 if check.passed else 0)


def shown(score: Fraction | float) -> float:
    """Returns the score rounded down to a tenth, so that only a perfect one shows as 100."""
    return math.floor(Fraction(str(score)) * 10) / 10


def means(scores: Iterable[tuple[str | None, Any]]) -> tuple[Any, dict[str, Any]]:
    """Returns the overall score and each dimension's, from pairs of a dimension and a score.

    Every measured dimension weighs the same.
    """
    measured = [(name, score) for name, score in scores if score is not None]
    dimensions = {
        dimension: _mean([score for name, score in measured if name == dimension])
        for dimension in DIMENSIONS
    }
    return _mean([score for score in dimensions.values() if score is not None]), dimensions


def _mean(scores: Sequence[Any]) -> Any:
    return sum(scores) / len(scores) if scores else None


def scorecard(checks: Iterable[CheckResult]) -> dict[str, float | None]:
    """Returns the scores of `overall` and the six dimensions. None means "not measured"."""
    overall, dimensions = means((check.dimension, check_score(check)) for check in checks)
    scores = {"overall": overall, **dimensions}
    return {name: None if score is None else shown(score) for name, score in scores.items()}
