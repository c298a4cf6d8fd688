"""The names by which an ODCS contract refers to tables and columns."""

import re
from typing import NamedTuple

from dqgate.suite.importers.draft import Untranslatable
from dqgate.suite.importers.nodes import Node


class TableColumn(NamedTuple):
    table: str  # the object's name
    column: str  # the stored name


def stored_name(element: Node) -> str:
    """Returns the name that an object or a property has in the data."""
    return element["physicalName"].text_or(element["name"].text)


def resolve_column(path: str, contract: Node) -> TableColumn:
    """Returns the column that `table.column` or `schema/ID/properties/ID` refers to."""
    by_id = re.fullmatch(r"/?schema/([^/#]+)/properties/([^/]+)", path)
    found = by_id or re.fullmatch(r"([^./#]+)\.([^./#]+)", path)
    if not found:
        raise Untranslatable(f"{path!r} is not a column of this contract, such as orders.id")
    table_name, column_name = found.groups()
    keys = ("id",) if by_id else ("name", "physicalName")
    for table in contract["schema"]:
        if table_name not in [table[key].value for key in keys]:
            continue
        for prop in table["properties"]:
            if column_name in [prop[key].value for key in keys]:
                return TableColumn(table["name"].text, stored_name(prop))
    if by_id:
        raise Untranslatable(f"the contract has no {path}")
    return TableColumn(table_name, column_name)
