"""The geometry of the page's charts, in per cent of their width and height."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from itertools import groupby, pairwise
from typing import Any

from dqgate.wording import short

# A `date` and a `value`, which is None for a gap. A day may also have a `low`, a `high` or both
# as its band, a `url` that it links to, and a `note`.
DayValues = Mapping[str, Any]
_MARGIN = 2  # on the left and on the right
_LABEL_SPACING = 22  # the least distance at which two dates fit side by side on a phone
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class Point:
    """One day or period of a chart."""

    date: str
    value: float | None
    low: float | None
    high: float | None
    url: str
    note: str
    x: float
    left: float  # the edges of the column that reacts to a pointer
    right: float

    @property
    def when(self) -> str:
        return self.date.replace("T", " ")

    @property
    def width(self) -> float:
        return round(self.right - self.left, 2)

    @property
    def shown(self) -> str:
        return "no value" if self.value is None else short(self.value)

    @property
    def expected(self) -> str:
        """The band in words, or an empty text."""
        if self.low is None:
            return "" if self.high is None else f"at most {short(self.high)}"
        if self.high is None:
            return f"at least {short(self.low)}"
        return f"{short(self.low)} to {short(self.high)}"

    @property
    def outside(self) -> bool:
        """Whether the value lies outside its band."""
        if self.value is None:
            return False
        too_low = self.low is not None and self.value < self.low
        return too_low or (self.high is not None and self.value > self.high)

    @property
    def remark(self) -> str:
        """The note and the band, as they are shown below the date and the value."""
        parts = [self.note, self.expected and f"expected {self.expected}"]
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Dot:
    """The mark of a point that has a value."""

    x: float
    y: float
    outside: bool  # of the expected band


@dataclass(frozen=True)
class DateLabel:
    """A label below the axis, in two lines: a day and its year, or a time and its day."""

    x: float
    text: str
    below: str  # empty where it would repeat the label before


@dataclass(frozen=True)
class Trend:
    """A line chart of a value by day, with the band in which the value was expected."""

    points: list[Point]
    dots: list[Dot]
    lines: list[str]  # SVG points, for each stretch without a gap
    bands: list[str]  # likewise
    limits: list[str]  # the edges of the bands, without the open side of a one-sided band
    ticks: list[str]  # evenly spaced, from the top edge to the bottom edge
    labels: list[DateLabel]

    def anchor(self, name: str) -> str:
        """Returns an element id that differs between the charts of one page."""
        return f"chart-{zlib.crc32(ascii((name, self.points)).encode()):08x}"


def trend(days: Sequence[DayValues]) -> Trend:
    """Returns the chart of a series of at least one day, oldest day first."""
    points = _points(days)
    labels = _date_labels(points)
    if all(point.value is None for point in points):
        return Trend(points, dots=[], lines=[], bands=[], limits=[], ticks=[], labels=labels)
    ticks = _ticks(points)
    axis = _ValueAxis(top=ticks[0], bottom=ticks[-1])
    lows = _stretches(points, lambda point: point.low is not None)
    highs = _stretches(points, lambda point: point.high is not None)
    return Trend(
        points=points,
        dots=[Dot(p.x, axis.y(p.value), p.outside) for p in points if p.value is not None],
        lines=[_line(stretch, axis) for stretch in _stretches(points, lambda point: True)],
        bands=[_band(stretch, axis) for stretch in _stretches(points, _band_sides)],
        limits=[_low_edge(one, axis) for one in lows] + [_high_edge(one, axis) for one in highs],
        ticks=[_tick_label(tick) for tick in ticks],
        labels=labels,
    )


def _points(days: Sequence[DayValues]) -> list[Point]:
    positions = _x_positions(days)
    edges = [0, *((one + other) / 2 for one, other in pairwise(positions)), 100]
    return [
        Point(
            date=day["date"],
            value=_finite(day["value"]),
            low=_finite(day.get("low")),
            high=_finite(day.get("high")),
            url=day.get("url") or "",
            note=day.get("note") or "",
            x=round(x, 2),
            left=round(left, 2),
            right=round(right, 2),
        )
        for day, x, (left, right) in zip(days, positions, pairwise(edges), strict=True)
    ]


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def _x_positions(days: Sequence[DayValues]) -> list[float]:
    """Returns where each day lies by its date, or each period by its start, between the margins."""
    starts = [datetime.fromisoformat(day["date"]) for day in days]
    times = [start.replace(tzinfo=start.tzinfo or UTC).timestamp() for start in starts]
    span = times[-1] - times[0]
    if not span:
        return [50] * len(times)
    return [_MARGIN + (100 - 2 * _MARGIN) * (one - times[0]) / span for one in times]


def _date_labels(points: list[Point]) -> list[DateLabel]:
    """Returns a label for the newest point, and for as many earlier ones as fit."""
    chosen = [points[-1]]
    for point in reversed(points):
        if chosen[0].x - point.x >= _LABEL_SPACING:
            chosen.insert(0, point)
    labels = []
    previous = ""
    for point in chosen:
        start = datetime.fromisoformat(point.date)
        day = f"{_MONTHS[start.month - 1]} {start.day}"
        is_period = len(point.date) > len("2026-02-12")
        text, below = (f"{start:%H:%M}", day) if is_period else (day, str(start.year))
        labels.append(DateLabel(point.x, text, "" if below == previous else below))
        previous = below
    return labels


def _ticks(points: list[Point]) -> list[Decimal]:
    """Returns a few round numbers that enclose the values and their bands, the highest first.

    Whole values get whole ticks. If none of them is negative, as with a count, no tick is.
    """
    values = [point.value for point in points if point.value is not None]
    limits = [one for point in points for one in (point.low, point.high) if one is not None]
    low, high = (Decimal(str(end(values + limits))) for end in (min, max))
    is_whole = all(value % 1 == 0 for value in values)
    if low == high:
        margin = abs(low) / 10 or 1
        low -= margin
        # The value may be a score, whose axis must not pass 100.
        if high <= 100:
            margin = min(margin, 100 - high)
        high += margin
    if is_whole and min(values) >= 0 and high > 0:
        low = max(low, Decimal(0))
    # The step is the first of 1, 2 or 5 times a power of ten that covers a quarter of the range.
    least = (high - low) / 4
    # A share of 0.0 or 1.0 is whole by chance, and its limit needs a finer axis.
    may_be_share = all(isinstance(value, float) and value in (0, 1) for value in values)
    if is_whole and not (may_be_share and limits):
        least = max(least, Decimal(1))
    steps = (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10))
    step = next(step for step in steps if step >= least).normalize()
    multiples = range(math.floor(low / step), math.ceil(high / step) + 1)
    return [step * multiple for multiple in reversed(multiples)]


def _tick_label(tick: Decimal) -> str:
    text = f"{tick:,f}"
    return text if len(text) < 16 else f"{tick.normalize():e}"


@dataclass(frozen=True)
class _ValueAxis:
    top: Decimal
    bottom: Decimal

    def y(self, value: float) -> float:
        """Returns a value's height. A count's band may reach below 0, and ends at the bottom."""
        shown = max(Decimal(str(value)), self.bottom)
        return round(float(100 * (self.top - shown) / (self.top - self.bottom)), 2)


def _band_sides(point: Point) -> tuple[bool, bool] | None:
    """Returns whether a point has a low and a high, or None if it has neither."""
    sides = (point.low is not None, point.high is not None)
    return sides if any(sides) else None


def _stretches(points: list[Point], kind: Callable[[Point], object]) -> list[list[Point]]:
    """Returns the runs of neighbouring points of one kind, without gaps and points of no kind."""
    runs = groupby(points, lambda point: point.value is not None and kind(point))
    return [list(run) for found, run in runs if found]


def _line(stretch: list[Point], axis: _ValueAxis) -> str:
    return " ".join(f"{p.x:g},{axis.y(p.value):g}" for p in stretch if p.value is not None)


def _band(stretch: list[Point], axis: _ValueAxis) -> str:
    """Returns the corners of a band: along its highs, and back along its lows."""
    lows = reversed(_low_edge(stretch, axis).split())
    return " ".join([_high_edge(stretch, axis), *lows])


def _high_edge(stretch: list[Point], axis: _ValueAxis) -> str:
    """Returns the upper edge of a band, which is the top of the chart where it has no high."""
    return _edge(stretch, [0 if p.high is None else axis.y(p.high) for p in stretch])


def _low_edge(stretch: list[Point], axis: _ValueAxis) -> str:
    return _edge(stretch, [100 if p.low is None else axis.y(p.low) for p in stretch])


def _edge(stretch: list[Point], heights: list[float]) -> str:
    """Returns SVG points that reach a little past both ends, so that one day has a width too."""
    first, last = stretch[0], stretch[-1]
    start = max(first.x - _MARGIN, first.left), heights[0]
    end = min(last.x + _MARGIN, last.right), heights[-1]
    corners = [start, *zip((point.x for point in stretch), heights, strict=True), end]
    return " ".join(f"{x:g},{y:g}" for x, y in corners)
