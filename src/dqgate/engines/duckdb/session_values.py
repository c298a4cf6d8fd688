"""Keeps DuckDB from reading a name such as `user` as a value of its session.

Where no table of a SELECT has such a column, DuckDB calls a function in its place. The check
`SELECT * FROM data WHERE user IS NULL` would then pass on data that has lost the column. A macro
that takes an argument hides the function, so that the query fails before it reads a row.
"""

import re
from collections.abc import Collection

from dqgate.sql import quote

_SAME_NAME = (
    *("user", "current_user", "session_user", "current_role"),
    *("current_catalog", "current_schema", "current_date"),
)
_NAME_BY_FUNCTION = {
    **{name: name for name in _SAME_NAME},
    "get_current_time": "current_time",
    "get_current_timestamp": "current_timestamp",
    "current_localtime": "localtime",
    "current_localtimestamp": "localtimestamp",
}
_WRONG_CALL = re.compile(r'Macro "?(\w+)"?\(\) does not support the supplied arguments')


def hiding_statements(names: Collection[str]) -> list[str]:
    """Returns the statements that hide the function behind each of these names that has one."""
    return [
        f"CREATE OR REPLACE MACRO {quote(function)}(unused) AS NULL"
        for function, name in _NAME_BY_FUNCTION.items()
        if name in names
    ]


def explained(message: str) -> str:
    """Returns DuckDB's message, reworded if it is about a function that was hidden."""
    call = _WRONG_CALL.match(message)
    name = _NAME_BY_FUNCTION.get(call[1].lower()) if call else None
    if name is None:
        return message
    return (
        f"no column {name} in the tables of its SELECT. If it is a column of an outer "
        "SELECT, put its table's name or alias before it"
    )
