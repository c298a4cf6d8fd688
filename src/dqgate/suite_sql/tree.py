"""A suite's SQL as a syntax tree. Only SQL that is printed back from the tree is ever run."""

import logging
import re
from collections.abc import Collection, Mapping
from datetime import date
from functools import partial
from typing import Any

import sqlglot
from sqlglot import exp

from dqgate.columns import EVERY_COLUMN, Need
from dqgate.sql import INTERNAL, literal
from dqgate.suite_sql.conversions import keep_text_whole
from dqgate.suite_sql.guards import guard
from dqgate.suite_sql.literals import keep_digits
from dqgate.suite_sql.model import Shape, SuiteSql, Tables, doubles_in
from dqgate.suite_sql.needs import function_name, need_of
from dqgate.suite_sql.renamed import needs_through_renaming

_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Drop, exp.Alter, exp.Set, exp.Pragma)
_TABLE_FUNCTIONS = {"unnest", "explode", "range", "generate_series"}
# These read the clock, chance or the host, so the same data could get two verdicts.
_UNSTEADY = re.compile(
    r"now|today|(get_)?current_\w+|local(time|timestamp)|transaction_timestamp|ago"
    r"|rand(om)?|setseed|(gen_random_)?uuid(v\d)?|getenv|getvariable|nextval|currval|sleep_ms"
)
_WILDCARD_FUNCTIONS = re.compile(r"!?~~[~*]?|(not_)?i?like_escape")
_MOST_WILDCARDS = 5  # each multiplies the time, and DuckDB 1.x cannot be stopped within a value
_MANY_ROWS = re.compile(r"explode|unnest|unlist|regexp_split_to_table|generate_subscripts")
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Abs, exp.Literal)
_PLAIN = (
    *(exp.And, exp.Or, exp.Paren, exp.Column, exp.Identifier, exp.In, exp.Between),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE),
)

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def _render(
    parsed: Any,
    shape: Shape,
    as_of: date | None,
    void: Collection[str],
    tables: Tables | None = None,
) -> str:
    tree = exp.Paren(this=parsed.copy())
    for column in list(tree.find_all(exp.Column)):
        if column.name in void and _is_own(column):
            column.replace(exp.Null())
    for placeholder in list(tree.find_all(exp.Placeholder)):
        placeholder.replace(sqlglot.parse_one(literal(as_of), read="duckdb"))
    keep_text_whole(tree, tables or {})
    keep_digits(tree, doubles_in((tables or {}).values()))
    guard(tree, is_judged_whole=shape == "aggregate")
    return str(tree.sql(dialect="duckdb", comments=False))


def analyse(text: str, shape: Shape) -> SuiteSql:
    tree = _one_statement(text)
    _check_shape(tree, shape)
    for node in tree.walk():
        _confine(node)
    needs: dict[str, Need] = {}
    mentions: dict[str, Need] = {}
    for column in tree.find_all(exp.Column):
        if column.is_star:
            continue
        found = needs if _is_own(column) else mentions
        found[column.name] = max(found.get(column.name, Need.ANY), need_of(column))
        if column.table:  # it may be a struct column
            mentions.setdefault(column.table, Need.ANY)
    # `SELECT high AS h ... WHERE h < l` orders high. The outermost query comes first.
    for alias in tree.find_all(exp.Alias):
        if isinstance(alias.this, exp.Column) and alias.this.name in mentions:
            name = alias.this.name
            mentions[name] = max(mentions[name], mentions.get(alias.alias, Need.ANY))
    for join in tree.find_all(exp.Join):
        for shared in join.args.get("using") or ():
            mentions.setdefault(shared.name, Need.ANY)
    if _reads_every_column(tree):
        mentions[EVERY_COLUMN] = Need.NAME
    has_subquery = tree.find(exp.Query) is not None
    named = (t for t in tree.find_all(exp.Table) if isinstance(t.this, exp.Identifier))
    return SuiteSql(
        render=partial(_render, tree, shape),
        needs=needs,
        mentions=mentions,
        tables=frozenset({table.name.lower() for table in named if not _is_cte(table)} - {"data"}),
        has_subquery=has_subquery,
        has_distinct=tree.find(exp.Distinct) is not None,
        needs_in=partial(needs_through_renaming, tree) if has_subquery else None,
        uses_as_of=tree.find(exp.Placeholder) is not None,
        windowed=any(not w.find_ancestor(exp.Query) for w in tree.find_all(exp.Window)),
    )


def _reads_every_column(tree: Any) -> bool:
    """Whether its result may depend on columns that it does not name."""
    tables = list(tree.find_all(exp.Table, exp.Subquery, exp.CTE))
    rows = {table.alias_or_name.lower() for table in tables}
    if any(not c.table and c.name.lower() in rows for c in tree.find_all(exp.Column)):
        return True
    if tree.find(exp.Columns, exp.PositionalColumn, exp.Pivot):
        return True
    if any(join.method == "NATURAL" for join in tree.find_all(exp.Join)):
        return True
    if any(t.alias_column_names and isinstance(t.this, exp.Identifier) for t in tables):
        return True
    selects = tree.find_all(exp.Select)
    stars = [s for s in selects if s.is_star and not isinstance(s.parent, exp.Exists)]
    compares_rows = tree.find(exp.SetOperation) or any(s.args.get("distinct") for s in stars)
    return bool(stars and (compares_rows or any(table.alias_column_names for table in tables)))


def _is_cte(table: Any) -> bool:
    """A WITH elsewhere in the query does not cover it."""
    inner = node = table
    while node := node.parent:
        clause = (
            node if isinstance(node, exp.With) else node.args.get("with") or node.args.get("with_")
        )
        if clause is not None and clause is not inner:
            ctes = clause.expressions
            if clause is node and not clause.args.get("recursive"):
                ctes = ctes[: inner.index]
            if table.name.lower() in (cte.alias.lower() for cte in ctes):
                return True
        inner = node
    return False


def on_stored_values(condition: str, stored: Mapping[str, str]) -> str | None:
    """The condition on these other columns, if it is plain comparisons, which no NULL passes."""
    tree = sqlglot.parse_one(condition, read="duckdb")
    if not all(
        isinstance(node, _PLAIN) for node in tree.walk(prune=_is_constant) if not _is_constant(node)
    ):
        return None
    for column in list(tree.find_all(exp.Column)):
        column.replace(exp.column(stored[column.name]))
    return str(tree.sql(dialect="duckdb"))


def _is_constant(node: Any) -> bool:
    return not isinstance(node, exp.Identifier) and node.find(exp.Column) is None


def _is_own(column: Any) -> bool:
    return column.find_ancestor(exp.Query) is None and column.table.lower() in ("", "data")


def _one_statement(text: str) -> Any:
    try:
        parsed = sqlglot.parse(text, read="duckdb")
    except sqlglot.errors.ParseError as error:
        near = error.errors[0]["highlight"] if error.errors else text
        raise ValueError(
            f"the SQL does not parse near {near!r}. Put a column name that is a keyword or has "
            "spaces in double quotes"
        ) from None
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise ValueError("the SQL does not parse: check its quotes and brackets") from None
    statements = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        raise ValueError(f"the SQL must be one statement, not {len(statements)}")
    return statements[0]


def _check_shape(tree: Any, shape: Shape) -> None:
    if shape == "query":
        if not isinstance(tree, exp.Query):
            raise ValueError("the SQL must be a SELECT that returns the bad rows")
    elif not isinstance(tree, exp.Condition | exp.Subquery | exp.Filter | exp.WithinGroup):
        example = "high >= low" if shape == "condition" else "avg(close)"
        raise ValueError(f"the SQL must be one expression that only reads, such as `{example}`")
    if shape == "condition" and isinstance(tree.unnest(), _ARITHMETIC):
        raise ValueError("the SQL must be true or false of a row, such as `high - low >= 0`")
    for node in tree.walk(prune=lambda node: isinstance(node, exp.Query)):
        if isinstance(node, exp.Columns) or (
            isinstance(node, exp.Func) and _MANY_ROWS.fullmatch(function_name(node))
        ):
            raise ValueError(f"`{node.sql('duckdb')}` gives many values; use `type: query`")
        whole = isinstance(node, exp.AggFunc) and not node.find_ancestor(exp.Window)
        if whole and shape == "condition":
            raise ValueError(f"`{node.sql('duckdb')}` is of many rows; use `type: metric`")


def _confine(node: Any) -> None:
    if isinstance(node, _WRITES):
        raise ValueError("a suite's SQL may only read")
    if isinstance(node, exp.Identifier) and node.name.lower().startswith(INTERNAL):
        raise ValueError(f"names that start with {INTERNAL} are reserved")
    if isinstance(node, exp.PositionalColumn) and not node.find_ancestor(exp.Select):
        raise ValueError(f"name the column in place of `{node.sql('duckdb')}`")
    if isinstance(node, exp.Placeholder | exp.Parameter) and node.name != "as_of":
        raise ValueError("the only parameter in a suite's SQL is $as_of")
    if isinstance(node, exp.TableSample) or (
        isinstance(node, exp.Func) and _UNSTEADY.fullmatch(function_name(node))
    ):
        raise ValueError(
            f"`{node.sql('duckdb').strip()}` would give the same data different verdicts. "
            "For the batch's date, use $as_of"
        )
    if _wildcards(node) > _MOST_WILDCARDS:
        raise ValueError(
            f"LIKE and GLOB take at most {_MOST_WILDCARDS} wildcards for any text (% or *); "
            "use regexp_full_match"
        )
    if isinstance(node, exp.Table | exp.Lateral) and not _is_own_table(node):
        raise ValueError(
            f"a suite's SQL reads only `data` and tables named with --ref, not {node.sql('duckdb')}"
        )


def _wildcards(node: Any) -> int:
    """How many a LIKE or GLOB has in the text that the suite gives it."""
    name = function_name(node) if isinstance(node, exp.Anonymous) else ""
    if not (isinstance(node, exp.Like | exp.ILike | exp.Glob) or _WILDCARD_FUNCTIONS.match(name)):
        return 0
    sign = "*" if isinstance(node, exp.Glob) or name == "~~~" else "%"
    texts = [text.name for text in node.find_all(exp.Literal)]
    counts = [len(re.findall(f"[{sign}]+", text)) for text in texts]
    return max(counts, default=0) if node.find(exp.Any, exp.All) else sum(counts)


def _is_own_table(node: Any) -> bool:
    source = node.this
    if isinstance(source, exp.Identifier):
        return not node.args.get("db") and source.name.isidentifier()
    if isinstance(source, exp.Func):
        return function_name(source) in _TABLE_FUNCTIONS
    return isinstance(source, exp.Subquery)
