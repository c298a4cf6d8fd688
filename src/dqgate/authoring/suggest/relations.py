"""Relations between columns: orders such as low <= high, sums and products."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import Any

import numpy as np

from dqgate.authoring.suggest.model import Claim, Seen
from dqgate.columns import NUMERIC, TEMPORAL
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sql import quote

_SAMPLE, _MOST_COLUMNS, _MOST_CLAIMS = 400, 40, 400
_STRAYS = 0.005  # the share of violations that does not refute a relation
_HOPELESS = 0.1  # a share at which it is no longer counted
_BY_CHANCE = 0.15  # of rows paired at random must break it, or it only reflects the sizes
_FEWEST_ROWS = 30
_CENT = 0.011


def sample(seen: Seen, engine: DuckEngine, table: str) -> None:
    """A few rows, which propose the claims and later tell the telling ones from the idle."""
    traces = [t for t in seen.columns.values() if t.types[-1] in (*NUMERIC, *TEMPORAL)]
    traces = [trace for trace in traces if not trace.sensitive][:_MOST_COLUMNS]
    if len(traces) > 1:
        values = [
            f"CAST({quote(t.name)} AS DOUBLE)"
            if t.types[-1] in NUMERIC
            else f"epoch({quote(t.name)})"
            for t in traces
        ]
        step = -(-seen.rows[-1] // _SAMPLE)
        select = (
            f"SELECT {', '.join(values)} FROM {table} QUALIFY row_number() OVER () % {step} = 0"
        )
        cells = np.array(engine.fetch(select).rows, dtype=float).reshape(-1, len(traces))
        seen.sample.append({trace.name: cells[:, at] for at, trace in enumerate(traces)})
    if len(seen.rows) == 1 and seen.sample:
        with np.errstate(all="ignore"):
            seen.claims = [*_orders(seen), *_formulas(seen)][:_MOST_CLAIMS]
    seen.claims = [claim for claim in seen.claims if seen.columns.keys() >= set(claim.columns)]


def _orders(seen: Seen) -> Iterator[Claim]:
    cells = seen.sample[0]
    for low, high in permutations((seen.columns[name] for name in cells), 2):
        alike = low.type == high.type or {low.type, high.type} == set(NUMERIC)
        if alike and np.mean(cells[low.name] > cells[high.name]) <= _HOPELESS:
            yield Claim(f"{low.sql} <= {high.sql}", (low.name, high.name), is_order=True)


def _formulas(seen: Seen) -> Iterator[Claim]:
    cells = {n: v for n, v in seen.sample[0].items() if seen.columns[n].type in NUMERIC}
    varied = [name for name, values in cells.items() if len(np.unique(values)) > 2]
    for a, b in combinations(varied, 2):
        for sign, result in (("+", cells[a] + cells[b]), ("*", cells[a] * cells[b])):
            idle = max(np.mean(~(np.abs(result - cells[part]) > _CENT)) for part in (a, b))
            for c in (name for name in varied if name not in (a, b) and idle < 0.9):
                errors = np.abs(result - cells[c])
                if np.sum(errors <= _CENT) > 10 * np.sum(errors > _CENT):
                    x, y, z = (seen.columns[name].sql for name in (a, b, c))
                    yield Claim(f"abs({x} {sign} {y} - {z}) <= {_CENT}", (c, a, b), is_order=False)


def counts(claim: Claim) -> tuple[str, str]:
    return f"count(CASE WHEN NOT ({claim.sql}) THEN 1 END)", f"count({claim.sql})"


def keep_standing(seen: Seen, found: Sequence[tuple[Any, Any]]) -> None:
    standing = []
    for claim, (violations, evaluated) in zip(seen.claims, found, strict=True):
        if evaluated is not None and violations is not None:
            claim.violations.append(violations)
            claim.evaluated.append(evaluated)
            refuted = sum(claim.violations) > _HOPELESS * sum(claim.evaluated) + 3
            idle = claim.is_order and sum(seen.rows) > 50_000 and _by_chance(seen, claim) < 0.01
            standing += [claim] * (not refuted and not idle)
    seen.claims = standing


def telling(seen: Seen) -> list[Claim]:
    """Without those that hold by the columns' sizes alone, or follow from two others."""
    held = [
        claim
        for claim in seen.claims
        if sum(claim.evaluated) >= _FEWEST_ROWS
        and sum(claim.violations) <= _STRAYS * sum(claim.evaluated)
        and all(seen.columns[name].type in (*NUMERIC, *TEMPORAL) for name in claim.columns)
        and (not claim.is_order or _by_chance(seen, claim) >= _BY_CHANCE)
    ]
    orders = {claim.columns for claim in held if claim.is_order}
    strict = {pair for pair in orders if pair[::-1] not in orders}
    implied = {(a, c) for a, b in strict for other, c in strict if b == other}
    return [claim for claim in held if claim.columns not in implied]


def _of_times(seen: Seen, claim: Claim) -> bool:
    """That one event follows another is a rule, however far apart they are."""
    return seen.columns[claim.columns[0]].type in TEMPORAL


def _by_chance(seen: Seen, claim: Claim) -> float:
    if _of_times(seen, claim):
        return 1.0
    low, high = (np.concatenate([own.get(n, []) for own in seen.sample]) for n in claim.columns)
    low, high = low[~np.isnan(low)], np.sort(high[~np.isnan(high)])
    return float(np.searchsorted(high, low).mean() / len(high)) if len(low) and len(high) else 0.0
