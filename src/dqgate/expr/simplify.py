"""Constant folding. The result has the same value in every row, NULL included."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from dqgate.expr.build import all_of, any_of, not_
from dqgate.expr.inspect import cannot_fail, is_never_null
from dqgate.expr.nodes import FALSE, NULL, TRUE, Case, Expr, IsNull, Logical, Not


def simplified(expression: Expr, known: Mapping[Expr, Expr]) -> Expr:
    """Returns the expression with each of `known` replaced by its value, and constants folded.

    A part that could raise an error is never folded away, so that the error is still reported.
    """
    if expression in known:
        return known[expression]
    if not expression.children:
        return expression
    parts: dict[str, Any] = {}
    for field in fields(expression):
        part = getattr(expression, field.name)
        if isinstance(part, Expr) and (new := simplified(part, known)) is not part:
            parts[field.name] = new
        elif isinstance(part, tuple):
            parts[field.name] = tuple(simplified(item, known) for item in part)
    # A node that stays the same keeps its printed SQL, by which nodes are compared.
    return _folded(replace(expression, **parts) if parts else expression)


def _folded(node: Expr) -> Expr:
    """Folds one node, whose children are folded already."""
    match node:
        case Not(operand=Not(operand=inner)) if inner.type == "boolean":
            return inner
        case Not(operand=operand):
            return not_(operand)
        case IsNull(operand=operand) if operand == NULL:
            return TRUE
        case IsNull(operand=operand) if is_never_null(operand) and cannot_fail(operand):
            return FALSE
        case Logical(word="AND", parts=parts):
            return FALSE if FALSE in parts and cannot_fail(node) else all_of(parts)
        case Logical(word="OR", parts=parts):
            return TRUE if TRUE in parts and cannot_fail(node) else any_of(parts)
        case Case(condition=condition, then=then, otherwise=otherwise):
            # Another ELSE could widen the type of the result, so only a NULL one is dropped.
            if condition == TRUE and otherwise == NULL:
                return then
    return node
