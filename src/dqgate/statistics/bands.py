"""Predicts the band in which a series' next value should lie, from its trend and weekdays.

The model is a linear regression, on the values or on their logarithms. Points that raised an alarm
and other outliers are left out of the fit. In the names below, `design` is the regression's design
matrix, with a row for each day, and `usable` marks the points that the fit may learn from.

A level that a person has accepted as the new normal is a step in the regression. The effect of a
special day is learned apart from it, by `day_effects.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from dqgate.statistics.alarms import Band, weekly_alarms
from dqgate.statistics.day_effects import Departure, Effect, effect_of

FEWEST = 10  # points without an alarm, below which there is no band
_FEWEST_FOR_WEEKDAYS = 14
_WEEKDAYS = slice(-7, None)  # their columns in the design matrix
_NEGLIGIBLE = 1e-10  # a number this small, against the largest of its kind, is a rounding error
_NEW_NORMAL = 14  # alarms in a row, after which the series starts afresh
_MOST_SPECIAL = 1 / 4  # A kind of day that is more common, as in a monthly series, is ordinary.
_OUTLIER_CHANCE = 1e-6  # that a normal value lies as far out as an outlier
_MAD_TO_SIGMA = 1.4826  # the standard deviation of a normal distribution, in median errors
_NOTHING = 1e-3  # the share of the ordinary level that stands for 0 where logarithms are fitted
LARGEST_EXPONENT = 700  # whose `exp` is still a finite double


class Point(NamedTuple):
    day: date
    value: float
    alarmed: bool  # whether the check failed on that day
    accepted: Literal["once", "new normal"] | None = None  # what a person said of that alarm
    special: frozenset[str] = frozenset()  # its kinds of special day


@dataclass(frozen=True)
class _Fit:
    coefficients: Any
    covariance: Any  # of the coefficients, per unit of variance
    spread: float  # the standard error of the residuals
    degrees_of_freedom: int
    misfit: float  # comparable between a fit of values and one of their logarithms
    in_logs: bool
    weekday_variances: Any  # what each weekday adds to a prediction's: 0 for one that was fitted

    def errors(self, design: Any) -> Any:
        """Returns the standard error of a new value for each row of the design matrix."""
        of_fit = np.einsum("ij,jk,ik->i", design, self.covariance, design)
        of_weekday = design[:, _WEEKDAYS] @ self.weekday_variances
        return np.hypot(self.spread * np.sqrt(1 + of_fit), np.sqrt(of_weekday))

    def bands(self, design: Any, false_alarm_rate: float, effects: Sequence[Effect] = ()) -> Any:
        """Returns the low, the expected value and the high for each row of the design matrix."""
        # Each side gets a quarter of the rate, and not a half. In simulation, the errors of the
        # model itself use up the rest.
        t_value = -stdtrit(self.degrees_of_freedom, false_alarm_rate / 4)
        certain = [effect for effect in effects if effect.is_established]

        def band_with(added: Sequence[Effect]) -> Any:
            expected = design @ self.coefficients + sum(effect.size for effect in added)
            more = np.sqrt(sum(effect.variance for effect in added))
            half_width = t_value * np.hypot(self.errors(design), more)
            return np.column_stack([expected - half_width, expected, expected + half_width])

        bands = band_with(certain)
        # An effect that was seen just once may or may not come again, so the band allows for both.
        for effect in effects:
            if not effect.is_established:
                low, _, high = band_with([*certain, effect]).T
                bands[:, 0], bands[:, 2] = (
                    np.minimum(bands[:, 0], low),
                    np.maximum(bands[:, 2], high),
                )
        if not self.in_logs:
            return bands
        if effects:
            bands[bands[:, 0] - design @ self.coefficients <= np.log(_NOTHING), 0] = -np.inf
        return np.exp(np.minimum(bands, LARGEST_EXPONENT))


def since_new_normal(points: Sequence[Point]) -> list[Point]:
    """Returns the points since the last lasting shift, whose own alarms are cleared.

    A shift that has lasted is no anomaly any more, and neither is one that a person has accepted as
    the new normal. An alarm that was accepted once is no part of a streak, and does not end one.
    `points` are oldest first.
    """
    start = 0
    streak: list[int] = []
    kept = [one._replace(alarmed=False) if one.accepted == "new normal" else one for one in points]
    for index, point in enumerate(kept):
        if point.accepted == "once":
            continue
        streak = [*streak, index] if point.alarmed else []
        if len(streak) == _NEW_NORMAL:
            start = streak[0]
            for place in streak:
                kept[place] = kept[place]._replace(alarmed=False)
    return _with_new_weekdays(kept[start:])


def _with_new_weekdays(points: list[Point]) -> list[Point]:
    """Returns the points without the alarms that one weekday has raised week after week."""
    alarmed = {point.day for point in points if point.alarmed and not point.accepted}
    usual = weekly_alarms(alarmed, len(points))
    return [point._replace(alarmed=False) if point.day in usual else point for point in points]


def expected_bands(
    points: Sequence[Point],
    today: date,
    false_alarm_rate: float,
    special: frozenset[str] = frozenset(),
) -> list[Band]:
    """Returns a band for each point and, last, for today, which is `special` in these ways.

    It needs `FEWEST` points without an alarm.
    """
    usable = np.array([not point.alarmed for point in points])
    design = _design([*(point.day for point in points), today], usable, _steps(points))
    series = _Series(points, design[:-1], false_alarm_rate)
    fit, effects = _with_effects(series, special)
    bands = fit.bands(design, false_alarm_rate)
    for row, kinds in enumerate([*(point.special for point in points), special]):
        if own := [effects[kind] for kind in sorted(kinds & effects.keys())]:
            [bands[row]] = fit.bands(design[[row]], false_alarm_rate, own)
    return [Band(*map(float, band)) for band in bands]


@dataclass(frozen=True)
class _Series:
    """The points to learn from, with their rows of the design matrix."""

    points: Sequence[Point]
    design: Any
    false_alarm_rate: float

    def fit(self, left_out: Any = False, in_logs: bool | None = None) -> _Fit:
        """Returns the fit of the sound points, other than those that `left_out` marks.

        By default, the values decide whether it is `in_logs`.
        """
        points, design = self.points, self.design
        # A few values cannot show how a new level varies, and most series keep their proportions.
        is_level_new = any(one.accepted == "new normal" for one in points[-_FEWEST_FOR_WEEKDAYS:])
        margin = {None: 0.5 if is_level_new else 0.9, True: 0, False: np.inf}[in_logs]
        values = np.array([point.value for point in points], dtype=float)
        allowed = ~(np.array([point.accepted == "once" for point in points]) | left_out)
        usable = allowed & np.array([not point.alarmed for point in points])
        outliers = _outliers(design, values, usable)
        if (values > 0).all():  # a busy weekday varies more, and is no outlier for that
            outliers &= _outliers(design, np.log(values), usable)
        if usable.sum() < _FEWEST_FOR_WEEKDAYS:
            outliers &= _beyond_any_weekday(points, values)
        usable &= ~outliers
        # Leaving out every alarm would narrow the band with each false one, so near misses stay.
        first = _best_fit(design, values, usable, margin)
        low, middle, high = first.bands(design, self.false_alarm_rate).T
        near = (values >= middle - 1.5 * (middle - low)) & (
            values <= middle + 1.5 * (high - middle)
        )
        return _best_fit(design, values, usable | (near & allowed), margin)


def _with_effects(series: _Series, today: frozenset[str]) -> tuple[_Fit, dict[str, Effect]]:
    """Returns the fit of the ordinary level, and the effect of each kind of day that has one."""
    points = series.points
    sound = [point for point in points if not point.alarmed]
    kinds = {
        kind
        for kind in {kind for point in points for kind in point.special}
        if sum(kind in point.special for point in sound) <= _MOST_SPECIAL * len(sound)
    }
    # The first point of a new normal is all that shows its level, whichever day it is.
    apart = np.array([bool(p.special & kinds) and p.accepted != "new normal" for p in points])
    if not apart.any():
        return series.fit(), {}
    days = [
        (point, row)
        for point, row, is_apart in zip(points, series.design, apart, strict=True)
        if is_apart
    ]
    # An effect that takes a value below 0 has no logarithm.
    is_negative = any(point.value < 0 for point, _ in days if point.special & today)
    fit = series.fit(apart, in_logs=False if is_negative else None)
    effects = {}
    for kind in kinds:
        departures = (_departure(fit, point, row) for point, row in days if kind in point.special)
        if effect := effect_of([one for one in departures if one]):
            effects[kind] = effect
    if not effects:
        return series.fit(), {}
    levelled = [_without_effects(point, fit, effects) for point in points]
    if levelled != list(points):
        fit = replace(series, points=levelled).fit(apart, fit.in_logs)
    return fit, effects


def _departure(fit: _Fit, point: Point, row: Any) -> Departure | None:
    """Returns how far a point lay from the fit, or None if that needs a logarithm that it lacks."""
    value, expected = float(point.value), row @ fit.coefficients
    if not fit.in_logs:
        size = value - expected
    elif value < 0:
        return None
    else:
        size = np.log(value) - expected if value else np.log(_NOTHING)
    [error] = fit.errors(row[None])
    return Departure(float(size), float(error), point.alarmed, point.accepted == "once")


def _without_effects(point: Point, fit: _Fit, effects: Mapping[str, Effect]) -> Point:
    """Returns the first point of a new normal with the value that an ordinary day would have."""
    own = [effects[kind] for kind in point.special & effects.keys()]
    size = sum(effect.size for effect in own if effect.is_established)
    if point.accepted != "new normal" or not size:
        return point
    return point._replace(value=point.value / np.exp(size) if fit.in_logs else point.value - size)


def _steps(points: Sequence[Point]) -> list[Any]:
    """Returns a column of the design matrix for each new normal, which is 1 from there to today."""
    rows = np.arange(len(points) + 1)
    return [rows >= row for row in range(1, len(points)) if points[row].accepted == "new normal"]


def least_spread(values: Any) -> float:
    """Returns a floor for the spread: a constant series has none, yet one row more is normal."""
    size = float(np.median(np.abs(values)))
    return max(1e-3 * size, 0.3 if (values % 1 == 0).all() else 1e-12)


def _design(days: list[date], usable: Any, steps: Sequence[Any]) -> Any:
    """Returns the design matrix: a constant, the time, the steps, and last the seven weekdays.

    The weekdays' columns are 0 unless the series is daily. Weekdays that were seen just once share
    a column.
    """
    ages = np.array([(day - days[-1]).days for day in days], dtype=float)
    by_weekday = np.zeros((len(days), 7))
    if usable.sum() >= _FEWEST_FOR_WEEKDAYS and np.median(np.diff(ages)) == 1:
        weekdays = np.array([day.weekday() for day in days])
        is_rare = np.bincount(weekdays[:-1][usable], minlength=7) == 1
        columns = np.where(is_rare[weekdays], is_rare.argmax(), weekdays)
        by_weekday[np.arange(len(days)), columns] = 1
    return np.column_stack([np.ones(len(days)), ages / max(-ages.min(), 1), *steps, by_weekday])


def _beyond_any_weekday(points: Sequence[Point], values: Any) -> Any:
    """Returns which values are too far from the median for any quiet or busy weekday.

    Until the weekdays are learned, only these can be called outliers.
    """
    size = np.abs(values)
    usual = np.median(size)
    weekend = np.array([point.day.weekday() > 4 for point in points])
    is_beyond = (size > 5 * usual) | ((size < usual / 5) & ~weekend)
    # The median says nothing of the values from a new normal on.
    return is_beyond & ~np.logical_or.accumulate([p.accepted == "new normal" for p in points])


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
    outliers = np.zeros(len(values), dtype=bool)
    if not len(free):
        return outliers
    spread = max(_MAD_TO_SIGMA * np.median(free), floor)
    outliers[usable] = errors > -stdtrit(len(free), _OUTLIER_CHANCE) * spread
    return outliers


def _best_fit(design: Any, values: Any, used: Any, margin: float) -> _Fit:
    """Returns the fit of the logarithms, unless that of the plain values is clearly better.

    Most series vary in proportion to their size. The plain fit must have less than `margin` times
    the misfit of the other.
    """
    plain = _fit(design[used], values[used], in_logs=False)
    if (values[used] <= 0).any():
        return plain
    logs = _fit(design[used], values[used], in_logs=True)
    return plain if plain.misfit < margin * logs.misfit else logs


def _fit(design: Any, values: Any, in_logs: bool) -> _Fit:
    """Returns the least-squares fit of the values, or of their logarithms."""
    target = np.log(values) if in_logs else values
    inverse = _inverse(design)
    coefficients = inverse @ target
    freedom = max(len(values) - int(np.linalg.matrix_rank(design)), 1)
    errors = target - design @ coefficients
    spread = float(np.sqrt(errors @ errors / freedom))
    # `unit` turns a spread of logarithms into one of values, and back.
    unit = float(np.exp(target.mean())) if in_logs else 1.0
    spread = max(spread * unit, least_spread(values))
    # Errors that carry over from day to day make the fit less sure than its points suggest.
    autocorrelation = _autocorrelation(errors, target)
    inflation = (1 + autocorrelation) / (1 - autocorrelation)
    return _Fit(
        coefficients=coefficients,
        covariance=inflation * inverse @ inverse.T,
        spread=spread / unit,
        degrees_of_freedom=freedom,
        misfit=spread,
        in_logs=in_logs,
        weekday_variances=_weekday_variances(design, coefficients),
    )


def _autocorrelation(errors: Any, target: Any) -> float:
    """Returns how much of a fit's error carries over to the next point, from 0 to 0.9."""
    # The errors of an exact fit are those of rounding, which differ from one machine to another.
    if np.abs(errors).max() <= _NEGLIGIBLE * np.abs(target).max():
        return 0.0
    return float(np.clip(errors[1:] @ errors[:-1] / max(errors @ errors, 1e-300), 0, 0.9))


def _inverse(design: Any) -> Any:
    """Returns the matrix that turns values into their least-squares coefficients.

    The weekdays' columns add up to the constant's, so many coefficients fit equally well. This
    takes those with the smallest weekday effects. They sum to 0, and so a weekday that the fit has
    not seen, whose effect is 0, is expected at the average of the others.
    """
    inverse = np.linalg.pinv(design, rcond=_NEGLIGIBLE)
    # Adding any mix of this matrix's columns to the coefficients changes no fitted value.
    free = np.eye(design.shape[1]) - inverse @ design
    return inverse - free @ np.linalg.pinv(free[_WEEKDAYS], rcond=_NEGLIGIBLE) @ inverse[_WEEKDAYS]


def _weekday_variances(design: Any, coefficients: Any) -> Any:
    """Returns how much the fitted weekdays vary for each other weekday, and 0 for themselves."""
    is_fitted = design[:, _WEEKDAYS].any(axis=0)
    effects = coefficients[_WEEKDAYS][is_fitted]
    return np.where(is_fitted, 0, effects.var(ddof=1) if len(effects) > 1 else 0)
