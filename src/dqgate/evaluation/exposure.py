"""Tells whether what a check measures may be a value of a sensitive column."""

from dqgate.checks.base import Context
from dqgate.checks.measures import Offences
from dqgate.evaluation.planning import Plan


def has_secrets(context: Context) -> bool:
    return any(table.has_secrets for table in (context.batch, *context.refs.values()))


def measures_a_secret(plan: Plan) -> bool:
    """Whether any of its measures gives such a value. A plugin's SQL is traced like a suite's."""
    context = plan.context
    if not has_secrets(context):
        return False
    from dqgate.suite_sql.exposure import of_expression

    values = (measure for measure in plan.measures.values() if not isinstance(measure, Offences))
    return any(
        of_expression(str(one.sql), context.batch, context.refs).has_secrets for one in values
    )


def reveals(plan: Plan) -> bool:
    """Whether the check's message or details could hold such a value."""
    return plan.spec.params.reveals(plan.context) or measures_a_secret(plan)
