"""The tables that a task's SQL reads, writes and empties."""

import logging
import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

_STARTS = re.compile(
    r"(\s|\(|--[^\n]*\n|/\*.*?\*/)*"
    r"(select|with|insert|replace|update|delete|merge|create|alter|drop|truncate|copy|begin|set|use)\b",
    re.IGNORECASE | re.DOTALL,
)
_WRITES = (exp.Insert, exp.Update, exp.Merge, exp.Create, exp.Alter)
_REMOVES = (exp.Delete, exp.Drop, exp.TruncateTable)


def is_sql(text: str) -> bool:
    return bool(_STARTS.match(text))


def table_name(written: str) -> str:
    """Returns a name in lower case, without quotes, and with each template turned into a word."""
    return re.sub(r'["`\[\]]', "", _without_templates(written)).lower()


def tables_in(sql: str) -> tuple[set[str], set[str], set[str]]:
    """Returns the tables that the statements read, that they write, and that they empty or drop."""
    reads: set[str] = set()
    writes: set[str] = set()
    removes: set[str] = set()
    for statement in _parsed(_without_templates(sql)):
        if str(statement.args.get("kind")).upper() == "INDEX":
            continue  # An index changes no row.
        ctes = {cte.alias.lower() for cte in statement.find_all(exp.CTE)}
        is_load = isinstance(statement, exp.Copy) and statement.args.get("kind")
        for table in statement.find_all(exp.Table):
            name = ".".join(part.name for part in table.parts).lower()
            place = table.parent if isinstance(table.parent, exp.Schema) else table
            is_target = place.parent is statement and place.arg_key != "using"
            if is_target and isinstance(statement, _REMOVES):
                removes.add(name)
            elif is_target and (isinstance(statement, _WRITES) or is_load):
                writes.add(name)
            elif name not in ctes:
                reads.add(name)
    return reads, writes, removes


def _without_templates(sql: str) -> str:
    sql = re.sub(r"\{%.*?%\}|\{#.*?#\}", " ", sql, flags=re.DOTALL)
    return re.sub(r"\{\{(.*?)\}\}", lambda t: "_" + re.sub(r"\W", "", t[1]), sql, flags=re.DOTALL)


def _parsed(sql: str) -> list[exp.Expression]:
    """Returns the statements in the first dialect that parses them, or none for other text."""
    sql = re.sub(r"(?i)(^|;)\s*replace\s+into\b", r"\1 INSERT INTO", sql)
    log = logging.getLogger("sqlglot")
    was_disabled = log.disabled
    log.disabled = True
    try:
        for dialect in ("postgres", "sqlite", "mysql", "snowflake", "bigquery", "tsql"):
            try:
                return [tree for tree in sqlglot.parse(sql, dialect) if tree]  # type: ignore[misc]
            except SqlglotError:
                continue
        return []
    finally:
        log.disabled = was_disabled
