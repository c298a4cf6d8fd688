"""Recognises the expressions that test one value for equality with another."""

from collections.abc import Mapping
from typing import Any

from sqlglot import exp

from dqgate.suite_sql.lineage.outputs import Output, merged

_DIRECT = (exp.EQ, exp.NullSafeEQ, exp.In)
# Each of these can also test one column for equality with another, if only under a NOT.
_INDIRECT = (
    *(exp.NEQ, exp.NullSafeNEQ, exp.Nullif, exp.Between),
    *(exp.Like, exp.ILike, exp.Glob, exp.SimilarTo, exp.RegexpLike),
    *(exp.Contains, exp.StartsWith, exp.ArrayContains),
)


def equality_sides(
    node: Any, parts: Mapping[int, Output], values: Mapping[int, Output]
) -> tuple[Output, Output] | None:
    """Returns the two sides, if the node tests its first part for equality with the others.

    `parts` are the traced children of the node, and `values` all that has been traced. Both are
    keyed by the `id` of an expression.
    """
    if id(node.this) not in parts:
        return None
    first = parts[id(node.this)]
    if isinstance(node, exp.Case):  # as in `CASE a WHEN b`
        return first, merged(values[id(arm.this)] for arm in node.args["ifs"])
    if not isinstance(node, _DIRECT + _INDIRECT):
        return None
    others = merged(value for key, value in parts.items() if key != id(node.this))
    if isinstance(node, _DIRECT) or (first.origins and others.origins):
        return first, others
    return None
