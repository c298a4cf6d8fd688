"""Rules between columns, from the relationships that held and are no coincidence."""

from collections.abc import Iterator, Sequence

import numpy as np

from dqgate.authoring.suggest.evidence import (
    held_in,
    is_ample,
    may_be_empty,
    small_tolerance,
    tolerance_for,
)
from dqgate.authoring.suggest.model import Observations, Relationship, Rule
from dqgate.authoring.suggest.relationships import broken_by_chance
from dqgate.columns import NUMERIC, TEMPORAL

_FEWEST_ROWS = 30
_STRAYS = 0.002  # the share of violations that does not refute a relationship
# This share of values paired at random must break an order, or it only reflects their sizes.
_BY_CHANCE = 0.15


def relation_rules(seen: Observations) -> Iterator[Rule]:
    """Yields a rule for each formula, and then for the orders that do not follow from others."""
    held = [one for one in seen.relationships if _has_held(seen, one)]
    formulas = [one for one in held if one.kind == "formula"]
    for formula in formulas:
        yield from _rule(seen, f"{formula.columns[0]}_formula", formula.sql, [formula])
    orders = {
        one.columns: one
        for one in held
        if one.kind == "order"
        and _is_a_law(seen, one)
        and not any(set(one.columns) <= set(formula.columns) for formula in formulas)
    }
    yield from _order_rules(seen, orders)


def _order_rules(seen: Observations, orders: dict[tuple[str, ...], Relationship]) -> Iterator[Rule]:
    """Yields `a = b` where both orders held, `b BETWEEN a AND c` where it can, else `a <= b`."""
    sql = {name: history.sql for name, history in seen.columns.items()}
    copies: set[str] = set()
    for a, b in orders:
        if (b, a) in orders and not {a, b} & copies:
            copies.add(b)
            both = [orders[a, b], orders[b, a]]
            yield from _rule(seen, f"{a}_equals_{b}", f"{sql[a]} = {sql[b]}", both)
    strict = [(a, b) for a, b in orders if (b, a) not in orders and not {a, b} & copies]
    implied = {(a, c) for a, b in strict for other, c in strict if b == other}
    left = [pair for pair in strict if pair not in implied]
    for name in seen.columns:
        low = next((a for a, b in left if b == name), None)
        high = next((b for a, b in left if a == name), None)
        if low and high:
            left = [pair for pair in left if pair not in ((low, name), (name, high))]
            between = f"{sql[name]} BETWEEN {sql[low]} AND {sql[high]}"
            both = [orders[low, name], orders[name, high]]
            yield from _rule(seen, f"{name}_from_{low}_to_{high}", between, both)
    for a, b in left:
        yield from _rule(seen, f"{a}_le_{b}", orders[a, b].sql, [orders[a, b]])


def _rule(seen: Observations, name: str, sql: str, parts: Sequence[Relationship]) -> Iterator[Rule]:
    """Yields the rule that all the parts hold, unless it needs too wide a tolerance."""
    violations = np.sum([part.violations for part in parts], axis=0).tolist()
    evaluated = np.min([part.evaluated for part in parts], axis=0).tolist()
    rule = Rule(name, "condition", {"sql": sql}, held_in(violations, evaluated))
    rule.if_present = may_be_empty(seen, {column for part in parts for column in part.columns})
    if any(violations):
        rule.tolerance = tolerance_for(violations, evaluated) if any(evaluated) else None
    elif is_ample(seen):
        rule.critical = parts[0].kind == "formula"
    else:
        rule.tolerance = small_tolerance(seen)
    if rule.tolerance or not any(violations):
        yield rule


def _has_held(seen: Observations, relationship: Relationship) -> bool:
    histories = [seen.columns[name] for name in relationship.columns]
    counts = zip(*(history.each("count") for history in histories), strict=True)
    # A rule fails a batch in which its columns have values, but never in the same row.
    pairs = zip(relationship.evaluated, counts, strict=True)
    return (
        all(rows or not all(own) for rows, own in pairs)
        and sum(relationship.evaluated) >= _FEWEST_ROWS
        and sum(relationship.violations) <= _STRAYS * sum(relationship.evaluated)
        and all(history.type in (*NUMERIC, *TEMPORAL) for history in histories)
    )


def _is_a_law(seen: Observations, order: Relationship) -> bool:
    """Returns whether something seems to keep `low <= high`, beyond the sizes of the two.

    Under a law, the values often come close to each other and yet never cross. Two temperatures
    that merely stayed apart for a month come close seldom, and will cross in another season.
    """
    low, high = order.columns
    if seen.columns[low].type in TEMPORAL:
        # That one event follows another is a rule, however far apart they are.
        return not (seen.columns[low].is_partition_label or seen.columns[high].is_partition_label)
    if broken_by_chance(seen, order) < _BY_CHANCE:
        return False
    pairs = [(own[low], own[high]) for own in seen.sample if low in own and high in own]
    # Two columns that are both 0, as sunlight is at night, are not close for any law.
    gaps = [np.where((lows == 0) & (highs == 0), np.nan, highs - lows) for lows, highs in pairs]
    pooled = np.concatenate(gaps)
    pooled = pooled[np.isfinite(pooled)]
    apart = pooled[pooled > 0]
    if len(apart) < _FEWEST_ROWS / 2:  # A few unequal rows do not show which side is the higher.
        return not len(apart) and len(pooled) >= _FEWEST_ROWS
    close = np.median(apart) / 10
    partitions = np.mean([np.any(own <= close) for own in gaps])
    return bool(np.mean(pooled <= close) >= 0.02 and partitions >= min(0.5, len(gaps[0]) / 50))
