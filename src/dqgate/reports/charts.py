"""The geometry of the page's charts, in per cent of their width and height."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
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
    top: str
    bottom: str
    first: str
    last: str


def trend(days: Sequence[Mapping[str, Any]]) -> Trend:
    """`days` have a `date` and a `value`, and some a `low` and a `high`."""
    numbers = [
        day[key] for day in days for key in ("value", "low", "high") if day.get(key) is not None
    ]
    bottom, top = min(numbers), max(numbers)
    times = [date.fromisoformat(day["date"]).toordinal() for day in days]
    xs = [2 + 96 * (time - times[0]) / max(times[-1] - times[0], 1) for time in times]

    def y(value: float) -> float:
        return 95 - 90 * (value - bottom) / (top - bottom) if top > bottom else 50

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
                f"{day['date']}: {short(day['value'])}",
                "low" in day and not day["low"] <= day["value"] <= day["high"],
            )
            for x, day in known
        ],
        top=short(top),
        bottom=short(bottom),
        first=days[0]["date"],
        last=days[-1]["date"],
    )
