"""Checks for what is not there."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from pydantic import Field

from dqgate import expr
from dqgate.checks.base import SCOPED, Check, Context, HistoryCheck, Past, RowCheck, Skip, Verdict
from dqgate.checks.bounds import Bounds
from dqgate.checks.measures import Aggregate, Counts, Measure, Values
from dqgate.checks.params import Name, Part, fraction
from dqgate.columns import Need
from dqgate.expr import Expr
from dqgate.wording import counted, percent, some

MOST_NAMES_KEPT = 100_000


class NotNull(RowCheck):
    """No value is missing.

    This is the only check to which a missing value is a violation. An unreadable value is not
    missing: it is left to `valid_values`.
    """

    type = "not_null"
    dimension = "completeness"

    column: Name = Field(description="The column.")

    def holds(self, context: Context) -> Expr:
        column = context[self.column]
        return expr.only_if(expr.all_readable([column]), expr.all_present([column]))

    def fault(self, context: Context) -> str:
        return f"no {self.column}"


class RowCount(Check, Bounds):
    """The number of rows lies within the bounds.

    Without `by`, no rows in scope is a count of 0, and is judged.
    """

    type = "row_count"
    dimension = "completeness"
    judges_no_rows = True

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        rows = context.rows
        passed = self.hold(rows, None)
        message = "" if passed else f"{counted(rows, 'row')}, must be {self.expected()}"
        return Verdict(passed, message, {"value": rows})


class CoverageDrop(HistoryCheck):
    """The number of distinct values has not fallen by more than `max_drop` since the baseline.

    It names the values that went, for up to 100,000 distinct values. It is skipped where there
    is no baseline. `critical_above` is held against the drop.
    """

    type = "coverage_drop"
    dimension = "completeness"
    options = SCOPED | {"baseline", "critical_above"}

    column: Name = Field(description="The column, such as the symbol.")
    max_drop: Part = Field("10%", description="The largest fall that passes.")
    newest: Name | None = Field(None, description="A date column: count only its newest day.")

    def needs(self) -> Mapping[str, Need]:
        return {self.column: Need.TEXT} | ({self.newest: Need.TEMPORAL} if self.newest else {})

    def subject(self) -> object:
        return [self.column, self.newest]

    def measures(self, context: Context) -> Mapping[str, Measure]:
        column = context[self.column]
        value = expr.value(column)
        if column.type != "text":
            value = expr.cast(value, "VARCHAR")
        if self.newest:
            day = expr.day(context[self.newest])
            newest = expr.raw_sql(f"(SELECT max({day}) FROM {context.batch.name})", day)
            value = expr.only_if(expr.compare(day, "=", newest), value)
        count = Aggregate(expr.aggregate("count", value, type="integer", distinct=True))
        if column.sensitive:
            return {"count": count}
        return {"count": count, "names": Values(value, most=MOST_NAMES_KEPT)}

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        return {"count": values["count"] or 0, "names": values.get("names")}

    def compare(self, current: Any, earlier: Sequence[Past], context: Context) -> Verdict:
        baseline, label = earlier[0].memory, earlier[0].label
        now, before = current["count"], baseline["count"]
        if not before:
            raise Skip(f"no {self.column} {label}")
        drop = Fraction(max(before - now, 0), before)
        details = {"value": now, "baseline_value": before, "drop": float(drop)}
        message = f"down {percent(drop)}: {now:,} distinct {self.column}, {before:,} {label}"
        message += f"; the limit is {self.max_drop}"
        if current["names"] is not None and baseline["names"] is not None:
            gone = sorted(set(baseline["names"]) - set(current["names"]))
            details |= {"gone": gone[:100], "gone_count": len(gone)}
            message += f"; gone: {some(gone)}"
        passed = drop <= fraction(self.max_drop)
        return Verdict(passed, message, details, Counts(max(before - now, 0), before))
