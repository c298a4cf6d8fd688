"""Lets a suite's SQL read lists and records alike, whether they are stored as such or as JSON."""

import re
from typing import Any

from sqlglot import exp

from dqgate.columns import Column
from dqgate.sql import literal
from dqgate.suite_sql.kinds import ExpressionKinds
from dqgate.suite_sql.model import Tables
from dqgate.suite_sql.syntax import function_name

_TAKES_A_LIST = re.compile(
    r"(list|array|struct)_(?!agg|value|pack)\w+|sort_array|transform|apply|filter|reduce|aggregate"
    r"|flatten|explode|unnest|unlist|generate_subscripts|cardinality|element_at|map_\w+"
)
_PASSES_ITS_VALUE_ON = (
    *(exp.Paren, exp.Coalesce, exp.Nullif, exp.If, exp.Case, exp.Window),
    *(exp.Min, exp.Max, exp.AnyValue, exp.First, exp.Last, exp.FirstValue, exp.Lag, exp.Lead),
)


def with_paths_as_columns(tree: Any) -> Any:
    """Returns the tree with each `addr.city` outside a query as the one name "addr.city"."""
    root = exp.Paren(this=tree)
    for column in list(root.find_all(exp.Column)):
        if column.is_star or column.find_ancestor(exp.Query):
            continue
        keys = [part.name for part in column.parts]
        if len(keys) > 1 and keys[0].lower() == "data":
            del keys[0]
        node: Any = column
        while len(keys) > 1 and _is_followed_by_a_key(node):
            node = node.parent
            keys.append(node.expression.name)
        if len(keys) > 1:
            node.replace(exp.column(".".join(keys), quoted=True))
    return root.this.pop()


def _is_followed_by_a_key(node: Any) -> bool:
    return isinstance(node.parent, exp.Dot) and isinstance(node.parent.expression, exp.Identifier)


def read_json_as_nested(tree: Any, tables: Tables) -> None:
    """Parses JSON text wherever the SQL takes it for a list or a record. It changes the tree."""
    if not any(column.json_structure for table in tables.values() for column in table.layout):
        return
    aliases = {one.alias_or_name.lower() for one in tree.find_all(exp.Table, exp.Subquery)}
    kinds = ExpressionKinds(tree, tables)
    for column in list(tree.find_all(exp.Column)):
        if column.is_star:
            continue
        whole, keys = _without_keys(column, aliases | {"data"})
        if not keys and not _is_taken_as_nested(column):
            continue
        column.replace(whole)
        meant = _meant_by(whole, tree, kinds)
        whole.replace(column)
        if not any(one.json_structure for one in meant):
            continue
        _keep_name_of_output(column)
        column.replace(whole)
        if not keys and isinstance(whole.parent, exp.Length) and meant[0].nested_type == "list":
            whole.parent.replace(_parsed(whole, "list", "CAST(json_array_length({}) AS BIGINT)"))
        elif whole.arg_key == "field":  # After IN, brackets would make it a list of one value.
            arguments = [_field_of(whole, meant, keys), whole.parent.this]
            whole.parent.replace(exp.Anonymous(this="list_contains", expressions=arguments))
        else:
            whole.replace(_field_of(whole, meant, keys))


def _keep_name_of_output(column: Any) -> None:
    """Names the query's output that the column is in, which DuckDB would name by the new SQL."""
    output = column
    while output.parent and not isinstance(output.parent, exp.Select):
        output = output.parent
    is_unnamed = output.arg_key == "expressions" and not isinstance(output, exp.Alias)
    if is_unnamed and not output.is_star and not output.find(exp.Explode):
        name = output.name if output is column else output.sql("duckdb")
        named = exp.Alias(alias=exp.to_identifier(name, quoted=True))
        output.replace(named)
        named.set("this", output)


def _without_keys(column: Any, tables: set[str]) -> tuple[Any, list[Any]]:
    """Splits `t.addr.city` into the column `t.addr` and the keys within it."""
    parts = [part.copy() for part in column.parts]
    if len(parts) > 1 and parts[0].name.lower() in tables:
        return exp.Column(this=parts[1], table=parts[0]), parts[2:]
    return exp.Column(this=parts[0]), parts[1:]


def _is_taken_as_nested(column: Any) -> bool:
    node = column
    while isinstance(node.parent, _PASSES_ITS_VALUE_ON) and not _is_beside_a_list(node):
        node = node.parent
    parent = node.parent
    if isinstance(parent, exp.Bracket | exp.Dot):
        return bool(node.arg_key == "this")
    if isinstance(parent, exp.Length):
        return not parent.args.get("binary")
    if isinstance(parent, exp.Any | exp.All) or node.arg_key in ("field", "iterator"):
        return True
    if isinstance(parent, exp.Func | exp.Unnest) and _TAKES_A_LIST.fullmatch(function_name(parent)):
        return True
    return _is_beside_a_list(node)


def _is_beside_a_list(node: Any) -> bool:
    """Returns whether it is compared with a list or a struct, or has one as its default."""
    if not isinstance(node.parent, exp.Predicate | exp.Coalesce | exp.Nullif):
        return False
    return any(isinstance(one, exp.Array | exp.Struct) for one in node.parent.iter_expressions())


def _meant_by(column: Any, tree: Any, kinds: ExpressionKinds) -> list[Column]:
    """Returns the stored columns that a name may stand for, also after `tags AS t`."""
    names = [column]
    seen = set()
    meant = []
    while names:
        name = names.pop()
        meant += kinds.meant_by(name)
        if name.name.lower() not in seen:
            seen.add(name.name.lower())
            aliases = (one for one in tree.find_all(exp.Alias) if one.alias.lower() in seen)
            names += [one.this for one in aliases if isinstance(one.this, exp.Column)]
    return meant


def _field_of(column: Any, meant: list[Column], keys: list[Any]) -> Any:
    structures = {one.json_structure for one in meant}
    if len(structures) > 1:
        raise LookupError(f"{column.name} differs between the tables, so write it with its table")
    structure = literal(structures.pop()).replace("{", "{{").replace("}", "}}")
    value = _parsed(column, str(meant[0].nested_type), f"from_json({{}}, {structure})")
    for key in keys:
        value = exp.Dot(this=value, expression=key)
    return value


def _parsed(column: Any, nested_type: str, template: str) -> Any:
    """Returns the template applied to the column. A value of another kind fails the query."""
    text = column.sql("duckdb")
    bracket = "[" if nested_type == "list" else "{"
    message = f"a value of {column.name} is not a {nested_type}; declare the column to count those"
    sql = (
        f"(CASE WHEN starts_with(CAST({text} AS VARCHAR), '{bracket}') THEN {template.format(text)}"
        f" WHEN {text} IS NOT NULL THEN error({literal(message)}) END)"
    )
    return exp.maybe_parse(sql, dialect="duckdb")
