"""Whether bad rows gather in one segment more than chance would have them."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import log

CHANCE = 0.005  # the highest chance that a cause is claimed for violations that fell at random
LEAST_BAD = 3  # bad rows in the segment
LEAST_SHARE = 0.6  # of all bad rows that the segment must hold
_LEAST_RATIO = 5  # of the rate of bad rows in the segment to that outside it


@dataclass(frozen=True)
class Segment:
    """The rows with one value in one column, among all those that were judged."""

    column: str
    value: object
    bad: int  # rows in the segment
    size: int
    all_bad: int  # rows that were judged
    all_size: int

    @property
    def surprise(self) -> float:
        """Returns minus the logarithm of Chernoff's bound on the chance of so many bad rows."""
        seen = self.bad / self.all_bad
        expected = self.size / self.all_size
        if seen <= expected:
            return 0
        outside = (1 - seen) * log((1 - seen) / (1 - expected)) if seen < 1 else 0
        return self.all_bad * (seen * log(seen / expected) + outside)

    def stands_out(self, columns: int) -> bool:
        """Returns whether the segment holds most bad rows, and too many of them for chance.

        Each of the `columns` that were searched has an equal part of `CHANCE`, and shares it among
        its values by their size.
        """
        others = self.all_size - self.size
        other_bad = self.all_bad - self.bad
        return (
            self.bad >= max(LEAST_BAD, LEAST_SHARE * self.all_bad)
            and self.bad * others >= _LEAST_RATIO * other_bad * self.size
            and self.surprise >= -log(CHANCE / columns * self.size / self.all_size)
        )


def could_stand_out(bad: int, size: int) -> bool:
    """Returns whether a segment of just the bad rows would stand out. If not, none can."""
    return 0 < bad < size and Segment("", None, bad, bad, bad, size).stands_out(1)


def likeliest(segments: Iterable[Segment], columns: int) -> Segment | None:
    """Returns the segment that stands out most, the first of equals, or None.

    `columns` is the number of columns that were searched.
    """
    candidates = (segment for segment in segments if segment.stands_out(columns))
    return max(candidates, key=lambda segment: segment.surprise, default=None)
