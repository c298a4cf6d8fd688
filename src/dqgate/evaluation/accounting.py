"""Verifies that a check's measures account for every row of the batch.

The batch's rows and the rows in scope are counted apart from any grouping. A measure that does
not add up to them has lost or doubled rows, so its verdict cannot be trusted.
"""

from dqgate.checks.measures import EVERY_ROW, Aggregate, Repeats, Rows
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.planning import Plan
from dqgate.evaluation.scanning import Scope


class Unaccounted(Exception):
    """Rows were lost or counted twice. The message holds counts, and never a value."""


def reconcile(plan: Plan, measurer: Measurer) -> None:
    """Raises `Unaccounted` unless evaluated + passed over + out of scope = the batch's rows."""
    total = measurer[EVERY_ROW, Scope()][()].evaluated
    in_scope = measurer[EVERY_ROW, Scope(plan.scope.where)][()].evaluated
    sizes = measurer[EVERY_ROW, plan.scope]
    grouped = sum(counts.evaluated for counts in sizes.values())
    if grouped != in_scope or in_scope > total:
        raise _mismatch(grouped + total - in_scope, total)
    for measure in plan.measures.values():
        if not isinstance(measure, Rows | Repeats | Aggregate):
            continue
        found = measurer[measure, plan.scope]
        if scan := measurer.scans.get((measure, plan.scope)):
            seen = scan.rows + (total - in_scope if scan.only_in_scope else 0)
            if seen != total:
                raise _mismatch(seen, total)
        if isinstance(measure, Aggregate):
            continue
        for group, counts in found.items():
            size = sizes[group].evaluated if group in sizes else 0
            if not 0 <= counts.violations <= counts.evaluated <= size:
                raise _mismatch(max(counts), size)


def _mismatch(seen: int, expected: int) -> Unaccounted:
    return Unaccounted(
        f"its rows do not add up ({seen:,} accounted for, {expected:,} expected). Either the data "
        "changed during the run, or this is a bug in dqgate or a plugin"
    )
