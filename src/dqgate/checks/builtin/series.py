"""Checks of a row against the other rows of its series."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from dqgate import expr
from dqgate.checks.base import Context, RowCheck, Skip, Verdict
from dqgate.checks.exact import Operand
from dqgate.checks.hints import ProofContext, ProofHints
from dqgate.checks.measures import Measure, Rows
from dqgate.checks.mutations import (
    SetValue,
)
from dqgate.checks.pairs import is_within
from dqgate.checks.params import Distance, Name, Names
from dqgate.checks.traits import MAIN_MEASURE
from dqgate.columns import Need
from dqgate.expr import Expr
from dqgate.sql import INTERNAL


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
        column = context[self.column]
        value = expr.value(column)
        usable = expr.all_present(context[name] for name in self.needs())
        series = (*map(expr.value, context.by), usable)
        # The value breaks ties, so that the order of the file does not matter.
        order = (*(expr.value(context[name]) for name in self.order_by), value)
        window = expr.Window(expr.call("lag", value, type=column.type), series, order)
        previous = expr.Name(f"{INTERNAL}previous", column.type)
        steady = is_within(
            Operand(value, column.sql_type),
            Operand(previous, column.sql_type),
            self.max_change,
            context.batch.capabilities,
        )
        return {
            MAIN_MEASURE: Rows(expr.only_if(usable, steady), helpers=((previous.sql, window),)),
            "usable": Rows(expr.only_if(usable, expr.TRUE)),
        }

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        if values["usable"].evaluated and not values[MAIN_MEASURE].evaluated:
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
        mentions = {self.company: Need.ANY}
        if self.year:
            mentions[self.year] = Need.NUMBER
        return mentions

    def holds(self, context: Context) -> Rows:
        columns = context.batch.columns
        day = expr.day(context[self.date])
        trimmed = expr.call("trim", expr.text(context[self.period]), type="text")
        label = expr.call("upper", trimmed, type="text")
        year = expr.value(columns[self.year]) if self.year and self.year in columns else expr.NULL
        company = [expr.value(column) for column in context.by]
        if self.company in columns:
            company.append(expr.value(columns[self.company]))

        helpers = _HelperColumns()
        is_annual = helpers.add("annual", expr.matches(label, _with_year("FY|ANNUAL|YEAR|A|Y")))
        series = (*company, is_annual)

        # Months are counted from the year 0, so that `month % 12` is the month of the year.
        quarters_left = expr.arithmetic(4, "-", _quarter(label, is_annual))
        months_left = expr.arithmetic(3, "*", quarters_left)
        implied_end = helpers.add("implied", expr.arithmetic(_month_count(day), "+", months_left))
        implied_month = helpers.add("phase", _month_of_year(implied_end))
        usual_month = helpers.add_most_common("usual", implied_month, series, day)
        months_off = _months_between(usual_month, implied_month)
        is_near = expr.compare(expr.call("abs", months_off, type="integer"), "<=", 1)

        usual_end = expr.arithmetic(implied_end, "-", months_off)
        year_end = helpers.add("ending", expr.if_else(is_annual, implied_end, usual_end))
        end_month = _month_of_year(year_end)
        end_year = expr.arithmetic(expr.arithmetic(year_end, "-", end_month), "/", 12, "number")
        years_off = helpers.add("offset", expr.arithmetic(year, "-", end_year, "number"))
        usual_years_off = helpers.add_most_common("custom", years_off, (*series, end_month), day)

        fits = [
            expr.is_not_null(implied_end),
            expr.any_of([is_annual, is_near]),
            _year_fits(years_off, usual_years_off, end_month),
        ]
        labelled = expr.all_present(context[name] for name in self.needs())
        return Rows(expr.only_if(labelled, expr.all_of(fits)), helpers=tuple(helpers.defined))

    def fault(self, context: Context) -> str:
        return f"a period or year label that does not fit {self.date}"

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints([SetValue(self.period, "Q5")])


class _HelperColumns:
    """Collects the helper columns of a rule. Each may read those before it."""

    def __init__(self) -> None:
        self.defined: list[tuple[str, Expr]] = []

    def add(self, name: str, value: Expr) -> Expr:
        """Defines a helper column, and returns an expression that reads it."""
        self.defined.append((INTERNAL + name, value))
        return expr.Name(INTERNAL + name, value.type)

    def add_most_common(self, name: str, value: Expr, series: tuple[Expr, ...], day: Expr) -> Expr:
        """Defines a column with the most common value of each series. The earliest wins a tie."""
        count = expr.aggregate("count", value, type="integer")
        votes = self.add(f"{name}_votes", expr.Window(count, (*series, value)))
        first = expr.call("first_value", value, type=value.type)
        return self.add(name, expr.Window(first, series, (votes, day, value), descending=(votes,)))


def _with_year(label: str) -> str:
    """Returns a pattern for the label, with or without a year before or after it."""
    return rf"((FY)? ?[0-9]{{4}}[- ]?)?({label})([- ]?(FY)? ?[0-9]{{2,4}})?"


def _quarter(label: Expr, is_annual: Expr) -> Expr:
    """Returns the quarter with which a period ends, from 1 to 4, or NULL for an unknown label."""
    digit = expr.cast(expr.call("regexp_extract", label, "[QH]([1-4])", 1, type="text"), "INTEGER")
    cases = [
        (is_annual, expr.constant(4)),
        (expr.matches(label, "[1-4]"), expr.cast(label, "INTEGER")),
        (expr.matches(label, _with_year("Q[1-4]")), digit),
        (expr.matches(label, _with_year("H[12]")), expr.arithmetic(2, "*", digit)),
    ]
    quarter: Expr = expr.NULL
    for condition, value in reversed(cases):
        quarter = expr.if_else(condition, value, quarter)
    return quarter


def _month_count(day: Expr) -> Expr:
    """Returns the month in which a period ends, counted from January of the year 0."""
    # A year of 52 or 53 weeks can end a few days into the next month.
    earlier = expr.arithmetic(day, "-", 14)
    in_whole_years = expr.arithmetic(expr.call("year", earlier, type="integer"), "*", 12)
    months = expr.arithmetic(in_whole_years, "+", expr.call("month", earlier, type="integer"))
    return expr.arithmetic(months, "-", 1)


def _month_of_year(month_count: Expr) -> Expr:
    """Returns 0 for January, up to 11 for December."""
    return expr.arithmetic(month_count, "%", 12)


def _months_between(start: Expr, end: Expr) -> Expr:
    """Returns the shorter way round the year from one month to another, from -6 to 5."""
    never_negative = expr.arithmetic(expr.arithmetic(end, "-", start), "+", 18)
    return expr.arithmetic(expr.arithmetic(never_negative, "%", 12), "-", 6)


def _year_fits(years_off: Expr, usual_years_off: Expr, end_month: Expr) -> Expr:
    """Returns whether a year label fits, given how far it is from the year in which it ends."""
    named_by_end = expr.compare(years_off, "=", 0)
    ends_by_june = expr.compare(end_month, "<", 6)
    named_by_start = expr.all_of([expr.compare(years_off, "=", -1), ends_by_june])
    as_usual = expr.compare(years_off, "=", usual_years_off)
    fits = expr.all_of([expr.any_of([named_by_end, named_by_start]), as_usual])
    return expr.call("coalesce", fits, True, type="boolean")  # A row without a year passes.
