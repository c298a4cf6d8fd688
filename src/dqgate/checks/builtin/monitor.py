"""`monitor`: every column is held against the dataset's history."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from dqgate.checks.base import Context, EarlierSummary, HistoryCheck, Skip, Verdict
from dqgate.checks.by_period import BatchPeriod
from dqgate.checks.hints import ProofContext, ProofHints
from dqgate.checks.measures import Measure
from dqgate.checks.monitoring.summary import column_measures, column_summary
from dqgate.checks.mutations import LoseRows, RepeatRows, SetValue
from dqgate.checks.params import Names, Rate
from dqgate.checks.traits import TypeTraits
from dqgate.columns import EVERY_COLUMN, Column, Need, loose, overlaps
from dqgate.wording import some

_DEPTH = 182


class Monitor(HistoryCheck):
    """The number of rows, and every column, is like what earlier partitions predict.

    It watches missing and distinct values, the centre, spread and extremes of numbers, new
    categories, the shapes of text and the age of dates. It learns trend, weekdays and month ends
    from the last 182 partitions, and is skipped until there are 7. See [the monitor](monitor.md).
    """

    type = "monitor"
    dimension = "consistency"
    depth = _DEPTH
    remarks_on_a_pass = True
    type_traits = TypeTraits(
        row_measure=None,
        learns_from_history=True,
        quotes_any_column=True,
        further_periods=lambda period: period.same_time_on_days_before(_DEPTH),
    )

    columns: Names | None = Field(None, description="By default, every column.")
    ignore: Names | None = Field(None, description="Columns that raise no alarm.")
    false_alarm_rate: Rate = Field(
        0.01, description="The share of sound partitions that may alarm, over all columns together."
    )

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys(self.columns or (), Need.ANY)

    def mentions(self) -> Mapping[str, Need]:
        return {} if self.columns else {EVERY_COLUMN: Need.ANY}

    def subject(self) -> object:
        # Ignored columns are summarised too, so that a change to `ignore` keeps the history.
        return sorted(self.columns) if self.columns else None

    def measures(self, context: Context) -> Mapping[str, Measure]:
        return {
            f"{name} of {column.name}": measure
            for column in self._summarised(context)
            for name, measure in column_measures(column).items()
        }

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        columns = {}
        for column in self._summarised(context):
            own = {name: values[f"{name} of {column.name}"] for name in column_measures(column)}
            columns[column.name] = column_summary(column, own, context.now.tzinfo)
        return {"rows": context.rows, "columns": columns}

    def compare(self, current: Any, earlier: Sequence[EarlierSummary], context: Context) -> Verdict:
        # This imports NumPy, which a suite without a monitor can do without.
        from dqgate.checks.monitoring.judging import judge

        if context.as_of and not context.calendar.is_open(context.as_of):
            raise Skip("a closed day")
        batch = EarlierSummary(current, "", context.as_of, as_of_time=context.as_of_time)
        batches = [*reversed(_comparable(earlier, context)), batch]
        ignored = {loose(name) for name in self.ignore or ()}
        verdict = judge(batches, context.calendar, self.false_alarm_rate, ignored)
        known = {name for one in batches for name in one.memory["columns"]}
        unknown = [
            name for name in self.ignore or () if not any(overlaps(n, {loose(name)}) for n in known)
        ]
        if unknown:
            remarks = filter(None, [verdict.message, f"no column to ignore: {some(unknown)}"])
            return replace(verdict, message="; ".join(remarks))
        return verdict

    def proof_hints(self, context: ProofContext) -> ProofHints:
        emptied = (SetValue(column.name, None) for column in context.read)
        return ProofHints([LoseRows(), RepeatRows(), *emptied])

    def _summarised(self, context: Context) -> list[Column]:
        if self.columns:
            return [context[name] for name in self.columns]
        return [column for column in context.batch.layout if not column.stand_in]


def _comparable(earlier: Sequence[EarlierSummary], context: Context) -> list[EarlierSummary]:
    """Returns the open days and, for a period, only those at its time of day. Raises `Skip`."""
    known = [past for past in earlier if not past.as_of or context.calendar.is_open(past.as_of)]
    period = BatchPeriod.of(context.periods, context.as_of_time)
    if not period:
        return known
    if not period.has_usual_length(period.own.start):
        raise Skip("the change of the clock gives this period another length")
    return [
        past
        for past in known
        if past.as_of_time
        and past.as_of != period.own.day
        and period.has_same_clock_time(past.as_of_time)
        and period.has_usual_length(past.as_of_time)
    ]
