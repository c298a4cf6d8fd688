"""Judges a batch's summary against those of the earlier partitions."""

import math
from collections.abc import Collection, Sequence
from fractions import Fraction
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np

from dqgate.calendars import Calendar
from dqgate.checks.base import EarlierSummary, Skip, Verdict
from dqgate.checks.by_period import chart_date
from dqgate.checks.monitoring.column_series import all_series
from dqgate.checks.monitoring.departures import Departure, rounded
from dqgate.checks.monitoring.series import Series, as_table
from dqgate.columns import overlaps
from dqgate.statistics.alarms import Band, weekly_alarms
from dqgate.statistics.levels import Partition
from dqgate.statistics.replay import Replay, alarm_limits, replay
from dqgate.statistics.special_days import special_days
from dqgate.wording import percent, some

FEWEST = 7  # partitions: a week, so that a weekend is no surprise
_MOST_IN_MESSAGE = 3
_MOST_IN_DETAILS = 20
_TREND_DAYS = 28


def judge(
    batches: Sequence[EarlierSummary],
    calendar: Calendar,
    false_alarm_rate: float,
    ignored: Collection[str],
) -> Verdict:
    """Returns the verdict on the last of the batches, which are oldest first. Raises `Skip`.

    `ignored` holds the loose names of columns.
    """
    if len(batches) <= FEWEST:
        raise Skip(f"not enough history: {len(batches) - 1} of {FEWEST} partitions")
    days = [batch.as_of for batch in batches]
    partitions = _partitions(batches, calendar)
    with np.errstate(all="ignore"):  # NaN stands for what is not known, and is meant to spread.
        every = all_series([batch.memory for batch in batches], days, partitions)
        series = [one for one in every if not (one.column and overlaps(one.column, ignored))]
        replayed = replay(as_table(series), partitions)
        if np.isnan(replayed.spread[-1, 0]):
            raise Skip(f"not enough history: fewer than {FEWEST} ordinary partitions")
        # A flag's score only says yes or no, and so must not set the limit.
        is_graded = np.array([one.unit != "flag" for one in series])
        limits = alarm_limits(replayed, partitions, is_graded, false_alarm_rate)
        scores = replayed.scores[-1]
        in_order = np.argsort(-scores / limits, kind="stable")
        departing = [at for at in in_order if scores[at] > limits[at]]
        departures = [
            Departure(series[at], _band(series[at], replayed, at, limits[at]), scores[at])
            for at in departing
        ]
        charted = next((at for at in departing if is_graded[at]), 0)
        chart = _chart(batches, series[charted], replayed, charted, limits[charted])

    history = len(batches) - 1
    needed = math.ceil(round(1 / false_alarm_rate, 6)) - 1
    remarks = [_in_words(departures)] if departures else []
    if history < needed:
        remarks.append(_on_short_history(history, needed, false_alarm_rate))
    if unjudged := _without_history(series, replayed):
        remarks.append(f"too new to judge: {some(unjudged)}")
    details = {
        "value": round(float(scores[in_order[0]]), 1),
        "limit": round(float(limits[in_order[0]]), 1),
        "partitions": history,
        "is_history_short": history < needed,
        "departures": [one.details() for one in departures[:_MOST_IN_DETAILS]],
        **chart,
    }
    return Verdict(not departures, "; ".join(remarks), details)


def _partitions(batches: Sequence[EarlierSummary], calendar: Calendar) -> list[Partition]:
    days = [batch.as_of for batch in batches if batch.as_of]
    gaps = [(later - earlier).days for earlier, later in pairwise(days)]
    # In monthly data every partition may be a month's end, and none is special for that.
    is_daily = bool(gaps) and median(gaps) == 1
    special = dict(zip(days, special_days(days, calendar), strict=True)) if is_daily else {}
    alarmed = {one.as_of for one in batches if one.as_of and one.failed and not one.accepted}
    weekly = weekly_alarms(alarmed, len(batches))
    return [
        Partition(
            weekday=batch.as_of.weekday() if batch.as_of else None,
            special=special[batch.as_of] if is_daily and batch.as_of else frozenset(),
            alarmed=batch.failed and not (is_daily and batch.as_of in weekly),
            accepted=batch.accepted,
        )
        for batch in batches
    ]


def _band(series: Series, replayed: Replay, place: int, limit: float, at: int = -1) -> Band:
    low, high = replayed.low[at, place], replayed.high[at, place]
    room = limit * replayed.spread[at, place]
    return Band(*map(series.unscaled, (low - room, (low + high) / 2, high + room)))


def _in_words(departures: Sequence[Departure]) -> str:
    """Returns the largest departure of each of the first few columns."""
    by_column: dict[str | None, Departure] = {}
    for departure in departures:
        largest = by_column.setdefault(departure.series.column, departure)
        # The new values say more than the change of shape or length that they cause.
        if departure.series.examples and not largest.series.examples:
            by_column[departure.series.column] = departure
    shown = list(by_column.values())
    words = "; ".join(map(str, shown[:_MOST_IN_MESSAGE]))
    others = [one.series.column or "rows" for one in shown[_MOST_IN_MESSAGE:]]
    return f"{words}; also {some(others, 5)}" if others else words


def _on_short_history(history: int, needed: int, false_alarm_rate: float) -> str:
    rate = percent(Fraction(f"{false_alarm_rate:.12f}"))
    return f"too little history to promise {rate} false alarms: {history} of {needed:,} partitions"


def _without_history(series: Sequence[Series], replayed: Replay) -> list[str]:
    """Returns the batch's columns of which no statistic could be judged."""
    return [
        one.column
        for one, spread in zip(series, replayed.spread[-1], strict=True)
        if one.column
        and one.statistic == "missing"
        and np.isnan(spread)
        and np.isfinite(one.values[-1])
    ]


def _chart(
    batches: Sequence[EarlierSummary], series: Series, replayed: Replay, place: int, limit: float
) -> dict[str, Any]:
    """Returns the details that chart one series with its band, if the partitions have dates."""
    if not batches[-1].as_of:
        return {}
    trend = []
    for at, batch in list(enumerate(batches))[-_TREND_DAYS:]:
        if batch.as_of and np.isfinite(value := series.values[at]):
            point = {"date": chart_date(batch.as_of, batch.as_of_time), "value": rounded(value)}
            if np.isfinite(replayed.low[at, place] + replayed.spread[at, place]):
                band = _band(series, replayed, place, limit, at)
                point |= {"low": rounded(band.low), "high": rounded(band.high)}
            trend.append(point)
    units = {"share": "share of rows ", "days": "days to the "}
    words = units.get(series.unit, "") + series.statistic
    return {"trend": trend, "trend_of": f"{series.column}: {words}" if series.column else words}
