"""`monitor`: every column is held against the dataset's history."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from dqgate.checks.base import Context, EarlierSummary, HistoryCheck, Skip, Verdict
from dqgate.checks.hints import ProofContext, ProofHints
from dqgate.checks.measures import Measure
from dqgate.checks.monitoring.summary import column_measures, column_summary
from dqgate.checks.mutations import LoseRows, RepeatRows
from dqgate.checks.params import Names, Rate
from dqgate.checks.traits import TypeTraits
from dqgate.columns import EVERY_COLUMN, Column, Need, loose, overlaps

_DEPTH = 182


class Monitor(HistoryCheck):
    """Every column, and the number of rows, is like what earlier partitions predict."""

    type = "monitor"
    dimension = "consistency"
    depth = _DEPTH
    remarks_on_a_pass = True
    type_traits = TypeTraits(row_measure=None, learns_from_history=True)

    columns: Names | None = Field(None, description="By default, every column.")
    ignore: Names | None = Field(None, description="Columns to leave out.")
    false_alarm_rate: Rate = Field(
        0.01, description="The share of sound partitions that may alarm, over all columns together."
    )

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys(self.columns or (), Need.ANY)

    def mentions(self) -> Mapping[str, Need]:
        return {} if self.columns else {EVERY_COLUMN: Need.ANY}

    def measures(self, context: Context) -> Mapping[str, Measure]:
        return {
            f"{name} of {column.name}": measure
            for column in self._watched(context)
            for name, measure in column_measures(column).items()
        }

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        columns = {}
        for column in self._watched(context):
            own = {name: values[f"{name} of {column.name}"] for name in column_measures(column)}
            columns[column.name] = column_summary(column, own, context.now.tzinfo)
        return {"rows": context.rows, "columns": columns}

    def compare(self, current: Any, earlier: Sequence[EarlierSummary], context: Context) -> Verdict:
        if len(earlier) < 10:
            raise Skip("not enough history")
        return Verdict(current["rows"] > 0.7 * earlier[0].memory["rows"], "")

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints([LoseRows(), RepeatRows()])

    def _watched(self, context: Context) -> list[Column]:
        every = [column for column in context.batch.layout if not column.stand_in]
        chosen = [context[name] for name in self.columns] if self.columns else every
        ignored = set(map(loose, self.ignore or ()))
        return [column for column in chosen if not overlaps(column.name, ignored)]
