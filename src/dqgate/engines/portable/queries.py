"""Translates a query. Every name in the result is made here, so that none can be misread."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from sqlglot import exp

from dqgate.engines.portable import subqueries
from dqgate.engines.portable.aggregates import sort_key
from dqgate.engines.portable.calls import Target
from dqgate.engines.portable.expressions import Expressions
from dqgate.engines.portable.relations import Relation
from dqgate.engines.portable.syntax import bare, is_aggregate
from dqgate.engines.portable.values import NULL, Unportable, Value, only, part
from dqgate.engines.type_mapping import SqlType

_COSTLY = 40  # brackets in its SQL: a value that is parsed from text
_AFTER = ("with", "order", "limit", "offset")
Opener = Callable[[], Relation]


@dataclass(frozen=True)
class Setting:
    target: Target
    tables: Mapping[str, Opener]  # by name in lower case
    outer: "Select | None" = None
    steps: list[str] = field(default_factory=list)  # the CTEs of the translation
    aliases: list[str] = field(default_factory=list)

    def restart(self) -> None:
        self.steps.clear()
        self.aliases.clear()

    def alias(self) -> str:
        self.aliases.append(f"t{len(self.aliases)}")
        return self.aliases[-1]

    def read(self, relation: Relation) -> str:
        """As a CTE where it can be one, since SQLite's parser takes little nesting."""
        select = relation.sql()
        if self.outer:
            return f"({select})"
        self.steps.append(f"{(name := f'_dq_step{len(self.steps)}')} AS ({select})")
        return name

    def open(self, node: Any) -> "Query":
        node, setting = bare(node), self
        if ctes := part(node, "with"):
            only(ctes, "expressions")
            for cte in ctes.expressions:
                opener = partial(replace(setting, outer=None).source, cte)
                setting = replace(setting, tables={**setting.tables, cte.alias.lower(): opener})
        if isinstance(node, exp.SetOperation):
            return Combined(setting, node)
        if not isinstance(node, exp.Select):
            raise Unportable(node)
        return Select(setting, node)

    def source(self, node: Any) -> Relation:
        """What follows FROM or JOIN."""
        only(node, "this", "alias", "materialized")
        is_named = isinstance(node.this, exp.Identifier)
        if is_named and node.name.lower() not in self.tables:
            raise Unportable(f"the table {node.name}", "name it with --ref")
        found = self.tables[node.name.lower()]() if is_named else self.open(node.this)
        renamed = node.alias_column_names
        found.names = [*renamed, *found.names[len(renamed) :]]
        return found


@dataclass
class Source:
    name: str  # in the query that is translated
    alias: str  # in the translation
    relation: Relation
    merged: frozenset[str] = frozenset()  # columns that USING has joined to an earlier one

    @cached_property
    def indexes(self) -> dict[str, int]:
        """By name in lower case. Of columns with one name, the first."""
        return {name.lower(): index for index, name in reversed([*enumerate(self.relation.names)])}

    def column(self, index: int) -> Value:
        kind = self.relation.take(index)
        return NULL if kind == "null" else Value(f"{self.alias}.c{index}", kind)


class Query(Relation, Expressions):
    def __init__(self, setting: Setting, node: Any) -> None:
        super().__init__(setting.target)
        self.setting, self.node = setting, node
        self.taken: dict[int, Value] = {}
        self.hidden: dict[str, str] = {}  # SQL that only sorts, groups or filters, to its name

    def item(self, index: int) -> Value:
        raise NotImplementedError

    def unsorted(self) -> str:
        raise NotImplementedError

    def position(self, node: Any) -> int | None:
        """Of the result column that ORDER BY names."""
        if isinstance(node, exp.Literal) and node.name.isdecimal():
            return int(node.name) - 1
        names = [name.lower() for name in self.names]
        is_name = isinstance(node, exp.Column) and not node.table and node.name.lower() in names
        return names.index(node.name.lower()) if is_name else None

    def take(self, index: int) -> SqlType:
        if index not in self.taken:
            self.taken[index] = self.item(index)
        return self.taken[index].type

    def named(self, value: Value) -> str:
        """The result column that has this value, which is added if there is none."""
        same = (f"c{index}" for index, taken in self.taken.items() if taken.sql == value.sql)
        return next(same, None) or self.hidden.setdefault(value.sql, f"h{len(self.hidden)}")

    def sql(self, shown: Callable[[Value], str] | None = None) -> str:
        """With `shown`, it gives just the columns that were asked for, each through that."""
        asked, keys = sorted(self.taken), []
        for key in self.node.args["order"].expressions if self.node.args.get("order") else ():
            if (index := self.position(key.this)) is not None:
                name = Value(f"q.c{index}", self.take(index))
            else:
                value = self.value(key.this)
                name = Value(f"q.{self.named(value)}", value.type)
            keys.append(sort_key(self, key, name))
        select = self.unsorted()
        if keys or shown:
            columns = {i: Value(f"q.c{i}", self.taken[i].type) for i in asked}
            chosen = [f"{shown(v) if shown else v.sql} AS c{i}" for i, v in columns.items()]
            select = f"SELECT {', '.join(chosen) or '1 AS one'} FROM ({select}) AS q"
            select += f" ORDER BY {', '.join(keys)}" if keys else ""
        return select + self._limits()

    def _limits(self) -> str:
        limits = ""
        for clause in filter(None, map(self.node.args.get, ("limit", "offset"))):
            only(clause, "expression")
            number = self.value(clause.expression).constant
            if not isinstance(number, int) or not self.node.args.get("limit"):
                raise Unportable(clause)
            limits += f" {clause.key.upper()} {number}"
        return limits


class Combined(Query):
    """UNION, INTERSECT or EXCEPT."""

    def __init__(self, setting: Setting, node: Any) -> None:
        super().__init__(setting, node)
        only(node, "this", "expression", "distinct", *_AFTER)
        # SQLite has no EXCEPT ALL, and sqlglot reads `a UNION b INTERSECT c` from the left.
        is_chained = isinstance(node, exp.Intersect) and type(node.this) in (exp.Union, exp.Except)
        if is_chained or not (node.args.get("distinct") or isinstance(node, exp.Union)):
            raise Unportable(f"this use of {node.key.upper()}")
        self._sides = setting.open(node.this), setting.open(node.expression)
        self.names, self._types = list(self._sides[0].names), dict[int, list[Value]]()

    def column(self, node: Any) -> Value:
        raise Unportable(node)

    def item(self, index: int) -> Value:
        sides = (Source("", "s", side).column(index) for side in self._sides)
        self._types[index] = self.unified(*sides)
        return Value(f"c{index}", self._types[index][0].type)

    def unsorted(self) -> str:
        for index in range(len(self.names)):
            self.take(index)
        selects = []
        for place, side in enumerate(self._sides):
            chosen = (f"{self._types[i][place].sql} AS c{i}" for i in range(len(self.names)))
            selects.append(f"SELECT {', '.join(chosen)} FROM ({side.sql()}) AS s")
        word = self.node.key.upper() + ("" if self.node.args.get("distinct") else " ALL")
        return f" {word} ".join(selects)


class Select(Query):
    def __init__(self, setting: Setting, node: Any) -> None:
        super().__init__(setting, node)
        clauses = ("expressions", "from", "joins", "where", "group", "having", "qualify")
        only(node, *clauses, "distinct", *_AFTER)
        self.sources: list[Source] = []
        self.lookups: list[str] = []  # joins that stand for subqueries, and add no row
        self.filters: list[Any] = [node.args["where"].this] if node.args.get("where") else []
        self.correlated = False
        self._joins = node.args.get("joins") or []
        for read in filter(None, [part(node, "from"), *self._joins]):
            merged = frozenset(name.name.lower() for name in read.args.get("using") or ())
            name, relation = read.this.alias_or_name.lower(), setting.source(read.this)
            self.sources.append(Source(name, setting.alias(), relation, merged))
        self.names, self.items = [], list[Callable[[], Value]]()
        self._aliases: dict[str, Any] = {}
        for chosen in node.expressions:
            self._choose(chosen)

    def _choose(self, node: Any) -> None:
        if not (isinstance(node, exp.Star | exp.Column) and node.is_star):
            self.names.append(
                node.alias_or_name if isinstance(node, exp.Alias | exp.Column) else ""
            )
            self.items.append(partial(self.value, node.unalias()))
            self._aliases.setdefault(node.alias.lower(), node.unalias())
            return
        only(node.this if isinstance(node, exp.Column) else node)
        table = node.text("table").lower()
        for source in (source for source in self.sources if table in ("", source.name)):
            for index, name in enumerate(source.relation.names):
                if table or name.lower() not in source.merged:
                    self.names.append(name)
                    self.items.append(partial(source.column, index))

    def item(self, index: int) -> Value:
        return self.items[index]()

    def find(self, name: str, table: str = "") -> tuple[Source, int] | None:
        for source in (source for source in self.sources if table.lower() in ("", source.name)):
            if (index := source.indexes.get(name.lower())) is not None:
                return source, index
        return None

    def column(self, node: Any) -> Value:
        only(node, "this", "table")
        found = self.find(node.name, node.table)
        alias = None if node.table else self._aliases.get(node.name.lower())
        is_usable = alias and not any(inner is node for inner in alias.walk())
        if is_usable and (not found or _means_alias(node)):
            return self.value(alias)
        if found:
            return found[0].column(found[1])
        if self.setting.outer is None:
            raise Unportable(node)
        self.correlated = True
        return self.setting.outer.column(node)

    def subquery(self, node: Any) -> Value:
        return subqueries.translated(self, node)

    def inner(self, node: Any) -> Query:
        return replace(self.setting, outer=self).open(node)

    @property
    def aggregates(self) -> bool:
        return any(
            is_aggregate(inner) and not _is_windowed(inner)
            for chosen in self.node.expressions
            for inner in chosen.walk(prune=lambda inner: isinstance(inner, exp.Query))
        )

    def unsorted(self) -> str:
        distinct, qualify = self.node.args.get("distinct"), self.node.args.get("qualify")
        if distinct:
            only(distinct)
            for index in range(len(self.names)):
                self.take(index)
            if self.hidden:
                raise Unportable("DISTINCT with ORDER BY of another column")
        keys = [self.named(key) for key in self._group_keys()]
        if not keys and self.aggregates:  # one row, even where no column of it is asked for
            self.named(Value("count(*)", "int"))
        kept = self.named(Value(self.condition(qualify.this), "bool")) if qualify else ""
        having = self.node.args.get("having")
        after = f" HAVING {self.condition(having.this)}" if having else ""
        chosen = {f"c{index}": self.taken[index].sql for index in sorted(self.taken)}
        own = ", ".join(chosen)
        chosen |= {name: sql for sql, name in self.hidden.items()}
        if keys:
            after = f" GROUP BY {', '.join(str([*chosen].index(k) + 1) for k in keys)}{after}"
        elif any(sql.count("(") > _COSTLY for sql in chosen.values()) and not self.node.args.get(
            "limit"
        ):
            after += self.dialect.fence
        listed = ", ".join(f"{sql} AS {name}" for name, sql in chosen.items()) or "1 AS one"
        select = f"SELECT {listed}{self._rows()}{after}"
        if distinct or kept:
            select = f"SELECT {f'DISTINCT {own}' if distinct else '*'} FROM ({select}) AS q"
        return f"{select} WHERE q.{kept}" if kept else select

    def _group_keys(self) -> list[Value]:
        if not (group := self.node.args.get("group")):
            return []
        only(group, "expressions")
        keys = []
        for key in group.expressions:
            is_column = isinstance(key, exp.Column) and self.find(key.name, key.table)
            index = None if is_column else self.position(key)
            if index is not None:
                self.take(index)
            keys.append(self.value(key) if index is None else self.taken[index])
        return keys

    def _rows(self) -> str:
        """Sources come last, when all that is asked of them is known."""
        where = " AND ".join(map(self.condition, self.filters))
        joined = zip(self._joins, self.sources[1:], strict=True)
        words = [(" FROM", ""), *(self._join(*pair) for pair in joined)]
        rows = "".join(
            f"{before} {self.setting.read(source.relation)} AS {source.alias}{on}"
            for (before, on), source in zip(words, self.sources, strict=False)
        )
        return rows + "".join(self.lookups) + (f" WHERE {where}" if where else "")

    def _join(self, join: Any, source: Source) -> tuple[str, str]:
        only(join, "this", "on", "using", "side", "kind")
        if join.kind not in ("", "INNER", "OUTER", "CROSS") or (
            source.merged and join.side in ("RIGHT", "FULL")
        ):
            raise Unportable(f"{join.side} {join.kind} JOIN of this kind".strip())
        on = [self.condition(join.args["on"])] if join.args.get("on") else []
        for name in sorted(source.merged):
            sides = filter(None, [self.find(name), self.find(name, source.name)])
            on.append(self.expand("x = y", *(side.column(i) for side, i in sides)).sql)
        return f" {join.side or 'INNER'} JOIN", f" ON {' AND '.join(on) or '1 = 1'}"


def _is_windowed(call: Any) -> bool:
    call = call.parent if isinstance(call.parent, exp.Filter) else call
    return isinstance(call.parent, exp.Window) and call.arg_key == "this"


def _means_alias(column: Any) -> bool:
    """In HAVING, outside an aggregate, an alias comes before a column of the same name."""
    node = column
    while not isinstance(node := node.parent, exp.Having | exp.Select):
        if is_aggregate(node):
            return False
    return isinstance(node, exp.Having)
