"""Rewrites arithmetic so that infinity and NaN never decide a comparison.

A result that does not exist, such as `x / 0` or `sqrt(-1)`, is NULL. A result that no double can
hold, such as `1e308 * 10` or `ln(0)`, is an error. Both hold on every engine and DuckDB version.
"""

from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

from dqgate.suite_sql.syntax import function_name

_NOT_FINITE = "a number overflows or is infinite"
_IS_FINITE = "isfinite(TRY_CAST(x AS DOUBLE))"  # NULL for a date or an interval
# A cast that fails raises the error, since DuckDB lets no alias refer to a call of `error`.
_FAULT = f"CAST(CASE WHEN NOT {_IS_FINITE} THEN '{_NOT_FINITE}' END AS BOOLEAN)"
_FINITE = f"CASE WHEN {_FAULT} THEN NULL ELSE x END"
_INFINITY = "CAST('inf' AS DOUBLE)"


class _Domain(NamedTuple):
    """Conditions on a function's arguments `x` and `y`."""

    defined: str  # where it has a finite value
    infinite: str | None = None


# DuckDB 1.5 raises an error where one of these functions gets an argument outside its domain.
_LOGARITHM = _Domain("x > 0", "x = 0")
_DOMAINS = {
    **dict.fromkeys(["ln", "log", "log2", "log10"], _LOGARITHM),
    "sqrt": _Domain("x >= 0"),
    **dict.fromkeys(["acos", "asin"], _Domain("abs(x) <= 1")),
    "acosh": _Domain("x >= 1"),
    "atanh": _Domain("abs(x) < 1", "abs(x) = 1"),
    "cot": _Domain("x <> 0", "x = 0"),
    **dict.fromkeys(["gamma", "lgamma"], _Domain("x > 0 OR x <> floor(x)", "x = 0")),
}
_TWO_ARGUMENT_DOMAINS = {
    "log": _Domain("x > 0 AND y > 0 AND y <> 1", "x = 0 OR y = 1"),  # of x to the base y
    "power": _Domain("x > 0 OR (x = 0 AND y >= 0) OR (x < 0 AND y = floor(y))", "x = 0 AND y < 0"),
}
_OPERATORS = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv)
_SUMS = frozenset({"sum", "avg", "mean", "fsum", "favg", "kahan_sum", "sumkahan", "product"})
_GROWING = _SUMS | {
    *("exp", "cosh", "sinh", "degrees", "add", "subtract", "multiply", "divide"),
    *("stddev", "stddev_samp", "stddev_pop", "variance", "variance_pop", "var_samp", "var_pop"),
    *("covar_samp", "covar_pop", "list_sum", "list_avg", "list_product"),
}
_AROUND_AN_AGGREGATE = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls)
_ASKS_IF_FINITE = ("is_nan", "is_inf", "isnan", "isinf", "isfinite")
_HAS_A_POLE = "has_a_pole"  # marks a call that is infinite for some argument
_LARGEST_HARMLESS_STEP = 1e290  # adding less to the largest double leaves it unchanged


def is_finite_guard(case: Any) -> bool:
    """Returns whether a CASE only checks its ELSE for infinity and NaN."""
    test = case.args["ifs"][0].this
    if not (isinstance(test, exp.Cast) and isinstance(test.this, exp.Case)):
        return False
    return bool(test.this.args["ifs"][0].args["true"].name == _NOT_FINITE)


def guarded(sql: str) -> str:
    """Returns any expression or query with these guards, or unchanged where it needs none."""
    try:
        parsed = sqlglot.parse_one(sql, read="duckdb")
        tree = exp.Paren(this=parsed)
        is_changed = guard(tree)
        return str(tree.this.sql("duckdb", comments=False)) if is_changed else sql
    except (sqlglot.errors.SqlglotError, RecursionError):
        return sql


def guard(tree: Any, is_judged_whole: bool = False) -> bool:
    """Rewrites all below the root in place, and returns whether anything changed.

    `is_judged_whole` says that the caller itself fails a result that is not finite.
    """
    before = tree.copy()
    unnamed = _unnamed_outputs(tree)
    whole = tree.unnest() if is_judged_whole else None
    for node in reversed(list(tree.dfs())):  # a node comes after its children
        if node is tree or (isinstance(node.parent, exp.Dot) and node.arg_key == "expression"):
            continue
        if isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
            divisor = exp.Nullif(this=node.expression, expression=exp.Literal.number(0))
            node.set("expression", divisor)
        elif isinstance(node, exp.And | exp.Or) and type(node.parent) is not type(node):
            _short_circuit(node)
            continue
        if not _is_one_value(node):
            continue
        needs_check = _can_overflow(node, whole)
        if domain := _domain_of(node):
            needs_check = domain.infinite is not None
            node = _within_its_domain(node, domain)
            node.meta[_HAS_A_POLE] = needs_check
        if needs_check and not _is_checked_elsewhere(node):
            _wrap(node, _FINITE, x=node)
    _keep_output_names(unnamed)
    return bool(tree != before)


def _unnamed_outputs(tree: Any) -> list[tuple[Any, int, Any]]:
    """Returns each output without an alias: its SELECT, its place there, and a copy of it."""
    return [
        (select, place, item.copy())
        for select in tree.find_all(exp.Select)
        for place, item in enumerate(select.expressions)
        if not isinstance(item, exp.Alias) and _is_one_value(item) and not item.find(exp.Columns)
    ]


def _keep_output_names(unnamed: list[tuple[Any, int, Any]]) -> None:
    """Names each rewritten output after the user's SQL, or the engine would name it after ours."""
    for select, place, written in unnamed:
        item = select.expressions[place]
        if item != written and item.find(exp.Case):
            name = exp.to_identifier(written.sql("duckdb", comments=False), quoted=True)
            item.replace(exp.Alias(this=item.copy(), alias=name))


def _wrap(node: Any, template: str, **values: Any) -> Any:
    """Puts the template, filled with copies of these values, in the place of the node."""
    filled = sqlglot.parse_one(template, read="duckdb")
    for name in list(filled.find_all(exp.Column)):
        value = values[name.name].copy()
        is_operand = isinstance(name.parent, exp.Binary)
        name.replace(exp.Paren(this=value) if is_operand else value)
    return node.replace(filled)


def _name_of(node: Any) -> str:
    return function_name(node) if isinstance(node, exp.Func) else ""


def _is_one_value(node: Any) -> bool:
    """Returns False for UNNEST and `*`, which give several values and cannot go in a CASE."""
    parts = node.walk(prune=lambda part: isinstance(part, exp.Query | exp.Count | exp.Columns))
    return not any(isinstance(part, exp.Explode | exp.Star) for part in parts)


def _domain_of(node: Any) -> _Domain | None:
    name = _name_of(node)
    if name == "power" or (name == "log" and node.expression and not node.this.is_number):
        return _TWO_ARGUMENT_DOMAINS[name]
    return _DOMAINS.get(name)


def _within_its_domain(call: Any, domain: _Domain) -> Any:
    """Wraps a call so that it runs only where it has a value, since engines differ on the rest."""
    arguments = call.expressions if isinstance(call, exp.Anonymous) else [call.this]
    if isinstance(call, exp.Pow):
        arguments = [call.this, call.expression]
    elif isinstance(call, exp.Log) and call.expression:
        arguments = [call.expression, call.this]
    if not arguments:
        return call
    pole = f" WHEN {domain.infinite} THEN {_INFINITY}" if domain.infinite else ""
    template = f"CASE WHEN {domain.defined} THEN z{pole} END"
    return _wrap(call, template, x=arguments[0], y=arguments[-1], z=call)


def _can_overflow(node: Any, whole: Any) -> bool:
    """Returns whether a node's value needs a check. The caller judges `whole` itself."""
    if isinstance(node, _OPERATORS):
        return node is not whole and _ends_arithmetic(node) and _may_grow(node)
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func):  # as in `a.exp()`
        return _name_of(node.expression) in {*_GROWING, *_DOMAINS, "pow", "power"}
    if isinstance(node.parent, _AROUND_AN_AGGREGATE) and node.arg_key == "this":
        return False  # the check goes around its FILTER and OVER
    call = node
    while isinstance(call, _AROUND_AN_AGGREGATE) and call.this:
        call = call.this
    name = _name_of(call)
    return name in _GROWING and not (node is whole and name in _SUMS)


def _ends_arithmetic(node: Any) -> bool:
    """Returns whether a node is the outermost operator of its arithmetic, or a divisor.

    Infinity and NaN carry through a sum or a product, so one check at its end is enough.
    """
    while isinstance(node.parent, exp.Paren | exp.Neg):
        node = node.parent
    is_divisor = isinstance(node.parent, exp.Div | exp.IntDiv) and node.arg_key == "expression"
    return is_divisor or not isinstance(node.parent, _OPERATORS)


def _may_grow(node: Any) -> bool:
    """Returns False for what cannot overflow, such as `day + 1`, which an index can then serve."""
    while isinstance(node, exp.Paren | exp.Neg):
        node = node.this
    if not isinstance(node, _OPERATORS):
        return False
    if not node.find(exp.Column, exp.PositionalColumn, exp.Identifier):
        return any("e" in number.name.lower() for number in node.find_all(exp.Literal))
    sides = node.this, node.expression
    if isinstance(node, exp.Add | exp.Sub) and any(map(_is_small_step, sides)):
        return any(map(_may_grow, sides))
    return True


def _is_small_step(node: Any) -> bool:
    """Returns whether adding the node can overflow nothing: a small number, a date or a span."""
    if node.is_number:
        return bool(abs(node.to_py()) < _LARGEST_HARMLESS_STEP)
    is_date = isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    return is_date or isinstance(node, exp.Interval)


def _is_checked_elsewhere(node: Any) -> bool:
    """Returns whether the node is a key of GROUP BY, or the argument of a test like `isnan`.

    A key must stay equal to its copy in the SELECT list, which gets the check.
    """
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    if isinstance(node.parent, exp.Tuple | exp.Rollup | exp.Cube | exp.GroupingSets):
        return isinstance(node.find_ancestor(exp.Group, exp.Select), exp.Group)
    return isinstance(node.parent, exp.Group) or _name_of(node.parent) in _ASKS_IF_FINITE


def _has_a_pole(node: Any) -> bool:
    return any(part.meta.get(_HAS_A_POLE) for part in node.walk())


def _short_circuit(chain: Any) -> None:
    """Keeps `x = 0 OR ln(x) < 5` from computing `ln(0)`, as an engine may on both sides of OR."""
    operands = list(chain.flatten(unnest=False))
    others = [operand for operand in operands if not _has_a_pole(operand)]
    if not others or len(others) == len(operands):
        return
    if chain.find(exp.Query) or isinstance(chain.find_ancestor(exp.Join, exp.Select), exp.Join):
        return  # an engine finds a join's equalities only outside a CASE
    if isinstance(chain, exp.Or):
        _wrap(chain, "CASE WHEN x THEN TRUE ELSE y END", x=exp.or_(*others), y=chain)
    else:
        _wrap(chain, "CASE WHEN NOT (x) THEN FALSE ELSE y END", x=exp.and_(*others), y=chain)
