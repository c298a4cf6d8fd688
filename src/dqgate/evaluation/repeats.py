"""Counts repeated keys, exactly, and remembers where a few of them are."""

from collections import defaultdict
from typing import Any, NamedTuple

from dqgate.checks.measures import Repeats
from dqgate.columns import Column, Relation, all_readable
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.evaluation.scanning import Scanner, Scope, views_of
from dqgate.sql import INTERNAL, all_of

LEAST_SIEVED = 500_000  # rows, below which importing NumPy takes longer than it saves
_EXAMPLE_BUCKETS = 3  # per group


class Repeated(NamedTuple):
    extra: dict[tuple[Any, ...], int]  # by group: its rows minus its distinct keys
    # By group, buckets that hold a repeated key, as (size, *bucket): samples need no second count.
    examples: dict[tuple[Any, ...], list[tuple[Any, ...]]]
    within: Scanner  # it has every row of a repeated key


def beside_key(table: Relation, key: tuple[Column, ...]) -> list[Column]:
    """The columns that a sample shows to tell the copies of a key apart."""
    return [column for column in table.layout if column not in key][:2]


def find_repeats(scanner: Scanner, repeats: Repeats, scope: Scope, rows: int) -> Repeated:
    where = all_of([scope.where, all_readable(repeats.key)])
    buckets = scanner.engine.buckets(repeats.key)
    parts = [*scope.keys, *buckets.group_by]
    if rows >= LEAST_SIEVED and _would_scatter(scanner, parts):
        scanner = _sieved(scanner, repeats, scope, where, rows)
    names = [f"{INTERNAL}part{index}" for index in range(len(parts))]
    groups = names[: len(scope.keys)]
    within = f"PARTITION BY {', '.join(groups)}" if groups else ""
    chosen = ", ".join(f"{part} AS {name}" for part, name in zip(parts, names, strict=True))
    crowded = (
        f"SELECT {chosen}, count(*) AS size, count(*) - {buckets.distinct} AS extra"
        f" {scanner.rows(where)} GROUP BY {', '.join(names)} HAVING count(*) > {buckets.distinct}"
    )
    with scanner.engine.hashing():
        first = scanner.fetch(
            f"SELECT sum(extra) OVER ({within}), size, {', '.join(names)} FROM ({crowded}) AS b"
            f" QUALIFY row_number() OVER ({within} ORDER BY {', '.join(names)})"
            f" <= {_EXAMPLE_BUCKETS}"
        ).rows
    extra, examples = {}, defaultdict(list)
    for total, size, *values in first:
        group = tuple(values[: len(groups)])
        extra[group] = int(total)
        examples[group].append((size, *values[len(groups) :]))
    return Repeated(extra, examples, scanner)


def _would_scatter(scanner: Scanner, bucket: list[str]) -> bool:
    """Grouping is fast only while rows that are near each other share their buckets."""
    local = isinstance(scanner.engine, DuckEngine)
    return local and not scanner.few_valued([f"hash({', '.join(bucket)})"])


def _sieved(scanner: Scanner, repeats: Repeats, scope: Scope, where: str, rows: int) -> Scanner:
    """Equal keys have equal hashes, so a row whose hash is its own repeats nothing."""
    from dqgate.engines.duckdb.hash_prefilter import repeated_values

    assert isinstance(scanner.engine, DuckEngine)
    hashed = f"hash({', '.join([*scope.keys, *(column.sql for column in repeats.key)])})"
    select = scanner.slim(f"SELECT {hashed} AS value {scanner.rows(where)}")
    shared = repeated_values(scanner.engine, select, rows)
    if shared is None:
        return scanner
    suspect = f"{hashed} IN (SELECT unnest(CAST('{shared}' AS UBIGINT[])))" if shared else "FALSE"
    shown = (*repeats.key, *scope.by, *beside_key(scanner.table, repeats.key))
    return scanner.kept(all_of([where, suspect]), views_of(shown))
