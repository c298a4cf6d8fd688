"""A statistic that lies outside its band, in words and as the details of a report."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from dqgate.characters import quoted
from dqgate.checks.monitoring.series import Series
from dqgate.statistics.alarms import Band
from dqgate.wording import counted, percent, short, some

_SHARE_DIGITS = 6


@dataclass(frozen=True)
class Departure:
    series: Series
    band: Band
    score: float

    @property
    def value(self) -> float:
        return float(self.series.values[-1])

    @property
    def _is_count(self) -> bool:
        return self.series.column is None or self.series.statistic == "distinct values"

    def __str__(self) -> str:
        series = self.series
        if series.unit == "flag":
            return f"{series.column} {series.statistic}"
        value, expected = self._shown(self.value), self._shown(self.band.expected)
        is_time = series.unit == "days"
        low, _, high = self.band
        if self._is_count:  # Rounding inwards lets the same whole numbers pass.
            low, high = math.ceil(low), math.floor(high)
        if self.value > high:
            limit = f"{'not after' if is_time else 'at most'} {self._shown(high)}"
        else:
            limit = f"{'not before' if is_time else 'at least'} {self._shown(low)}"
        if series.column is None:
            seen = counted(int(self.value), "row")
        elif series.unit == "share":
            seen = f"{series.column}: {value} {series.statistic}"
        else:
            seen = f"{series.column}: {series.statistic} {value}"
        if series.examples:
            seen += f" ({some([quoted(example) for example in series.examples])})"
        return f"{seen}, expected {expected} and {limit}"

    def details(self) -> dict[str, Any]:
        numbers = {"value": self.value, **self.band._asdict()}
        return {
            "column": self.series.column,
            "statistic": self.series.statistic,
            "unit": self.series.unit,
            **{name: rounded(number) for name, number in numbers.items()},
            "score": round(self.score, 1),
            "message": str(self),
        }

    def _shown(self, number: float) -> str:
        if self.series.unit == "share":
            return percent(Fraction(f"{number:.{_SHARE_DIGITS}f}"))
        if self.series.unit == "days":
            return _moment(self.series.origin + number)
        if self._is_count:
            return short(round(number))
        # It takes as many digits as tell the ends of the band from its middle.
        room = min(self.band.high - self.band.expected, self.band.expected - self.band.low)
        digits = 2 + math.log10(abs(number) / room) if number and 0 < room < math.inf else 0
        shown = float(f"{number:.{min(max(math.ceil(digits), 4), 15)}g}")
        return short(shown) if digits <= 4 else f"{shown:,.15g}"


def rounded(number: float) -> float:
    return float(f"{number:.10g}")


def _moment(days_since_1970: float) -> str:
    """Returns a time to the minute, or just its date if that is midnight."""
    minute = np.datetime64(round(days_since_1970 * 24 * 60), "m")
    return str(minute).replace("T", " ").removesuffix(" 00:00")
