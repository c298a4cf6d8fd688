"""Translates one expression."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dqgate.engines.portable import aggregates
from dqgate.engines.portable.calls import Calls, Target
from dqgate.engines.portable.specials import NOT_FOR_SUITES, SPECIALS, like
from dqgate.engines.portable.syntax import bare, is_aggregate, is_from_suite, name_of, parse
from dqgate.engines.portable.values import NULL, Unportable, Value, only
from dqgate.engines.type_mapping import SqlType
from dqgate.suite_sql.guards import is_finite_guard

_OPERATORS = {
    **{exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%", exp.IntDiv: "//"},
    exp.Pow: "power",
}
_COMPARISONS = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_CAST_TO: dict[str, SqlType] = {
    **dict.fromkeys(["INT", "BIGINT"], "int"),
    **dict.fromkeys(["TEXT", "VARCHAR"], "text"),
    **dict.fromkeys(["TIMESTAMP", "TIMESTAMPNTZ", "DATETIME"], "ts"),
    **{"DOUBLE": "float", "DECIMAL": "dec", "BOOLEAN": "bool", "DATE": "date"},
    "TIMESTAMPTZ": "tstz",
}
_OF_ROWS = (exp.Column, exp.Star, exp.Query, exp.Window, exp.Filter)
# From where on a suite's constant is taken: engines count differently from the end of a text.
_LEAST_CONSTANTS = {"substring": (1, 0), "left": (0,), "right": (0,), "round": (0,)}


class Expressions(Calls):
    def column(self, node: Any) -> Value:
        raise NotImplementedError

    def subquery(self, node: Any) -> Value:
        raise NotImplementedError

    def expand(self, sql: str, *values: Value) -> Value:
        return _Given(self.target, values).value(parse(sql))

    def value(self, node: Any) -> Value:
        node = bare(node)
        if isinstance(node, exp.Column):
            return self.column(node)
        if (constant := self._folded(node)) is not None:
            return constant
        if sign := _COMPARISONS.get(type(node)):
            return self._compared(sign, self.value(node.this), self.value(node.expression))
        if sign := _OPERATORS.get(type(node)):
            return self._computed(sign, node)
        if isinstance(node, exp.Window | exp.Filter) or is_aggregate(node):
            return aggregates.translated(self, node)
        if isinstance(node, exp.Query | exp.Exists) or node.args.get("query"):
            return self.subquery(node)
        translate = getattr(self, f"_{type(node).__name__.lower()}_node", None)
        if translate is None:
            raise Unportable(node)
        made: Value = translate(node)
        return made

    def _folded(self, node: Any) -> Value | None:
        if isinstance(node, exp.Null):
            return NULL
        if isinstance(node, exp.Boolean) or node.is_string:
            return self.constant(node.this)
        if isinstance(node, exp.Literal) and node.name.isdecimal():
            return self.constant(int(node.name) if len(node.name) < 19 else Decimal(node.name))
        if isinstance(node, exp.Interval) or any(
            isinstance(inner, _OF_ROWS) or is_aggregate(inner) or name_of(inner)[:1] == "_"
            for inner in node.dfs()
        ):
            return None
        if name_of(node).startswith("to_"):  # an interval
            return None
        made = self.constant(self.target.fold(node.sql("duckdb")))
        is_typed_null = made is NULL and isinstance(node, exp.Cast)
        return self.convert(made, _cast_type(node)) if is_typed_null else made

    def _compared(self, sign: str, left: Value, right: Value) -> Value:
        left, right = self.unified(left, right)
        first = left.sql if sign in ("=", "<>") else self.ordered(left)
        return Value(f"({first} {sign} {right.sql})", "bool")

    def _computed(self, sign: str, node: Any) -> Value:
        left, step = self.value(node.this), bare(node.expression)
        if sign in "+-" and isinstance(step, exp.Interval):
            return self._shifted(left, step, -1 if sign == "-" else 1)
        right = self.value(step)
        if sign == "%" and "float" in (left.type, right.type) and is_from_suite(node):
            raise Unportable(node, "% takes integers and decimals")
        if "null" in (left.type, right.type):
            return NULL
        result = self.call(sign, left, right)
        # Where NaN is stored as NULL, a check at the end of the arithmetic would come too late.
        if self.dialect.literal(math.nan, "float") == "NULL" and is_from_suite(node):
            return self._finite(result)
        return result

    def _finite(self, value: Value) -> Value:
        """The value, or an error where it is infinite or NaN."""
        return self.call("_finite", value) if value.type == "float" else value

    def _interval_parts(self, node: Any) -> list[int]:
        if node.find(exp.Column):
            raise Unportable(node, "an interval must be a constant")
        months = "datepart('year', i) * 12 + datepart('month', i)"
        micros = "(datepart('hour', i) * 60 + datepart('minute', i)) * 60000000"
        parts = f"[{months}, datepart('day', i), {micros} + datepart('microsecond', i)]"
        return list(self.target.fold(f"(SELECT {parts} FROM (SELECT {node.sql('duckdb')} AS i))"))

    def _interval_node(self, node: Any) -> Value:
        months, days, micros = self._interval_parts(node)
        return self.call("_span", self.constant((months * 30 + days) * 86_400_000_000 + micros))

    def _shifted(self, moment: Value, interval: Any, sign: int) -> Value:
        """Months and days go by the local calendar, and the rest by the clock."""
        months, days, micros = (sign * part for part in self._interval_parts(interval))
        if months or days:
            local = self.convert(moment, "ts")
            local = self.expand(f"_add_months(x, {months})", local) if months else local
            local = self.expand(f"x + to_minutes({days * 1440})", local) if days else local
            moment = self.convert(local, "tstz") if moment.type == "tstz" else local
        at = "_instant_at" if moment.type == "tstz" else "_from_micros"
        return self.expand(f"{at}(_micros(x) + {micros})", moment) if micros else moment

    def _anonymous_node(self, node: Any) -> Value:
        name, values = name_of(node), list(map(self.value, node.expressions))
        if is_from_suite(node):
            if name in NOT_FOR_SUITES or name.startswith("_"):
                raise Unportable(node)
            for value, least in zip(values[1:], _LEAST_CONSTANTS.get(name, ()), strict=False):
                if not isinstance(value.constant, int) or value.constant < least:
                    raise Unportable(node, f"it takes a whole number, from {least} up")
            if name == "split_part" and not (values[1].constant and (values[2].constant or 0) > 0):
                raise Unportable(node, "it takes a quoted separator and a number from 1 up")
        if name in SPECIALS:
            return SPECIALS[name](self, *values)
        return self.call(name, *values)

    def _cast_node(self, node: Any) -> Value:
        only(node, "this", "to", "safe", "requires_string")
        value, to = self.value(node.this), _cast_type(node)
        if value.type == "text" != to and is_from_suite(node):
            raise Unportable(node, "declare the column's type under `columns`")
        if to == "dec" and value.type != "text":
            scale = node.to.expressions[1].name if len(node.to.expressions) > 1 else "0"
            return self.expand(
                f"round(x, {scale if node.to.expressions else 3})", self.convert(value, to)
            )
        if isinstance(node, exp.TryCast) and to == "int" and value.type in ("dec", "float"):
            return self.call("_try_int", value)
        return self.convert(value, to)

    _trycast_node = _cast_node

    def _case_node(self, node: Any) -> Value:
        if is_finite_guard(node):
            return self._finite(self.value(node.args["default"]))
        branches, default = node.args["ifs"], node.args.get("default")
        results = [self.value(branch.args["true"]) for branch in branches]
        *results, otherwise = self.unified(*results, self.value(default) if default else NULL)
        if otherwise.type == "null":
            return NULL
        if node.this:
            subject, *tests = self.unified(*(self.value(n.this) for n in (node, *branches)))
            head, whens = f"CASE {subject.sql}", [test.sql for test in tests]
        else:
            head, whens = "CASE", [self.condition(branch.this) for branch in branches]
        arms = (f"WHEN {when} THEN {then.sql}" for when, then in zip(whens, results, strict=True))
        end = f"ELSE {otherwise.sql} END" if default else "END"
        return Value(f"{head} {' '.join(arms)} {end}", otherwise.type)

    def _and_node(self, node: Any) -> Value:
        parts = map(self.condition, node.flatten(unnest=False))
        return Value(f"({f' {node.key.upper()} '.join(parts)})", "bool")

    _or_node = _and_node

    def _not_node(self, node: Any) -> Value:
        return Value(f"(NOT {self.condition(node.this)})", "bool")

    def _neg_node(self, node: Any) -> Value:
        return self.call("neg", self.value(node.this))

    def _is_node(self, node: Any) -> Value:
        only(node, "this", "expression", "negate")
        what = node.expression
        if not isinstance(what, exp.Null | exp.Boolean):
            raise Unportable(node)
        is_null = isinstance(what, exp.Null)
        subject = self.value(node.this).sql if is_null else self.condition(node.this)
        return _negated(node, Value(f"({subject} IS {what.sql()})", "bool"))

    def _nullsafeeq_node(self, node: Any) -> Value:
        left, right = self.unified(self.value(node.this), self.value(node.expression))
        if isinstance(node.find_ancestor(exp.Join, exp.Select), exp.Join):
            return self.same_key(left, right)
        return Value(
            self.template("same", "({0} IS NOT DISTINCT FROM {1})", left.sql, right.sql), "bool"
        )

    def _nullsafeneq_node(self, node: Any) -> Value:
        return Value(f"(NOT {self._nullsafeeq_node(node).sql})", "bool")

    def same_key(self, left: Value, right: Value) -> Value:
        """IS NOT DISTINCT FROM, in a form that the engine can hash."""
        if "same" in self.dialect.templates:
            return Value(self.template("same", "", left.sql, right.sql), "bool")
        filler = self.constant("1970-01-01" if left.type in ("date", "ts", "tstz") else "0")
        sides = (
            side._replace(type="text") if side.type == "other" else side for side in (left, right)
        )
        sql = "coalesce(x, z) = coalesce(y, z) AND (x IS NULL) = (y IS NULL)"
        return self.expand(sql, *sides, filler)

    def _between_node(self, node: Any) -> Value:
        only(node, "this", "low", "high")
        values = (self.value(node.args[name]) for name in ("this", "low", "high"))
        value, low, high = self.unified(*values)
        return Value(f"({self.ordered(value)} BETWEEN {low.sql} AND {high.sql})", "bool")

    def _in_node(self, node: Any) -> Value:
        only(node, "this", "expressions")
        value, *listed = self.unified(*map(self.value, [node.this, *node.expressions]))
        return Value(f"({value.sql} IN ({', '.join(one.sql for one in listed)}))", "bool")

    def _dpipe_node(self, node: Any) -> Value:
        sides = (self.convert(self.value(side), "text") for side in (node.this, node.expression))
        return self.call("||", *sides)

    def _like_node(self, node: Any, escape: str | None = None) -> Value:
        text, pattern = self.value(node.this), self.value(node.expression)
        return _negated(node, like(self, text, pattern, escape, isinstance(node, exp.ILike)))

    _ilike_node = _like_node

    def _escape_node(self, node: Any) -> Value:
        if not isinstance(node.this, exp.Like | exp.ILike):
            raise Unportable(node)
        return self._like_node(node.this, node.expression.name)

    def _similarto_node(self, node: Any) -> Value:
        sides = self.value(node.this), self.value(node.expression)
        return _negated(node, SPECIALS["regexp_full_match"](self, *sides))

    def _extract_node(self, node: Any) -> Value:
        unit = self.constant(node.this.name)
        return SPECIALS["datepart"](self, unit, self.value(node.expression))


def _negated(node: Any, value: Value) -> Value:
    return Value(f"(NOT {value.sql})", "bool") if node.args.get("negate") else value


def _cast_type(node: Any) -> SqlType:
    if (name := node.to.this.name) not in _CAST_TO:
        raise Unportable(node, "cast to BIGINT, DOUBLE, DECIMAL, VARCHAR, DATE or TIMESTAMP")
    return _CAST_TO[name]


class _Given(Expressions):
    def __init__(self, target: Target, values: Sequence[Value]) -> None:
        super().__init__(target)
        self._values = dict(zip("xyz", values, strict=False))

    def column(self, node: Any) -> Value:
        return self._values[node.name]
