"""Finds the outputs of a query that have a column's name but not its values."""

from collections.abc import Sequence

from dqgate.suite_sql.lineage.outputs import matched, stored
from dqgate.suite_sql.lineage.trace import QueryLineage
from dqgate.suite_sql.syntax import defined_names, try_parse


def computed_outputs(sql: str, columns: Sequence[str], returned: Sequence[str]) -> set[str]:
    """Returns the names that a query gives to values other than the column of that name.

    `columns` are those of `data`, and `returned` the query's. The names are in lower case.
    """
    query = try_parse(sql)
    if query is None:  # only a plugin's query can fail to parse
        return {name.lower() for name in returned}
    # `other.a AS a` keeps its name, but is not the batch's column.
    defined = defined_names(query, with_unchanged=True)
    lineage = QueryLineage(query.unnest(), {"data": [stored("data", name) for name in columns]})
    computed = set()
    for name, output in zip(returned, matched(lineage.outputs, returned), strict=True):
        copies = {(table, column.lower()) for table, column in output.copies}
        if name.lower() in defined and copies != {("data", name.lower())}:
            computed.add(name.lower())
    return computed
