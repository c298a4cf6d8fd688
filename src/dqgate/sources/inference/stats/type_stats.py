"""The statistics of a text column from which its type and its format are inferred."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from dqgate.sources.inference import value_formats

# These are groups of kinds. `value_formats` has the pattern of each kind.
NUMBERS = tuple(value_formats.NUMBER_KINDS)
PLAIN_NUMBERS = ("integer", "digits", "point3", "point")  # which no locale is needed to read
DATES = (*value_formats.DATE_KINDS, "formatted")  # "formatted" dates fit `read.date_format`


class Feature(StrEnum):
    """Something that at least one date or number of a column has."""

    TIME = "time"
    ZONE = "zone"
    NANOSECONDS = "nanoseconds"
    LONG_NUMBER = "long"  # 16 or more digits before the decimal mark, which a double may round
    OTHER_MINUS = "minus"  # a negative number that is written as (5) or 5-


@dataclass
class TypeStats:
    """Counts the values of one column by their kind. Missing values are not counted."""

    kinds: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # the least value of each kind
    features: set[Feature] = field(default_factory=set)
    all_plain: bool = True  # whether each value is empty or fits `value_formats.PLAIN_KINDS`
    all_iso_times: bool = True  # whether each value is empty or fits `value_formats.ISO_TIME`

    def add(self, kind: str, count: int, example: str) -> None:
        if kind != "missing":
            self.kinds[kind] += count
            self.examples[kind] = min(example, self.examples.get(kind, example))

    def count(self, *kinds: str) -> int:
        """Returns how many values are of any of these kinds."""
        return sum(self.kinds[kind] for kind in kinds)


# A column's statistics in each file that has rows, by the file's number.
StatsByFile = Mapping[int, TypeStats]


def combined(all_stats: Iterable[TypeStats]) -> TypeStats:
    """Returns the statistics of several files or columns taken together."""
    total = TypeStats()
    for stats in all_stats:
        for kind, count in stats.kinds.items():
            total.add(kind, count, stats.examples[kind])
        total.features |= stats.features
        total.all_plain &= stats.all_plain
        total.all_iso_times &= stats.all_iso_times
    return total
