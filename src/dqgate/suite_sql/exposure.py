"""Tells which results of some SQL may hold a value of a sensitive column."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlglot import exp

from dqgate.columns import Relation
from dqgate.sql import INTERNAL, quote
from dqgate.suite_sql.lineage import QueryLineage
from dqgate.suite_sql.lineage.outputs import (
    GENERATED,
    UNKNOWN,
    Origin,
    Output,
    TableOutputs,
    matched,
    merged,
    stem,
    stored,
)
from dqgate.suite_sql.syntax import try_parse


class Exposure:
    """What a query shows of these tables. SQL that cannot be parsed shows every secret."""

    def __init__(self, select: str, tables: TableOutputs, secrets: Collection[Origin]) -> None:
        self._secrets = {*secrets, UNKNOWN}
        self._outputs = [Output(origins=frozenset({UNKNOWN}), many=True)]
        self._words: set[str] = set()
        query = try_parse(select)
        if query is None:
            return
        lineage = QueryLineage(query, tables)
        self._outputs = lineage.outputs
        self._words = {stem(word.name) for word in query.find_all(exp.Identifier)}
        self._add_what_equals_a_secret(query, lineage)

    def _add_what_equals_a_secret(self, query: Any, lineage: QueryLineage) -> None:
        """Marks each column that is tested for equality with a secret one.

        After `ON a.mail = b.email`, either column shows the other's value.
        """
        conditions = [clause.this for clause in query.find_all(exp.Where, exp.Having, exp.Qualify)]
        conditions += [join.args.get("on") for join in query.find_all(exp.Join)]
        if any(self._is_secret(lineage.values.get(id(one), Output())) for one in conditions):
            self._secrets.add(GENERATED)  # a filter can pick the made-up row that equals a secret
        known = 0
        while known < len(self._secrets):
            known = len(self._secrets)
            for sides in lineage.matches:
                both = merged(sides)
                if self._is_secret(both):
                    self._secrets |= both.origins

    def _is_secret(self, output: Output) -> bool:
        return not self._secrets.isdisjoint(output.origins)

    @property
    def has_secrets(self) -> bool:
        return any(map(self._is_secret, self._outputs))

    def columns(self, names: Sequence[str], harmless: Collection[str]) -> list[tuple[str, bool]]:
        """Returns, for each returned column, a name to show and whether to mask its values.

        A name can come from the data, as after PIVOT. So a masked column keeps its name only if
        that is in the SQL, or is one of the `harmless` names.
        """
        words = self._words | set(map(stem, harmless))
        columns = []
        for place, output in enumerate(matched(self._outputs, names)):
            name = names[place]
            is_secret = self._is_secret(output)
            is_known = stem(name) in words or self._is_expression(place, len(names))
            columns.append((name if is_known or not is_secret else f"column{place}", is_secret))
        return columns

    def _is_expression(self, place: int, width: int) -> bool:
        """Returns whether the engine names the column after its SQL, such as `upper(name)`."""
        if len(self._outputs) != width or any(output.many for output in self._outputs):
            return False
        return self._outputs[place].name is None and not self._outputs[place].copies


def of_query(select: str, batch: Relation, refs: Mapping[str, Relation]) -> Exposure:
    """Returns the exposure of a query on `data` and the refs, or on the relations behind them."""
    tables: dict[str, list[Output]] = {}
    secrets: set[Origin] = set()
    for table, relation in {**refs, "data": batch}.items():
        visible = _visible_outputs(table, relation)
        views = _view_outputs(table, relation)
        # An internal name that is no view of one column may hold the value of any of them.
        others = _internal_names_read(select) - {view.name for view in views}
        views += [merged(visible, name) for name in others]
        tables[table] = visible
        # The relation has more columns than a suite sees, in an order of its own.
        tables[relation.name.lower()] = [Output(many=True), *visible, *views, Output(many=True)]
        secrets |= {(table, column.name) for column in relation.layout if column.sensitive}
    return Exposure(select, tables, secrets)


def of_expression(sql: str, batch: Relation, refs: Mapping[str, Relation]) -> Exposure:
    """Returns the exposure of an aggregate, or of a value of each row of the batch."""
    return of_query(f"SELECT {sql} FROM {batch.name} AS data", batch, refs)


def _visible_outputs(table: str, relation: Relation) -> list[Output]:
    """Returns the columns that a suite's SQL sees, in the order of `*`."""
    by_sql = {column.sql: column for column in relation.layout}
    outputs = []
    for name in relation.visible:
        column = by_sql.get(quote(name)) or relation.columns.get(name)
        origin = stored(table, column.name) if column else stored(*UNKNOWN)
        outputs.append(Output(name.lower(), origin.origins, origin.copies))
    return outputs


def _view_outputs(table: str, relation: Relation) -> list[Output]:
    """Returns the internal columns that hold other views of a column, such as its text."""
    outputs = []
    for column in relation.layout:
        # A field of a record may be a column of the relation and not of the suite's table.
        names = {column.name.lower()} if column.parent else set()
        for sql in (column.text, column.day, column.unreadable, column.written):
            names |= _internal_names_read(sql)
        outputs += [Output(name, stored(table, column.name).origins) for name in names]
    return outputs


@lru_cache(maxsize=4096)  # it is asked about every view of every column, for each check
def _internal_names_read(sql: str) -> frozenset[str]:
    """Returns the names with dqgate's prefix that the SQL uses and does not define itself."""
    tree = try_parse(sql)
    if tree is None:
        return frozenset()
    # sqlglot takes the column in `date_trunc(a, b)` for a bare word, which is a `Var`.
    names = {word.name.lower() for word in tree.find_all(exp.Identifier, exp.Var)}
    for alias in tree.find_all(exp.Alias):
        identifier = alias.args["alias"]
        if not identifier.args.get("quoted"):  # dqgate writes its own names without quotes
            names.discard(identifier.name.lower())
    return frozenset(name for name in names if name.startswith(INTERNAL))
