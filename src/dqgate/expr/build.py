"""Functions that build expressions. Checks use these, and seldom a node's own class."""

from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal

from dqgate.columns import Column
from dqgate.expr.inspect import columns_read
from dqgate.expr.nodes import (
    FALSE,
    NULL,
    TRUE,
    AggregateCall,
    Arithmetic,
    Call,
    Case,
    Cast,
    Compare,
    Comparison,
    Constant,
    Expr,
    In,
    IsNull,
    Logical,
    Name,
    Not,
    Operator,
    RawSql,
    Type,
)
from dqgate.sql import literal

# A bool is also an int and a datetime also a date, so the order matters.
_PYTHON_TYPES: dict[type, Type] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    Decimal: "number",
    datetime: "timestamp",
    date: "date",
}


def value(column: Column, table: str = "") -> Expr:
    """A column's typed value. It is NULL where the value is missing or unreadable."""
    return Name(column.sql, column.type, table)


def text(column: Column, table: str = "") -> Expr:
    """A column's value as it is written."""
    return Name(column.text, "text", table)


def day(column: Column, table: str = "") -> Expr:
    """The date of a date or timestamp. For any other column it is the value itself."""
    return Name(column.day, "date" if column.type == "timestamp" else column.type, table)


def written(column: Column, table: str = "") -> Expr:
    """The source's own value, whatever its type."""
    return Name(column.written, "other", table)


def is_unreadable(column: Column, table: str = "") -> Expr:
    """True where the column has a value that is not of its type. It is never NULL."""
    if column.unreadable == FALSE.sql:
        return FALSE
    return Name(column.unreadable, "boolean", table, nullable=False)


def all_present(columns: Iterable[Column]) -> Expr:
    return all_of(is_not_null(value(column)) for column in columns)


def all_readable(columns: Iterable[Column]) -> Expr:
    return all_of(not_(is_unreadable(column)) for column in columns)


def constant(item: object) -> Expr:
    """A Python value as a constant. An expression stays as it is."""
    if isinstance(item, Expr):
        return item
    if item is None:
        return NULL
    kinds = (kind for python_type, kind in _PYTHON_TYPES.items() if isinstance(item, python_type))
    return Constant(literal(item), next(kinds, "text"), item)


def compare(left: Expr, sign: Comparison, right: object) -> Expr:
    return Compare(left, sign, constant(right))


def same(left: Expr, right: object) -> Expr:
    """Equality in which two missing values are equal."""
    return compare(left, "IS NOT DISTINCT FROM", right)


def is_in(operand: Expr, values: Iterable[object]) -> Expr:
    return In(operand, tuple(map(constant, values)))


def is_null(operand: Expr) -> Expr:
    return IsNull(operand)


def is_not_null(operand: Expr) -> Expr:
    return Not(IsNull(operand))


def is_true(condition: Expr) -> Expr:
    """The condition, with false in place of NULL."""
    return Case(condition, TRUE, FALSE)


def not_(condition: Expr) -> Expr:
    if condition in (TRUE, FALSE):
        return FALSE if condition == TRUE else TRUE
    return Not(condition)


def all_of(conditions: Iterable[Expr]) -> Expr:
    parts = tuple(part for part in conditions if part != TRUE)
    if len(parts) > 1:
        return Logical("AND", parts)
    return parts[0] if parts else TRUE


def any_of(conditions: Iterable[Expr]) -> Expr:
    parts = tuple(part for part in conditions if part != FALSE)
    if len(parts) > 1:
        return Logical("OR", parts)
    return parts[0] if parts else FALSE


def only_if(condition: Expr, expression: Expr) -> Expr:
    """The expression where the condition is true, and NULL elsewhere."""
    return expression if condition == TRUE else Case(condition, expression)


def if_else(condition: Expr, then: object, otherwise: object) -> Expr:
    return Case(condition, constant(then), constant(otherwise))


def arithmetic(left: object, operator: Operator, right: object, type: Type | None = None) -> Expr:
    """`left OPERATOR right`. Its type is that of the left side, unless `type` says otherwise."""
    first = constant(left)
    return Arithmetic(first, operator, constant(right), type or first.type)


def cast(operand: object, sql_type: str) -> Expr:
    return Cast(constant(operand), sql_type)


def try_cast(operand: object, sql_type: str) -> Expr:
    return Cast(constant(operand), sql_type, lenient=True)


def call(function: str, *arguments: object, type: Type) -> Call:
    return Call(function, tuple(map(constant, arguments)), type)


def matches(operand: Expr, regex: str) -> Expr:
    """Whether the whole text matches the pattern."""
    return call("regexp_full_match", operand, regex, type="boolean")


def aggregate(function: str, *arguments: Expr, type: Type, distinct: bool = False) -> AggregateCall:
    return AggregateCall(function, arguments, type, distinct)


def count_if(condition: Expr) -> AggregateCall:
    """The number of rows in which the condition is true. It may be NULL in place of 0."""
    return aggregate("count_if", condition, type="integer")


def raw_sql(sql: str, *used: Expr, type: Type = "other") -> Expr:
    """SQL that no node can express, such as a subquery.

    `used` must list every expression of the batch that is printed in it. The planner leaves
    the other columns out of the scan.
    """
    return RawSql(sql, type, columns_read(used))


def as_expr(sql: str | Expr) -> Expr:
    """An expression as it is, or text of which nothing is known as raw SQL."""
    if isinstance(sql, Expr):
        return sql
    if sql == TRUE.sql:
        return TRUE
    return RawSql(f"({sql})", has_distinct="distinct" in sql.lower())
