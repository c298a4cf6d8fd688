"""SQL that users write in a suite: parsed, confined, and asked which columns it reads."""

import re
from collections.abc import Collection
from datetime import date
from functools import cache

from dqgate.columns import Need
from dqgate.sql import quote
from dqgate.suite_sql.model import Shape, SuiteSql

__all__ = ["Shape", "SuiteSql", "parse"]

_NOT_A_COLUMN = r"(?i:true|false|null|user|(?:current|session)_\w+|localtime\w*)\b"
_OPERAND = rf"((?!{_NOT_A_COLUMN})[A-Za-z]\w*|-?\d+(?:\.\d+)?)"
_ORDERING = re.compile(rf" *{_OPERAND} *([<>]=?) *{_OPERAND} *", re.ASCII)


@cache
def parse(text: str, shape: Shape) -> SuiteSql:
    """Raises ValueError unless the text is one expression or query that only reads."""
    # Importing the parser is a fifth of a small run, and `high >= low` does not need it.
    if shape == "condition" and (found := _ORDERING.fullmatch(text)):
        return _ordering(*found.groups())
    from dqgate.suite_sql.tree import analyse

    return analyse(text, shape)


def _ordering(left: str, sign: str, right: str) -> SuiteSql:
    names = [operand for operand in (left, right) if operand[0].isalpha()]

    def render(as_of: date | None, void: Collection[str]) -> str:
        sql = {name: "NULL" if name in void else quote(name) for name in names}
        return f"({sql.get(left, left)} {sign} {sql.get(right, right)})"

    return SuiteSql(render, dict.fromkeys(names, Need.ORDERED))
