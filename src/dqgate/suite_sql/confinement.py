"""Parses a suite's SQL, and refuses all that is not a repeatable read of its own tables."""

import re
from typing import Any

import sqlglot
from sqlglot import exp

from dqgate.sql import INTERNAL
from dqgate.suite_sql.model import PartitionValues, Shape
from dqgate.suite_sql.syntax import function_name

_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Drop, exp.Alter, exp.Set, exp.Pragma)
_TABLE_FUNCTIONS = {"unnest", "explode", "range", "generate_series"}
# These functions read the clock, chance or the host, so the same data could get two verdicts.
_VOLATILE_FUNCTIONS = re.compile(
    r"now|today|(get_)?current_\w+|local(time|timestamp)|transaction_timestamp|ago"
    r"|rand(om)?|setseed|(gen_random_)?uuid(v\d)?|getenv|getvariable|nextval|currval|sleep_ms"
)
_WILDCARD_FUNCTIONS = re.compile(r"!?~~[~*]?|(not_)?i?like_escape")
# Each wildcard multiplies the time of a match, and DuckDB 1.x cannot be stopped within a value.
_MOST_WILDCARDS = 5
_MANY_ROW_FUNCTIONS = re.compile(r"explode|unnest|unlist|regexp_split_to_table|generate_subscripts")
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Abs, exp.Literal)


def parse_confined(text: str, shape: Shape) -> Any:
    """Returns the syntax tree. Raises ValueError, with a message for the suite's author."""
    tree = one_statement(text)
    _require_shape(tree, shape)
    for node in tree.walk():
        _require_allowed(node)
    return tree


def one_statement(text: str) -> Any:
    """Returns the syntax tree of any one statement. Raises ValueError."""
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


def _require_shape(tree: Any, shape: Shape) -> None:
    """Raises ValueError unless the SQL is the condition, aggregate or query that is wanted."""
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
            isinstance(node, exp.Func) and _MANY_ROW_FUNCTIONS.fullmatch(function_name(node))
        ):
            raise ValueError(f"`{node.sql('duckdb')}` gives many values; use `type: query`")
        is_aggregate = isinstance(node, exp.AggFunc) and not node.find_ancestor(exp.Window)
        if is_aggregate and shape == "condition":
            raise ValueError(f"`{node.sql('duckdb')}` is of many rows; use `type: metric`")


def _require_allowed(node: Any) -> None:
    """Raises ValueError if a suite's SQL may not hold this node."""
    if isinstance(node, _WRITES):
        raise ValueError("a suite's SQL may only read")
    if isinstance(node, exp.Identifier) and node.name.lower().startswith(INTERNAL):
        raise ValueError(f"names that start with {INTERNAL} are reserved")
    if isinstance(node, exp.PositionalColumn) and not node.find_ancestor(exp.Select):
        raise ValueError(f"name the column in place of `{node.sql('duckdb')}`")
    if isinstance(node, exp.Placeholder | exp.Parameter) and not _is_partition_value(node):
        raise ValueError(
            f"{node.sql('duckdb')} is not known. SQL takes $as_of, $as_of_time and $part, and "
            "within a suite the variables that it declares under `vars`"
        )
    if isinstance(node, exp.TableSample) or (
        isinstance(node, exp.Func) and _VOLATILE_FUNCTIONS.fullmatch(function_name(node))
    ):
        raise ValueError(
            f"`{node.sql('duckdb').strip()}` would give the same data different verdicts. "
            "For the batch's date, use $as_of"
        )
    if _count_wildcards(node) > _MOST_WILDCARDS:
        raise ValueError(
            f"LIKE and GLOB take at most {_MOST_WILDCARDS} wildcards for any text (% or *); "
            "use regexp_full_match"
        )
    if isinstance(node, exp.Table | exp.Lateral) and not _is_allowed_table(node):
        raise ValueError(
            f"a suite's SQL reads only `data` and tables named with --ref, not {node.sql('duckdb')}"
        )


def _is_partition_value(node: Any) -> bool:
    return isinstance(node, exp.Placeholder) and node.name in PartitionValues._fields


def _count_wildcards(node: Any) -> int:
    """Returns how many wildcards for any text a LIKE or GLOB has. Other nodes have none."""
    name = function_name(node) if isinstance(node, exp.Anonymous) else ""
    if not (isinstance(node, exp.Like | exp.ILike | exp.Glob) or _WILDCARD_FUNCTIONS.match(name)):
        return 0
    sign = "*" if isinstance(node, exp.Glob) or name == "~~~" else "%"
    texts = [text.name for text in node.find_all(exp.Literal)]
    counts = [len(re.findall(f"[{sign}]+", text)) for text in texts]
    if node.find(exp.Any, exp.All):  # each text is then a pattern of its own
        return max(counts, default=0)
    return sum(counts)


def _is_allowed_table(node: Any) -> bool:
    """Returns whether a table after FROM is a plain name, a subquery or made-up rows."""
    source = node.this
    if isinstance(source, exp.Identifier):
        return not node.args.get("db") and source.name.isidentifier()
    if isinstance(source, exp.Func):
        return function_name(source) in _TABLE_FUNCTIONS
    return isinstance(source, exp.Subquery)
