"""Follows the level of many series at once. The arrays are laid out as in `replay.py`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]

_LASTING = 7  # departures in a row, after which a series has a new level
_SMOOTHING = np.array([[0.03], [0.25], [0.8]])  # the weights that a new value may get
_FAR = 5  # usual steps, beyond which a value of a partition that alarmed is not learned
_LEAP = 8  # usual steps, beyond which a sound value that the next one confirms is a new level
_MODERATE = 15  # usual steps, below which a departure that keeps coming back is learned
_MOVED = 3  # usual steps, beyond which a value that was accepted as the new normal is the level


class Partition(NamedTuple):
    """What is known of a partition besides its values."""

    weekday: int | None = None
    special: frozenset[str] = frozenset()  # such as "month end"
    alarmed: bool = False
    accepted: str | None = None  # "once" or "new normal"


class _Streaks:
    """Follows, for each series, the values that alarmed and lay far from the level."""

    def __init__(self, width: int) -> None:
        self.length = np.zeros(width)  # how many of them in a row lay on one side
        self._last = np.full(width, np.nan)  # the newest of them
        self._unlike = np.zeros(width)  # those of the streak that were not like the one before
        self._comebacks = np.zeros(width)  # how often one has come again after a sound value

    def add(self, value: Array, level: Array, is_far: Array) -> tuple[Array, Array]:
        """Adds a partition, and returns two masks of its series.

        The first is of the values that have come back for the third time or more. The second is
        of the streaks that have lasted, but whose values were not alike.
        """
        is_alike = np.abs(value - self._last) < np.abs(value - level) / 2
        is_same_side = (value > level) == (self._last > level)
        comes_back = is_far & is_alike & (self.length == 0)
        self._last = np.where(is_far, value, self._last)
        self._comebacks += comes_back
        self._unlike = np.where(self.length > 0, self._unlike + ~is_alike, 0)
        self.length = np.where(is_far, np.where(is_same_side, self.length + 1, 1), 0)
        keeps_coming_back = comes_back & (self._comebacks >= 2)
        is_unsettled = (self.length >= _LASTING) & (self._unlike > 0)
        return keeps_coming_back, is_unsettled


def levels(
    values: Array, usual_step: Array, has_level: Array, partitions: Sequence[Partition]
) -> tuple[Array, Array]:
    """Returns each value's forecast from those before it, and whether it was learned from.

    The level is a moving average, with the smoothing that has forecast its series best. Of a
    partition that alarmed, it passes over the values that lie far out, until they have lasted or
    have come for the third time.
    """
    width = values.shape[1]
    level = np.full((len(_SMOOTHING), width), np.nan)
    forecasts = np.empty((len(values), *level.shape))
    is_learned = np.zeros(values.shape, dtype=bool)
    seen = np.zeros(width)  # the values since the level began
    streaks = _Streaks(width)
    stays = _stays(values)
    for at, partition in enumerate(partitions[:-1]):
        forecasts[at] = level
        value = values[at]
        is_new_normal = partition.accepted == "new normal"
        if partition.accepted == "once" or (partition.special and not is_new_normal):
            continue
        steps = np.abs(value - level).min(axis=0) / usual_step[at]
        is_far = partition.alarmed & (steps > (_MOVED if is_new_normal else _FAR))
        keeps_coming_back, is_unsettled = streaks.add(value, level[0], is_far)
        # What keeps coming back, or has lasted without settling, is how the series varies now.
        varies = (keeps_coming_back & (steps < _MODERATE)) | (is_unsettled & (not is_new_normal))
        is_far &= ~varies
        has_lasted = is_far & (is_new_normal | (streaks.length >= _LASTING))
        # A leap that raised no alarm, as in the first days, would make the series look wild.
        has_leapt = (not partition.alarmed) & (steps > _LEAP) & stays[at]
        begins_level = has_level & (has_lasted | has_leapt)
        is_taken = np.isfinite(value) & (~is_far | begins_level)
        is_learned[at] = is_taken & ~begins_level & (seen > 0)
        seen = np.where(begins_level, 0, seen) + is_taken
        streaks.length[varies | begins_level] = 0
        weight = np.maximum(_SMOOTHING, 1 / np.maximum(seen, 1))
        moved = np.where(seen == 1, value, level + weight * (value - level))
        level = np.where(is_taken, moved, level)
    forecasts[-1] = level
    errors = np.abs(values[:, None] - forecasts) / usual_step[:, None]
    best = np.where(is_learned[:, None], errors, 0).sum(axis=0).argmin(axis=0)
    return forecasts[:, best, np.arange(width)], is_learned


def _stays(values: Array) -> Array:
    """Returns whether each earlier value lies much nearer to the next one than to the last."""
    steps = np.abs(np.diff(values[:-1], axis=0))
    stays = np.zeros(values.shape, dtype=bool)
    stays[1:-2] = steps[1:] < steps[:-1] / 4
    return stays


def mean_of_others(values: Array) -> Array:
    """Returns, for each value, the mean of the others in its series, or NaN if there is none."""
    is_known = np.isfinite(values)
    own = np.where(is_known, values, 0)
    others = is_known.sum(axis=0) - is_known
    return np.asarray((own.sum(axis=0) - own) / np.where(others > 0, others, np.nan))
