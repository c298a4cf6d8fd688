"""The rules that might catch each kind of realistic fault."""

import math
import re
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from duckdb import tokenize

from dqgate.authoring.prove.harness import Harness
from dqgate.authoring.prove.realistic import MOST_CATEGORIES, ColumnStats, RealisticFault
from dqgate.columns import NUMERIC, TEMPORAL, Column

Rule = dict[str, Any]
_MOST_KEY_COLUMNS = 8


def _rule(name: str, kind: str, **params: Any) -> Rule:
    return {"name": name, "type": kind, "params": params}


def _sql(column: Column) -> str:
    """Returns a column's name in SQL, without quotes where that is safe."""
    plain = re.fullmatch(r"[A-Za-z_]\w*", column.name, re.ASCII)
    usual = column.name.lower() in ("close", "open", "date", "value", "name", "year")
    is_word = plain and (usual or tokenize(column.name)[0][1].name == "identifier")
    return column.name if is_word else column.sql


def candidate_rules(
    one: RealisticFault, harness: Harness, stats: dict[str, ColumnStats]
) -> Iterator[Rule]:
    """Yields the rules that could catch a fault, with those that would last longest first."""
    if one.kind == "duplicates":
        yield from (_rule("no_duplicates", "unique_key", key=key) for key in _keys(harness))
    if one.kind == "swapped columns" and one.columns[0].type != "text":
        for low, high in (one.columns, one.columns[::-1]):
            name = f"{low.name}_at_most_{high.name}"
            yield _rule(name, "condition", sql=f"{_sql(low)} <= {_sql(high)}")
    for column in one.columns:
        yield from _of_column(one.kind, column, harness, stats[column.name])
    if one.kind == "lost rows":
        yield _rule("enough_rows", "row_count", min=math.ceil(harness.whole.rows * 0.7))
    if one.kind in ("duplicates", "lost segment"):
        yield _rule("steady_volume", "volume_change", max_daily="5%")


def _of_column(kind: str, column: Column, harness: Harness, stats: ColumnStats) -> Iterator[Rule]:
    name = column.name
    sql = _sql(column)
    few = stats.distinct <= min(MOST_CATEGORIES, stats.present / 3)
    if kind == "nulls":
        present = _rule(f"{name}_present", "not_null", column=name)
        yield present
        missing = 100 - 100 * stats.present / harness.sample.rows
        yield present | {"tolerance": f"{min(math.ceil(missing + (100 - missing) / 30), 99)}%"}
    elif kind == "dropped column":
        yield _rule(f"{name}_required", "schema_required_columns", required=[name])
    elif kind == "constant column" and column.type in NUMERIC:
        yield _rule(f"{name}_varies", "metric", sql=f"max({sql}) - min({sql})", above=0)
    elif kind == "constant column":
        yield _rule(f"{name}_varies", "metric", sql=f"count(DISTINCT {sql})", min=2)
    elif kind == "lost segment":
        least = stats.distinct if few else math.ceil(stats.distinct * 0.9)
        yield _rule(f"{name}_covered", "metric", sql=f"count(DISTINCT {sql})", min=least)
        yield _rule(f"{name}_coverage", "coverage_drop", column=name, max_drop="0%")
    elif kind == "future date":
        yield _rule(f"{name}_not_in_future", "not_in_future", column=name)
    elif kind == "stale date" and harness.job.as_of:
        current = _rule(f"{name}_current", "partition_matches", column=name, rows="newest")
        yield current
        for lag in (5, 45, 200):
            yield current | {"params": current["params"] | {"max_lag": lag}}
    elif kind == "stale date":
        for age in ("7d", "45d", "300d"):
            yield _rule(f"{name}_fresh", "freshness", column=name, max_age=age)
    elif column.type == "text":
        yield from _of_text(kind, column, harness, few)
    elif kind == "swapped columns" and harness.whole is not harness.sample:
        return  # each rule below would cost two scans of all the rows
    elif column.type not in TEMPORAL:
        yield from _of_number(column, harness)


def _of_text(kind: str, column: Column, harness: Harness, few: bool) -> Iterator[Rule]:
    name = column.name
    sql = _sql(column)
    if few and not column.sensitive:
        [values] = harness.fetch_one(f"list_sort(list_distinct(list({column.sql})))")
        yield _rule(f"{name}_known", "allowed_values", column=name, values=values)
    if kind == "padding":
        yield _rule(f"{name}_trimmed", "condition", sql=f"{sql} = trim({sql})")
    if kind == "garbled text":
        yield _rule(f"{name}_decoded", "pattern", column=name, regex=r"[^\x{FFFD}]*")
    for case in ("upper", "lower"):
        yield _rule(f"{name}_{case}_case", "condition", sql=f"{sql} = {case}({sql})")
    yield _rule(f"{name}_mixed_case", "condition", sql=f"{sql} <> upper({sql})")
    if not column.sensitive:
        low, high = harness.fetch_one(f"min(length({column.sql})), max(length({column.sql}))")
        yield _rule(f"{name}_length", "condition", sql=f"length({sql}) BETWEEN {low} AND {high}")


def _of_number(column: Column, harness: Harness) -> Iterator[Rule]:
    name = column.name
    if not column.sensitive:  # its bounds would tell of its values
        [size] = harness.fetch_one(f"avg(abs({column.sql}::DOUBLE))")
        for room in (5, 1.5) if size and math.isfinite(size * 5) else ():
            low, high = (f"{bound:.2g}" for bound in (size / room, size * room))
            bounds = {"min": _number(low), "max": _number(high)}
            yield _rule(f"{name}_scale", "metric", sql=f"avg(abs({_sql(column)}))", **bounds)
    if harness.whole is harness.sample:  # on large data it would take most of the time
        yield _rule(f"{name}_steady", "distribution_drift", column=name)


def _number(text: str) -> float:
    return int(float(text)) if float(text).is_integer() and float(text) < 1e15 else float(text)


def _keys(harness: Harness) -> Iterator[list[str]]:
    """Yields the shortest keys of the sample, and then all the columns."""
    labels = [c for c in harness.columns.values() if c.type not in ("number", "other", "boolean")]
    labels = sorted(labels, key=lambda column: column.type == "integer")[:_MOST_KEY_COLUMNS]
    keys = [key for size in (1, 2, 3) for key in combinations(labels, size)]
    # An integer is often distinct by chance, so a key that ends in one counts as longer.
    keys.sort(key=lambda key: len(key) + (2 if key[-1].type == "integer" else 0))
    counts = [f"count(DISTINCT row({', '.join(c.sql for c in key)}))" for key in keys]
    distinct = harness.fetch_one(", ".join(counts)) if keys else ()
    unique = [
        key for key, count in zip(keys, distinct, strict=True) if count == harness.sample.rows
    ]
    yield from ([column.name for column in key] for key in unique[:3])
    yield list(harness.columns)
