"""Reads a condition such as `high >= low` without the SQL parser.

Importing the parser takes a fifth of a small run. A test holds this shortcut to the parser's
result, and whatever the two could read differently is left to the parser.
"""

import re
from collections.abc import Collection
from datetime import date

from dqgate.columns import Need
from dqgate.sql import quote
from dqgate.suite_sql.model import SuiteSql, Tables

# The words that the parser, in any admitted version, does not always take for a column.
_KEYWORDS = """
    alter analyze and anti any array as asc asof at attach authorization begin between binary by
    cache call case check collation comment commit concurrently connect connect_by_root copy
    create cross current_catalog current_date current_role current_schema current_time
    current_timestamp current_user delete desc describe detach disconnect distinct drop else end
    except execute explain false fetch for force freeze from full glob grant group having if
    ilike in inner insert install intersect into is isnull join kill lambda lateral left like
    list load localtime localtimestamp map merge natural not notnull null nullable object on
    only optimize or outer overlaps partitioned_by pivot pivot_longer pivot_wider positional
    pragma prepare qualify range regexp release rename reset returning revoke right rlike
    rollback row savepoint select semi session_user set show similar struct summarize
    tablesample then true truncate uncache union unpack unpivot update use user using vacuum
    verbose when where with xor
"""
_OPERAND = r"([A-Za-z]\w*|-?\d{1,9}(?:\.\d{1,6})?)"  # longer numbers are rewritten
_ORDERING = re.compile(rf" *{_OPERAND} *([<>]=?) *{_OPERAND} *", re.ASCII)


def simple_ordering(text: str) -> SuiteSql | None:
    """Returns None unless the text orders two plain names or short numbers."""
    if not (found := _ORDERING.fullmatch(text)):
        return None
    left, sign, right = found.groups()
    names = [operand for operand in (left, right) if operand[0].isalpha()]
    if any(name.lower() in _KEYWORDS.split() for name in names):
        return None

    def render(as_of: date | None, void: Collection[str], tables: Tables | None = None) -> str:
        sql = {name: "NULL" if name in void else quote(name) for name in names}
        return f"({sql.get(left, left)} {sign} {sql.get(right, right)})"

    return SuiteSql(render, dict.fromkeys(names, Need.ORDERED))
