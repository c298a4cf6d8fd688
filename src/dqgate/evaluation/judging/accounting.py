"""Verifies that a check's measures account for every row of the batch.

The batch's rows and the rows in scope are counted apart from any grouping. A measure that does
not add up to them has lost or doubled rows, so its verdict cannot be trusted.
"""

from dqgate.checks.measures import EVERY_ROW, Aggregate, Repeats, Rows
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.measurements import Measurements, Unaccounted


def account_for_rows(check: BoundCheck, results: Measurements) -> None:
    """Raises `Unaccounted` unless evaluated + passed over + out of scope = the batch's rows."""
    total = results.rows()
    in_scope = results.rows(check.scope.where)
    out_of_scope = total - in_scope
    sizes = results[EVERY_ROW, check.scope]
    grouped = sum(counts.evaluated for counts in sizes.values())
    if grouped != in_scope or out_of_scope < 0:
        raise _mismatch(grouped + out_of_scope, total)
    for measure in check.measures.values():
        if not isinstance(measure, Rows | Repeats | Aggregate):
            continue
        found = results[measure, check.scope]
        if scan := results.scan_sizes.get((measure, check.scope)):
            seen = scan.rows + out_of_scope if scan.only_in_scope else scan.rows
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
