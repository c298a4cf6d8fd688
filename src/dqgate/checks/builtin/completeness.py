"""Checks for what is not there."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pydantic import Field

from dqgate import expr
from dqgate.checks.base import (
    SCOPED,
    Check,
    Context,
    EarlierSummary,
    HistoryCheck,
    RowCheck,
    Skip,
    Verdict,
)
from dqgate.checks.bounds import Bounds
from dqgate.checks.hints import Alarms, ProofContext, ProofHints
from dqgate.checks.measures import Aggregate, Counts, Measure, Values
from dqgate.checks.mutations import (
    LoseRows,
    Mutation,
    RepeatRows,
    SetValue,
)
from dqgate.checks.params import Name, Part, fraction
from dqgate.checks.traits import TypeTraits
from dqgate.columns import Need
from dqgate.expr import Expr
from dqgate.sql import quote
from dqgate.wording import counted, percent, some

MOST_NAMES_KEPT = 100_000


class NotNull(RowCheck):
    """No value is missing.

    This is the only check to which a missing value is a violation. An unreadable value is not
    missing: it is left to `valid_values`.
    """

    type = "not_null"
    dimension = "completeness"
    type_traits = TypeTraits(reports_missing_values=True)

    column: Name = Field(description="The column.")

    def holds(self, context: Context) -> Expr:
        column = context[self.column]
        return expr.only_if(expr.all_readable([column]), expr.all_present([column]))

    def fault(self, context: Context) -> str:
        return f"no {self.column}"

    def proof_hints(self, context: ProofContext) -> ProofHints:
        reason = None
        if context.constants_read:
            reason = f"{some(context.constants_read)} is a constant, and not read from the data"
        return ProofHints(
            [SetValue(self.column, None)],
            why_it_cannot_fail=reason,
            bad_row=f"{quote(self.column)} IS NULL",
            why_no_row_is_bad=context.why_where_hides_bad_rows,
            suits_a_sample=True,
        )


class RowCount(Check, Bounds):
    """The number of rows lies within the bounds.

    Without `by`, no rows in scope is a count of 0, and is judged.
    """

    type = "row_count"
    dimension = "completeness"
    judges_no_rows = True
    type_traits = TypeTraits(judges_whole_batch=True)

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        rows = context.rows
        passed = self.hold(rows, None)
        message = "" if passed else f"{counted(rows, 'row')}, must be {self.expected()}"
        return Verdict(passed, message, {"value": rows})

    def proof_hints(self, context: ProofContext) -> ProofHints:
        mutations: list[Mutation] = []
        if self.min or self.above is not None:
            mutations.append(LoseRows())
        most = self.max or self.below
        mutations.append(RepeatRows(to_exceed=int(most) if isinstance(most, Decimal) else 0))
        return ProofHints(mutations, why_it_cannot_fail=self.why_any_count_passes())

    def loosened_params(self, alarms: Alarms) -> Mapping[str, Any]:
        return self.widened_for(alarms)


class CoverageDrop(HistoryCheck):
    """The number of distinct values has not fallen by more than `max_drop` since the baseline.

    It names the values that went, for up to 100,000 distinct values. It is skipped where there
    is no baseline. `critical_above` is held against the drop.
    """

    type = "coverage_drop"
    dimension = "completeness"
    options = SCOPED | {"baseline", "critical_above"}
    type_traits = TypeTraits(tracks_distinct_values=True)

    column: Name = Field(description="The column, such as the symbol.")
    max_drop: Part = Field("10%", description="The largest fall that passes.")
    newest: Name | None = Field(None, description="A date column: count only its newest day.")

    def needs(self) -> Mapping[str, Need]:
        needs = {self.column: Need.TEXT}
        if self.newest:
            needs[self.newest] = Need.TEMPORAL
        return needs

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

    def compare(self, current: Any, earlier: Sequence[EarlierSummary], context: Context) -> Verdict:
        baseline = earlier[0].memory
        label = earlier[0].label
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

    def proof_hints(self, context: ProofContext) -> ProofHints:
        any_drop_passes = fraction(self.max_drop) == 1 and context.critical_above is None
        reason = "its max_drop is 100%" if any_drop_passes else None
        return ProofHints([LoseRows(), RepeatRows()], why_it_cannot_fail=reason)

    def loosened_params(self, alarms: Alarms) -> Mapping[str, Any]:
        return alarms.limit_for("max_drop", "drop", "%", factor=100)
