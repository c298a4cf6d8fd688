"""One column's summaries over the partitions, and the series of its distinct values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dqgate.checks.monitoring import series
from dqgate.checks.monitoring.series import Series, typical
from dqgate.checks.monitoring.summary import Summary
from dqgate.statistics.levels import Array

# A column that has always had half as many distinct values in so many rows never has just one.
_VARIED = 10


@dataclass(frozen=True)
class ColumnSummaries:
    """One column's summaries. That of a partition is empty if it has nothing to compare."""

    name: str
    summaries: Sequence[Summary]

    def __getitem__(self, field: str) -> Array:
        return np.array([summary.get(field) for summary in self.summaries], dtype=float)

    @property
    def is_label(self) -> bool:
        """Whether it usually has one value in a partition, as a month or a load's id has."""
        return typical(self["distinct"]) == 1

    @property
    def is_whole(self) -> bool:
        """Whether a partition usually has nothing but whole numbers in it."""
        return typical(self["whole"] / self["count"]) == 1

    def sampling_error(self, spread: float) -> float:
        """Returns the error of a mean, but at least a hundredth of the spread."""
        return spread * max(max(typical(self["count"]), 1) ** -0.5, 0.01)


def distinct_series(column: ColumnSummaries, most: float = np.inf) -> Iterator[Series]:
    """Yields the repeats of a column whose values mostly differ, and else its distinct values."""
    rows = column["count"]
    distinct = np.where(column["distinct"] < most, column["distinct"], np.nan)
    if typical(distinct / rows) > 0.5:
        repeats = rows - distinct
        # Two prices can be equal by chance, as two codes or ids cannot.
        is_amount = column.summaries[-1]["kind"] == "number" and not column.is_whole
        yield series.share(
            column.name,
            "repeating a value",
            repeats,
            rows,
            allowance=2 if is_amount else 1,
            tolerates_strays=True,
        )
    else:
        yield series.count(column.name, "distinct values", distinct, rows)
    earlier = column["distinct"][:-1][rows[:-1] >= _VARIED]
    if len(earlier) and earlier.min() >= _VARIED / 2:
        is_stuck = np.where(rows >= _VARIED, distinct == 1, np.nan)
        yield series.flag(column.name, "has the same value in every row", is_stuck)
