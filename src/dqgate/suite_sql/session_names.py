"""Makes sure that a name such as `user` stands for a column.

Where no table of its own SELECT has such a column, DuckDB gives the name a value of its session.
A check like `SELECT * FROM data WHERE user IS NULL` would then pass on data that lost the column.
"""

from typing import Any

from sqlglot import exp

from dqgate.suite_sql.model import Tables

_SESSION_NAMES = {
    *("user", "current_user", "session_user", "current_role", "current_catalog", "current_schema"),
    *("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"),
}
# These make columns whose names stand neither in the SQL nor in a table's list of columns.
_MAKE_COLUMNS = (exp.Explode, exp.Unnest, exp.Pivot, exp.Columns)


def require_columns(tree: Any, tables: Tables) -> None:
    """Raises `LookupError` for a session's name that no table in its scope has as a column."""
    for node in tree.find_all(exp.Identifier, exp.SessionUser):
        name = "session_user" if isinstance(node, exp.SessionUser) else node.name.lower()
        if name not in _SESSION_NAMES or not _is_unqualified_value(node):
            continue
        if _is_defined_in_sql(name, node, tree):
            continue
        owners = {table for table in tables if name in map(str.lower, tables[table].visible)}
        if not owners:
            raise LookupError(f"no column {name}")
        if owners.isdisjoint(_tables_in_scope(node, tree)):
            raise LookupError(
                f"no column {name} in the tables of its own SELECT. To read that of an outer "
                f"one, put the table's name or alias first, as in {min(owners)}.{name}"
            )


def _is_unqualified_value(node: Any) -> bool:
    """Returns whether a name is read by itself, as in `user` and `user.length()`."""
    if isinstance(node, exp.SessionUser):
        return True
    if isinstance(node.parent, exp.Column):
        return not node.parent.table
    return isinstance(node.parent, exp.Dot) and node.arg_key == "this"


def _is_defined_in_sql(name: str, node: Any, tree: Any) -> bool:
    """Returns whether the SQL may itself give this name to a column, a table or a parameter."""
    if _reads_a_derived_table(node, tree) and tree.find(*_MAKE_COLUMNS):
        return True
    names = [table.alias_or_name for table in tree.find_all(exp.Table, exp.Subquery)]
    # An alias cannot define a name for its own expression, as in `upper(user) AS user`.
    own_alias = node.find_ancestor(exp.Alias)
    names += [alias.alias for alias in tree.find_all(exp.Alias) if alias is not own_alias]
    for table_alias in tree.find_all(exp.TableAlias):
        names += [column.name for column in table_alias.columns]
    for function in tree.find_all(exp.Lambda):
        names += [parameter.name for parameter in function.expressions]
    names += [loop.expression.name for loop in tree.find_all(exp.Comprehension)]
    return name in map(str.lower, names)


def _tables_in_scope(node: Any, tree: Any) -> set[str]:
    """Returns the names of the tables whose columns the node may read, in lower case."""
    if node.find_ancestor(exp.Query) is None:
        return {"data"}
    # A subquery or a CTE can pass on the columns of any table that the SQL reads.
    sources = tree.find_all(exp.Table) if _reads_a_derived_table(node, tree) else _sources(node)
    return {source.name.lower() for source in sources}


def _reads_a_derived_table(node: Any, tree: Any) -> bool:
    """Returns whether the node may read something other than a stored table."""
    nearest = node.find_ancestor(exp.Query, exp.Pivot)
    if nearest and not isinstance(nearest, exp.Select):  # as in the ORDER BY of a union
        return True
    ctes = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for source in _sources(node):
        is_named = isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)
        if not is_named or source.name.lower() in ctes or source.args.get("pivots"):
            return True
    return False


def _sources(node: Any) -> list[Any]:
    """Returns what follows FROM and JOIN in the SELECT that the node stands in, if any."""
    select = node.find_ancestor(exp.Select)
    if select is None:
        return []
    clauses = select.find_all(exp.From, exp.Join, exp.Lateral)
    return [clause.this for clause in clauses if clause.parent_select is select]
