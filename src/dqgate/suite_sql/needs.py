"""Tells from the SQL around a column which type it should have."""

import re
from typing import Any

from sqlglot import exp

from dqgate.columns import Need
from dqgate.suite_sql.syntax import function_name, is_cast_to_time

_READ_AS_TEXT = (
    *(exp.Like, exp.ILike, exp.SimilarTo, exp.RegexpLike, exp.RegexpExtract, exp.RegexpReplace),
    *(exp.Length, exp.Upper, exp.Lower, exp.Trim, exp.Substring, exp.Left, exp.Right),
    *(exp.DPipe, exp.Concat, exp.StartsWith, exp.Contains, exp.SplitPart, exp.StrToTime),
)
_TEXT_FUNCTIONS = re.compile(r"regexp_\w+|(try_)?strptime|ends_with|replace|strlen|[lr]pad")
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_PASS_THROUGH = (exp.Paren, exp.Coalesce, exp.Nullif, exp.Distinct)
_INDIFFERENT = (exp.Is, exp.Count, exp.Cast, exp.Select, exp.Alias, exp.Group)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def need_of(column: Any) -> Need:
    """Returns what the expression around a column asks of it."""
    node = column
    while isinstance(node.parent, _PASS_THROUGH):
        node = node.parent
    parent = node.parent
    if parent is None or isinstance(parent, exp.Not | exp.And | exp.Or | exp.Where):
        return Need.BOOLEAN
    if isinstance(parent, _INDIFFERENT):
        return Need.ANY
    if isinstance(parent, _READ_AS_TEXT) or (
        isinstance(parent, exp.Func) and _TEXT_FUNCTIONS.fullmatch(function_name(parent))
    ):
        return Need.TEXT
    if not isinstance(parent, exp.Predicate):
        return Need.ORDERED
    others = [other for other in parent.iter_expressions() if other is not node]
    if any(map(_is_date, others)):
        return Need.TEMPORAL
    if isinstance(parent, _EQUALITIES):
        if any(map(_is_text, others)):
            return Need.TEXT
        if all(isinstance(other, exp.Column | exp.Query) for other in others):
            return Need.ANY
    return Need.ORDERED


def _is_date(node: Any) -> bool:
    if isinstance(node, exp.Placeholder):
        return node.name != "part"
    return is_cast_to_time(node)


def _is_text(node: Any) -> bool:
    if isinstance(node, exp.Placeholder):
        return node.name == "part"
    return bool(node.is_string) and not _ISO_DATE.match(node.name)
