"""Refuses a lookup in a table that lacks the column.

In `symbol IN (SELECT symbol FROM listed)`, SQL takes the second `symbol` from the outer row if
`listed` has no such column. Every row would then find itself, and the check could not fail.
"""

from typing import Any

from sqlglot import exp

from dqgate.suite_sql.model import Tables
from dqgate.suite_sql.syntax import cte_names, sources_of
from dqgate.wording import some


def require_own_columns(tree: Any, tables: Tables) -> None:
    """Raises `LookupError` if a subquery of IN, ANY or ALL returns only the outer row's values."""
    stored = tables.keys() - cte_names(tree)
    named = tree.find_all(exp.Table, exp.TableAlias)
    every_table = {"data", *(one.name.lower() for one in named)}
    for select in filter(_is_a_lookup, tree.find_all(exp.Select)):
        sources = sources_of(select)
        if not sources or not all(_has_its_stored_columns(source, stored) for source in sources):
            continue
        names = [source.name.lower() for source in sources]
        own = {column.lower() for name in names for column in tables[name].visible}
        # A table's name or alias stands for its whole row.
        own.update(source.alias_or_name.lower() for source in sources)
        for output in select.expressions:
            columns = list(output.find_all(exp.Column))
            # In `addr.city`, the first name is a column too, unless it is a table's.
            first_names = [one.parts[0].name for one in columns]
            is_outer = [
                name.lower() not in own and not (one.table and name.lower() in every_table)
                for name, one in zip(first_names, columns, strict=True)
            ]
            if columns and all(is_outer) and not output.find(exp.Query, exp.Star):
                raise LookupError(f"no column {first_names[0]} in {some(names)}")


def _has_its_stored_columns(source: Any, stored: set[str]) -> bool:
    """Returns whether a source is one of the stored tables, with no column renamed or pivoted."""
    if not isinstance(source, exp.Table) or source.name.lower() not in stored:
        return False
    return not (source.alias_column_names or source.args.get("pivots"))


def _is_a_lookup(select: Any) -> bool:
    """Returns whether a SELECT gives the values among which IN, ANY or ALL looks."""
    node = select
    while isinstance(node.parent, exp.Subquery | exp.Paren | exp.SetOperation):
        node = node.parent
    if isinstance(node.parent, exp.In):
        return bool(node.arg_key == "query")
    return isinstance(node.parent, exp.Any | exp.All)
