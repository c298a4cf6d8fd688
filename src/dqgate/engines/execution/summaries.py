"""Summarises one value in each group, in SQL. A summary is the same on every run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from dqgate.checks.measures import MOST_TOP_VALUES, RESOLUTION, TextShapes, Top
from dqgate.engines.execution.aggregates import Fetch
from dqgate.engines.execution.printing import listed
from dqgate.plan.scans import DistinctScan, RangesScan, TopValuesScan, ValueScan
from dqgate.plan.scope import Group
from dqgate.sql import INTERNAL, literal, literals

Range = list[Any]  # low, high, count
_VALUE = f"{INTERNAL}x"
_COUNT = f"{INTERNAL}n"
_BUCKET = f"{INTERNAL}bucket"
# Buckets are 0.2% wide, on both sides of 0. No logarithm of a double is below -750.
_MAGNITUDE = f"CAST(floor(ln(abs({_VALUE})) * 500) + 400000 AS INTEGER)"
_BUCKET_OF_VALUE = (
    f"CASE WHEN {_VALUE} > 0 THEN {_MAGNITUDE} WHEN {_VALUE} < 0 THEN -{_MAGNITUDE} ELSE 0 END"
)


def distinct_values(scan: DistinctScan, table: str, fetch: Fetch) -> dict[Group, list[Any]] | None:
    """Returns each group's distinct values in order, or None if there are too many."""
    _, source = _present_values(scan, table, f"{scan.value}", "SELECT DISTINCT")
    rows = fetch(f"SELECT * {source} ORDER BY {_VALUE} LIMIT {scan.most + 1}")
    if len(rows) > scan.most:
        return None
    found: dict[Group, list[Any]] = {} if scan.scope.by else {(): []}
    for *group, value in rows:
        found.setdefault(tuple(group), []).append(value)
    return found


def top_values(scan: TopValuesScan, table: str, fetch: Fetch) -> dict[Group, Top]:
    """Returns each group's most common values, with its numbers of rows and distinct values."""
    keys, source = _present_values(scan, table, f"{scan.value}")
    by_value = listed([*keys, _VALUE])
    counts = f"SELECT {by_value}, count(*) AS {_COUNT} {source} GROUP BY {by_value}"
    per_group = f"PARTITION BY {listed(keys)}" if keys else ""
    order = f"ORDER BY {_COUNT} DESC, {_VALUE}"
    totals = [f"sum({_COUNT})", "count(*)", *_shape_totals(scan.patterns)]
    windows = (f"{total} OVER ({per_group})" for total in totals)
    select = f"SELECT *, {listed(windows)} FROM ({counts}) AS c"
    if keys:
        select += f" QUALIFY row_number() OVER ({per_group} {order}) <= {MOST_TOP_VALUES} {order}"
    else:
        select += f" {order} LIMIT {MOST_TOP_VALUES}"
    found: dict[Group, Top] = {}
    for row in fetch(select):
        group = tuple(row[: len(keys)])
        value, count, rows, distinct, *of_shapes = row[len(keys) :]
        if group not in found:
            found[group] = Top([], int(rows), distinct, _shapes(of_shapes))
        found[group].counts.append((value, count))
    return found


def _shape_totals(patterns: Sequence[str]) -> list[str]:
    """Returns the aggregates behind `TextShapes`. They test each distinct value only once."""
    if not patterns:
        return []
    length = f"length({_VALUE})"
    matching = (
        f"sum(CASE WHEN regexp_matches({_VALUE}, {literal(pattern)}) THEN {_COUNT} ELSE 0 END)"
        for pattern in patterns
    )
    return [f"min({length})", f"max({length})", f"sum({length} * {_COUNT})", *matching]


def _shapes(totals: Sequence[Any]) -> TextShapes | None:
    if not totals:
        return None
    shortest, longest, total_length, *matching = map(int, totals)
    return TextShapes(shortest, longest, total_length, tuple(matching))


def ranges(scan: RangesScan, table: str, fetch: Fetch) -> dict[Group, list[Range]]:
    """Returns each group's distribution.

    One scan counts the values by order of magnitude. A second splits any bucket that is too full.
    """
    keys, source = _present_values(scan, table, f"CAST({scan.value} AS DOUBLE)")
    keys_and_bucket = listed([*keys, f"{_BUCKET_OF_VALUE} AS {_BUCKET}"])
    buckets: dict[Group, dict[int, list[Range]]] = defaultdict(dict)
    for *group, bucket, low, high, count in fetch(
        f"SELECT {keys_and_bucket}, min({_VALUE}), max({_VALUE}), count(*) {source}"
        f" GROUP BY {listed([*keys, _BUCKET])}"
    ):
        buckets[tuple(group)][bucket] = [[low, high, count]]

    most_rows = {}  # in one range of each group
    too_full = set()
    for key, found in buckets.items():
        most_rows[key] = sum(count for [(_, _, count)] in found.values()) // RESOLUTION
        for bucket, [(low, high, count)] in found.items():
            if low < high and count > most_rows[key]:
                too_full.add(bucket)
    if too_full:
        for found in buckets.values():
            found.update({bucket: [] for bucket in too_full & found.keys()})
        for *group, bucket, low, high, count in fetch(_split_buckets(keys, source, too_full)):
            buckets[tuple(group)][bucket].append([low, high, int(count)])

    distributions = {}
    for key, found in buckets.items():
        ordered = sorted(one for parts in found.values() for one in parts)
        distributions[key] = _merged(ordered, most_rows[key])
    return distributions


def _present_values(
    scan: ValueScan, table: str, value: str, select: str = "SELECT"
) -> tuple[list[str], str]:
    """Returns names for a group's keys, and FROM and WHERE for the values that are not NULL."""
    names = [f"{INTERNAL}key{index}" for index in range(len(scan.scope.by))]
    columns = [f"{key} AS {name}" for key, name in zip(scan.scope.keys, names, strict=True)]
    columns.append(f"{value} AS {_VALUE}")
    rows = f"{select} {listed(columns)} FROM {table} AS data WHERE {scan.scope.where}"
    return names, f"FROM ({rows}) AS data WHERE {_VALUE} IS NOT NULL"


def _split_buckets(keys: list[str], source: str, buckets: Iterable[int]) -> str:
    """Returns a query that cuts each bucket by rank. A value that spans a cut stays apart."""
    by_bucket = listed([*keys, _BUCKET])
    keys_and_bucket = listed([*keys, f"{_BUCKET_OF_VALUE} AS {_BUCKET}"])
    counts = (
        f"SELECT {keys_and_bucket}, {_VALUE}, count(*) AS {_COUNT} {source}"
        f" AND {_BUCKET_OF_VALUE} IN ({literals(sorted(buckets))}) GROUP BY {by_bucket}, {_VALUE}"
    )
    ranked = (
        f"SELECT *, sum({_COUNT}) OVER (PARTITION BY {by_bucket} ORDER BY {_VALUE}"
        " ROWS UNBOUNDED PRECEDING) AS reached,"
        f" greatest(floor(sum({_COUNT}) OVER (PARTITION BY {by_bucket}) / {RESOLUTION}), 1) AS step"
        f" FROM ({counts}) AS counts"
    )
    return (
        f"SELECT {by_bucket}, min({_VALUE}), max({_VALUE}), sum({_COUNT}) FROM ({ranked}) AS ranked"
        f" GROUP BY {by_bucket}, floor((reached - {_COUNT}) / step), floor((reached - 1) / step)"
    )


def _merged(ordered: list[Range], most_rows: int) -> list[Range]:
    """Joins neighbouring ranges while they hold at most `most_rows`. A few ranges stay apart."""
    if len(ordered) <= RESOLUTION:
        return ordered
    merged = [ordered[0]]
    for low, high, count in ordered[1:]:
        last_low, _, last_count = merged[-1]
        if last_count + count <= most_rows:
            merged[-1] = [last_low, high, last_count + count]
        else:
            merged.append([low, high, count])
    return merged
