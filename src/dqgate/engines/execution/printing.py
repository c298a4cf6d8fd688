"""Prints the parts of a SELECT in DuckDB's dialect."""

from collections.abc import Iterable

from dqgate.columns import Relation
from dqgate.expr import TRUE, Expr
from dqgate.plan.scans import QueryScan, RowSource


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def from_clause(table: str, source: RowSource, keep: Expr = TRUE) -> str:
    """Returns FROM and WHERE for the rows of a source, under the name `data`.

    `keep` is tested after the source's helper columns are computed, so it can read them.
    """
    lookup = "" if source.lookup is None else f" {source.lookup}"
    rows = f"FROM {table} AS data{lookup} WHERE {source.where}"
    for name, helper in source.helpers:
        rows = f"FROM (SELECT *, {helper} AS {name} {rows}) AS data"
    if keep == TRUE:
        return rows
    return f"{rows} WHERE {keep}" if source.helpers else f"{rows} AND {keep}"


def scoped_query(table: Relation, scan: QueryScan) -> str:
    """Returns a check's own query, in which the table `data` holds only the rows in scope."""
    select = f"SELECT * FROM ({scan.select}) AS bad"
    if scan.where == TRUE:
        return select
    in_scope = from_clause(table.name, RowSource(scan.where))
    return f"WITH data AS (SELECT {table.public} {in_scope}) {select}"
