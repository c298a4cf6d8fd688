"""Questions that the planner asks about an expression."""

from collections.abc import Iterable, Iterator

from dqgate.expr.nodes import (
    NULL,
    AggregateCall,
    Case,
    Compare,
    Constant,
    Expr,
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
