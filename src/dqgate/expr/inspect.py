"""Questions that the planner asks about an expression."""

from collections.abc import Iterable, Iterator

from dqgate.expr.nodes import (
    NULL,
    AggregateCall,
    Call,
    Case,
    Compare,
    Constant,
    Expr,
    In,
    IsNull,
    Logical,
    Name,
    Not,
    RawSql,
)


def walk(expression: Expr) -> Iterator[Expr]:
    """Yields the expression and every node within it."""
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(node.children)


def columns_read(expressions: Iterable[Expr]) -> frozenset[str] | None:
    """Returns the SQL names of the columns that they read, or None if that may be any column."""
    names: set[str] = set()
    for expression in expressions:
        for node in walk(expression):
            if isinstance(node, Name):
                names.add(node.sql)
            elif isinstance(node, RawSql):
                if node.reads is None:
                    return None
                names |= node.reads
    return frozenset(names)


def has_distinct(expression: Expr) -> bool:
    """Returns whether it may hold a DISTINCT aggregate."""
    return any(
        (isinstance(node, AggregateCall) and node.distinct)
        or (isinstance(node, RawSql) and node.has_distinct)
        for node in walk(expression)
    )


def is_never_null(expression: Expr) -> bool:
    """Returns whether it has a value in every row. False means only that this is not certain."""
    match expression:
        case Constant():
            return expression != NULL
        case Name(nullable=nullable):
            return not nullable
        case IsNull() | Compare(sign="IS NOT DISTINCT FROM"):
            return True
        case Not() | Logical() | Compare():
            return all(map(is_never_null, expression.children))
        case Case(then=then, otherwise=otherwise):
            return is_never_null(then) and is_never_null(otherwise)
    return False


def cannot_fail(expression: Expr) -> bool:
    """Returns whether it only compares and combines, so that no row can make it raise an error."""
    harmless = (Name, Constant, Compare, In, IsNull, Not, Logical, Case)
    return all(isinstance(node, harmless) for node in walk(expression))


def conditions_for_a_value(
    expression: Expr, given: frozenset[Expr] = frozenset()
) -> frozenset[Expr] | None:
    """Returns conditions that are all true exactly where the expression is not NULL.

    For `low <= high` those are `low IS NOT NULL` and `high IS NOT NULL`. None of them is ever NULL
    or raises an error, and those in `given` are taken to be true. It returns None where only the
    expression's own value can tell.
    """
    if is_never_null(expression):
        return frozenset()
    match expression:
        case Name():
            return frozenset([Not(IsNull(expression))]) - given
        case In(values=values) if not all(map(is_never_null, values)):
            return None
        case Not() | Compare() | In() | Call(function="regexp_full_match"):
            # These are NULL if, and only if, one of their arguments is.
            found = [conditions_for_a_value(child, given) for child in expression.children]
            known = [conditions for conditions in found if conditions is not None]
            return frozenset().union(*known) if len(known) == len(found) else None
        case Logical(parts=parts):
            # `FALSE AND NULL` has a value, so the parts must all be NULL in the same rows.
            different = {conditions_for_a_value(part, given) for part in parts}
            return different.pop() if len(different) == 1 else None
        case Case(condition=guard, then=then, otherwise=otherwise) if otherwise == NULL:
            if not (is_never_null(guard) and cannot_fail(guard)):
                return None
            is_conjunction = isinstance(guard, Logical) and guard.word == "AND"
            guards = frozenset(guard.children if is_conjunction else [guard])
            rest = conditions_for_a_value(then, given | guards)
            return None if rest is None else (guards - given) | rest
    return None
