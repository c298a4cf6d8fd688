"""The series of a text column's values: the share of new ones, and of each common one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dqgate.characters import quoted
from dqgate.checks.monitoring import series
from dqgate.checks.monitoring.series import RISE, Series
from dqgate.checks.monitoring.summary import Summary, value_counts, value_labels
from dqgate.statistics.levels import Partition

_Counts = dict[bytes, int]  # the rows of each value, under its digest
_COMMON = 0.02  # the share of rows from which a value has a series of its own
_RARE = 0.01  # the share of rows below which a new value is learned even from an alarm
_ALARMS = 2  # that a new value raises before it is learned
_FIRST = 7  # partitions, which any history has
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
    """Returns the share of each partition's rows whose value the earlier ones have not taught."""
    evidence = [*map(_evidence, counts[:-1], partitions), {}]
    taught: Counter[bytes] = Counter()
    new = []
    for own, given in zip(counts, evidence, strict=True):
        new.append({value: rows for value, rows in own.items() if taught[value] < _ALARMS})
        taught.update(given)
    # At first every value is new, so those partitions are held against all the others instead.
    for at in range(max(len(counts) // 4, _FIRST)):
        new[at] = {
            value: rows
            for value, rows in counts[at].items()
            if taught[value] - evidence[at].get(value, 0) < _ALARMS
        }
    new_rows, rows = (np.array([sum(own.values()) for own in side]) for side in (new, counts))
    found = series.share(
        column, "with a new value", new_rows, rows, allowance=1.4, tolerates_strays=True
    )
    examples = [labels[value] for value in new[-1] if value in labels]
    return replace(found, direction=RISE, has_level=False, examples=examples)


def _evidence(counts: _Counts, partition: Partition) -> _Counts:
    """Returns how far a partition vouches for each of its values. It takes `_ALARMS` in all."""
    if partition.accepted == "once":
        return {}
    if not partition.alarmed or partition.accepted:
        return dict.fromkeys(counts, _ALARMS)
    few = _RARE * sum(counts.values())
    return {value: _ALARMS if rows < few else 1 for value, rows in counts.items()}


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
        words = f"with its value no. {rank}"
        if value in labels:
            words = f"that are {quoted(labels[value])}"
        hits = np.array([own.get(value, 0) for own in counts], dtype=float)
        hits[: np.argmax(hits > 0)] = np.nan  # Its arrival was for `_new_values` to report.
        yield series.share(column, words, hits, rows, allowance=1.2, tolerates_strays=True)
