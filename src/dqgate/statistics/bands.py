"""The band in which a series' next value is expected, from its trend and weekdays."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

FEWEST = 10  # sound points, below which there is no band
_FEWEST_FOR_WEEKDAYS = 14
_NEW_NORMAL = 14  # alarms in a row, after which the series starts afresh
_NEW_WEEKDAY = 4  # alarms in a row on one weekday
_WILD = 1e-6  # the chance of a sound value lying as far out as an outlier


class Point(NamedTuple):
    day: date
    value: float
    alarmed: bool


class Band(NamedTuple):
    low: float
    expected: float
    high: float


@dataclass(frozen=True)
class _Fit:
    coefficients: Any
    covariance: Any  # of the coefficients, per unit of variance
    spread: float
    freedom: int
    misfit: float  # comparable between a fit of values and one of their logarithms
    in_logs: bool

    def bands(self, design: Any, false_alarm_rate: float) -> Any:
        leverage = np.einsum("ij,jk,ik->i", design, self.covariance, design)
        # A quarter to each side, not a half: in simulation, an imperfect model takes the rest.
        half = -stdtrit(self.freedom, false_alarm_rate / 4) * self.spread * np.sqrt(1 + leverage)
        bands = (design @ self.coefficients)[:, None] + half[:, None] * np.array([-1, 0, 1])
        return np.exp(np.minimum(bands, 700)) if self.in_logs else bands


def since_new_normal(points: Sequence[Point]) -> list[Point]:
    """A shift that has lasted is no anomaly any more. `points` are oldest first."""
    start = streak = 0
    kept = list(points)
    for index, point in enumerate(points):
        streak = streak + 1 if point.alarmed else 0
        if streak == _NEW_NORMAL:
            start = index + 1 - streak
            kept[start : index + 1] = [p._replace(alarmed=False) for p in kept[start : index + 1]]
    return _with_new_weekdays(kept[start:])


def _with_new_weekdays(points: list[Point]) -> list[Point]:
    """A weekday that was once taken for an outlier would otherwise alarm for ever."""
    alarmed = {point.day for point in points if point.alarmed}
    if len(alarmed) > len(points) / 3:
        return points
    streaks = ({day - timedelta(weeks=n) for n in range(_NEW_WEEKDAY)} for day in alarmed)
    usual = {day for streak in streaks if streak <= alarmed for day in streak}
    return [point._replace(alarmed=False) if point.day in usual else point for point in points]


def expected_bands(points: Sequence[Point], today: date, false_alarm_rate: float) -> list[Band]:
    """A band for each point and, last, for today. It needs `FEWEST` points without an alarm."""
    values = np.array([point.value for point in points], dtype=float)
    sound = np.array([not point.alarmed for point in points])
    design = _design([*(point.day for point in points), today], sound)
    past = design[:-1]
    wild = _wild(past, values, sound)
    if (values > 0).all():  # a busy weekday varies more, and is no outlier for that
        wild &= _wild(past, np.log(values), sound)
    if sound.sum() < _FEWEST_FOR_WEEKDAYS:
        wild &= _beyond_any_weekday(points, values)
    sound &= ~wild
    # Leaving out every alarm would narrow the band with each false one, so the near misses return.
    low, middle, high = _best_fit(past, values, sound).bands(past, false_alarm_rate).T
    near = (values >= middle - 1.5 * (middle - low)) & (values <= middle + 1.5 * (high - middle))
    fit = _best_fit(past, values, sound | near)
    return [Band(*map(float, band)) for band in fit.bands(design, false_alarm_rate)]


def _design(days: list[date], sound: Any) -> Any:
    """A constant, the time, and in a daily series a term for each weekday that has recurred."""
    ages = np.array([(day - days[-1]).days for day in days], dtype=float)
    columns = [np.ones(len(days)), ages / max(-ages.min(), 1)]
    weekdays = np.array([day.weekday() for day in days])
    if sound.sum() >= _FEWEST_FOR_WEEKDAYS and np.median(np.diff(ages)) == 1:
        seen = np.bincount(weekdays[:-1][sound], minlength=7)
        columns += [weekdays == weekday for weekday in range(7) if seen[weekday] >= 2]
    return np.column_stack(columns)


def _beyond_any_weekday(points: Sequence[Point], values: Any) -> Any:
    """Until weekdays are learned, only a gross outlier can be told from a quiet or a busy day."""
    size, usual = np.abs(values), np.median(np.abs(values))
    weekend = np.array([point.day.weekday() > 4 for point in points])
    return (size > 5 * usual) | ((size < usual / 5) & ~weekend)


def _wild(design: Any, values: Any, sound: Any) -> Any:
    """Outliers that raised no alarm, such as those of the first days."""
    design, known, weights = design[sound], values[sound], np.ones(sound.sum())
    floor = max(1e-3 * np.median(np.abs(known)), 1e-300)
    for _ in range(10):  # least absolute deviations, which no outlier can pull far
        fitted = np.linalg.lstsq(design * weights[:, None], known * weights, rcond=None)[0]
        errors = np.abs(known - design @ fitted)
        weights = np.maximum(errors, floor) ** -0.5
    # Such a fit passes through as many points as it has terms, which say nothing of the spread.
    free = np.sort(errors)[np.linalg.matrix_rank(design) :]
    spread = max(1.4826 * np.median(free), floor)
    wild = np.zeros(len(values), dtype=bool)
    wild[sound] = errors > -stdtrit(len(free), _WILD) * spread
    return wild


def _best_fit(design: Any, values: Any, used: Any) -> _Fit:
    """Most series vary in proportion to their size, so plain values must fit clearly better."""
    plain = _fit(design[used], values[used], in_logs=False)
    if (values[used] <= 0).any():
        return plain
    logs = _fit(design[used], values[used], in_logs=True)
    return plain if plain.misfit < 0.9 * logs.misfit else logs


def _fit(design: Any, values: Any, in_logs: bool) -> _Fit:
    target = np.log(values) if in_logs else values
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ target
    freedom = max(len(values) - int(np.linalg.matrix_rank(design)), 1)
    errors = target - design @ coefficients
    spread = float(np.sqrt(errors @ errors / freedom))
    # A constant series has no spread, yet one row more is no anomaly.
    size = float(np.median(np.abs(values)))
    floor = max(1e-3 * size, 0.3 if (values % 1 == 0).all() else 1e-12)
    unit = float(np.exp(target.mean())) if in_logs else 1.0
    spread = max(spread * unit, floor)
    # Errors that carry over from day to day make the fit less sure than its points suggest.
    carry = float(np.clip(errors[1:] @ errors[:-1] / max(errors @ errors, 1e-300), 0, 0.9))
    doubt = (1 + carry) / (1 - carry)
    return _Fit(coefficients, doubt * inverse @ inverse.T, spread / unit, freedom, spread, in_logs)
