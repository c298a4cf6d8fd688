"""How far a statistic may stray from its history, and the chance that a sound one goes further."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any, Literal

import numpy as np
from scipy.special import expit, stdtr

Scale = Literal["plain", "log", "share"]
_TAILS = 5  # degrees of freedom: real statistics have far heavier tails than a normal curve


def risk_at(width: float, partitions: int) -> float:
    """Returns the chance that a sound value passes a limit that lies this many spreads out."""
    return float(stdtr(min(max(partitions - 1, 1), _TAILS), -width))


@dataclass(frozen=True)
class Variation:
    """A statistic over the partitions, on the scale on which it varies evenly."""

    values: Any
    scale: Scale
    # The next value is expected between `low` and `high`. These three are on the scale.
    low: float
    high: float
    spread: float

    @classmethod
    def of(cls, values: Any, scale: Scale, floor: float, rows: Any = None) -> "Variation":
        """Returns how these values vary. Shares need `rows`, the size of each partition.

        `floor` is the least spread, since a quiet month proves little.
        """
        points = values = np.asarray(values, dtype=float)
        if scale == "log":
            points = np.log(values)
        elif scale == "share":
            hits = values * rows + 0.5
            misses = (1 - values) * rows + 0.5
            points = np.log(hits / misses)
            floor = max(floor, min(float(np.sqrt(np.mean(1 / hits + 1 / misses))), 0.45))
        errors = points - points.mean()
        spread = float(np.sqrt(errors @ errors / max(len(points) - 1, 1)))
        # A random walk strays as far again in the next n steps: six times the variance seen.
        autocorrelation = max(float(errors[1:] @ errors[:-1] / max(errors @ errors, 1e-300)), 0)
        spread *= np.sqrt(1 + 1 / len(points) + 6 * autocorrelation**2)
        centres = points.mean(), points.mean() + autocorrelation * errors[-3:].mean()
        return cls(values, scale, min(centres), max(centres), max(spread, floor))

    def limit(self, side: int, width: float) -> Decimal | None:
        """Returns the lower (-1) or upper (1) limit. It never cuts into the history."""
        point = (self.high if side > 0 else self.low) + side * width * self.spread
        if not np.isfinite(point) or (self.scale == "log" and abs(point) > 600):
            return None
        value = {"plain": float, "log": np.exp, "share": expit}[self.scale](point)
        seen = self.values.max() if side > 0 else self.values.min()
        if self.scale == "log" and not 1e-4 < value / seen < 1e4:  # Nobody would keep it.
            return None
        room = abs(value - np.median(self.values))
        beyond_seen = seen + side * 0.1 * room
        value = max(value, beyond_seen) if side > 0 else min(value, beyond_seen)
        if self.scale == "share" and not 0 < value < 1:
            return None
        return rounded(float(value), side, min(room / 3, abs(value)) or 1.0)


def rounded(value: float, side: int, unit: float) -> Decimal:
    """Returns a limit rounded outwards, to the place of the first digit of `unit`."""
    step = Decimal(1).scaleb(Decimal(unit).adjusted())
    steps = (Decimal(repr(value)) / step).to_integral_value(
        ROUND_CEILING if side > 0 else ROUND_FLOOR
    )
    return Decimal(f"{steps * step + 0:f}")  # Adding 0 turns -0 into 0.


def as_percent(share: Decimal) -> str:
    return f"{(share * 100).normalize():f}%"
