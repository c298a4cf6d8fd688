"""EXISTS and IN as joins. Left as they are, SQLite and PostgreSQL may run them once for each row,
and Spark takes an unknown IN for false.
"""

from functools import partial
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from dqgate.engines.portable.syntax import bare, conjuncts
from dqgate.engines.portable.values import Unportable, Value, only

if TYPE_CHECKING:
    from dqgate.engines.portable.queries import Query, Select


def translated(host: "Select", node: Any) -> Value:
    if isinstance(node, exp.Exists):
        return _exists(host, node)
    if isinstance(node, exp.In):
        return _among(host, node)
    inner = host.inner(node)
    limit = inner.node.args.get("limit")
    is_total = getattr(inner, "aggregates", False) and not inner.node.args.get("group")
    if not (is_total or (limit and limit.expression.name == "1")):  # SQLite would pick any row
        raise Unportable(node, "a subquery for one value must be an aggregate, or have LIMIT 1")
    kind = inner.take(0)
    return Value(f"({inner.sql(lambda value: value.sql)})", kind)


def _can_join(host: "Select", node: Any) -> bool:
    place = node.find_ancestor(exp.Join, exp.Where, exp.Select)
    is_grouped = host.node.args.get("group") and not isinstance(place, exp.Where)
    return bool(host.sources) and not isinstance(place, exp.Join) and not is_grouped


def _lookup(host: "Select", inner: "Query", keys: list[tuple[Value, int, bool]]) -> Value:
    """Whether `inner` has a row with these values in these columns; each may match NULL."""
    alias, chosen, on = host.setting.alias(), [], []
    for ours, index, null_safe in keys:
        ours, theirs = host.unified(ours, Value(f"q.c{index}", inner.take(index)))
        chosen.append(f"{theirs.sql} AS k{index}")
        theirs = Value(f"{alias}.k{index}", theirs.type)
        on.append(host.same_key(ours, theirs).sql if null_safe else f"{ours.sql} = {theirs.sql}")
    distinct = f"SELECT DISTINCT {', '.join(chosen)}, 1 AS hit FROM ({inner.sql()}) AS q"
    host.lookups.append(f" LEFT JOIN ({distinct}) AS {alias} ON {' AND '.join(on)}")
    return Value(f"({alias}.hit IS NOT NULL)", "bool")


def _among(host: "Select", node: Any) -> Value:
    only(node, "this", "query")
    value, inner, again = host.value(node.this), *(host.inner(node.args["query"]) for _ in "12")
    again.take(0)
    state = "max(CASE WHEN q.c0 IS NULL THEN 1 ELSE 0 END)"  # NULL where there is no row
    lacks = Value(f"(SELECT {state} FROM ({again.sql()}) AS q)", "int")
    if getattr(again, "correlated", False) or not _can_join(host, node):
        raise Unportable(node, "write it with EXISTS")
    found = _lookup(host, inner, [(value, 0, False)])
    sql = "CASE WHEN y THEN TRUE WHEN z IS NULL OR (z = 0 AND x IS NOT NULL) THEN FALSE END"
    return host.expand(sql, value, found, lacks)


def _exists(host: "Select", node: Any) -> Value:
    inner: Any = host.inner(node.this)
    plain = isinstance(inner.node, exp.Select) and not inner.aggregates
    clauses = ("group", "having", "qualify", "limit", "distinct", "order")
    if plain and not any(map(inner.node.args.get, clauses)) and _can_join(host, node):
        tests = [test for where in inner.filters for test in conjuncts(where)]
        pairs = [_pair(inner, test) for test in tests if "outer" in _reads(inner, test)]
        if pairs and all(pairs) and not inner.node.args.get("joins"):
            inner.filters = [test for test in tests if "outer" not in _reads(inner, test)]
            keys = []
            for own, outer, null_safe in filter(None, pairs):
                keys.append((host.value(outer), len(inner.items), null_safe))
                inner.items.append(partial(inner.value, own))
            return _lookup(host, inner, keys)
    return Value(f"(EXISTS ({inner.sql()}))", "bool")


def _reads(inner: "Select", node: Any) -> set[str]:
    columns = node.find_all(exp.Column)
    found = {"own" if inner.find(column.name, column.table) else "outer" for column in columns}
    return {"own", "outer"} if node.find(exp.Query) else found


def _pair(inner: "Select", test: Any) -> tuple[Any, Any, bool] | None:
    """The inner and outer side of an equality."""
    if isinstance(test, exp.EQ | exp.NullSafeEQ):
        for own, outer in ((test.this, test.expression), (test.expression, test.this)):
            if (_reads(inner, own), _reads(inner, outer)) == ({"own"}, {"outer"}):
                return bare(own), bare(outer), isinstance(test, exp.NullSafeEQ)
    return None
