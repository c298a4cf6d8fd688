"""What is measured of one column in one partition."""

from collections import Counter
from datetime import date

from dqgate.authoring.suggest.model import ColumnHistory
from dqgate.checks.formats import has_format
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.engines.base import Engine
from dqgate.expr import as_expr
from dqgate.sql import literal, matches, quote

MOST_VALUES = 12  # that a suite lists
FORMATS = ("email", "url", "uuid", "isin", "accession_no")


def figures_to_measure(history: ColumnHistory, column: Column, day: date | None) -> dict[str, str]:
    """Returns, by name, the aggregates to take of a column in the partition of this day."""
    value = quote(history.name)
    kind = history.types[-1]
    figures = {"count": f"count({value})", "unreadable": f"count_if({column.unreadable})"}
    if kind in ("", "other"):
        return figures
    figures |= {"min": f"min({value})", "max": f"max({value})"}
    if kind in TEMPORAL:
        own_day = column.day if kind == "timestamp" else value
        figures |= {"first": f"min({own_day})", "last": f"max({own_day})"}
        if day:
            # A suite's SQL takes the date in its time zone, which may not be the date as written.
            in_sql = f"CAST({value} AS DATE)" if kind == "timestamp" else value
            figures |= {"first_in_sql": f"min({in_sql})", "last_in_sql": f"max({in_sql})"}
            figures["other_days"] = f"count_if({own_day} <> {literal(day)})"
    if kind in NUMERIC:
        figures["mean"] = f"avg({value})"
    if kind == "text":
        for name in FORMATS:  # A format is dropped once any partition has broken it.
            if all(own.get(name) == 0 or not own["count"] for own in history.figures):
                figures[name] = f"count_if(NOT {has_format(as_expr(value), name)})"
    if kind in ("text", "integer", *TEMPORAL):
        figures["distinct"] = f"count(DISTINCT {value})"
    return figures


def list_values(history: ColumnHistory, engine: Engine, table: str) -> None:
    """Adds the partition's texts to the history, until there are too many to list."""
    if history.sensitive or history.types[-1] not in ("", "text"):
        history.values = None
    if history.values is None or history.most_distinct > MOST_VALUES:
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


def named_format(history: ColumnHistory) -> str | None:
    """Returns the format, such as `email`, that all values of a text column had."""
    filled = [own for own in history.figures if own["count"]]
    held = (name for name in FORMATS if filled and all(own.get(name) == 0 for own in filled))
    return next(held, None)
