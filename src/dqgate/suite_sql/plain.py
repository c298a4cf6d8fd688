"""Reads a plain condition, such as `high >= low AND venue <> 'OTC'`, without the SQL parser.

Such a condition becomes an expression that any executor can evaluate, and importing the parser
takes a fifth of a small run. Whatever the parser could read differently is left to it.
"""

import re
from collections.abc import Sequence
from typing import cast

from dqgate import expr
from dqgate.columns import Column, Need, Relation
from dqgate.expr import Expr
from dqgate.expr.nodes import Comparison
from dqgate.suite_sql.model import PlainComparison

# The words that the parser or DuckDB, in some admitted version, may not take for a column.
_KEYWORDS = """
    all alter analyse analyze and anti any array as asc asof asymmetric at attach authorization
    begin between binary both by cache call case cast check collate collation column columns
    comment commit concurrently connect connect_by_root constraint copy create cross
    current_catalog current_date current_role current_schema current_time current_timestamp
    current_user data default deferrable delete desc describe detach disconnect distinct do drop
    else end except execute explain false fetch for force foreign freeze from full generated glob
    grant group having if ilike in initially inner insert install intersect interval into is
    isnull join kill lambda lateral leading left like limit list load localtime localtimestamp map
    merge natural not notnull null nullable object offset on only optimize or order outer overlaps
    partitioned_by pivot pivot_longer pivot_wider placing positional pragma prepare primary
    qualify range references regexp release rename reset returning revoke right rlike rollback row
    savepoint select semi session_user set show similar some struct summarize symmetric table
    tablesample then to trailing true truncate try_cast tuple uncache union unique unpack unpivot
    update use user using vacuum variadic verbose when where window with xor
"""
_NAME = r"[A-Za-z]\w*"
_NUMBER = r"-?\d{1,9}(?:\.\d{1,6})?"  # The parser rewrites longer ones, to keep their digits.
_TEXT = r"'[A-Za-z][\w.-]*'"  # Text that starts with a digit may stand for a number or a date.
_COMPARISON = re.compile(
    rf"\s*({_NAME})\s*(<=|>=|<>|<|>|=)\s*({_NAME}|{_NUMBER}|{_TEXT})\s*", re.ASCII
)
_AND = re.compile(r"\sAND\s", re.ASCII | re.IGNORECASE)
_EQUALITIES = ("=", "<>")


def plain_comparisons(text: str) -> tuple[PlainComparison, ...]:
    """Returns the comparisons that the text joins with AND, or none if it has any other form."""
    comparisons = []
    for part in _AND.split(text):
        if not (found := _COMPARISON.fullmatch(part)):
            return ()
        comparisons.append(PlainComparison(*found.groups()))
    names = {name.lower() for name in needs_of(comparisons)}
    return tuple(comparisons) if names.isdisjoint(_KEYWORDS.split()) else ()


def needs_of(comparisons: Sequence[PlainComparison]) -> dict[str, Need]:
    """Returns what the comparisons ask of each column that they name."""
    needs: dict[str, Need] = {}
    # Samples show the columns in this order, which is that of the parser's tree from its root.
    for left, sign, right in [*reversed(comparisons[2:]), *comparisons[:2]]:
        names = [left, right] if _is_name(right) else [left]
        need = Need.ORDERED
        if sign in _EQUALITIES and _is_name(right):
            need = Need.ANY
        elif sign in _EQUALITIES and _is_text(right):
            need = Need.TEXT
        for name in names:
            needs[name] = max(need, needs.get(name, need))
    return needs


def words_of(comparisons: Sequence[PlainComparison]) -> frozenset[str]:
    """Returns the names and the texts in the comparisons, in lower case."""
    sides = (side for left, _, right in comparisons for side in (left, right))
    return frozenset(side.strip("'").lower() for side in sides)


def as_expression(comparisons: Sequence[PlainComparison], batch: Relation) -> Expr | None:
    """Returns the condition on this batch, or None unless each comparison is within one type."""
    parts = []
    for left, sign, right in comparisons:
        column = batch.columns[left]
        other = _of_the_same_type(right, column, batch)
        if other is None or column.void or left in batch.shadowed:
            return None
        parts.append(expr.compare(expr.value(column), cast(Comparison, sign), other))
    return expr.all_of(parts) if parts else None


def _of_the_same_type(side: str, column: Column, batch: Relation) -> Expr | None:
    """Returns the right side of a comparison, if it has the type of the column on the left."""
    if _is_name(side):
        other = batch.columns[side]
        is_alike = other.sql_type == column.sql_type in ("DOUBLE", "BIGINT")
        is_alike = is_alike or other.type == column.type == "date"
        is_usable = not other.void and side not in batch.shadowed
        return expr.value(other) if is_alike and is_usable else None
    if _is_text(side):
        is_plain_text = column.type == "text" and not column.nested_type
        return expr.constant(side.strip("'")) if is_plain_text else None
    if column.sql_type == "DOUBLE":
        return expr.constant(float(side))
    return expr.constant(int(side)) if column.sql_type == "BIGINT" and "." not in side else None


def _is_name(side: str) -> bool:
    return side[0].isalpha()


def _is_text(side: str) -> bool:
    return side[0] == "'"
