"""Searches for values that make a row count against a check, and knows when there can be none."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import sqlglot
from sqlglot import exp

from dqgate.authoring.prove.faults import ODD_TEXTS
from dqgate.authoring.prove.harness import Harness
from dqgate.checks.moments import shifted
from dqgate.checks.params import as_moment
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.engines.base import QueryError
from dqgate.sql import INTERNAL, all_of, literal, quote
from dqgate.suite.model import CheckSpec
from dqgate.suite_sql import parse

Example = dict[Column, Any]  # a value for each column

_MOST_COMBINATIONS = 500_000
_ORDERING = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
# SQL made of these alone sees only how values are ordered among each other and its literals.
_COMPARING = (
    *_ORDERING,
    *(exp.And, exp.Or, exp.Not, exp.Paren, exp.EQ, exp.NEQ, exp.Is, exp.In, exp.NullSafeEQ),
    *(exp.NullSafeNEQ, exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null),
)


class BadRowSearch:
    """Tries combinations of values on a check's `where` and the `bad_row` of its hints."""

    def __init__(self, spec: CheckSpec, harness: Harness) -> None:
        self._harness = harness
        self._tree: exp.Expr | None = None  # It stays None where the condition cannot be searched.
        self._columns: dict[str, Column] = {}  # by their names in the condition
        try:
            parts = [parse(sql, "condition") for sql in _conditions(spec, harness)]
        except ValueError:
            return
        names = [name for part in parts for name in part.needs]
        found = {name: column for name in names if (column := harness.column(name))}
        is_of_one_row = not any(part.windowed or part.has_subquery for part in parts)
        if parts and is_of_one_row and found.keys() == set(names):
            values = harness.job.partition_values._replace(as_of=harness.today)
            self._sql = all_of(part.render(values, ()) for part in parts)
            self._tree = sqlglot.parse_one(self._sql, "duckdb")
            self._columns = found

    def examples(self) -> list[Example]:
        """Returns a few combinations of values that meet the condition."""
        if self._tree is None or not self._columns:
            return []
        most_values = int(_MOST_COMBINATIONS ** (1 / len(self._columns)))
        candidates = {
            name: self._values(column, whole=column.type == "integer")[:most_values]
            for name, column in self._columns.items()
        }
        return self._search(candidates) or []

    def is_impossible(self) -> bool:
        """Returns true only if no values meet it, in any way in which they can be ordered."""
        if self._tree is None or not self._only_compares(self._tree):
            return False
        candidates = {
            name: self._values(column, whole=False) for name, column in self._columns.items()
        }
        combinations = math.prod(map(len, candidates.values()))
        return combinations <= _MOST_COMBINATIONS and self._search(candidates) == []

    def _only_compares(self, tree: exp.Expr) -> bool:
        """Returns whether the values of `_values` reach every case of the condition."""
        tree = tree.transform(_without_sizes)
        nodes = [n for n in tree.walk() if not (isinstance(n, exp.Neg) and n.is_number)]
        types = {column.type for column in self._columns.values()}
        has_text = any(isinstance(node, exp.Literal) and node.is_string for node in nodes)
        numbers, _ = self._literals()
        return (
            all(isinstance(node, _COMPARING) for node in nodes)
            and not ("other" in types or {*TEMPORAL} <= types)
            and all(abs(number) < 1e12 for number in numbers)
            and not (has_text and (tree.find(*_ORDERING) or types - {"text"}))
        )

    def _literals(self) -> tuple[list[float], list[str]]:
        """Returns the finite numbers and the texts that are written in the condition."""
        numbers = []
        texts = []
        for node in self._tree.find_all(exp.Literal) if self._tree else ():
            if node.is_string:
                texts.append(node.this)
            elif math.isfinite(number := float(node.this)):
                numbers.append(-number if isinstance(node.parent, exp.Neg) else number)
        return numbers, texts

    def _values(self, column: Column, whole: bool) -> list[Any]:
        """Returns each literal, and between any two of them as many values as there are columns."""
        numbers, texts = self._literals()
        steps = range(1, len(self._columns) + 1)
        values: list[Any] = []
        if column.type in NUMERIC:
            values += _numbers_around(numbers, steps)
            if whole:
                values = [round(value) for value in values]
        elif column.type in TEMPORAL:
            days = [self._harness.today, *filter(None, map(as_moment, texts))]
            shifts = [0, *steps, *(-step for step in steps), 4000, -4000]
            values += [shifted(day, shift) for day in days for shift in shifts]
        elif column.type == "text":
            values += [*texts, *ODD_TEXTS, *(f"?{step}" for step in steps)]
            values += [re.sub("[%_]", "x", text) for text in texts]  # These match as LIKE patterns.
        elif column.type == "boolean":
            values += [True, False]
        # NULL comes second, so that it is kept where the list is cut short.
        return list(dict.fromkeys([*values[:1], None, *values]))

    def _search(self, candidates: Mapping[str, Sequence[Any]]) -> list[Example] | None:
        """Returns up to three combinations that meet the condition, or None if the query fails."""
        ranks = [f"{INTERNAL}rank{index}" for index in range(len(candidates))]
        tables = [
            f"({self._ranked(name, values)}) AS t{index}({ranks[index]}, {quote(name)})"
            for index, (name, values) in enumerate(candidates.items())
        ]
        select = f"SELECT 1 WHERE {self._sql}"
        if tables:
            select = (
                f"SELECT {', '.join(ranks)} FROM (FROM {', '.join(tables)}) AS data"
                f" WHERE {self._sql} ORDER BY {' + '.join(ranks)}, {', '.join(ranks)} LIMIT 3"
            )
        try:
            found = self._harness.engine.fetch(select).rows
        except QueryError:
            return None
        return [
            {
                self._columns[name]: values[rank] if rank < len(values) else None
                for (name, values), rank in zip(candidates.items(), row, strict=False)
            }
            for row in found
        ]

    def _ranked(self, name: str, values: Sequence[Any]) -> str:
        """Returns VALUES with each value's rank, which is its index. NULL ranks after them all."""
        column = self._columns[name]
        sql_type = self._harness.sample.types[column.name]
        if column.type == "number" or any(isinstance(value, float) for value in values):
            sql_type = "DOUBLE"
        rows = []
        for index, value in enumerate(values):
            rank = len(values) if value is None else index
            rows.append(f"({rank}, TRY_CAST({literal(value)} AS {sql_type}))")
        return f"VALUES {', '.join(rows)}"


def _conditions(spec: CheckSpec, harness: Harness) -> list[str]:
    """Returns the conditions that a row meets if it counts against the check."""
    bad_row = harness.hints(spec).bad_row
    if bad_row is None and spec.params.type_traits.runs_a_query:
        return []  # A query can return rows even where no row is in its scope.
    return [condition for condition in (bad_row, spec.where) if condition]


def _numbers_around(numbers: Sequence[float], steps: range) -> list[float]:
    """Returns the numbers and 0, with a value for each step beyond them and between each two."""
    marks = sorted({0.0, *numbers})
    values = []
    for step in steps:
        values += [marks[-1] + step, marks[0] - step]
    values += marks
    for low, high in pairwise(marks):
        values += [low + (high - low) * step / (len(steps) + 1) for step in steps]
    return [*values, 1e6, -1e6, 0.5]


def _without_sizes(node: exp.Expr) -> exp.Expr:
    """Returns `x = x` for `abs(x) >= 0` and `length(x) >= 0`, which say no more than that."""
    if isinstance(node, exp.GTE) and isinstance(node.this, exp.Abs | exp.Length):
        inner = node.this.this
        if isinstance(inner, exp.Column) and node.expression.sql() == "0":
            return exp.EQ(this=inner.copy(), expression=inner.copy())
    return node
