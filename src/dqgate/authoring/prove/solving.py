"""Looks for values that make a suite's SQL true, and knows when there can be none."""

import math
import re
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import sqlglot
from sqlglot import exp

from dqgate.authoring.prove.harness import Bench
from dqgate.checks.builtin.completeness import NotNull
from dqgate.checks.builtin.custom import Condition, QueryCheck
from dqgate.checks.builtin.domain import Range
from dqgate.checks.params import as_moment
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.engines.base import QueryError
from dqgate.sql import INTERNAL, all_of, any_of, literal, quote
from dqgate.suite.model import CheckSpec
from dqgate.suite_sql import parse

_MOST_COMBINATIONS = 500_000
_ORDERING = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
# SQL made of these alone sees only how values are ordered among each other and its literals.
_COMPARING = (
    *_ORDERING,
    *(exp.And, exp.Or, exp.Not, exp.Paren, exp.EQ, exp.NEQ, exp.Is, exp.In, exp.NullSafeEQ),
    *(exp.NullSafeNEQ, exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null),
)
_ODD_TEXTS = ("?", "~ Zz 0é", "x" * 300)


class Goal:
    """What a row must be like to count against a check. `tree` is None if that is unknown."""

    def __init__(self, spec: CheckSpec, bench: Bench) -> None:
        self.bench, self.tree = bench, None
        self.columns: dict[str, Column] = {}
        try:
            parts = [parse(sql, "condition") for sql in _conditions(spec)]
        except ValueError:
            return
        names = [name for part in parts for name in part.needs]
        found = {name: column for name in names if (column := bench.column(name))}
        simple = not any(part.windowed or part.has_subquery for part in parts)
        if parts and simple and found.keys() == set(names):
            self.sql = all_of(part.render(bench.today, ()) for part in parts)
            self.tree, self.columns = sqlglot.parse_one(self.sql, "duckdb"), found

    def witnesses(self) -> list[dict[str, Any]]:
        """A few sets of values, by column, that meet it."""
        if self.tree is None or not self.columns:
            return []
        room = int(_MOST_COMBINATIONS ** (1 / len(self.columns)))
        grid = {n: self._values(c, c.type == "integer")[:room] for n, c in self.columns.items()}
        return self._meeting(grid) or []

    def is_impossible(self) -> bool:
        """True only where every way in which the values can be ordered has been tried."""
        if self.tree is None or not self._only_compares():
            return False
        grid = {name: self._values(column, False) for name, column in self.columns.items()}
        small = math.prod(map(len, grid.values())) <= _MOST_COMBINATIONS
        return small and self._meeting(grid) == []

    def _only_compares(self) -> bool:
        assert self.tree
        tree = self.tree.transform(_without_sizes)
        nodes = [n for n in tree.walk() if not (isinstance(n, exp.Neg) and n.is_number)]
        types = {column.type for column in self.columns.values()}
        has_text = any(isinstance(node, exp.Literal) and node.is_string for node in nodes)
        return (
            all(isinstance(node, _COMPARING) for node in nodes)
            and not ("other" in types or {*TEMPORAL} <= types)
            and all(abs(number) < 1e12 for number in self._literals()[0])
            and not (has_text and (tree.find(*_ORDERING) or types - {"text"}))
        )

    def _literals(self) -> tuple[list[float], list[str]]:
        found = list(self.tree.find_all(exp.Literal)) if self.tree else []
        numbers = [
            float(node.this) * (-1 if isinstance(node.parent, exp.Neg) else 1)
            for node in found
            if not node.is_string
        ]
        return list(filter(math.isfinite, numbers)), [n.this for n in found if n.is_string]

    def _values(self, column: Column, whole: bool) -> list[Any]:
        """Each literal, and between any two of them as many values as there are columns."""
        numbers, texts = self._literals()
        steps = range(1, len(self.columns) + 1)
        values: list[Any] = []
        if column.type in NUMERIC:
            marks = sorted({0.0, *numbers})
            values += [end for s in steps for end in (marks[-1] + s, marks[0] - s)] + marks
            values += [
                a + (b - a) * s / (len(steps) + 1) for a, b in pairwise(marks) for s in steps
            ]
            values += [1e6, -1e6, 0.5]
            values = [round(value) for value in values] if whole else values
        elif column.type in TEMPORAL:
            days = [self.bench.today, *filter(None, map(as_moment, texts))]
            shifts = [0, *steps, *(-s for s in steps), 4000, -4000]
            values += [shifted(day, shift) for day in days for shift in shifts]
        elif column.type == "text":
            values += [*texts, *_ODD_TEXTS, *(f"?{s}" for s in steps)]
            values += [re.sub("[%_]", "x", text) for text in texts]
        elif column.type == "boolean":
            values += [True, False]
        return list(dict.fromkeys([*values[:1], None, *values]))

    def _meeting(self, grid: dict[str, list[Any]]) -> list[dict[str, Any]] | None:
        tables, places = [], []
        for index, (name, values) in enumerate(grid.items()):
            column = self.columns[name]
            kind = "DOUBLE" if column.type == "number" else self.bench.sample.types[column.name]
            kind = "DOUBLE" if any(isinstance(value, float) for value in values) else kind
            rows = (
                f"({place if value is not None else len(values)}, "
                f"TRY_CAST({literal(value)} AS {kind}))"
                for place, value in enumerate(values)
            )
            places.append(f"{INTERNAL}place{index}")
            tables.append(f"(VALUES {', '.join(rows)}) AS t{index}({places[-1]}, {quote(name)})")
        rows_from = f"FROM (FROM {', '.join(tables)}) AS data" if tables else ""
        order = f"ORDER BY {' + '.join(places)}, {', '.join(places)}" if places else ""
        select = f"SELECT {', '.join(places) or 1} {rows_from} WHERE {self.sql} {order} LIMIT 3"
        try:
            found = self.bench.engine.fetch(select).rows
        except QueryError:
            return None
        return [
            {
                self.columns[name].name: [*values, None][place]
                for (name, values), place in zip(grid.items(), row, strict=False)
            }
            for row in found
        ]


def shifted(day: date, days: int) -> date:
    try:
        return day + timedelta(days)
    except OverflowError:
        return day


def _without_sizes(node: exp.Expr) -> exp.Expr:
    """`abs(x) >= 0` and `length(x) >= 0` say no more than `x = x`."""
    if isinstance(node, exp.GTE) and isinstance(node.this, exp.Abs | exp.Length):
        inner = node.this.this
        if isinstance(inner, exp.Column) and node.expression.sql() == "0":
            return exp.EQ(this=inner.copy(), expression=inner.copy())
    return node


def _conditions(spec: CheckSpec) -> Iterator[str]:
    check = spec.params
    if isinstance(check, Condition):
        yield f"NOT ({check.sql}\n)"
    elif isinstance(check, NotNull):
        yield f"{quote(check.column)} IS NULL"
    elif isinstance(check, Range) and not check.are_dates:
        signs = {"<": check.min, "<=": check.above, ">": check.max, ">=": check.below}
        given = ((sign, bound) for sign, bound in signs.items() if bound is not None)
        yield any_of(f"{quote(check.column)} {sign} {bound:f}" for sign, bound in given)
    elif isinstance(check, QueryCheck):
        # Only a plain filter of the batch returns nothing whenever its WHERE meets no row.
        query = sqlglot.parse_one(check.sql, "duckdb")
        clauses = {name for name, part in query.args.items() if part}
        plain = all(isinstance(part, exp.Star | exp.Column) for part in query.expressions)
        tables = [table.sql().lower() for table in query.find_all(exp.Table)]
        if not (plain and tables == ["data"] and "where" in clauses):
            return
        if clauses - {"expressions", "from", "from_", "where", "order", "limit", "distinct"}:
            return
        yield query.args["where"].this.sql("duckdb")
    if spec.where:
        yield spec.where
