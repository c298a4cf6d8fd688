"""Predicts the band in which a series' next value should lie, from its trend and weekdays.

The model is a linear regression, on the values or on their logarithms. Points that raised an alarm
and other outliers are left out of the fit. In the names below, `design` is the regression's design
matrix, with a row for each day, and `usable` marks the points that the fit may learn from.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

FEWEST = 10  # points without an alarm, below which there is no band
_FEWEST_FOR_WEEKDAYS = 14
_NEW_NORMAL = 14  # alarms in a row, after which the series starts afresh
_NEW_WEEKDAY = 4  # alarms in a row on one weekday
_OUTLIER_CHANCE = 1e-6  # that a normal value lies as far out as an outlier
_MAD_TO_SIGMA = 1.4826  # the standard deviation of a normal distribution, in median errors
LARGEST_EXPONENT = 700  # whose `exp` is still a finite double


class Point(NamedTuple):
    day: date
    value: float
    alarmed: bool  # whether the check failed on that day


class Band(NamedTuple):
    low: float
    expected: float
    high: float


@dataclass(frozen=True)
class _Fit:
    coefficients: Any
    covariance: Any  # of the coefficients, per unit of variance
    spread: float  # the standard error of the residuals
    degrees_of_freedom: int
    misfit: float  # comparable between a fit of values and one of their logarithms
    in_logs: bool

    def bands(self, design: Any, false_alarm_rate: float) -> Any:
        """Returns the low, the expected value and the high for each row of the design matrix."""
        leverage = np.einsum("ij,jk,ik->i", design, self.covariance, design)
        # Each side gets a quarter of the rate, and not a half. In simulation, the errors of the
        # model itself use up the rest.
        t_value = -stdtrit(self.degrees_of_freedom, false_alarm_rate / 4)
        half_width = t_value * self.spread * np.sqrt(1 + leverage)
        expected = design @ self.coefficients
        bands = np.column_stack([expected - half_width, expected, expected + half_width])
        return np.exp(np.minimum(bands, LARGEST_EXPONENT)) if self.in_logs else bands


def since_new_normal(points: Sequence[Point]) -> list[Point]:
    """Returns the points since the last lasting shift, whose own alarms are cleared.

    A shift that has lasted is no anomaly any more. `points` are oldest first.
    """
    start = 0
    streak = 0
    kept = list(points)
    for index, point in enumerate(points):
        streak = streak + 1 if point.alarmed else 0
        if streak == _NEW_NORMAL:
            start = index + 1 - streak
            for place in range(start, index + 1):
                kept[place] = kept[place]._replace(alarmed=False)
    return _with_new_weekdays(kept[start:])


def _with_new_weekdays(points: list[Point]) -> list[Point]:
    """Returns the points without the alarms that one weekday has raised week after week.

    A weekday that was once taken for an outlier would otherwise alarm for ever.
    """
    alarmed = {point.day for point in points if point.alarmed}
    if len(alarmed) > len(points) / 3:
        return points
    streaks = ({day - timedelta(weeks=n) for n in range(_NEW_WEEKDAY)} for day in alarmed)
    usual = {day for streak in streaks if streak <= alarmed for day in streak}
    return [point._replace(alarmed=False) if point.day in usual else point for point in points]


def expected_bands(points: Sequence[Point], today: date, false_alarm_rate: float) -> list[Band]:
    """Returns a band for each point and, last, for today.

    It needs `FEWEST` points without an alarm.
    """
    values = np.array([point.value for point in points], dtype=float)
    usable = np.array([not point.alarmed for point in points])
    design = _design([*(point.day for point in points), today], usable)
    past = design[:-1]
    outliers = _outliers(past, values, usable)
    if (values > 0).all():  # a busy weekday varies more, and is no outlier for that
        outliers &= _outliers(past, np.log(values), usable)
    if usable.sum() < _FEWEST_FOR_WEEKDAYS:
        outliers &= _beyond_any_weekday(points, values)
    usable &= ~outliers
    # Leaving out every alarm would narrow the band with each false one, so near misses are kept.
    low, middle, high = _best_fit(past, values, usable).bands(past, false_alarm_rate).T
    near = (values >= middle - 1.5 * (middle - low)) & (values <= middle + 1.5 * (high - middle))
    fit = _best_fit(past, values, usable | near)
    return [Band(*map(float, band)) for band in fit.bands(design, false_alarm_rate)]


def least_spread(values: Any) -> float:
    """Returns a floor for the spread: a constant series has none, yet one row more is normal."""
    size = float(np.median(np.abs(values)))
    return max(1e-3 * size, 0.3 if (values % 1 == 0).all() else 1e-12)


def _design(days: list[date], usable: Any) -> Any:
    """Returns the design matrix: a constant, the time, and in a daily series the weekdays.

    A weekday gets a column once it has been seen twice.
    """
    ages = np.array([(day - days[-1]).days for day in days], dtype=float)
    columns = [np.ones(len(days)), ages / max(-ages.min(), 1)]
    weekdays = np.array([day.weekday() for day in days])
    if usable.sum() >= _FEWEST_FOR_WEEKDAYS and np.median(np.diff(ages)) == 1:
        seen = np.bincount(weekdays[:-1][usable], minlength=7)
        columns += [weekdays == weekday for weekday in range(7) if seen[weekday] >= 2]
    return np.column_stack(columns)


def _beyond_any_weekday(points: Sequence[Point], values: Any) -> Any:
    """Returns which values are too far from the median for any quiet or busy weekday.

    Until the weekdays are learned, only these can be called outliers.
    """
    size = np.abs(values)
    usual = np.median(size)
    weekend = np.array([point.day.weekday() > 4 for point in points])
    return (size > 5 * usual) | ((size < usual / 5) & ~weekend)


def _outliers(design: Any, values: Any, usable: Any) -> Any:
    """Returns which usable values are outliers. They raised no alarm, as in the first days."""
    design = design[usable]
    known = values[usable]
    weights = np.ones(usable.sum())
    floor = max(1e-3 * np.median(np.abs(known)), 1e-300)
    # Reweighting approaches the fit of least absolute deviations, which no outlier can pull far.
    for _ in range(10):
        fitted = np.linalg.lstsq(design * weights[:, None], known * weights, rcond=None)[0]
        errors = np.abs(known - design @ fitted)
        weights = np.maximum(errors, floor) ** -0.5
    # Such a fit passes through as many points as it has terms, which say nothing of the spread.
    free = np.sort(errors)[np.linalg.matrix_rank(design) :]
    spread = max(_MAD_TO_SIGMA * np.median(free), floor)
    outliers = np.zeros(len(values), dtype=bool)
    outliers[usable] = errors > -stdtrit(len(free), _OUTLIER_CHANCE) * spread
    return outliers


def _best_fit(design: Any, values: Any, used: Any) -> _Fit:
    """Returns the fit of the logarithms, unless that of the plain values is clearly better.

    Most series vary in proportion to their size.
    """
    plain = _fit(design[used], values[used], in_logs=False)
    if (values[used] <= 0).any():
        return plain
    logs = _fit(design[used], values[used], in_logs=True)
    return plain if plain.misfit < 0.9 * logs.misfit else logs


def _fit(design: Any, values: Any, in_logs: bool) -> _Fit:
    """Returns the least-squares fit of the values, or of their logarithms."""
    target = np.log(values) if in_logs else values
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ target
    freedom = max(len(values) - int(np.linalg.matrix_rank(design)), 1)
    errors = target - design @ coefficients
    spread = float(np.sqrt(errors @ errors / freedom))
    # `unit` turns a spread of logarithms into one of values, and back.
    unit = float(np.exp(target.mean())) if in_logs else 1.0
    spread = max(spread * unit, least_spread(values))
    # Errors that carry over from day to day make the fit less sure than its points suggest.
    autocorrelation = errors[1:] @ errors[:-1] / max(errors @ errors, 1e-300)
    autocorrelation = float(np.clip(autocorrelation, 0, 0.9))
    inflation = (1 + autocorrelation) / (1 - autocorrelation)
    return _Fit(
        coefficients=coefficients,
        covariance=inflation * inverse @ inverse.T,
        spread=spread / unit,
        degrees_of_freedom=freedom,
        misfit=spread,
        in_logs=in_logs,
    )
