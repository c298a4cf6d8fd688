"""The suite's variables in `--where` and in a table's own `where`."""

from collections.abc import Iterable

from dqgate.errors import UsageError
from dqgate.suite.model import Suite
from dqgate.suite.substitution import Substitution


def with_values(where: str, suite: Suite) -> str:
    """Returns a row filter with a constant for each variable. Raises `UsageError`."""
    try:
        return Substitution(suite.vars).in_sql(where)
    except ValueError as error:
        raise UsageError(f"--where: {error}") from None


def variables_in(filters: Iterable[str | None], suite: Suite) -> frozenset[str]:
    """Returns the variables that are used in these filters, which `with_values` has accepted."""
    substitution = Substitution(suite.vars)
    for where in filter(None, filters):
        substitution.in_sql(where)
    return frozenset(substitution.used)
