"""Checks of a row against the other rows of its series."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from dqgate.checks.base import Context, RowCheck, Skip, Verdict
from dqgate.checks.exact import Operand
from dqgate.checks.measures import Measure, Rows
from dqgate.checks.pairs import is_within
from dqgate.checks.params import Distance, Name, Names
from dqgate.columns import Need, all_present
from dqgate.sql import INTERNAL, matches, only_if


class StepChange(RowCheck):
    """No value jumps by more than `max_change` from the one before it.

    Rows with a missing value are stepped over. Use `by` where the batch holds several series.
    With a share, any step away from 0 is a jump.
    """

    type = "step_change"
    severity = "WARNING"
    dimension = "consistency"

    column: Name = Field(description="The number.")
    order_by: Names = Field(description="The columns that put the rows in order.")
    max_change: Distance = Field(description="An amount, or a share of the earlier value.")

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys(self.order_by, Need.ORDERED) | {self.column: Need.NUMBER}

    def measures(self, context: Context) -> Mapping[str, Measure]:
        value = context[self.column].sql
        usable = all_present(context[name] for name in self.needs())
        series = ", ".join([*(column.sql for column in context.by), usable])
        # The value breaks ties, so that the order of the file does not matter.
        order = ", ".join([*(context[name].sql for name in self.order_by), value])
        before = f"{INTERNAL}previous"
        window = f"lag({value}) OVER (PARTITION BY {series} ORDER BY {order})"
        sql_type, translated = (
            context[self.column].sql_type,
            not context.batch.capabilities.has_exact_decimals,
        )
        now, earlier = Operand(value, sql_type), Operand(before, sql_type)
        steady = only_if(usable, is_within(now, earlier, self.max_change, translated))
        return {
            "rows": Rows(steady, helpers=((before, window),)),
            "usable": Rows(only_if(usable, "TRUE")),
        }

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        if values["usable"].evaluated and not values["rows"].evaluated:
            raise Skip("no two rows to compare")
        return super().judge(values, context)

    def fault(self, context: Context) -> str:
        return f"{self.column} more than {self.max_change} from the row before"


class PeriodLabels(RowCheck):
    """Period and year labels fit the date, in each company's own fiscal year.

    A quarter's label and date imply the month in which the fiscal year ends. A row fails where
    that is more than a month from what most of the company's rows imply, or where its label is
    none of Q1 to Q4, H1, H2 and FY. The year is that in which the fiscal year ends or, if it
    ends by June, the one before, as long as the company keeps to one of the two. Annual rows may
    end in any month, since companies do move their year end.
    """

    type = "period_labels"
    severity = "WARNING"
    dimension = "consistency"

    date: Name = Field("period_end", description="The day on which the period ends.")
    period: Name = Field("period", description="The period's label.")
    year: Name | None = Field(None, description="The fiscal year, judged where the batch has it.")
    company: Name = Field("symbol", description="Tells companies apart, where the batch has it.")

    def needs(self) -> Mapping[str, Need]:
        return {self.date: Need.TEMPORAL, self.period: Need.TEXT}

    def mentions(self) -> Mapping[str, Need]:
        return {self.company: Need.ANY} | ({self.year: Need.NUMBER} if self.year else {})

    def holds(self, context: Context) -> Rows:
        day, label = context[self.date].day, f"upper(trim({context[self.period].text}))"
        columns = context.batch.columns
        year = columns[self.year].sql if self.year and self.year in columns else "NULL"
        company = [*context.by, *([columns[self.company]] if self.company in columns else [])]
        annual, implied, phase, usual, ending, offset, custom = (
            INTERNAL + name
            for name in ("annual", "implied", "phase", "usual", "ending", "offset", "custom")
        )
        digit = f"CAST(regexp_extract({label}, '[QH]([1-4])', 1) AS INTEGER)"
        quarter = (
            f"CASE WHEN {annual} THEN 4"
            f" WHEN {matches(label, '[1-4]')} THEN CAST({label} AS INTEGER)"
            f" WHEN {matches(label, _with_year('Q[1-4]'))} THEN {digit}"
            f" WHEN {matches(label, _with_year('H[12]'))} THEN 2 * {digit} END"
        )
        # A year of 52 or 53 weeks can end a few days into the next month.
        month = f"year({day} - 14) * 12 + month({day} - 14) - 1"
        series = [*(column.sql for column in company), annual]
        drift = f"(({phase} - {usual} + 18) % 12 - 6)"
        helpers = (
            (annual, matches(label, _with_year("FY|ANNUAL|YEAR|A|Y"))),
            (implied, f"{month} + 3 * (4 - {quarter})"),
            (phase, f"{implied} % 12"),
            *_most_common(phase, usual, series, day),
            (ending, f"CASE WHEN {annual} THEN {implied} ELSE {implied} - {drift} END"),
            (offset, f"{year} - ({ending} - {ending} % 12) / 12"),
            *_most_common(offset, custom, [*series, f"{ending} % 12"], day),
        )
        named_early = f"{offset} = -1 AND {ending} % 12 < 6"
        year_fits = f"coalesce(({offset} = 0 OR {named_early}) AND {offset} = {custom}, TRUE)"
        fits = f"{implied} IS NOT NULL AND ({annual} OR abs({drift}) <= 1) AND {year_fits}"
        labelled = all_present(context[name] for name in self.needs())
        return Rows(only_if(labelled, fits), helpers=helpers)

    def fault(self, context: Context) -> str:
        return f"a period or year label that does not fit {self.date}"


def _with_year(label: str) -> str:
    return rf"((FY)? ?[0-9]{{4}}[- ]?)?({label})([- ]?(FY)? ?[0-9]{{2,4}})?"


def _most_common(value: str, name: str, series: list[str], day: str) -> list[tuple[str, str]]:
    """Helpers that give each row its series' most common value; the earliest wins a tie."""
    votes, within = f"{name}_votes", ", ".join(series)
    ranked = f"PARTITION BY {within} ORDER BY {votes} DESC, {day}, {value}"
    return [
        (votes, f"count({value}) OVER (PARTITION BY {within}, {value})"),
        (name, f"first_value({value}) OVER ({ranked})"),
    ]
