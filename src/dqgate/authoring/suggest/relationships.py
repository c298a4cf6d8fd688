"""Proposes and counts relationships between columns: orders, sums and products."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import Any

import numpy as np

from dqgate.authoring.suggest.model import Observations, Relationship
from dqgate.checks.column_names import calendar_part, is_named_as_id
from dqgate.columns import NUMERIC, TEMPORAL
from dqgate.engines.base import Engine
from dqgate.sql import quote

_SAMPLE = 400  # rows of each partition
_MOST_COLUMNS = 40
_MOST_RELATIONSHIPS = 400
_REFUTED = 0.05  # the share of violations at which it is not counted any further
_CENT = 0.011  # how far a sum or product may be off


def take_sample(seen: Observations, engine: Engine, table: str) -> None:
    """Keeps a few rows of the newest partition. Those of the first propose the relationships."""
    histories = [
        history
        for history in seen.columns.values()
        if history.types[-1] in TEMPORAL
        or (history.types[-1] in NUMERIC and _is_a_quantity(history.name))
    ]
    histories = [history for history in histories if not history.sensitive][:_MOST_COLUMNS]
    seen.sample.append({})
    if histories:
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
        seen.sample[-1] = {history.name: cells[:, at] for at, history in enumerate(histories)}
    if len(seen.rows) == 1:
        with np.errstate(all="ignore"):
            seen.relationships = [*_formulas(seen), *_orders(seen)][:_MOST_RELATIONSHIPS]
    seen.relationships = [
        relationship
        for relationship in seen.relationships
        if seen.columns.keys() >= set(relationship.columns)
    ]


def _is_a_quantity(name: str) -> bool:
    return not is_named_as_id(name) and not calendar_part(name)


def _orders(seen: Observations) -> Iterator[Relationship]:
    """Yields each `low <= high` that most rows of the first sample meet."""
    cells = seen.sample[0]
    for low, high in permutations((seen.columns[name] for name in cells), 2):
        alike = low.type == high.type or {low.type, high.type} == set(NUMERIC)
        if alike and np.mean(cells[low.name] > cells[high.name]) <= _REFUTED:
            order = Relationship("order", f"{low.sql} <= {high.sql}", (low.name, high.name))
            # Columns whose values lie far apart are not worth counting in every partition.
            if low.type in TEMPORAL or seen.rows[0] < 200 or broken_by_chance(seen, order):
                yield order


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
                # Numbers that are all below a few cents meet any formula.
                is_large = np.mean(np.abs(cells[c]) > 20 * _CENT) > 0.1
                if is_large and np.sum(errors <= _CENT) > 10 * np.sum(errors > _CENT):
                    x, y, z = (seen.columns[name].sql for name in (a, b, c))
                    sql = f"abs({x} {sign} {y} - {z}) <= {_CENT}"
                    yield Relationship("formula", sql, (c, a, b))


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
            if sum(relationship.violations) <= _REFUTED * sum(relationship.evaluated) + 3:
                standing.append(relationship)
    seen.relationships = standing


def broken_by_chance(seen: Observations, order: Relationship) -> float:
    """Returns the share of values, paired at random, that would break `low <= high`."""
    low, high = (np.concatenate([own.get(n, []) for own in seen.sample]) for n in order.columns)
    low = low[~np.isnan(low)]
    high = np.sort(high[~np.isnan(high)])
    return float(np.searchsorted(high, low).mean() / len(high)) if len(low) and len(high) else 0.0
