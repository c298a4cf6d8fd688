"""Translates aggregates and window functions."""

from typing import Any

from sqlglot import exp

from dqgate.engines.portable.calls import Calls
from dqgate.engines.portable.syntax import (
    NEIGHBOURS,
    RANKS,
    is_aggregate,
    is_from_suite,
    name_of,
)
from dqgate.engines.portable.values import Unportable, Value, only

_IN_WINDOWS = ("count", "sum", "avg", "min", "max", "stddev_samp", "stddev_pop")


def translated(calls: Calls, node: Any) -> Value:
    if not isinstance(node, exp.Window):
        return _aggregate(calls, node)
    only(node, "this", "partition_by", "order", "spec", "over")
    name = name_of(node.this.this if isinstance(node.this, exp.Filter) else node.this)
    if name in RANKS and not node.this.expressions:
        made = Value(f"{name}()", "int")
    elif name in NEIGHBOURS:
        made = _neighbour(calls, name, list(map(calls.value, node.this.expressions)))
    elif name in _IN_WINDOWS and not node.this.find(exp.Distinct):
        made = _aggregate(calls, node.this)
    else:
        raise Unportable(node)
    return Value(f"{made.sql} OVER ({_window(calls, node, name in RANKS)})", made.type)


def sort_key(calls: Calls, ordered: Any, value: Value) -> str:
    only(ordered, "this", "desc", "nulls_first")
    value = value._replace(type="text") if value.type == "other" else value
    direction = "DESC" if ordered.args.get("desc") else "ASC"
    nulls = "FIRST" if ordered.args.get("nulls_first") else "LAST"
    return f"{calls.ordered(value)} {direction} NULLS {nulls}"


def _neighbour(calls: Calls, name: str, values: list[Value]) -> Value:
    value, *default = calls.unified(values[0], *values[2:])
    if values[1:] and not isinstance(values[1].constant, int):
        raise Unportable(f"{name} with a step that is not a whole number")
    if value.type == "null":
        return Value(f"{name}({calls.convert(value, 'int').sql})", "int")
    arguments = ", ".join(one.sql for one in (value, *values[1:2], *default))
    return Value(f"{name}({arguments})", value.type)


def _window(calls: Calls, node: Any, is_rank: bool) -> str:
    parts = [calls.value(part).sql for part in node.args.get("partition_by") or ()]
    order = node.args["order"].expressions if node.args.get("order") else ()
    keys = [sort_key(calls, key, calls.value(key.this)) for key in order]
    clauses = [f"PARTITION BY {', '.join(parts)}"] * bool(parts)
    if keys or is_rank:  # Spark numbers rows only in an order
        clauses.append(f"ORDER BY {', '.join(keys) or 'CAST(0 AS INTEGER)'}")
    if frame := node.args.get("spec"):
        only(frame, "kind", "start", "start_side", "end", "end_side")
        start, end = (_frame_end(frame, side) for side in ("start", "end"))
        clauses.append(f"{frame.text('kind')} BETWEEN {start} AND {end}")
    return " ".join(clauses)


def _frame_end(frame: Any, side: str) -> str:
    bound, kind = frame.args.get(side) or "CURRENT ROW", frame.text("kind").upper()
    is_count = isinstance(bound, exp.Literal) and bound.name.isdecimal() and kind == "ROWS"
    if not (is_count or isinstance(bound, str)) or kind not in ("ROWS", "RANGE"):
        raise Unportable(frame)
    return f"{bound} {frame.text(f'{side}_side')}".strip()


def _aggregate(calls: Calls, node: Any) -> Value:
    kept = None
    if isinstance(node, exp.Filter):
        kept, node = Value(calls.condition(node.expression.this), "bool"), node.this
    if not is_aggregate(node):
        raise Unportable(node)
    name, (first, *rest) = name_of(node), node.expressions or [exp.Star()]
    if distinct := isinstance(first, exp.Distinct):
        if name != "count" or len(first.expressions) > 1:
            raise Unportable(node)
        [first] = first.expressions
    if isinstance(first, exp.Star):
        return calls.aggregate("_count_if", kept) if kept else Value("count(*)", "int")
    value = calls.value(first)
    value = calls.expand("CASE WHEN y THEN x END", value, kept) if kept else value
    if name == "count":
        return Value(f"count({'DISTINCT ' * distinct}{value.sql})", "int")
    if name == "count_if" and not is_from_suite(node):
        return calls.aggregate("_count_if", value)
    if name == "count_if" or (name == "sum" and value.type == "bool"):  # NULL without a value
        return calls.aggregate("sum", calls.convert(calls.convert(value, "bool"), "int"))
    if name in ("median", "quantile_cont") and value.type == "dec":
        raise Unportable(node, "cast the decimal to DOUBLE")  # DuckDB would cut it to its scale
    if name == "median":
        return calls.aggregate("quantile_cont", value, calls.constant(0.5))
    return calls.aggregate(name, value, *map(calls.value, rest))
