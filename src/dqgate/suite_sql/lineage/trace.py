"""Walks a query, and traces each of its outputs and expressions to stored columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from dqgate.suite_sql.lineage.equalities import equality_sides
from dqgate.suite_sql.lineage.from_clause import FromClause
from dqgate.suite_sql.lineage.outputs import (
    GENERATED,
    UNKNOWN,
    Output,
    TableOutputs,
    has_known_names,
    has_known_width,
    in_any_order,
    merged,
    named,
    renamed,
    stacked,
    stored,
)
from dqgate.suite_sql.lineage.star import expand_star
from dqgate.suite_sql.syntax import cte_names

_COUNTS = (exp.Count, exp.CountIf, exp.Exists)
_COPYING = (exp.Paren, exp.Alias, exp.Coalesce, exp.Nullif, exp.Subquery)
_UNTRACED_CLAUSES = ("laterals", "pivots", "connect", "match")
_TRACED_CLAUSES = ("expressions", "from_", "joins", "with_")
_SIMPLE_PATTERN = re.compile(r"[\w|^$.]*", re.ASCII)  # Python's `re` reads it as DuckDB does
_MOST_ROUNDS = 20  # of a recursive CTE, before it counts as not understood
_MOST_STEPS = 200_000  # nested recursive CTEs multiply their rounds


class QueryLineage:
    """The trace of one query over these tables. `outputs` are the query's columns.

    In its methods, `outer` and `clause` hold the columns that are in scope, and `ctes` the CTEs.
    """

    def __init__(self, query: Any, tables: TableOutputs) -> None:
        self._tables = tables
        self._steps = 0
        self.values: dict[int, Output] = {}  # of each expression that was traced, by its `id`
        self.matches: list[tuple[Output, Output]] = []  # the sides of each test for equality
        self.sorted_by: list[Output] = []  # what is ordered without being named
        read = [table.name.lower() for table in query.find_all(exp.Table) if table.name]
        ctes = cte_names(query)
        # An output that comes from every column of every table that the query reads.
        self.everything = merged(
            output
            for name in read
            if name in tables or name not in ctes
            for output in self._stored_table(name)
        )
        try:
            self.outputs = self._query(query, None, {})
        except RecursionError:
            self.values.clear()
            self.outputs = self._untraced()

    def _stored_table(self, name: str) -> list[Output]:
        return self._tables[name] if name in self._tables else in_any_order([stored(*UNKNOWN)])

    def _untraced(self) -> list[Output]:
        """Returns the outputs of SQL that is not understood."""
        return in_any_order([self.everything])

    def _query(self, node: Any, outer: FromClause | None, ctes: TableOutputs) -> list[Output]:
        """Returns the outputs of a SELECT, a set operation or a query in brackets."""
        if any(node.args.get(clause) for clause in _UNTRACED_CLAUSES):
            return self._untraced()
        if clause := node.args.get("with_"):
            ctes = self._with(clause, outer, ctes)
        if isinstance(node, exp.Select):
            outputs = self._select(node, outer, ctes)
        elif isinstance(node, exp.SetOperation):
            upper = self._query(node.this, outer, ctes)
            lower = self._query(node.expression, outer, ctes)
            outputs = stacked(upper, lower, bool(node.args.get("by_name")))
        elif isinstance(node, exp.Subquery) and not node.args.get("joins"):
            outputs = self._query(node.this, outer, ctes)
        else:
            return self._untraced()
        if not isinstance(node, exp.Select) and (order := node.args.get("order")):
            self._value(order, FromClause(outer, [("", outputs)]), ctes)
        self._note_sorting_by_position(node, outputs)
        return outputs

    def _note_sorting_by_position(self, query: Any, outputs: list[Output]) -> None:
        """Records the outputs that `ORDER BY 2` or `ORDER BY ALL` sorts, if that chooses rows."""
        order = query.args.get("order")
        if not order or not any(query.args.get(part) for part in ("limit", "offset", "distinct")):
            return
        for key in (ordered.this for ordered in order.expressions):
            if key.is_int and has_known_width(outputs):
                self.sorted_by += outputs[key.to_py() - 1 : key.to_py()]
            elif key.is_int or isinstance(key, exp.Var | exp.Star | exp.PositionalColumn):
                self.sorted_by += outputs

    def _with(self, clause: Any, outer: FromClause | None, ctes: TableOutputs) -> TableOutputs:
        """Returns `ctes` together with those that a WITH clause defines."""
        # Versions of DuckDB differ on whether a CTE can read a later one.
        known = {**ctes, **{cte.alias.lower(): self._untraced() for cte in clause.expressions}}
        for cte in clause.expressions:
            name = cte.alias.lower()
            if cte.args.get("key_expressions"):
                continue
            if clause.args.get("recursive") and isinstance(cte.this, exp.Union):
                known[name] = self._recursive(cte, outer, known)
                continue
            if not clause.args.get("recursive"):  # its own name means the outer table in it
                known[name] = ctes[name] if name in ctes else self._stored_table(name)
            known[name] = renamed(self._query(cte.this, outer, known), cte.alias_column_names)
        return known

    def _recursive(self, cte: Any, outer: FromClause | None, ctes: TableOutputs) -> list[Output]:
        """Returns a recursive CTE's outputs, by feeding them back until they stop changing."""
        names = cte.alias_column_names
        outputs = renamed(self._query(cte.this.this, outer, ctes), names)
        for _ in range(_MOST_ROUNDS):
            inner = {**ctes, cte.alias.lower(): outputs}
            following = renamed(self._query(cte.this, outer, inner), names)
            if following == outputs:
                return outputs
            outputs = following
        return self._untraced()

    def _select(self, select: Any, outer: FromClause | None, ctes: TableOutputs) -> list[Output]:
        clause = FromClause(outer)
        if first := select.args.get("from_"):
            clause.add(*self._table(first.this, clause, ctes))
        for join in select.args.get("joins") or ():
            self._join(join, clause, ctes)
        outputs = []
        for item in select.expressions:
            outputs += self._item(item, clause, ctes)
            if isinstance(item, exp.Alias):
                clause.aliases.append(outputs[-1])
        for part in select.iter_expressions():
            if part.arg_key not in _TRACED_CLAUSES:
                self._value(part, clause, ctes)
        return outputs

    def _join(self, join: Any, clause: FromClause, ctes: TableOutputs) -> None:
        """Adds a joined table to `clause`, and records the columns that the join compares."""
        alias, outputs = self._table(join.this, clause, ctes)
        names = [shared.name.lower() for shared in join.args.get("using") or ()]
        is_natural = join.method == "NATURAL"
        compared = [output.name for output in outputs if output.name] if is_natural else names
        for name in compared:
            sides = merged(named(clause.columns, name)), merged(named(outputs, name))
            self.matches.append(sides)
            if join.method == "ASOF" and name == names[-1]:
                self.sorted_by += sides
        if join.kind in ("SEMI", "ANTI"):
            clause.add(alias, outputs, in_star=False)
        elif names or is_natural:
            clause.join_using(alias, outputs, None if is_natural else names)
        else:
            clause.add(alias, outputs)
        if condition := join.args.get("on"):
            self._value(condition, clause, ctes)

    def _table(self, node: Any, clause: FromClause, ctes: TableOutputs) -> tuple[str, list[Output]]:
        """Returns the alias and the columns of a table after FROM. It can read those before it."""
        alias = node.alias.lower()
        inner = node.this
        if node.args.get("pivots") or node.args.get("joins") or node.args.get("db"):
            return "", self._untraced()
        if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier):
            name = node.name.lower()
            alias = alias or name
            outputs = ctes[name] if name in ctes else self._stored_table(name)
            if node.args.get("ordinality"):
                outputs = [*outputs, Output(many=True)]
        elif isinstance(node, exp.Subquery):
            outputs = self._query(node, clause, ctes)
        elif isinstance(node, exp.Lateral) and isinstance(inner, exp.Subquery):
            alias = alias or inner.alias.lower()
            outputs = renamed(self._query(inner, clause, ctes), inner.alias_column_names)
        elif isinstance(node, exp.Values | exp.Unnest) or isinstance(inner, exp.Func | exp.Unnest):
            parts = (part for part in node.iter_expressions() if part.arg_key != "alias")
            values = [self._value(part, clause, ctes) for part in parts]
            made = merged([*values, stored(*GENERATED)])
            outputs = [Output(origins=made.origins, many=True)]
        else:
            return "", self._untraced()
        return alias, renamed(outputs, node.alias_column_names)

    def _item(self, item: Any, clause: FromClause, ctes: TableOutputs) -> list[Output]:
        """Returns the outputs of one item of a SELECT list."""
        if isinstance(item, exp.Star):
            return self._star(item, clause.star, clause, ctes)
        if isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            rows = [] if item.db else clause.rows_of(item.table.lower())
            if len(rows) != 1:  # the fields of a struct, or a table of an outer query
                return self._untraced()
            columns = [(item.table.lower(), output) for output in rows[0]]
            return self._star(item.this, columns, clause, ctes)
        if isinstance(item, exp.Columns) and not item.args.get("unpack"):
            if isinstance(item.this, exp.Star):
                return self._star(item.this, clause.star, clause, ctes)
            outputs = [output for _, output in clause.star]
            pattern = item.this.name
            is_simple = item.this.is_string and _SIMPLE_PATTERN.fullmatch(pattern)
            if is_simple and has_known_names(outputs) and self._all_in_lower_case():
                return [output for output in outputs if re.search(pattern, str(output.name))]
        value = self._value(item, clause, ctes)
        name = item.output_name.lower() if isinstance(item, exp.Alias | exp.Column) else None
        parts = list(item.walk(prune=lambda part: isinstance(part, exp.Query)))
        if any(map(_stands_for_columns, parts)):  # the columns' names may be data too
            return [replace(merged([value, *clause.columns], name), many=True)]
        return [replace(value, name=name, many=any(map(_may_spread_a_struct, parts)))]

    def _all_in_lower_case(self) -> bool:
        """Returns whether all stored names are in lower case, as the names of outputs are.

        Only then can a pattern, which tells letter case apart, be matched with those.
        """
        return all(name == name.lower() for _, name in self.everything.origins)

    def _star(
        self,
        star: Any,
        columns: Sequence[tuple[str, Output]],
        clause: FromClause,
        ctes: TableOutputs,
    ) -> list[Output]:
        """Returns the columns of `*`, after its EXCLUDE, REPLACE and RENAME."""
        replacements = {
            one.alias.lower(): self._value(one, clause, ctes)
            for one in star.args.get("replace") or ()
        }
        outputs = expand_star(star, columns, replacements, clause)
        return self._untraced() if outputs is None else outputs

    def _value(self, node: Any, clause: FromClause, ctes: TableOutputs) -> Output:
        """Traces an expression, and records the result in `values`."""
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise RecursionError  # the whole query then counts as not understood
        value = self._traced(node, clause, ctes)
        self.values[id(node)] = value
        return value

    def _traced(self, node: Any, clause: FromClause, ctes: TableOutputs) -> Output:
        """Returns the origins of one expression."""
        if isinstance(node, exp.Query):
            return merged(self._query(node, clause, ctes))
        if isinstance(node, exp.Table | exp.Pivot | exp.Summarize | exp.Describe):
            return self.everything
        if isinstance(node, exp.Literal | exp.DataType | exp.Null | exp.Boolean):
            return Output()
        if isinstance(node, exp.PositionalColumn):
            place = node.this.to_py()
            columns = clause.columns
            is_certain = has_known_width(columns) and len(columns) == len(clause.star)
            return merged(columns[place - 1 : place] if is_certain else columns)
        if isinstance(node, exp.Column) and not node.is_star:
            found = clause.resolve([part.name.lower() for part in node.parts])
            return merged(found) if found else Output(origins=self.everything.origins)
        parts = {
            id(part): self._value(part, clause, ctes)
            for part in node.iter_expressions()
            if part.arg_key != "alias"
        }
        if isinstance(node, exp.Star | exp.Columns):
            return merged([*clause.columns, *parts.values()])
        if not parts:
            # sqlglot takes the column in `a.upper()` or `date_trunc(a, b)` for a bare word.
            word = node.name or node.sql("duckdb")
            return Output(origins=merged(clause.resolve([word.lower()])).origins)
        if sides := equality_sides(node, parts, self.values):
            self.matches.append(sides)
        if isinstance(node, _COUNTS):
            return Output()
        if isinstance(node, exp.Filter | exp.Window) and id(node.this) in parts:
            return Output(origins=parts[id(node.this)].origins)  # the rest only chooses rows
        value = merged(parts.values())
        return value if isinstance(node, _COPYING) else Output(origins=value.origins)


def _stands_for_columns(node: Any) -> bool:
    """Returns whether the node is `*` or COLUMNS(...), other than in `count(*)`."""
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    return isinstance(node, exp.Columns)


def _may_spread_a_struct(node: Any) -> bool:
    is_unlist = isinstance(node, exp.Anonymous) and node.name.lower() in ("unlist", "unnest")
    return is_unlist or isinstance(node, exp.Explode | exp.Unnest)
