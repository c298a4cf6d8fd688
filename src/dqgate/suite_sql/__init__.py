"""SQL that users write in a suite: parsed, confined, and asked which columns it reads."""

from functools import cache

from dqgate.suite_sql.model import Shape, SuiteSql
from dqgate.suite_sql.ordering import simple_ordering

__all__ = ["Shape", "SuiteSql", "guarded", "parse"]


@cache
def parse(text: str, shape: Shape) -> SuiteSql:
    """Raises ValueError unless the text is one expression or query that only reads."""
    if shape == "condition" and (ordering := simple_ordering(text)):
        return ordering
    from dqgate.suite_sql.tree import analyse

    return analyse(text, shape)


def guarded(sql: str) -> str:
    """Returns any expression or query with the guards on arithmetic that a suite's SQL gets."""
    from dqgate.suite_sql import guards

    return guards.guarded(sql)
