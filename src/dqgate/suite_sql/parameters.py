"""Puts the values of `$as_of`, `$as_of_time` and `$part` into a suite's SQL."""

from datetime import UTC, datetime
from typing import Any

import sqlglot
from sqlglot import exp

from dqgate.sql import literal
from dqgate.suite_sql.model import PartitionValues, Tables


def fill_parameters(tree: Any, values: PartitionValues, tables: Tables) -> None:
    """Replaces each parameter by its value, in place.

    Raises `LookupError` where the data cannot show which rows belong to `$as_of_time`.
    """
    for placeholder in list(tree.find_all(exp.Placeholder)):
        value = getattr(values, placeholder.name)
        if isinstance(value, datetime):
            if _is_repeated(value):
                _refuse_local_times(placeholder, value, tables)
            value = value.astimezone(UTC)
        placeholder.replace(sqlglot.parse_one(literal(value), read="duckdb"))


def _is_repeated(moment: datetime) -> bool:
    """Returns whether the local clock shows this time twice, because it is put back."""
    return moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset()


def _refuse_local_times(placeholder: Any, start: datetime, tables: Tables) -> None:
    """Raises `LookupError` if `$as_of_time` is compared with a timestamp that has no offset."""
    around = placeholder.find_ancestor(exp.Predicate)
    if around is None or placeholder.root().find(exp.Query):  # A query can rename any column.
        around = placeholder.root()
    names = {column.name.lower() for column in around.find_all(exp.Column)}
    for table in tables.values():
        for name, column in table.columns.items():
            is_local = column.type == "timestamp" and "TZ" not in column.sql_type
            if is_local and not column.void and name.lower() in names:
                raise LookupError(
                    f"{start:%H:%M} comes twice on {start.date()} in {start.tzinfo}, and {name} "
                    "has no offset that tells which of the two a row is of. Store times with an "
                    "offset, or in UTC with `timezone: UTC` in the suite"
                )
