"""Refuses a lookup in a table that lacks the column.

In `symbol IN (SELECT symbol FROM listed)`, SQL takes the second `symbol` from the outer row if
`listed` has no such column. Every row would then find itself, and the check could not fail.
"""

from typing import Any

from sqlglot import exp

from dqgate.suite_sql.model import Tables
from dqgate.wording import some


def require_own_columns(tree: Any, tables: Tables) -> None:
    """Raises `LookupError` if a subquery of IN, ANY or ALL returns only the outer row's values."""
    ctes = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for select in tree.find_all(exp.Select):
        sources = _sources(select)
        names = [source.name.lower() for source in sources if isinstance(source, exp.Table)]
        are_stored = len(names) == len(sources) and set(names) <= tables.keys() - ctes
        if not (sources and are_stored and _is_a_lookup(select)):
            continue
        own = {column.lower() for name in names for column in tables[name].visible}
        own.update(source.alias_or_name.lower() for source in sources)  # each is a whole row
        if any(source.alias_column_names or source.args.get("pivots") for source in sources):
            continue  # The columns then have other names than in the stored table.
        for output in select.expressions:
            columns = list(output.find_all(exp.Column))
            is_outer = [not one.table and one.name.lower() not in own for one in columns]
            if columns and all(is_outer) and not output.find(exp.Query, exp.Star):
                raise LookupError(f"no column {columns[0].name} in {some(names)}")


def _sources(select: Any) -> list[Any]:
    """Returns what follows FROM and each JOIN of a SELECT."""
    clauses = select.find_all(exp.From, exp.Join)
    return [clause.this for clause in clauses if clause.parent_select is select]


def _is_a_lookup(select: Any) -> bool:
    """Returns whether a SELECT gives the values among which IN, ANY or ALL looks."""
    node = select
    while isinstance(node.parent, exp.Subquery | exp.Paren | exp.SetOperation):
        node = node.parent
    if isinstance(node.parent, exp.In):
        return bool(node.arg_key == "query")
    return isinstance(node.parent, exp.Any | exp.All)
