"""The series of a text column's values: the share of new ones, and of each common one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dqgate.checks.monitoring import series
from dqgate.checks.monitoring.series import RISE, Series
from dqgate.checks.monitoring.summary import Summary, value_counts, value_labels
from dqgate.statistics.levels import LASTING, Partition

_Counts = dict[bytes, int]  # the rows of each value, under its digest
_COMMON = 0.02  # the share of rows from which a value has a series of its own
_RARE = 0.01  # the share of rows below which a new value is learned even from an alarm
_RECENT = 28  # partitions, which show what is common


def category_series(
    column: str, summaries: Sequence[Summary], partitions: Sequence[Partition]
) -> Iterator[Series]:
    """Yields the series of a column, whose summary is empty where a partition had no text."""
    counts = [value_counts(one) if one else {} for one in summaries]
    yield _new_values(column, counts, value_labels(summaries[-1]), partitions)
    # Beyond the most common values, a count of 0 may only mean that it was not kept.
    if all(one["distinct"] <= len(one["counts"]) for one in summaries[:-1] if one):
        yield from _common_values(column, summaries, counts)


def _new_values(
    column: str,
    counts: Sequence[_Counts],
    labels: dict[bytes, str],
    partitions: Sequence[Partition],
) -> Series:
    """Returns the share of each partition's rows whose value no other partition has taught."""
    evidence = [*map(_evidence, counts[:-1], partitions), {}]
    total: Counter[bytes] = Counter()
    for own in evidence:
        total.update(own)
    new = [
        {value: rows for value, rows in own.items() if total[value] - given.get(value, 0) < LASTING}
        for own, given in zip(counts, evidence, strict=True)
    ]
    new_rows, rows = (np.array([sum(own.values()) for own in side]) for side in (new, counts))
    found = series.share(
        column, "with a new value", new_rows, rows, allowance=1.4, tolerates_strays=True
    )
    examples = [labels[value] for value in new[-1] if value in labels]
    return replace(found, direction=RISE, has_level=False, examples=examples)


def _evidence(counts: _Counts, partition: Partition) -> _Counts:
    """Returns how far a partition vouches for each of its values. It takes `LASTING` in all."""
    if partition.accepted == "once":
        return {}
    if not partition.alarmed or partition.accepted:
        return dict.fromkeys(counts, LASTING)
    few = _RARE * sum(counts.values())
    return {value: LASTING if rows < few else 1 for value, rows in counts.items()}


def _common_values(
    column: str, summaries: Sequence[Summary], counts: Sequence[_Counts]
) -> Iterator[Series]:
    totals: Counter[bytes] = Counter()
    labels: dict[bytes, str] = {}
    for summary, own in list(zip(summaries, counts, strict=True))[:-1][-_RECENT:]:
        totals.update(own)
        labels |= value_labels(summary) if summary else {}
    rows = np.array([one.get("count") for one in summaries], dtype=float)
    least = _COMMON * totals.total()
    for rank, (value, total) in enumerate(totals.most_common(), 1):
        if total < least:
            return
        words = f"that are {labels[value]!r}" if value in labels else f"with its value no. {rank}"
        hits = np.array([own.get(value, 0) for own in counts])
        yield series.share(column, words, hits, rows, allowance=1.2, tolerates_strays=True)
