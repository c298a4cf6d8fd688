"""Why a check cannot fail. Each reason follows from the check, and none from a failed search."""

import re

from dqgate.authoring.prove.harness import Bench
from dqgate.authoring.prove.solving import Goal
from dqgate.checks.base import RowCheck
from dqgate.checks.builtin.completeness import CoverageDrop, NotNull, RowCount
from dqgate.checks.builtin.custom import Condition, Metric, QueryCheck
from dqgate.checks.builtin.history import NullRateChange
from dqgate.checks.params import fraction
from dqgate.reports.model import CheckResult
from dqgate.suite.model import CheckSpec
from dqgate.wording import some

_ANY_LINE = re.compile(r"(\(\?s\))?\^?(\.[*+]|\(\.[*+]\))\$?")
_A_COUNT = re.compile(r"\s*count\s*\([^()]*\)\s*", re.IGNORECASE)


def why_skipped(spec: CheckSpec, healthy: CheckResult) -> str:
    if healthy.message == "no rows in scope" and spec.where:
        return "its `where` matches no row of this data"
    if healthy.message == "no as-of date":
        return "it is skipped without an as-of date; give --as-of"
    return f"it is skipped on this data ({healthy.message})"


def why_it_cannot_fail(spec: CheckSpec, bench: Bench) -> str | None:
    check, tolerance = spec.params, spec.tolerance
    by_row = isinstance(check, RowCheck)
    if spec.critical_above is None:
        has_share = by_row or spec.type in ("unique_key", "no_gaps", "partition_matches")
        if has_share and isinstance(tolerance, str) and fraction(tolerance) == 1:
            return "its tolerance is 100%"
        if by_row and isinstance(tolerance, int) and tolerance >= bench.whole.rows:
            return (
                f"its tolerance of {tolerance:,} covers all {bench.whole.rows:,} rows of this data"
            )
        if isinstance(check, CoverageDrop) and fraction(check.max_drop) == 1:
            return "its max_drop is 100%"
    if isinstance(check, NullRateChange) and fraction(check.max_increase or "0%") == 1:
        return "its max_increase is 100 points"
    if isinstance(check, RowCount) or (isinstance(check, Metric) and _A_COUNT.fullmatch(check.sql)):
        unbounded = check.max is None and check.below is None
        if unbounded and check.hold(0, None):
            return f"a count is always {check.expected()}"
    if spec.type == "pattern" and _ANY_LINE.fullmatch(getattr(check, "regex", None) or ""):
        return "its pattern matches any line of text"
    read = {bench.batch.columns[name].name for name in spec.needs() if name in bench.batch.columns}
    if isinstance(check, NotNull) and read <= bench.constants:
        return f"{some(sorted(read))} is a constant, and not read from the data"
    if spec.type == "allowed_values" and (column := bench.column(getattr(check, "column", ""))):
        allowed = {value.lower() for value in getattr(check, "values", ())}
        if column.type == "boolean" and allowed >= {"true", "false"}:
            return "it allows both true and false"
    if isinstance(check, Condition | QueryCheck) and Goal(spec, bench).is_impossible():
        if isinstance(check, QueryCheck):
            return "its WHERE is true of no row, whatever the values"
        scope = "where its `where` holds" if spec.where else "whatever the values"
        return f"its condition is never false, {scope}"
    if spec.type in ("not_null", "range") and spec.where and Goal(spec, bench).is_impossible():
        return "its `where` leaves out every row that would break it"
    return None
