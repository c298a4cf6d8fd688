"""Tells whether what a check measures may be a value of a sensitive column."""

from dqgate.checks.base import Context
from dqgate.checks.measures import Aggregate, Measure, ViolationMeasure
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.expr.nodes import AggregateCall


def has_secrets(context: Context) -> bool:
    return any(table.has_secrets for table in (context.batch, *context.refs.values()))


def measures_a_secret(check: BoundCheck) -> bool:
    """Returns whether a measure gives such a value. A plugin's SQL is traced like a suite's."""
    context = check.context
    if not has_secrets(context):
        return False
    from dqgate.suite_sql.exposure import of_expression

    measures = check.measures.values()
    values = (
        one for one in measures if not isinstance(one, ViolationMeasure) and not _counts_rows(one)
    )
    return any(
        of_expression(str(one.sql), context.batch, context.refs).has_secrets for one in values
    )


def _counts_rows(measure: Measure) -> bool:
    """Returns whether a built-in check asks for a count, which tells no more than a row rule."""
    sql = measure.sql if isinstance(measure, Aggregate) else None
    return isinstance(sql, AggregateCall) and sql.function == "count_if"


def reveals(check: BoundCheck) -> bool:
    """Returns whether the check's message or details could hold such a value."""
    spec = check.spec
    return spec.holds_a_secret or spec.params.reveals(check.context) or measures_a_secret(check)
