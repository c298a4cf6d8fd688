"""SQL that users write in a suite: parsed, confined, and asked which columns it reads.

Importing sqlglot is slow, so this module, `model` and `plain` leave it until it is needed.
"""

from collections.abc import Collection
from functools import cache

from dqgate.suite_sql import plain
from dqgate.suite_sql.model import PartitionValues, Shape, SuiteSql, Tables

__all__ = ["PartitionValues", "Shape", "SuiteSql", "guarded", "parse"]


@cache
def parse(text: str, shape: Shape) -> SuiteSql:
    """Parses a suite's SQL. Raises ValueError unless it has that shape and only reads."""
    comparisons = plain.plain_comparisons(text) if shape == "condition" else ()
    if not comparisons:
        return _analysed(text, shape)

    def render(values: PartitionValues, void: Collection[str], tables: Tables | None = None) -> str:
        return _analysed(text, shape).render(values, void, tables)

    return SuiteSql(
        render,
        plain.needs_of(comparisons),
        words=plain.words_of(comparisons),
        may_read_unnamed=False,
        comparisons=comparisons,
    )


@cache
def _analysed(text: str, shape: Shape) -> SuiteSql:
    from dqgate.suite_sql.tree import analyse

    return analyse(text, shape)


def guarded(sql: str) -> str:
    """Returns any expression or query with the guards on arithmetic that a suite's SQL gets."""
    from dqgate.suite_sql import guards

    return guards.guarded(sql)
