"""Tells which results of some SQL may hold a value of a sensitive column."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import sqlglot
from sqlglot import exp

from dqgate.columns import Relation
from dqgate.sql import INTERNAL, SUITE_MARK, quote
from dqgate.suite_sql.lineage import GENERATED, UNKNOWN, Lineage, Tables
from dqgate.suite_sql.outputs import Origin, Output, matched, merged, stem, stored


class Exposure:
    """What a query shows of these tables. SQL that cannot be parsed shows every secret."""

    def __init__(self, select: str, tables: Tables, secrets: Collection[Origin]) -> None:
        self._secrets = {*secrets, UNKNOWN}
        self._outputs = [Output(origins=frozenset({UNKNOWN}), many=True)]
        self._words: set[str] = set()
        try:
            query = sqlglot.parse_one(select.replace(f"{SUITE_MARK}(", "("), read="duckdb")
        except (sqlglot.errors.SqlglotError, RecursionError):
            return
        lineage = Lineage(query, tables)
        self._outputs = lineage.outputs
        self._words = {stem(word.name) for word in query.find_all(exp.Identifier)}
        self._add_what_equals_a_secret(query, lineage)

    def _add_what_equals_a_secret(self, query: Any, lineage: Lineage) -> None:
        """After `ON a.mail = b.email`, either column shows the other's value."""
        conditions = [clause.this for clause in query.find_all(exp.Where, exp.Having, exp.Qualify)]
        conditions += [join.args.get("on") for join in query.find_all(exp.Join)]
        if any(self._is_secret(lineage.values.get(id(one), Output())) for one in conditions):
            self._secrets.add(GENERATED)
        known = 0
        while known < len(self._secrets):
            known = len(self._secrets)
            for sides in lineage.matches:
                if self._is_secret(both := merged(sides)):
                    self._secrets |= both.origins

    def _is_secret(self, output: Output) -> bool:
        return not self._secrets.isdisjoint(output.origins)

    @property
    def has_secrets(self) -> bool:
        return any(map(self._is_secret, self._outputs))

    def columns(self, names: Sequence[str], harmless: Collection[str]) -> list[tuple[str, bool]]:
        """For each column that the query returned, a name to show and whether to mask its values.

        A name can come from the data, as after PIVOT. So a masked column keeps its name only if
        that is in the SQL, or is one of the `harmless` names.
        """
        words = self._words | set(map(stem, harmless))
        columns = []
        for place, output in enumerate(matched(self._outputs, names)):
            name, is_secret = names[place], self._is_secret(output)
            is_known = stem(name) in words or self._is_expression(place, len(names))
            columns.append((name if is_known or not is_secret else f"column{place}", is_secret))
        return columns

    def _is_expression(self, place: int, width: int) -> bool:
        """Whether the engine names the column after its own SQL, as it does `upper(name)`."""
        if len(self._outputs) != width or any(output.many for output in self._outputs):
            return False
        return self._outputs[place].name is None and not self._outputs[place].copies


def _internal_names(*sql: str) -> set[str]:
    return set(re.findall(rf"{INTERNAL}\w+", " ".join(sql).lower()))


def of_query(select: str, batch: Relation, refs: Mapping[str, Relation]) -> Exposure:
    """For a query on `data` and the refs, or on the relations behind them."""
    tables: dict[str, list[Output]] = {}
    secrets: set[Origin] = set()
    undefined = _internal_names(select) - set(re.findall(r"\bas (\w+)", select.lower()))
    for table, relation in {**refs, "data": batch}.items():
        by_sql = {column.sql: column for column in relation.layout}
        visible = []
        for name in relation.visible:
            column = by_sql.get(quote(name)) or relation.columns.get(name)
            origin = stored(table, column.name) if column else stored(*UNKNOWN)
            visible.append(Output(name.lower(), origin.origins, origin.copies))
        # A relation has more views of each column than a suite sees, in an order of its own.
        views = [
            Output(name, stored(table, column.name).origins)
            for column in relation.layout
            for name in _internal_names(column.text, column.day, column.unreadable, column.written)
        ]
        others = undefined - {view.name for view in views}
        views += [merged(visible, name) for name in others]
        tables[table] = visible
        tables[relation.name.lower()] = [Output(many=True), *visible, *views, Output(many=True)]
        secrets |= {(table, column.name) for column in relation.layout if column.sensitive}
    return Exposure(select, tables, secrets)


def of_expression(sql: str, batch: Relation, refs: Mapping[str, Relation]) -> Exposure:
    """For an aggregate or a value of each row of the batch."""
    return of_query(f"SELECT {sql} FROM {batch.name} AS data", batch, refs)
