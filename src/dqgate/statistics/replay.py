"""Forecasts many series at once, and scores how far each value departs from its forecast.

Every array has a row for each partition, oldest first, and a column for each series. The last row
is the batch that is being judged, and the first series is the number of rows.
NaN stands for a value that is not known.

Each earlier partition is scored just as the batch is, without its own help. So the earlier scores
show how high that of a sound batch can be, and `alarm_limits` are taken from them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dqgate.statistics.levels import Array, Partition, levels, mean_of_others
from dqgate.statistics.seasons import special_effects, weekday_effects

_FEWEST_ERRORS = 5  # of a series, below which it is not judged
_SHARE_OF_LARGEST = 0.4  # An error as large as the largest so far is at most 2.5 spreads.
_LEAST_RANK = 3  # So two bad partitions in the history do not set the limit.
# A calm history is taken to have scores this high: over many series, and of a single one.
_LEAST_SCORE = 2.5
_LEAST_SCORE_OF_ONE = 1.8
_LARGE_CHANGE = 0.35  # of the logarithm of the rows, which is 30% fewer or 42% more
_NEAR_MISS = 2  # times the limit
# On real data, a score that is ten times as rare is about 10 ** 0.25 times as high.
_TAIL = 0.25


@dataclass(frozen=True)
class Table:
    """The series, on scales on which they vary about evenly."""

    values: Array
    noise: Array  # the least spread of each value, such as that of sampling
    least: Array  # the same, where the series has never varied
    widening: Array  # how much more than usual a value varies, as in a small partition
    # These three have one entry for each series.
    allowance: Array  # what its spread is multiplied by
    direction: Array  # 1 if only a rise is a departure, -1 if only a fall, and 0 for both
    has_level: Array  # whether a lasting change becomes its level


class Replay(NamedTuple):
    low: Array  # The value is expected from `low` to `high`, which differ only on a special day.
    high: Array
    spread: Array  # NaN where a series has too little history
    scores: Array  # the distance from the forecast in spreads, or 0 where nothing is judged
    is_learned: Array  # whether the value has a part in the spread


def replay(table: Table, partitions: Sequence[Partition]) -> Replay:
    """Returns the forecast and the score of every value."""
    values = table.values
    is_sound = np.array([not (one.alarmed or one.special) for one in partitions])
    is_sound[-1] = False
    trend = _trend(values[:-1], len(values))
    trend_and_weekday = trend + weekday_effects(values - trend, partitions, is_sound)
    adjusted = values - trend_and_weekday
    step = np.maximum(_usual_step(adjusted[is_sound]) * table.widening, table.least)
    level, is_learned = levels(adjusted, step * table.allowance, table.has_level, partitions)

    def errors_of(expected: Array) -> Array:
        return np.where(is_learned, (values - expected) / table.widening, np.nan)

    expected = level + trend_and_weekday
    expected += _lag(errors_of(expected))
    spread = _spreads(errors_of(expected), table) * table.allowance
    below, above = special_effects(values - expected, spread, partitions)
    low, high = expected + below, expected + above
    rise = np.where(table.direction >= 0, values - high, 0)
    fall = np.where(table.direction <= 0, low - values, 0)
    scores = np.nan_to_num(np.maximum(np.maximum(rise, fall), 0) / spread)
    return Replay(low, high, spread, scores, is_learned)


def alarm_limits(
    replayed: Replay, partitions: Sequence[Partition], is_graded: Array, false_alarm_rate: float
) -> Array:
    """Returns the score above which each series departs. Only those that are graded set it.

    The first series, which is the number of rows, matters too much to share a limit that an erratic
    column has raised. So a large change of it has a limit of its own, at half of the rate.
    """
    limits = np.full(len(is_graded), _limit(replayed, partitions, is_graded, false_alarm_rate))
    is_row_count = np.arange(len(is_graded)) == 0
    own = _limit(replayed, partitions, is_row_count, false_alarm_rate / 2)
    limits[0] = min(limits[0], max(own, _LARGE_CHANGE / replayed.spread[-1, 0]))
    return limits


def _limit(replayed: Replay, partitions: Sequence[Partition], chosen: Array, rate: float) -> float:
    """Returns the score that this share of sound partitions exceeds in any of the chosen series."""
    least = _LEAST_SCORE if chosen.sum() > 1 else _LEAST_SCORE_OF_ONE
    has_alarmed = np.array([one.alarmed for one in partitions[:-1]])
    # Of a sound partition, a new level or the first month end says nothing of the usual scores.
    is_scored = replayed.is_learned[:-1] | has_alarmed[:, None]
    scores = np.where(is_scored & chosen, replayed.scores[:-1], 0).max(axis=1)
    is_accepted = np.array([bool(one.accepted) for one in partitions[:-1]])
    is_sound = ~has_alarmed & is_scored.any(axis=1)
    limit = _exceeded_by(scores[is_sound], rate, least)
    # Some alarms were false, and without those the limit would be too low. So a lone near miss
    # counts as sound, but an alarm that goes on from the day before does not.
    is_lone = has_alarmed & ~np.append(False, has_alarmed[:-1]) & ~is_accepted
    is_sound |= is_lone & (scores < _NEAR_MISS * limit)
    return _exceeded_by(scores[is_sound], rate, least)


def _exceeded_by(scores: Array, rate: float, least: float) -> float:
    """Returns the score that a new one exceeds at this rate.

    It exceeds the k-th highest of n earlier ones with a chance of k in n + 1, whatever their
    distribution. Where there are too few for that to be enough, the limit is raised.
    """
    places = len(scores) + 1
    rank = max(math.floor(rate * places), _LEAST_RANK)
    score = np.sort(np.append(scores, [least] * rank))[-rank]
    return float(score * max(rank / places / rate, 1) ** _TAIL)


def _trend(values: Array, length: int) -> Array:
    """Returns the line along which each series rises or falls with almost every step, or else 0.

    It goes on over the partitions that the level passes over. A weaker trend is left to `_lag`.
    """
    steps = np.sort(np.diff(values, axis=0), axis=0)  # NaN comes last.
    count = np.isfinite(steps).sum(axis=0)
    low, middle, high = (
        np.take_along_axis(steps, (count * share).astype(int)[None], axis=0)[0]
        for share in (0.1, 0.5, 0.9)
    )
    return np.asarray(np.arange(length)[:, None] * np.where(low * high > 0, middle, 0))


def _usual_step(values: Array) -> Array:
    """Returns the mean distance between neighbouring values of each series, or 0."""
    steps = np.abs(np.diff(values, axis=0))
    return np.asarray(np.nansum(steps, axis=0) / np.maximum(np.isfinite(steps).sum(axis=0), 1))


def _lag(errors: Array) -> Array:
    """Returns how far the level lags behind a series that rises or falls steadily, or else 0."""
    count = np.isfinite(errors).sum(axis=0)
    total = np.nansum(errors, axis=0)
    # The mean error must be three times what chance gives, or nearly all errors have one sign.
    is_steady = total**2 > np.minimum(3**2, count / 2) * np.nansum(errors**2, axis=0)
    return np.where(is_steady, np.nan_to_num(mean_of_others(errors)), 0)


def _spreads(errors: Array, table: Table) -> Array:
    """Returns the spread for each value, from the errors of the other values of its series."""
    sizes = np.abs(errors)
    # One holiday in the history must not let half of the rows go missing on any other day.
    if len(of_rows := sizes[np.isfinite(sizes[:, 0]), 0]):
        most = max(2 * np.quantile(of_rows, 0.75), _LARGE_CHANGE)
        sizes[:, 0] = np.minimum(sizes[:, 0], most)
    root_mean_square = np.sqrt(np.maximum(mean_of_others(sizes**2), 0))
    largest = _largest_of_others(sizes)
    spread = np.maximum(root_mean_square, _SHARE_OF_LARGEST * largest) * table.widening
    learned = np.where(np.isfinite(errors), table.values, np.nan)
    has_varied = _largest_of_others(learned) > -_largest_of_others(-learned)
    floor = np.where(has_varied, table.noise, table.least)
    has_enough = np.isfinite(errors).sum(axis=0) >= _FEWEST_ERRORS
    return np.where(has_enough, np.maximum(spread, floor), np.nan)


def _largest_of_others(values: Array) -> Array:
    """Returns, for each value, the largest of the others in its series."""
    second, first = np.sort(np.where(np.isnan(values), -np.inf, values), axis=0)[-2:]
    return np.asarray(np.where(values >= first, second, first))
