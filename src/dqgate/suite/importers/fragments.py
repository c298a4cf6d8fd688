"""Pieces of other tools' SQL, made safe to put together."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.dialects import DuckDB

from dqgate.sql import literal, quote
from dqgate.suite.importers.draft import Untranslatable, slug

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)?(\.\d+|(?<=\d))([eE][-+]?\d{1,2})?")
_RESERVED = {
    *(word.lower() for phrase in DuckDB.Tokenizer.KEYWORDS for word in phrase.split()),
    *DuckDB.Generator.RESERVED_KEYWORDS,
    "user",
}


def refuse_templates(text: str) -> str:
    """Returns the text. Raises `Untranslatable` if it holds a Jinja template."""
    if "{{" in text or "{%" in text:
        raise Untranslatable("it holds a Jinja template; write the value in its place")
    return text


def parsed(text: str) -> Any:
    """Returns the syntax tree of one piece of SQL, or raises `Untranslatable`.

    Each piece must parse alone, so that none can close a bracket that is put around it.
    """
    try:
        trees = [tree for tree in sqlglot.parse(refuse_templates(text), read="duckdb") if tree]
    except (sqlglot.errors.SqlglotError, RecursionError):
        trees = []
    if len(trees) != 1:
        raise Untranslatable(f"{text.strip()!r} is not one piece of SQL in DuckDB's dialect")
    return trees[0]


def printed(tree: Any) -> str:
    return str(tree.sql(dialect="duckdb", comments=False))


def embeddable(text: str) -> str:
    """Returns SQL that more SQL can follow: as written, or without comments and semicolons."""
    tree = parsed(text)
    return printed(tree) if re.search(r"--|/\*|;|\n", text.strip()) else text.strip()


def conjunction(*conditions: str | None) -> str | None:
    """Returns the conditions joined by AND, or None if all are empty."""
    given = [embeddable(part) for part in conditions if part and part.strip()]
    if len(given) > 1:
        given = [f"({part})" if isinstance(parsed(part), exp.Or) else part for part in given]
    return " AND ".join(given) or None


def identifier(name: str) -> str:
    """Returns a name as SQL, in quotes only where it needs them."""
    is_plain = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and name.lower() not in _RESERVED
    return name if is_plain else quote(name)


def identifiers(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def all_present(*columns: str) -> str:
    return " AND ".join(f"{identifier(column)} IS NOT NULL" for column in columns)


def column_name(text: str) -> str | None:
    """Returns the column that the text names, with or without quotes. None for an expression."""
    if found := re.fullmatch(r'"((?:[^"]|"")+)"|`([^`]+)`', text):
        return found[2] or found[1].replace('""', '"')
    return text if re.fullmatch(r"[\w$ ]+", text) and not re.match("(?i)case ", text) else None


def ref_name(*words: str) -> str:
    """Returns the name under which `--ref` gives another table."""
    name = slug(*words).lower()
    return name if name.isidentifier() and name != "data" else f"ref_{name}"


def number_in(text: str) -> Decimal | None:
    """Returns the number that the text spells, or None. `007` is a code, and no number."""
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def constant(value: Decimal | str) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else literal(value)


def compares_with_blank(text: str) -> bool:
    """Returns whether the SQL compares anything with empty or blank text."""
    return any(
        node.is_string and not node.name.strip() and isinstance(node.parent, exp.Predicate)
        for node in parsed(text).find_all(exp.Literal)
    )


def aggregates(tree: Any) -> list[Any]:
    """Returns the aggregates over the table itself, without those in windows and subqueries."""
    inner = exp.Query | exp.Window
    nodes = tree.walk(prune=lambda node: isinstance(node, inner))
    return [node for node in nodes if isinstance(node, exp.AggFunc)]


def reads_rows(tree: Any) -> bool:
    """Returns whether a column stands outside every aggregate."""
    inner = exp.Query | exp.AggFunc | exp.Filter | exp.WithinGroup
    nodes = tree.walk(prune=lambda node: isinstance(node, inner))
    return any(isinstance(node, exp.Column) for node in nodes)
