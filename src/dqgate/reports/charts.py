"""The geometry of the page's charts, in per cent of their width and height."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from dqgate.wording import short


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    title: str
    outside: bool


@dataclass(frozen=True)
class Trend:
    line: str  # SVG points
    band: str
    dots: list[Dot]
    ticks: list[str]  # evenly spaced, from the top edge to the bottom edge
    first: str
    last: str


def _ticks(low: Decimal, high: Decimal) -> list[Decimal]:
    """A few round numbers that enclose both, the highest first."""
    if low == high:
        margin = abs(low) / 10 or 1
        # It may be a score, whose axis must not pass 100.
        low, high = low - margin, high + (min(margin, 100 - high) if high <= 100 else margin)
    least = (high - low) / 4
    steps = (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10))
    step = next(step for step in steps if step >= least).normalize()
    return [step * n for n in range(math.ceil(high / step), math.floor(low / step) - 1, -1)]


def trend(days: Sequence[Mapping[str, Any]]) -> Trend:
    """`days` have a `date` and a `value`, and some a `low` and a `high`."""
    numbers = [
        day[key] for day in days for key in ("value", "low", "high") if day.get(key) is not None
    ]
    ticks = _ticks(Decimal(str(min(numbers))), Decimal(str(max(numbers))))
    bottom, top = ticks[-1], ticks[0]
    times = [date.fromisoformat(day["date"]).toordinal() for day in days]
    xs = [2 + 96 * (time - times[0]) / max(times[-1] - times[0], 1) for time in times]

    def y(value: float) -> float:
        return float(100 * (top - Decimal(str(value))) / (top - bottom))

    def points(pairs: Any) -> str:
        return " ".join(f"{x:.2f},{y(value):.2f}" for x, value in pairs)

    known = [(x, day) for x, day in zip(xs, days, strict=True) if day["value"] is not None]
    banded = [(x, day) for x, day in zip(xs, days, strict=True) if "low" in day]
    if len(banded) == 1:  # one day's limits get a width
        banded = [(banded[0][0] + shift, banded[0][1]) for shift in (-2, 2)]
    edges = [(x, day["high"]) for x, day in banded] + [(x, day["low"]) for x, day in banded[::-1]]
    return Trend(
        line=points((x, day["value"]) for x, day in known),
        band=points(edges),
        dots=[
            Dot(
                round(x, 2),
                round(y(day["value"]), 2),
                f"{day['date']}: {short(day['value'])}"
                + (
                    f", expected {short(day['low'])} to {short(day['high'])}"
                    if "low" in day
                    else ""
                ),
                "low" in day and not day["low"] <= day["value"] <= day["high"],
            )
            for x, day in known
        ],
        ticks=[text if len(text := f"{t:,f}") < 16 else f"{t.normalize():e}" for t in ticks],
        first=days[0]["date"],
        last=days[-1]["date"],
    )
