"""SQL that users write in a suite: parsed, confined, and asked which columns it reads.

Importing sqlglot is slow, so this module and `model` leave it until there is SQL to parse.
"""

from functools import cache

from dqgate.suite_sql.model import PartitionValues, Shape, SuiteSql

__all__ = ["PartitionValues", "Shape", "SuiteSql", "guarded", "parse"]


@cache
def parse(text: str, shape: Shape) -> SuiteSql:
    """Parses a suite's SQL. Raises ValueError unless it has that shape and only reads."""
    from dqgate.suite_sql.tree import analyse

    return analyse(text, shape)


def guarded(sql: str) -> str:
    """Returns any expression or query with the guards on arithmetic that a suite's SQL gets."""
    from dqgate.suite_sql import guards

    return guards.guarded(sql)
