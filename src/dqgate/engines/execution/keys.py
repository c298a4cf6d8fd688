"""Counts repeated keys in SQL, and fetches a few of their rows.

The rows are grouped into buckets, such that equal keys share a bucket. A bucket with more rows
than distinct keys holds a repeat.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from dqgate.engines.base import Buckets
from dqgate.engines.execution.aggregates import Fetch
from dqgate.engines.execution.executor import Row
from dqgate.engines.execution.printing import listed
from dqgate.plan.scans import KeyScan
from dqgate.plan.scope import Group
from dqgate.sql import INTERNAL, all_of, any_of, literal

EXAMPLES_PER_GROUP = 3


class Example(NamedTuple):
    """A bucket that holds a repeated key."""

    rows: int
    values: Row  # of `Buckets.group_by`


class RepeatedKeys(NamedTuple):
    extra_rows: dict[Group, int]  # each group's rows minus its distinct keys, where that is not 0
    examples: dict[Group, list[Example]]


def count_repeats(scan: KeyScan, table: str, buckets: Buckets, fetch: Fetch) -> RepeatedKeys:
    """Counts the extra rows of each group, and notes a few buckets for the samples."""
    width = len(scan.scope.by)
    parts = [*scan.scope.keys, *buckets.group_by]
    names = [f"{INTERNAL}part{index}" for index in range(len(parts))]
    named_parts = (f"{part} AS {name}" for part, name in zip(parts, names, strict=True))
    with_repeats = (
        f"SELECT {listed(named_parts)}, count(*) AS size, count(*) - {buckets.distinct} AS extra"
        f" FROM {table} AS data WHERE {scan.scope.where}"
        f" GROUP BY {listed(names)} HAVING count(*) > {buckets.distinct}"
    )
    per_group = f"PARTITION BY {listed(names[:width])}" if width else ""
    rows = fetch(
        f"SELECT sum(extra) OVER ({per_group}), size, {listed(names)} FROM ({with_repeats}) AS b"
        f" QUALIFY row_number() OVER ({per_group} ORDER BY {listed(names)})"
        f" <= {EXAMPLES_PER_GROUP}"
    )
    found = RepeatedKeys({}, defaultdict(list))
    for extra, size, *values in rows:
        group = tuple(values[:width])
        found.extra_rows[group] = int(extra)
        found.examples[group].append(Example(size, tuple(values[width:])))
    return found


def select_repeated_rows(
    scan: KeyScan, table: str, buckets: Buckets, group: Group, examples: Sequence[Example]
) -> str:
    """Returns what follows SELECT for the rows of these buckets whose key repeats, by key."""
    in_a_bucket = any_of(_equal(buckets.group_by, example.values) for example in examples)
    where = all_of([str(scan.scope.where), str(scan.scope.is_in(group)), in_a_bucket])
    position = f"{INTERNAL}position"
    copies = f"{INTERNAL}copies"
    key = listed(column.sql for column in scan.key)
    # The sizes of the buckets are known, so the scan can stop at their last row. The row number
    # keeps it to one thread, which alone can stop at the limit.
    in_buckets = (
        f"SELECT *, row_number() OVER () AS {position} FROM {table} AS data WHERE {where}"
        f" LIMIT {sum(example.rows for example in examples)}"
    )
    counted = (
        f"SELECT *, count(*) OVER (PARTITION BY {key}) AS {copies} FROM ({in_buckets}) AS data"
    )
    return f"FROM ({counted}) AS data WHERE {copies} > 1 ORDER BY {key}, {position}"


def _equal(expressions: Sequence[str], values: Row) -> str:
    pairs = zip(expressions, values, strict=True)
    # DuckDB 1.x fails on an Arrow frame if several IS NOT DISTINCT FROM are joined by OR.
    return all_of(
        f"({sql}) IS NULL" if value is None else f"({sql}) = {literal(value)}"
        for sql, value in pairs
    )
