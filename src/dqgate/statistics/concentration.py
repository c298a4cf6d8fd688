"""Whether bad rows gather in one segment more than chance would have them."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import log

CHANCE = 0.005  # at most, that a cause is claimed for violations that fell at random
LEAST_BAD = 3
LEAST_SHARE = 0.6  # of the bad rows
_LEAST_RATIO = 5  # of the rate of bad rows in the segment to that outside it


@dataclass(frozen=True)
class Segment:
    """The rows with one value in one column, among all those that were judged."""

    column: str
    value: object
    bad: int
    size: int
    all_bad: int
    all_size: int

    @property
    def surprise(self) -> float:
        """Minus the logarithm of Chernoff's bound on the chance of so many bad rows in it."""
        seen, expected = self.bad / self.all_bad, self.size / self.all_size
        if seen <= expected:
            return 0
        outside = (1 - seen) * log((1 - seen) / (1 - expected)) if seen < 1 else 0
        return self.all_bad * (seen * log(seen / expected) + outside)

    def stands_out(self, columns: int) -> bool:
        """Each column has an equal part of `CHANCE`, and shares it among its values by size."""
        others, other_bad = self.all_size - self.size, self.all_bad - self.bad
        return (
            self.bad >= max(LEAST_BAD, LEAST_SHARE * self.all_bad)
            and self.bad * others >= _LEAST_RATIO * other_bad * self.size
            and self.surprise >= -log(CHANCE / columns * self.size / self.all_size)
        )


def could_stand_out(bad: int, size: int) -> bool:
    """Whether even a segment of just the bad rows would."""
    return 0 < bad < size and Segment("", None, bad, bad, bad, size).stands_out(1)


def likeliest(segments: Iterable[Segment], columns: int) -> Segment | None:
    """`columns`: how many were looked at. Of equals, the first."""
    striking = (segment for segment in segments if segment.stands_out(columns))
    return max(striking, key=lambda segment: segment.surprise, default=None)
