"""Checks written in SQL."""

import math
import re
from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field, field_validator

from dqgate import expr
from dqgate.checks.base import Check, Context, RowCheck, Skip, Verdict, WrittenSql, from_suite
from dqgate.checks.bounds import Bounds
from dqgate.checks.hints import Alarms, ProofContext, ProofHints
from dqgate.checks.measures import Aggregate, Counts, Measure, Query, Rows
from dqgate.checks.params import Name
from dqgate.checks.traits import MAIN_MEASURE, TypeTraits
from dqgate.columns import Need
from dqgate.sql import INTERNAL
from dqgate.suite_sql import Shape, SuiteSql, parse
from dqgate.wording import clipped, counted

_A_COUNT = re.compile(r"\s*count\s*\([^()]*\)\s*", re.IGNORECASE)


class SqlCheck(Check):
    """The base of the checks whose parameter `sql` is a condition, an aggregate or a query."""

    shape: ClassVar[Shape]

    sql: Name

    @field_validator("sql")
    @classmethod
    def _require_allowed_sql(cls, sql: str) -> str:
        parse(sql, cls.shape)
        return sql

    @property
    def parsed(self) -> SuiteSql:
        return parse(self.sql, self.shape)

    @property
    def short(self) -> str:
        """The SQL on one short line, for messages."""
        return clipped(" ".join(self.sql.split()), 80)

    def sql_from_suite(self) -> WrittenSql:
        return WrittenSql(self.sql, self.parsed)

    def needs(self) -> Mapping[str, Need]:
        return self.parsed.needs

    def mentions(self) -> Mapping[str, Need]:
        return self.parsed.mentions

    def refs(self) -> Mapping[str, Mapping[str, Need]]:
        return dict.fromkeys(self.parsed.tables, self.parsed.mentions)

    def reveals(self, context: Context) -> bool:
        if self.shape != "aggregate":  # The others give counts, and samples are masked one by one.
            return False
        if not any(table.has_secrets for table in (context.batch, *context.refs.values())):
            return False
        from dqgate.suite_sql.exposure import of_expression

        return of_expression(context.render(self.parsed), context.batch, context.refs).has_secrets


class Condition(RowCheck, SqlCheck):
    """An expression is true of each row.

    A row is passed over where the expression is NULL, or reads an unreadable value. Division by
    zero is NULL.
    """

    type = "condition"
    dimension = "consistency"
    shape = "condition"

    sql: Name = Field(description="The expression, such as `high >= low`.")

    def holds(self, context: Context) -> Rows:
        readable = expr.all_readable(context[name] for name in self.needs())
        condition = from_suite(self.parsed, context)
        if self.parsed.windowed:
            helper = expr.Name(f"{INTERNAL}holds", "other")
            return Rows(expr.only_if(readable, helper), helpers=((helper.sql, condition),))
        return Rows(expr.only_if(readable, condition))

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        counts = values[MAIN_MEASURE]
        verb = "breaks" if counts.violations == 1 else "break"
        return Verdict.counted(counts, f"{counted(counts.violations, 'row')} {verb} {self.short}")

    def proof_hints(self, context: ProofContext) -> ProofHints:
        scope = "where its `where` holds" if context.has_where else "whatever the values"
        return ProofHints(
            bad_row=f"NOT ({self.sql}\n)",  # The line break ends a comment in the SQL.
            why_no_row_is_bad=f"its condition is never false, {scope}",
            suits_a_sample=not (self.parsed.windowed or self.parsed.has_subquery),
        )


class Metric(SqlCheck, Bounds):
    """An aggregate lies within the bounds.

    NULL, NaN and infinity fail. A result of 0 is a value like any other. With no rows in scope,
    a count is judged, and an aggregate that is NULL is skipped.
    """

    type = "metric"
    shape = "aggregate"
    judges_no_rows = True

    sql: Name = Field(description="The aggregate, such as `avg(close)`.")

    def measures(self, context: Context) -> Mapping[str, Measure]:
        return {"value": Aggregate(from_suite(self.parsed, context))}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        value = values["value"]
        if value is None and not context.rows:
            raise Skip("no rows in scope")
        known = value is not None and not (isinstance(value, float) and not math.isfinite(value))
        passed = known and self.hold(value, context.now.tzinfo)
        shown = "NULL" if value is None else value
        message = "" if passed else f"{self.short} is {shown}, must be {self.expected()}"
        return Verdict(passed, message, {"value": value})

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints(
            extreme_values=self.values_outside(),
            why_it_cannot_fail=self.why_any_count_passes()
            if _A_COUNT.fullmatch(self.sql)
            else None,
            fails_without_a_value=True,
        )

    def loosened_params(self, alarms: Alarms) -> Mapping[str, Any]:
        return self.widened_for(alarms)


class QueryCheck(SqlCheck):
    """A query returns no rows.

    Each row that it returns is a violation, and a share is of the rows in scope. With `where`,
    the table `data` holds only those rows.
    """

    type = "query"
    dimension = "consistency"
    shape = "query"
    options = frozenset({"where", "tolerance", "critical_above"})
    judges_no_rows = True
    type_traits = TypeTraits(gives_only_counts=True, runs_a_query=True)

    sql: Name = Field(description="A SELECT on `data` and the `--ref` tables.")

    def measures(self, context: Context) -> Mapping[str, Measure]:
        return {"bad": Query(context.render(self.parsed))}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        counts = Counts(values["bad"].violations, context.rows)
        return Verdict.counted(counts, f"the query returns {counted(counts.violations, 'row')}")

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints(
            bad_row=_plain_filter(self.sql),
            why_no_row_is_bad="its WHERE is true of no row, whatever the values",
            few_rows_suffice=True,
        )


def _plain_filter(select: str) -> str | None:
    """Returns the WHERE of a query that only filters the batch, and None for any other query.

    Only such a query is sure to return nothing when no row meets its WHERE.
    """
    import sqlglot
    from sqlglot import exp

    query = sqlglot.parse_one(select, "duckdb")
    clauses = {name for name, part in query.args.items() if part}
    harmless = {"expressions", "from", "from_", "where", "order", "limit", "distinct"}
    selects_columns = all(isinstance(part, exp.Star | exp.Column) for part in query.expressions)
    tables = [table.sql().lower() for table in query.find_all(exp.Table)]
    if selects_columns and tables == ["data"] and "where" in clauses and clauses <= harmless:
        return str(query.args["where"].this.sql("duckdb"))
    return None
