"""Predicts the band of a period's value while its time of day has been seen on only a few days.

Each time of day has a level of its own. Their spread around those levels is pooled, which gives
enough to go by after three days.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, time
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from dqgate.statistics.alarms import Band
from dqgate.statistics.bands import LARGEST_EXPONENT, least_spread

FEWEST_DAYS = 3


class Reading(NamedTuple):
    day: date
    clock: time  # at which its period starts
    value: float


def band_at(clock: time, readings: Iterable[Reading], false_alarm_rate: float) -> Band | None:
    """Returns the band for a time of day, or None if that has fewer than `FEWEST_DAYS` readings."""
    by_clock: dict[time, dict[date, float]] = defaultdict(dict)
    for reading in readings:
        by_clock[reading.clock][reading.day] = reading.value
    days = sorted(by_clock[clock])
    if len(days) < FEWEST_DAYS:
        return None
    others = [own for at, own in by_clock.items() if at != clock and own.keys() >= set(days)]
    # It has a row for each time of day, beginning with the one in question, and a column a day.
    table = np.array([[own[day] for day in days] for own in [by_clock[clock], *others]], float)

    expected = float(table[0].mean())
    room = _half_width(table, false_alarm_rate, least_spread(table[0]))
    low, high = expected - room, expected + room
    # So few days cannot show whether the spread grows with the level, so the band allows for both.
    if (table[0] > 0).all():
        logs = np.log(table[(table > 0).all(axis=1)])
        room = _half_width(logs, false_alarm_rate, 0)
        ends = np.exp(np.minimum(logs[0].mean() + np.array([-room, room]), LARGEST_EXPONENT))
        low, high = min(low, float(ends[0])), max(high, float(ends[1]))
    return Band(low, expected, high)


def _half_width(table: Any, false_alarm_rate: float, floor: float) -> float:
    """Returns how far a new day's value may lie from the mean of its row."""
    times, days = table.shape
    errors = table - table.mean(axis=1, keepdims=True)
    # A day's errors are often alike, as when it is busy throughout, and then they count as one.
    of_days = errors.mean(axis=0)
    shares = [float((of_days**2).sum()) / (days - 1)]
    freedoms = [days - 1]
    if times > 1:
        shares.append(float(((errors - of_days) ** 2).sum()) / (times * (days - 1)))
        freedoms.append((times - 1) * (days - 1))
    spread = max(np.sqrt(sum(shares)), floor)
    # As in `bands.py`, each side gets a quarter of the rate.
    t_value = -stdtrit(_pooled_freedom(shares, freedoms), false_alarm_rate / 4)
    return float(t_value * spread * np.sqrt(1 + 1 / days))


def _pooled_freedom(variances: Sequence[float], freedoms: Sequence[int]) -> float:
    """Returns the degrees of freedom of a sum of variances, by the Welch-Satterthwaite equation."""
    total = sum(variances)
    if not total:
        return sum(freedoms)
    return 1 / sum((one / total) ** 2 / n for one, n in zip(variances, freedoms, strict=True))
