"""Relationships between columns: orders such as low <= high, sums and products."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import Any

import numpy as np

from dqgate.authoring.suggest.model import Observations, Relationship
from dqgate.columns import NUMERIC, TEMPORAL
from dqgate.engines.base import Engine
from dqgate.sql import quote

_SAMPLE = 400  # rows of each partition
_MOST_COLUMNS = 40
_MOST_RELATIONSHIPS = 400
_STRAYS = 0.005  # the share of violations that does not refute a relationship
_REFUTED = 0.1  # the share of violations at which it is not counted any further
# This share of values paired at random must break an order, or it only reflects their sizes.
_BY_CHANCE = 0.15
_FEWEST_ROWS = 30
_CENT = 0.011  # how far a sum or product may be off


def take_sample(seen: Observations, engine: Engine, table: str) -> None:
    """Keeps a few rows of the newest partition. Those of the first propose the relationships."""
    histories = [t for t in seen.columns.values() if t.types[-1] in (*NUMERIC, *TEMPORAL)]
    histories = [history for history in histories if not history.sensitive][:_MOST_COLUMNS]
    if len(histories) > 1:
        values = [
            f"CAST({quote(t.name)} AS DOUBLE)"
            if t.types[-1] in NUMERIC
            else f"epoch({quote(t.name)})"
            for t in histories
        ]
        step = math.ceil(seen.rows[-1] / _SAMPLE)
        select = (
            f"SELECT {', '.join(values)} FROM {table} QUALIFY row_number() OVER () % {step} = 0"
        )
        cells = np.array(engine.fetch(select).rows, dtype=float).reshape(-1, len(histories))
        seen.sample.append({history.name: cells[:, at] for at, history in enumerate(histories)})
    if len(seen.rows) == 1 and seen.sample:
        with np.errstate(all="ignore"):
            seen.relationships = [*_orders(seen), *_formulas(seen)][:_MOST_RELATIONSHIPS]
    seen.relationships = [
        relationship
        for relationship in seen.relationships
        if seen.columns.keys() >= set(relationship.columns)
    ]


def _orders(seen: Observations) -> Iterator[Relationship]:
    """Yields each `low <= high` that most rows of the first sample meet."""
    cells = seen.sample[0]
    for low, high in permutations((seen.columns[name] for name in cells), 2):
        alike = low.type == high.type or {low.type, high.type} == set(NUMERIC)
        if alike and np.mean(cells[low.name] > cells[high.name]) <= _REFUTED:
            yield Relationship(f"{low.sql} <= {high.sql}", (low.name, high.name), is_order=True)


def _formulas(seen: Observations) -> Iterator[Relationship]:
    """Yields each `a + b = c` and `a * b = c` that most rows of the first sample meet."""
    cells = {n: v for n, v in seen.sample[0].items() if seen.columns[n].type in NUMERIC}
    varied = [name for name, values in cells.items() if len(np.unique(values)) > 2]
    for a, b in combinations(varied, 2):
        for sign, result in (("+", cells[a] + cells[b]), ("*", cells[a] * cells[b])):
            # Where one term is nearly always 0, or a factor 1, the formula only says `a = c`.
            trivial = max(np.mean(~(np.abs(result - cells[part]) > _CENT)) for part in (a, b))
            for c in (name for name in varied if name not in (a, b) and trivial < 0.9):
                errors = np.abs(result - cells[c])
                if np.sum(errors <= _CENT) > 10 * np.sum(errors > _CENT):
                    x, y, z = (seen.columns[name].sql for name in (a, b, c))
                    yield Relationship(
                        f"abs({x} {sign} {y} - {z}) <= {_CENT}", (c, a, b), is_order=False
                    )


def counting_sql(relationship: Relationship) -> tuple[str, str]:
    """Returns the aggregates that count the rows which break it, and those that it judges."""
    return f"count(CASE WHEN NOT ({relationship.sql}) THEN 1 END)", f"count({relationship.sql})"


def update_relationships(seen: Observations, found: Sequence[tuple[Any, Any]]) -> None:
    """Adds a partition's counts, and drops the relationships that are not worth counting on."""
    standing = []
    for relationship, (violations, evaluated) in zip(seen.relationships, found, strict=True):
        if evaluated is not None and violations is not None:
            relationship.violations.append(violations)
            relationship.evaluated.append(evaluated)
            refuted = sum(relationship.violations) > _REFUTED * sum(relationship.evaluated) + 3
            by_size = (
                relationship.is_order
                and sum(seen.rows) > 50_000
                and _by_chance(seen, relationship) < 0.01
            )
            if not (refuted or by_size):
                standing.append(relationship)
    seen.relationships = standing


def informative_relationships(seen: Observations) -> list[Relationship]:
    """Returns those that held, unless by the columns' sizes alone or as a result of two others."""
    held = [
        relationship
        for relationship in seen.relationships
        if sum(relationship.evaluated) >= _FEWEST_ROWS
        and sum(relationship.violations) <= _STRAYS * sum(relationship.evaluated)
        and all(seen.columns[name].type in (*NUMERIC, *TEMPORAL) for name in relationship.columns)
        and (not relationship.is_order or _by_chance(seen, relationship) >= _BY_CHANCE)
    ]
    orders = {relationship.columns for relationship in held if relationship.is_order}
    strict = {pair for pair in orders if pair[::-1] not in orders}
    implied = {(a, c) for a, b in strict for other, c in strict if b == other}
    return [relationship for relationship in held if relationship.columns not in implied]


def _by_chance(seen: Observations, relationship: Relationship) -> float:
    """Returns the share of values, paired at random, that would break `low <= high`."""
    if seen.columns[relationship.columns[0]].type in TEMPORAL:
        return 1.0  # That one event follows another is a rule, however far apart they are.
    low, high = (
        np.concatenate([own.get(n, []) for own in seen.sample]) for n in relationship.columns
    )
    low = low[~np.isnan(low)]
    high = np.sort(high[~np.isnan(high)])
    return float(np.searchsorted(high, low).mean() / len(high)) if len(low) and len(high) else 0.0
