"""Finds the columns and tables that a suite's SQL refers to."""

from typing import Any

from sqlglot import exp

from dqgate.columns import EVERY_COLUMN, Need
from dqgate.suite_sql.needs import need_of


def is_batch_column(column: Any) -> bool:
    """Returns whether a column is certainly the batch's: outside any query, and of `data`."""
    return column.find_ancestor(exp.Query) is None and column.table.lower() in ("", "data")


def referenced_columns(tree: Any) -> tuple[dict[str, Need], dict[str, Need]]:
    """Returns the columns that the batch must have, and those that may be of any table."""
    needs: dict[str, Need] = {}
    mentions: dict[str, Need] = {}
    for column in tree.find_all(exp.Column):
        if column.is_star:
            continue
        found = needs if is_batch_column(column) else mentions
        found[column.name] = max(found.get(column.name, Need.ANY), need_of(column))
        for part in column.parts[:-1]:  # in `a.b`, `a` may be a struct column
            mentions.setdefault(part.name, Need.ANY)
    # `SELECT high AS h ... WHERE h < l` orders high. The outermost query is visited first.
    for alias in tree.find_all(exp.Alias):
        if isinstance(alias.this, exp.Column) and alias.this.name in mentions:
            name = alias.this.name
            mentions[name] = max(mentions[name], mentions.get(alias.alias, Need.ANY))
    for join in tree.find_all(exp.Join):
        for shared in join.args.get("using") or ():
            mentions.setdefault(shared.name, Need.ANY)
    if _reads_every_column(tree):
        mentions[EVERY_COLUMN] = Need.NAME
    return needs, mentions


def referenced_tables(tree: Any) -> frozenset[str]:
    """Returns the names of the stored tables that the SQL reads, in lower case."""
    return frozenset(
        table.name.lower()
        for table in tree.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier) and not _is_cte(table)
    )


def _reads_every_column(tree: Any) -> bool:
    """Returns whether the SQL's result may depend on columns that it does not name."""
    tables = list(tree.find_all(exp.Table, exp.Subquery, exp.CTE))
    table_names = {table.alias_or_name.lower() for table in tables}
    for column in tree.find_all(exp.Column):
        if not column.table and column.name.lower() in table_names:  # it stands for a whole row
            return True
    if tree.find(exp.Columns, exp.PositionalColumn, exp.Pivot):
        return True
    if any(join.method == "NATURAL" for join in tree.find_all(exp.Join)):
        return True
    renaming = [table for table in tables if table.alias_column_names]  # as in `t(x, y)`
    if any(isinstance(table.this, exp.Identifier) for table in renaming):
        return True
    selects = tree.find_all(exp.Select)
    stars = [one for one in selects if one.is_star and not isinstance(one.parent, exp.Exists)]
    if not stars:
        return False
    compares_rows = tree.find(exp.SetOperation) or any(one.args.get("distinct") for one in stars)
    return bool(compares_rows or renaming)


def _is_cte(table: Any) -> bool:
    """Returns whether a table's name is that of a CTE which is in scope where it stands."""
    child = table
    while child.parent is not None:
        if table.name.lower() in (cte.alias.lower() for cte in _ctes_in_scope(child)):
            return True
        child = child.parent
    return False


def _ctes_in_scope(child: Any) -> list[Any]:
    """Returns the CTEs that a node's parent lets it read."""
    parent = child.parent
    if isinstance(parent, exp.With):
        if parent.args.get("recursive"):
            return list(parent.expressions)
        return list(parent.expressions[: child.index])  # a CTE reads only those before it
    clause = parent.args.get("with_")
    if clause is None or clause is child:
        return []
    return list(clause.expressions)
