"""Summaries of a column whose size does not grow with its rows. They are the same on every run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from dqgate.checks.measures import MOST_TOP_VALUES, RESOLUTION, Top
from dqgate.evaluation.scanning import Scanner
from dqgate.sql import INTERNAL, literals

Group = tuple[Any, ...]
Range = list[Any]  # low, high, count
_X, _N, _BUCKET = (INTERNAL + name for name in ("x", "n", "bucket"))
# Buckets are 0.2% wide, on both sides of 0. No logarithm of a double is below -750.
_MAGNITUDE = f"CAST(floor(ln(abs({_X})) * 500) + 400000 AS INTEGER)"
_BUCKET_OF = f"CASE WHEN {_X} > 0 THEN {_MAGNITUDE} WHEN {_X} < 0 THEN -{_MAGNITUDE} ELSE 0 END"


def _values(value: str, keys: Sequence[str], rows: str) -> tuple[list[str], str]:
    names = [f"{INTERNAL}key{index}" for index in range(len(keys))]
    chosen = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
    select = f"SELECT {', '.join([*chosen, f'{value} AS {_X}'])} {rows}"
    return names, f"FROM ({select}) AS data WHERE {_X} IS NOT NULL"


def ranges(
    scanner: Scanner, value: str, keys: Sequence[str], rows: str
) -> dict[Group, list[Range]]:
    """Counts by order of magnitude in one scan. A second splits any bucket that is too full."""
    names, source = _values(f"CAST({value} AS DOUBLE)", keys, rows)
    by = "".join(f"{name}, " for name in names)
    buckets: dict[Group, dict[int, list[Range]]] = defaultdict(dict)
    for *group, bucket, low, high, count in scanner.fetch(
        f"SELECT {by}{_BUCKET_OF} AS {_BUCKET}, min({_X}), max({_X}), count(*) {source}"
        f" GROUP BY {by}{_BUCKET}"
    ).rows:
        buckets[tuple(group)][bucket] = [[low, high, count]]
    room = {g: sum(r[2] for [r] in found.values()) // RESOLUTION for g, found in buckets.items()}
    full = {
        bucket
        for group, found in buckets.items()
        for bucket, [(low, high, count)] in found.items()
        if low < high and count > room[group]
    }
    if full:
        for found in buckets.values():
            found.update({bucket: [] for bucket in full & found.keys()})
        for *group, bucket, low, high, count in scanner.fetch(_splitting(by, source, full)).rows:
            buckets[tuple(group)][bucket].append([low, high, int(count)])
    return {
        group: _merged(sorted(r for parts in found.values() for r in parts), room[group])
        for group, found in buckets.items()
    }


def _splitting(by: str, source: str, full: set[int]) -> str:
    """Cuts each bucket by rank. A value that spans a cut gets a range of its own."""
    counts = (
        f"SELECT {by}{_BUCKET_OF} AS {_BUCKET}, {_X}, count(*) AS {_N} {source}"
        f" AND {_BUCKET_OF} IN ({literals(sorted(full))}) GROUP BY {by}{_BUCKET}, {_X}"
    )
    within = f"PARTITION BY {by}{_BUCKET}"
    ranked = (
        f"SELECT *, sum({_N}) OVER ({within} ORDER BY {_X} ROWS UNBOUNDED PRECEDING) AS reached,"
        f" greatest(floor(sum({_N}) OVER ({within}) / {RESOLUTION}), 1) AS step"
        f" FROM ({counts}) AS counts"
    )
    return (
        f"SELECT {by}{_BUCKET}, min({_X}), max({_X}), sum({_N}) FROM ({ranked}) AS ranked"
        f" GROUP BY {by}{_BUCKET}, floor((reached - {_N}) / step), floor((reached - 1) / step)"
    )


def _merged(ordered: list[Range], room: int) -> list[Range]:
    """Joins neighbours while they hold at most `room` rows. A few values stay as they are."""
    if len(ordered) <= RESOLUTION:
        return ordered
    merged = [ordered[0]]
    for low, high, count in ordered[1:]:
        if merged[-1][2] + count <= room:
            merged[-1] = [merged[-1][0], high, merged[-1][2] + count]
        else:
            merged.append([low, high, count])
    return merged


def top_values(scanner: Scanner, value: str, keys: Sequence[str], rows: str) -> dict[Group, Top]:
    names, source = _values(value, keys, rows)
    by = "".join(f"{name}, " for name in names)
    counts = f"SELECT {by}{_X}, count(*) AS {_N} {source} GROUP BY {by}{_X}"
    within, order = f"PARTITION BY {', '.join(names)}" if names else "", f"ORDER BY {_N} DESC, {_X}"
    totals = f"SELECT *, sum({_N}) OVER ({within}), count(*) OVER ({within}) FROM ({counts}) AS c"
    if names:
        select = (
            f"{totals} QUALIFY row_number() OVER ({within} {order}) <= {MOST_TOP_VALUES} {order}"
        )
    else:
        select = f"{totals} {order} LIMIT {MOST_TOP_VALUES}"
    found: dict[Group, Top] = {}
    for *group, name, count, total, distinct in scanner.fetch(select).rows:
        found.setdefault(tuple(group), Top([], int(total), distinct)).counts.append((name, count))
    return found
