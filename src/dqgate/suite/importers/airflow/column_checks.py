"""The checks for SQLColumnCheckOperator's counts, minimums and maximums."""

from decimal import Decimal
from typing import Any

from dqgate.checks.params import as_moment
from dqgate.suite.importers import fragments, limits
from dqgate.suite.importers.draft import Entry, check
from dqgate.suite.importers.limits import LOWER, UPPER, Limits
from dqgate.suite.importers.nodes import Node

COUNTS = {
    "null_check": "count(*) - count({0})",
    "unique_check": "count({0}) - count(DISTINCT {0})",
    "distinct_check": "count(DISTINCT {0})",
}
_SIDES = {"geq_to": "min", "greater_than": "above", "leq_to": "max", "less_than": "below"}
BOUND_KEYS = (*_SIDES, "equal_to", "tolerance")


def read_bounds(rule: Node, is_count: bool) -> Limits:
    """Returns a rule's bounds, widened by its tolerance. It refuses what the operator refuses."""
    given = _stated_bounds(rule)
    for node in given.values():
        fragments.refuse_templates(node.text)
    has_text = any(fragments.number_in(node.text) is None for node in given.values())
    as_text = has_text and not (is_count or rule["tolerance"])
    bounds: dict[str, Any] = {
        side: node.text if as_text else node.number for side, node in given.items()
    }
    if len(bounds) == 2:
        low, high = bounds.values()
        if low > high or (low == high and bounds.keys() != {"min", "max"}):
            raise rule.fault(f"{rule.key}: no value lies between {low} and {high}")
    if rule["tolerance"]:
        for side, bound in bounds.items():
            margin = abs(bound) * rule["tolerance"].number
            widened = bound + margin if side in UPPER else bound - margin
            bounds[side] = widened.normalize()
    return bounds


def _stated_bounds(rule: Node) -> dict[str, Node]:
    """Returns the bounds as they are written, under the names that `range` has for them."""
    given = {side: rule[key] for key, side in _SIDES.items() if key in rule}
    if "equal_to" in rule:
        if given:
            raise rule.fault(f"{rule.key}: equal_to cannot be combined with another bound")
        given = dict.fromkeys(("min", "max"), rule["equal_to"])
    if not given:
        raise rule.fault(f"{rule.key} needs one of equal_to, {', '.join(_SIDES)}")
    for pair in (LOWER, UPPER):
        if pair <= given.keys():
            keys = " and ".join(sorted(given[side].key for side in pair))
            raise rule.fault(f"{rule.key}: give only one of {keys}")
    return given


def count_check(column: str, kind: str, bounds: Limits, where: str | None) -> Entry:
    """Returns the check of a count: a row check where one fits, since that shows the bad rows."""
    allowed = limits.allowance(bounds)
    if allowed is None or kind == "distinct_check":
        return check(
            "metric", where, sql=COUNTS[kind].format(fragments.identifier(column)), **bounds
        )
    if kind == "null_check":
        return check("not_null", where, column=column) | {"tolerance": allowed}
    where = fragments.conjunction(where, fragments.all_present(column))
    return check("unique_key", where, key=column) | {"tolerance": allowed}


def extreme_check(column: str, kind: str, bounds: Limits) -> Entry:
    """Returns the check of a `min` or a `max`: a `range` where every row must meet the bound."""
    extreme = f"{kind}({fragments.identifier(column)})"
    if not all(isinstance(bound, Decimal) or as_moment(bound) for bound in bounds.values()):
        return limits.true_of_table(limits.within(extreme, bounds))
    if bounds.keys() <= (LOWER if kind == "min" else UPPER):
        return check("range", column=column, **bounds)
    return check("metric", sql=extreme, **bounds)
