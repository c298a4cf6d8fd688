"""Why a check cannot fail. Each reason follows from the check, and none from a failed search."""

from dqgate.authoring.prove.harness import Harness
from dqgate.authoring.prove.solving import BadRowSearch
from dqgate.checks.base import RowCheck
from dqgate.checks.hints import ProofHints
from dqgate.checks.params import fraction
from dqgate.reports.model import CheckResult
from dqgate.suite.model import CheckSpec


def why_skipped(spec: CheckSpec, healthy: CheckResult) -> str:
    if healthy.message == "no rows in scope" and spec.where:
        return "its `where` matches no row of this data"
    if healthy.message == "no as-of date":
        return "it is skipped without an as-of date; give --as-of"
    return f"it is skipped on this data ({healthy.message})"


def why_it_cannot_fail(spec: CheckSpec, harness: Harness) -> str | None:
    """Returns why no data of this size can fail the check, or None if no reason is known."""
    hints = harness.hints(spec)
    if reason := _why_all_is_tolerated(spec, hints, harness.whole.rows):
        return reason
    if hints.why_it_cannot_fail:
        return hints.why_it_cannot_fail
    if hints.why_no_row_is_bad and BadRowSearch(spec, harness).is_impossible():
        return hints.why_no_row_is_bad
    return None


def _why_all_is_tolerated(spec: CheckSpec, hints: ProofHints, rows: int) -> str | None:
    if spec.critical_above is not None:  # It fails the check whatever the tolerance.
        return None
    tolerance = spec.tolerance
    is_row_check = isinstance(spec.params, RowCheck)
    has_a_share = is_row_check or hints.violations_are_a_share
    if has_a_share and isinstance(tolerance, str) and fraction(tolerance) == 1:
        return "its tolerance is 100%"
    if is_row_check and isinstance(tolerance, int) and tolerance >= rows:
        return f"its tolerance of {tolerance:,} covers all {rows:,} rows of this data"
    return None
