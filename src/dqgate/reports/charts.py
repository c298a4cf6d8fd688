"""The geometry of the page's charts, in per cent of their width and height."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from dqgate.wording import short

DayValues = Mapping[str, Any]  # a `date` and a `value`; a `low` and a `high` where it has a band
_MARGIN = 2  # on the left and on the right


@dataclass(frozen=True)
class Dot:
    """One day's point on a chart."""

    x: float
    y: float
    title: str
    outside: bool  # of the expected band


@dataclass(frozen=True)
class Trend:
    """A line chart of a value by day, with the band in which the value was expected."""

    line: str  # SVG points
    band: str  # SVG points
    dots: list[Dot]
    ticks: list[str]  # evenly spaced, from the top edge to the bottom edge
    first: str  # the dates at both ends
    last: str


def _ticks(low: Decimal, high: Decimal) -> list[Decimal]:
    """Returns a few round numbers that enclose both, the highest first."""
    if low == high:
        margin = abs(low) / 10 or 1
        low -= margin
        # The value may be a score, whose axis must not pass 100.
        if high <= 100:
            margin = min(margin, 100 - high)
        high += margin
    # The step is the first of 1, 2 or 5 times a power of ten that covers a quarter of the range.
    least = (high - low) / 4
    steps = (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10))
    step = next(step for step in steps if step >= least).normalize()
    multiples = range(math.floor(low / step), math.ceil(high / step) + 1)
    return [step * multiple for multiple in reversed(multiples)]


def _tick_label(tick: Decimal) -> str:
    text = f"{tick:,f}"
    return text if len(text) < 16 else f"{tick.normalize():e}"


def _end_label(when: str) -> str:
    """Returns a date, or a period's start without its year, so that two fit below a chart."""
    day, _, time = when.partition("T")
    return f"{day[5:]} {time}" if time else day


def trend(days: Sequence[DayValues]) -> Trend:
    """Returns the chart of a series, oldest day first."""
    numbers = [
        day[key] for day in days for key in ("value", "low", "high") if day.get(key) is not None
    ]
    ticks = _ticks(Decimal(str(min(numbers))), Decimal(str(max(numbers))))
    axis = _ValueAxis(top=ticks[0], bottom=ticks[-1])
    placed = list(zip(_x_positions(days), days, strict=True))
    known = [(x, day) for x, day in placed if day["value"] is not None]
    return Trend(
        line=axis.svg_points([(x, day["value"]) for x, day in known]),
        band=axis.svg_points(_band_outline(placed)),
        dots=[_dot(x, day, axis) for x, day in known],
        ticks=[_tick_label(tick) for tick in ticks],
        first=_end_label(days[0]["date"]),
        last=_end_label(days[-1]["date"]),
    )


@dataclass(frozen=True)
class _ValueAxis:
    top: Decimal
    bottom: Decimal

    def y(self, value: float) -> float:
        return float(100 * (self.top - Decimal(str(value))) / (self.top - self.bottom))

    def svg_points(self, points: list[tuple[float, float]]) -> str:
        """Returns pairs of an x and a value as the `points` of an SVG shape."""
        return " ".join(f"{x:.2f},{self.y(value):.2f}" for x, value in points)


def _x_positions(days: Sequence[DayValues]) -> list[float]:
    """Returns where each day lies by its date, or each period by its start, between the margins."""
    times = [datetime.fromisoformat(day["date"]).replace(tzinfo=UTC).timestamp() for day in days]
    span = max(times[-1] - times[0], 1)
    return [_MARGIN + (100 - 2 * _MARGIN) * (one - times[0]) / span for one in times]


def _band_outline(placed: list[tuple[float, DayValues]]) -> list[tuple[float, float]]:
    """Returns the corners of the expected band: along its highs, and back along its lows."""
    banded = [(x, day) for x, day in placed if "low" in day]
    if len(banded) == 1:  # The band of one day would have no width.
        [(x, day)] = banded
        banded = [(x - _MARGIN, day), (x + _MARGIN, day)]
    highs = [(x, day["high"]) for x, day in banded]
    lows = [(x, day["low"]) for x, day in reversed(banded)]
    return highs + lows


def _dot(x: float, day: DayValues, axis: _ValueAxis) -> Dot:
    title = f"{day['date']}: {short(day['value'])}"
    outside = False
    if "low" in day:
        title += f", expected {short(day['low'])} to {short(day['high'])}"
        outside = not day["low"] <= day["value"] <= day["high"]
    return Dot(round(x, 2), round(axis.y(day["value"]), 2), title, outside)
