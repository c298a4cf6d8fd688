"""What a suite's SQL asks of the columns that it reads under other names, or by position."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from dqgate.columns import Need
from dqgate.suite_sql.lineage import QueryLineage
from dqgate.suite_sql.lineage.outputs import Output, stored
from dqgate.suite_sql.needs import need_of

_REFERENCES = (exp.Column, exp.PositionalColumn, exp.Columns, exp.Query)
_NO_VALUE = (exp.From, exp.Join, exp.CTE, exp.Query, exp.Exists, exp.Lateral, exp.Star)
_SERIALISERS = ("to_json", "row_to_json", "hash")


def needs_through_renaming(tree: Any, table: str, columns: Sequence[str]) -> dict[str, Need]:
    """Returns what the SQL asks of each column of one table. `columns` are in their order."""
    query = tree if isinstance(tree, exp.Query) else exp.select(tree.copy()).from_("data")
    tables = {other.name.lower(): [Output(many=True)] for other in query.find_all(exp.Table)}
    lineage = QueryLineage(query, tables | {table: [stored(table, name) for name in columns]})
    uses = [(output, Need.ORDERED) for output in lineage.sorted_by]
    for node in query.find_all(*_REFERENCES):
        if node is not query and _is_used_as_a_value(node):
            uses.append((lineage.values.get(id(node), lineage.everything), need_of(node)))
    needs: dict[str, Need] = {}
    for output, need in uses:
        names = [name for owner, name in output.copies if owner == table]
        if len(names) > 1:
            # It is not known which of them is meant. Each takes the type that most of its values
            # have, which leaves text as text and never compares numbers as text.
            need = Need.ORDERED if need >= Need.ORDERED else Need.NAME
        for name in names:
            needs[name] = max(needs.get(name, Need.NAME), need)
    return needs


def _is_used_as_a_value(node: Any) -> bool:
    """Returns whether the SQL computes with the node, so that its type matters."""
    parent = node.parent
    if isinstance(parent, exp.Select):
        return False  # it is only passed on
    if isinstance(parent, _NO_VALUE) and node.arg_key != "on":
        return False
    if isinstance(parent, exp.Anonymous):
        return parent.name.lower() not in _SERIALISERS
    return not isinstance(parent, exp.JSONFormat | exp.Table | exp.Pivot)
