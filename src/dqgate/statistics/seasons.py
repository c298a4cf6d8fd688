"""What weekdays and special days add to many series. The arrays are as in `replay.py`."""

from collections.abc import Sequence

import numpy as np

from dqgate.statistics.levels import Array, Partition, mean_of_others

_WEEK = 7
_FEWEST_FOR_WEEKDAYS = 14
_LEAST_WEIGHT = 0.3  # of the weekdays' effects, below which they are taken for chance
_ESTABLISHED = 3  # special days of one kind, after which an ordinary value is unexpected on one


def weekday_effects(values: Array, partitions: Sequence[Partition], is_sound: Array) -> Array:
    """Returns what each value's weekday adds, going by the other sound values on that weekday."""
    effects = np.zeros_like(values)
    if is_sound.sum() < _FEWEST_FOR_WEEKDAYS:
        return effects
    sound = np.where(is_sound[:, None], values, np.nan)
    deviations = sound - _mean_of_week_around(sound)
    weekdays = np.array([one.weekday for one in partitions])
    for weekday in set(weekdays) - {None}:
        own = weekdays == weekday
        effects[own] = np.nan_to_num(mean_of_others(deviations[own]))
    # This regression tells how well the effects predict values that had no part in them.
    size = np.where(np.isfinite(deviations), effects**2, 0).sum(axis=0)
    weight = np.nansum(deviations * effects, axis=0) / np.where(size > 0, size, np.inf)
    return np.asarray(effects * np.where(weight > _LEAST_WEIGHT, np.minimum(weight, 1), 0))


def special_effects(
    errors: Array, spread: Array, partitions: Sequence[Partition]
) -> tuple[Array, Array]:
    """Returns the least and the most that a special day adds, going by earlier days of its kind.

    A day that alarmed counts if a person accepted it, or if a neighbour of its kind was like it.
    """
    below, above = np.zeros_like(errors), np.zeros_like(errors)
    for at, partition in enumerate(partitions):
        for kind in partition.special:
            earlier = [n for n in range(at) if kind in partitions[n].special]
            effects = errors[earlier]
            is_trusted = _recurs(effects, spread[at])
            for row, one in enumerate(partitions[n] for n in earlier):
                is_trusted[row] |= not one.alarmed or bool(one.accepted)
            effects[~is_trusted] = np.nan
            is_established = np.isfinite(effects).sum(axis=0) >= _ESTABLISHED
            candidates = np.vstack([effects, np.where(is_established, np.nan, 0)])
            below[at] += np.fmin.reduce(candidates)
            above[at] += np.fmax.reduce(candidates)
    return below, above


def _mean_of_week_around(values: Array) -> Array:
    """Returns the mean of the known values among the seven around each."""
    last_start = max(len(values) - 1 - _WEEK, 0)
    starts = np.clip(np.arange(len(values)) - _WEEK // 2, 0, last_start)

    def in_windows(parts: Array) -> Array:
        totals = np.vstack([np.zeros(parts.shape[1]), np.cumsum(parts, axis=0)])
        return np.asarray(totals[starts + _WEEK] - totals[starts])

    counts = in_windows(np.isfinite(values))
    return np.asarray(in_windows(np.nan_to_num(values)) / np.where(counts > 0, counts, np.nan))


def _recurs(effects: Array, spread: Array) -> Array:
    """Returns which effects are about as large as the one before or after them."""
    gap = np.abs(np.diff(effects, axis=0))
    is_alike = gap <= np.maximum(3 * spread, np.abs(effects[1:]) / 3)
    recurs = np.zeros(effects.shape, dtype=bool)
    recurs[1:] |= is_alike
    recurs[:-1] |= is_alike
    return recurs
