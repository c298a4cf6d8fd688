"""Learns how far one kind of special day, such as the month end, lies from the ordinary level.

A history has only about three days of a kind, too few for a term in a regression. So the effect is
read from their departures: how far each lay from what the ordinary days predict.
"""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

_NOTABLE = 3  # standard errors, from which a departure is taken for an effect
_LEAST_VARIATION = 0.05  # the share of itself by which an effect is assumed to vary


class Departure(NamedTuple):
    """How far a special day lay from the ordinary level."""

    size: float
    error: float  # the standard error of that size on an ordinary day
    alarmed: bool
    accepted: bool  # whether a person said that the alarm was expected


class Effect(NamedTuple):
    """What a kind of day adds to the ordinary level."""

    size: float
    variance: float  # what it adds to that of a prediction
    is_established: bool  # If it is not, the ordinary level is to be expected just as well.


def effect_of(departures: Sequence[Departure]) -> Effect | None:
    """Returns the effect that the days of one kind show, if any. They are oldest first."""
    teachers = _teachers(departures)
    if not teachers:
        return None
    alike = _newest_that_agree(teachers)
    sizes = [one.size for one in alike]
    size, noise = fmean(sizes), fmean(one.error**2 for one in alike)
    is_notable = abs(size) > _NOTABLE * math.sqrt(noise / len(alike))
    if not is_notable and not any(one.accepted for one in alike):
        return None
    own_variance = (_LEAST_VARIATION * size) ** 2
    if len(alike) > 1:
        own_variance = max(own_variance, variance(sizes) - noise)
    return Effect(size, own_variance + (own_variance + noise) / len(alike), len(alike) > 1)


def _teachers(departures: Sequence[Departure]) -> list[Departure]:
    """Returns the days to learn from: the sound and accepted ones, and alarms that came twice.

    A single alarm counts too once the next day that teaches agrees with it.
    """
    teachers: list[Departure] = []
    alarm = None  # of the day before, where nobody has accepted it
    for day in departures:
        if not day.alarmed or day.accepted:
            teachers += [alarm, day] if alarm and _agree([alarm, day]) else [day]
            alarm = None
            continue
        expected = teachers[-1].size if teachers else 0
        if alarm and _are_alike(alarm, day, expected):
            teachers, alarm = [alarm, day], None
        else:
            alarm = day
    return teachers


def _are_alike(first: Departure, second: Departure, expected: float) -> bool:
    """Returns whether two alarms differ only by chance, or by a fifth of their surprise."""
    by_chance = _NOTABLE * math.hypot(first.error, second.error)
    surprise = min(abs(first.size - expected), abs(second.size - expected))
    is_same_side = (first.size > expected) == (second.size > expected)
    return is_same_side and abs(first.size - second.size) <= max(by_chance, surprise / 5)


def _newest_that_agree(days: Sequence[Departure]) -> Sequence[Departure]:
    """Returns as many of the newest days as show the same effect, which is at least one."""
    return next(days[start:] for start in range(len(days)) if _agree(days[start:]))


def _agree(days: Sequence[Departure]) -> bool:
    """Returns whether each departure is within half of their mean."""
    mean = fmean(one.size for one in days)
    return all(abs(one.size - mean) <= abs(mean) / 2 for one in days)
