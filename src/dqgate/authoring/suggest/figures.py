"""What is measured of one column in one partition."""

from collections import Counter

from dqgate.authoring.suggest.keys import is_named_as_id
from dqgate.authoring.suggest.model import ColumnHistory
from dqgate.authoring.suggest.patterns import TRIMMED
from dqgate.checks.formats import has_format
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.engines.base import Engine
from dqgate.expr import as_expr
from dqgate.sql import matches, quote

MOST_VALUES = 40  # that a suite lists
FORMATS = ("email", "url", "uuid", "isin", "accession_no")

# The statistics that can get a band, as the suite will spell them.
OF_NUMBERS = {
    "median": "median({})",
    "size": "avg(abs({}))",
    "mean": "avg({})",
    "spread": "stddev_pop({})",
    "zeros": "avg(CAST({} = 0 AS INTEGER))",
    "whole": "avg(CAST({0} = floor({0}) AS INTEGER))",
}
OF_TEXT = {
    "length": "avg(length({}))",
    "upper": "avg(CAST({0} = upper({0}) AS INTEGER))",
    "lower": "avg(CAST({0} = lower({0}) AS INTEGER))",
}
DISTINCT = "count(DISTINCT {})"


def figures_to_measure(history: ColumnHistory, column: Column, for_bands: bool) -> dict[str, str]:
    """Returns, by name, the aggregates to take of a column in the newest partition."""
    value = quote(history.name)
    kind = history.types[-1]
    figures = {"count": f"count({value})", "unreadable": f"count_if({column.unreadable})"}
    if kind in ("", "other"):
        return figures
    figures |= {"min": f"min({value})", "max": f"max({value})"}
    if kind in TEMPORAL:
        day = column.day if kind == "timestamp" else value
        figures |= {"first": f"min({day})", "last": f"max({day})"}
    if kind in NUMERIC:
        figures["mean"] = OF_NUMBERS["mean"].format(value)
    if kind == "text":
        if history.pattern.regex is None or not history.figures:
            figures["padded"] = f"count_if(NOT {matches(value, TRIMMED)})"
        for name in FORMATS:  # A format is dropped once any partition has broken it.
            if all(own.get(name) == 0 or not own["count"] for own in history.figures):
                figures[name] = f"count_if(NOT {has_format(as_expr(value), name)})"
    if kind == "text" or is_named_as_id(history.name):
        figures["distinct"] = DISTINCT.format(value)
    if for_bands and not history.sensitive and kind in (*NUMERIC, "text"):
        statistics = OF_TEXT if kind == "text" else OF_NUMBERS
        figures |= {name: sql.format(value) for name, sql in statistics.items()}
    return figures


def list_values(history: ColumnHistory, engine: Engine, table: str) -> None:
    """Adds the partition's values to the history, until there are too many to list."""
    figures = history.figures[-1]
    kind = history.types[-1]
    if history.sensitive or kind not in ("", "text", "integer", "boolean"):
        history.values = None
    if history.values is None or (figures.get("distinct") or 0) > MOST_VALUES:
        history.values = None
        return
    value = quote(history.name)
    select = f"SELECT CAST({value} AS VARCHAR), count(*) FROM {table} WHERE {value} IS NOT NULL"
    found = engine.fetch(f"{select} GROUP BY {value} LIMIT {MOST_VALUES + 1}").rows
    history.values.append(Counter(dict(found)))
    if len(set().union(*history.values)) > MOST_VALUES:
        history.values = None


def fit_pattern(history: ColumnHistory, engine: Engine, table: str) -> None:
    """Widens the column's pattern to this partition. Only values that do not match are fetched."""
    value = quote(history.name)
    while not history.pattern.is_free_text:
        regex = history.pattern.regex
        misfit = f"NOT {matches(value, regex)}" if regex else f"{value} IS NOT NULL"
        found = engine.fetch(f"SELECT {value} FROM {table} WHERE {misfit} LIMIT 500").rows
        if not found:
            return
        history.pattern.widen(text for (text,) in found)
    if "padded" not in history.figures[-1]:
        padded = f"SELECT count_if(NOT {matches(value, TRIMMED)}) FROM {table}"
        history.figures[-1]["padded"] = engine.fetch(padded).rows[0][0]
