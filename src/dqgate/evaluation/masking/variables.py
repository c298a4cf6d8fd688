"""Tells which values that a call gives to a suite's variables may be sensitive."""

from collections.abc import Iterable

from dqgate.columns import EVERY_COLUMN, overlaps
from dqgate.evaluation.job import Job
from dqgate.sources.inference.sensitivity import marked_names
from dqgate.suite.model import Suite


def secret_variables(job: Job) -> set[str]:
    """Returns the given variables that meet a sensitive column, or whose use is not known."""
    suite = job.suite
    marked = {name for reading in job.readings for name in marked_names(reading.columns)}

    def any_is_marked(columns: Iterable[str]) -> bool:
        return any(name == EVERY_COLUMN or overlaps(name, marked) for name in columns)

    in_filters = job.variables_in_filters
    secret = suite.given.keys() - suite.variables_in_checks - in_filters
    for check, variables in suite.variables_on_data():
        tables = [check.needs(), check.mentions(), *check.refs().values()]
        if any(map(any_is_marked, tables)):
            secret |= variables
    filters = [one for source in job.sources for one in job.filters(source)]
    if any(any_is_marked(condition.needs) for condition in filters):
        secret |= in_filters
    return secret & suite.given.keys()


def with_secrets_noted(suite: Suite, secret: set[str]) -> Suite:
    """Returns the suite, in which each check knows if one of these variables is in it."""
    names = {check.name for check, variables in suite.variables_on_data() if variables & secret}
    if not names:
        return suite
    checks = (check.with_a_secret() if check.name in names else check for check in suite.checks)
    return suite.model_copy(update={"checks": tuple(checks)})
