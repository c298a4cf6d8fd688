"""Scores from 0 to 100 for people to read. They never decide a verdict."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, get_args

from dqgate.checks.base import Dimension

if TYPE_CHECKING:
    from dqgate.reports.model import CheckResult

DIMENSIONS: tuple[str, ...] = get_args(Dimension)


def check_score(check: "CheckResult") -> Fraction | None:
    """The share of evaluated rows without a violation; else all or nothing. None if skipped."""
    if check.outcome == "skipped":
        return None
    violations, evaluated = (check.details.get(name) for name in ("violations", "evaluated"))
    if violations and evaluated:
        return 100 * max(1 - Fraction(violations, evaluated), Fraction())
    return Fraction(100 * check.passed)


def shown(score: Fraction | float) -> float:
    """Rounded down to a tenth, so that only a perfect score is 100."""
    return math.floor(Fraction(str(score)) * 10) / 10


def means(scores: Iterable[tuple[str | None, Any]]) -> tuple[Any, dict[str, Any]]:
    """The overall score and each dimension's. Every measured dimension weighs the same."""
    measured = [(name, score) for name, score in scores if score is not None]
    dimensions = {name: _mean([s for n, s in measured if n == name]) for name in DIMENSIONS}
    return _mean([score for score in dimensions.values() if score is not None]), dimensions


def _mean(scores: Sequence[Any]) -> Any:
    return sum(scores) / len(scores) if scores else None


def scorecard(checks: Iterable["CheckResult"]) -> dict[str, float | None]:
    """`overall` and the six dimensions. None is "not measured"."""
    overall, dimensions = means((check.dimension, check_score(check)) for check in checks)
    scores = {"overall": overall, **dimensions}
    return {name: None if score is None else shown(score) for name, score in scores.items()}
