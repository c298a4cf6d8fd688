"""The tables that a SELECT reads: what a name in it refers to, and what `*` stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from dqgate.suite_sql.lineage.outputs import (
    Output,
    has_known_names,
    in_any_order,
    merged,
    named,
    unnamed,
)


@dataclass
class FromClause:
    """The tables that are in scope in one SELECT."""

    outer: "FromClause | None" = None  # of the query around this one
    tables: list[tuple[str, list[Output]]] = field(default_factory=list)  # each under its alias
    star: list[tuple[str, Output]] = field(default_factory=list)  # each with its table's alias
    aliases: list[Output] = field(default_factory=list)  # the SELECT list so far

    @property
    def columns(self) -> list[Output]:
        return [output for _, outputs in self.tables for output in outputs]

    def add(self, alias: str, outputs: list[Output], in_star: bool = True) -> None:
        self.tables.append((alias, outputs))
        if in_star:
            self.star += [(alias, output) for output in outputs]

    def join_using(self, alias: str, outputs: list[Output], names: Sequence[str] | None) -> None:
        """Adds a table whose columns of these names merge with earlier ones. None is NATURAL."""
        left = [output for _, output in self.star]
        left_names = [output.name for output in left]
        right_names = [output.name for output in outputs]
        is_certain = has_known_names(outputs)
        if names is None:
            is_certain = is_certain and has_known_names(left)
            names = [name for name in right_names if name and name in left_names]
        if not is_certain or any(left_names.count(n) != 1 or n not in right_names for n in names):
            self.tables.append((alias, outputs))
            self.star = [("", output) for output in in_any_order(left + outputs)]
            return
        for name in names:
            place = left_names.index(name)
            owner, output = self.star[place]
            self.star[place] = owner, merged([output, *named(outputs, name)], name)
        self.tables.append((alias, outputs))
        self.star += [(alias, output) for output in outputs if output.name not in names]

    def rows_of(self, alias: str) -> list[list[Output]]:
        """Returns the columns of each table that has this alias."""
        return [outputs for name, outputs in self.tables if name == alias]

    def resolve(self, parts: Sequence[str]) -> list[Output]:
        """Returns all that a name such as `a` or `t.a` may refer to, innermost query first.

        Where DuckDB would choose between a column, an alias and a whole row, all are returned.
        """
        first = parts[0]
        found: list[Output] = []
        for clause in self._outwards():
            rows = clause.rows_of(first)
            if len(parts) > 1 and any(named(row, parts[1]) for row in rows):
                for row in rows:
                    found += named(row, parts[1]) + unnamed(row)
                return found
            columns = [output for _, row in clause.tables for output in named(row, first)]
            found += columns + unnamed(clause.columns) + named(clause.aliases, first)
            if len(parts) == 1:
                found += [replace(merged(row), many=True) for row in rows]
            if columns:
                break
        return found

    def _outwards(self) -> Iterator["FromClause"]:
        clause: FromClause | None = self
        while clause:
            yield clause
            clause = clause.outer
