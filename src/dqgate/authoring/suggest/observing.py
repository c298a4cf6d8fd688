"""Reads each partition once, and keeps its figures. Every count is of all its rows."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from dqgate.authoring.open_dataset import looking_job, opened
from dqgate.authoring.suggest import keys, relations
from dqgate.authoring.suggest.model import FEWEST_FOR_BANDS, Seen, Trace
from dqgate.authoring.suggest.partitions import Batch
from dqgate.authoring.suggest.shapes import TRIMMED
from dqgate.checks.formats import has_format
from dqgate.checks.measures import Aggregate
from dqgate.columns import NUMERIC, TEMPORAL, Column, loose
from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Blocked, UsageError
from dqgate.evaluation.job import Progress
from dqgate.evaluation.masking import path_mask
from dqgate.evaluation.measuring import Measurer
from dqgate.expr import as_expr
from dqgate.plan.scope import Scope
from dqgate.sql import matches, quote
from dqgate.suite_sql import parse
from dqgate.wording import closest, some

MOST_VALUES = 40  # that a suite lists
FORMATS = ("email", "url", "uuid", "isin", "accession_no")
_MOST_CELLS_HELD = 10_000_000
_HEADER_NOT_SHOWN = "Compare it with the header, which is not shown as it may be a row of data"
_ISO = re.compile(r"\d{4}-[01]\d-[0-3]\d([ T]\d\d:\d\d[\d:.Z+-]*)?")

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


def observe(batches: Sequence[Batch], reading: Mapping[str, Any], progress: Progress) -> Seen:
    seen = _pass(batches, reading, progress)
    declared = reading.get("columns", {})
    retyped = {
        name: declared.get(name, {}) | {"type": kind}
        for name, trace in seen.columns.items()
        if not declared.get(name, {}).get("type") and (kind := _truer_type(trace))
    }
    return _pass(batches, {**reading, "columns": declared | retyped}, progress) if retyped else seen


def _truer_type(trace: Trace) -> str | None:
    """Where some partition was measured as another type than the suite will declare."""
    ends = [*trace.known("min"), *trace.known("max")]
    if trace.type == "text" and ends and all(_ISO.fullmatch(str(end)) for end in ends):
        return "timestamp" if any(":" in str(end) for end in ends) else "date"
    mixed = trace.type not in (*NUMERIC, "other") and len(set(trace.types)) > 1
    return trace.type if mixed else None


def _pass(batches: Sequence[Batch], reading: Mapping[str, Any], progress: Progress) -> Seen:
    seen, empty, hidden = Seen(), [], set[str]()
    suite = {**reading, "suite_version": "1", "checks": [{"name": "schema_drift"}]}
    for done, batch in enumerate(batches):
        progress("learning", done, len(batches))
        with opened(job := looking_job(batch.data, suite)) as measurer:
            mask = path_mask(job, [measurer.table])
            if _take(seen, batch, measurer, len(batches) >= FEWEST_FOR_BANDS):
                seen.labels.append(mask(batch.data.short_label))
            else:
                empty.append(mask(batch.data.label))
            hidden |= measurer.table.hidden_headers.keys()
    if not seen.rows:
        raise Blocked(f"there is no row to learn from in {some(empty)}")
    if not seen.columns and not hidden:
        raise UsageError("the files have no column in common. Give partitions of one dataset")
    found = [*seen.columns, *seen.passing]
    for name, spec in reading.get("columns", {}).items():
        if spec.get("sensitive") and not spec.get("optional") and name not in found:
            hint = _HEADER_NOT_SHOWN if hidden else closest(name, found)
            raise UsageError(f"the data has no sensitive column {name!r}. {hint}")
    if hidden:
        raise UsageError(
            "the data lacks a sensitive column, and its header may be a row of data. "
            "Give the file a header, or declare its columns in the suite"
        )
    if empty:
        seen.notes.append(f"Left out, as they have no rows: {some(empty)}")
    if seen.passing:
        seen.notes.append(
            f"No rules for columns that some partitions lack: {some(seen.passing, 9)}"
        )
    return seen


def _take(seen: Seen, batch: Batch, measurer: Measurer, for_bands: bool) -> bool:
    engine, table = measurer.engine, measurer.table
    if not isinstance(engine, DuckEngine):
        raise UsageError("suggest reads files, not databases. Export some partitions first")
    [(rows,)] = engine.fetch(f"SELECT count(*) FROM {table.name}").rows
    if not rows:
        return False
    columns = _follow(seen, measurer)
    seen.days.append(batch.day)
    seen.rows.append(rows)
    if not columns:
        return True
    if rows * len(columns) <= _MOST_CELLS_HELD:  # so that text is parsed once
        views = {c.unreadable for c in columns.values()} - {"FALSE"}
        views |= {c.day for c in columns.values() if c.type == "timestamp"}
        chosen = [f"{c.sql} AS {quote(name)}" for name, c in columns.items()]
        table = replace(table, name=engine.new_name())
        select = f"SELECT {', '.join([*chosen, *views])} FROM {measurer.table.name}"
        engine.execute(f"CREATE TABLE {table.name} AS {select}")
    measurer = Measurer(engine, table)
    relations.sample(seen, engine, table.name)

    wanted = {name: _figures(seen.columns[name], c, for_bands) for name, c in columns.items()}
    counts = [relations.counts(claim) for claim in seen.claims]
    every = [sql for own in wanted.values() for sql in own.values()]
    found = _measured(measurer, [*every, *(sql for pair in counts for sql in pair)])
    for name, own in wanted.items():
        trace = seen.columns[name]
        trace.figures.append({figure: found[sql] for figure, sql in own.items()})
        if not (trace.figures[-1]["count"] or trace.figures[-1]["unreadable"]):
            trace.types[-1] = ""  # a writer gives a column without values any type
        _list_values(trace, engine, table.name)
        if trace.types[-1] == "text":
            _fit_shape(trace, engine, table.name)
    relations.keep_standing(seen, [(found[bad], found[of]) for bad, of in counts])
    keys.follow(seen, engine, table.name)
    return True


def _follow(seen: Seen, measurer: Measurer) -> dict[str, Column]:
    """The partition's columns that all earlier ones had too."""
    table, by_loose = measurer.table, {loose(name): name for name in seen.columns}
    columns = {}
    for column in (column for column in table.layout if not column.stand_in):
        name = column.name
        if name.strip() and (name in table.declared or table.headers.get(name) == name):
            columns[name if name in seen.columns else by_loose.get(loose(name), name)] = column
    if not seen.rows:
        reserved = (
            "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
        )
        words = frozenset(word for (word,) in measurer.engine.fetch(reserved).rows)
        seen.columns = {n: Trace(n, _spelled(n, words), c.sensitive) for n, c in columns.items()}
    odd = [n for n in (*seen.columns, *columns) if (n in seen.columns) != (n in columns)]
    seen.passing = list(dict.fromkeys([*seen.passing, *odd]))
    seen.columns = {name: trace for name, trace in seen.columns.items() if name in columns}
    for name, trace in seen.columns.items():
        trace.types.append("" if columns[name].void else columns[name].type)
        trace.stored_whole = bool(columns[name].native) and columns[name].type == "integer"
    return {name: columns[name] for name in seen.columns}


@cache
def _spelled(name: str, reserved: frozenset[str]) -> str:
    """Without quotes where both parsers take it for a column."""
    if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and name.lower() not in reserved:
        try:
            if all(name in parse(f"{a} + 1 > abs({b})", "condition").needs for a, b in _uses(name)):
                return name
        except ValueError:
            pass
    return quote(name)


def _uses(name: str) -> list[tuple[str, str]]:
    return [(name, "1"), ("1", name)]


def _figures(trace: Trace, column: Column, for_bands: bool) -> dict[str, str]:
    value, kind = quote(trace.name), trace.types[-1]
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
        if trace.shape.regex is None or not trace.figures:
            figures["padded"] = f"count_if(NOT {matches(value, TRIMMED)})"
        for name in FORMATS:
            if all(own.get(name) == 0 or not own["count"] for own in trace.figures):
                figures[name] = f"count_if(NOT {has_format(as_expr(value), name)})"
    if kind == "text" or keys.is_named_as_id(trace.name):
        figures["distinct"] = DISTINCT.format(value)
    if for_bands and not trace.sensitive:
        statistics = OF_NUMBERS if kind in NUMERIC else OF_TEXT if kind == "text" else {}
        figures |= {name: sql.format(value) for name, sql in statistics.items()}
    return figures


def _measured(measurer: Measurer, aggregates: Iterable[str]) -> dict[str, Any]:
    """None for what has no finite value, such as a spread that overflows."""
    requests = {sql: (Aggregate(sql), Scope()) for sql in aggregates}
    measurer.measure(requests.values())
    found = {}
    for sql, request in requests.items():
        result = measurer.results.found[request]
        if isinstance(result, QueryError) and re.fullmatch(r'count\(".*"\)', sql):
            raise result
        value = None if isinstance(result, QueryError) else result[()]
        found[sql] = None if isinstance(value, float) and not math.isfinite(value) else value
    return found


def _list_values(trace: Trace, engine: DuckEngine, table: str) -> None:
    figures, kind = trace.figures[-1], trace.types[-1]
    if trace.sensitive or kind not in ("", "text", "integer", "boolean"):
        trace.values = None
    if trace.values is None or (figures.get("distinct") or 0) > MOST_VALUES:
        trace.values = None
        return
    value = quote(trace.name)
    select = f"SELECT CAST({value} AS VARCHAR), count(*) FROM {table} WHERE {value} IS NOT NULL"
    found = engine.fetch(f"{select} GROUP BY {value} LIMIT {MOST_VALUES + 1}").rows
    trace.values.append(Counter(dict(found)))
    if len(set().union(*trace.values)) > MOST_VALUES:
        trace.values = None


def _fit_shape(trace: Trace, engine: DuckEngine, table: str) -> None:
    """Only the values that do not match yet are fetched, and each round widens the pattern."""
    value = quote(trace.name)
    while not trace.shape.is_prose:
        regex = trace.shape.regex
        misfit = f"NOT {matches(value, regex)}" if regex else f"{value} IS NOT NULL"
        found = engine.fetch(f"SELECT {value} FROM {table} WHERE {misfit} LIMIT 500").rows
        if not found:
            return
        trace.shape.widen(text for (text,) in found)
    if "padded" not in trace.figures[-1]:
        padded = f"SELECT count_if(NOT {matches(value, TRIMMED)}) FROM {table}"
        trace.figures[-1]["padded"] = engine.fetch(padded).rows[0][0]
