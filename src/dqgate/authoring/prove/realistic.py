"""Faults that pipelines really have. They are chosen from the data, whatever the suite checks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random
from typing import NamedTuple

from dqgate.authoring.prove.faults import Fault, shifted_dates
from dqgate.authoring.prove.harness import Harness
from dqgate.characters import quoted
from dqgate.checks.moments import shifted
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.reports.phrases import HIDDEN
from dqgate.sql import literal
from dqgate.wording import clipped

MOST_PER_KIND = 10
MOST_CATEGORIES = 20
_SOME = 0.1  # of the rows


class RealisticFault(NamedTuple):
    """A fault, with the kind and the columns under which the report lists it."""

    kind: str
    columns: tuple[Column, ...]
    fault: Fault


@dataclass(frozen=True)
class ColumnStats:
    """What a column holds in the sample."""

    present: int
    distinct: int


def column_stats(harness: Harness) -> dict[str, ColumnStats]:
    found = {}
    for name, column in harness.columns.items():
        counts = harness.fetch_one(f"count({column.sql}), count(DISTINCT {column.sql})")
        found[name] = ColumnStats(*counts)
    return found


def realistic_faults(harness: Harness, stats: dict[str, ColumnStats]) -> list[RealisticFault]:
    """Returns up to `MOST_PER_KIND` faults of each kind, drawn by the seed."""
    kinds: dict[str, list[RealisticFault]] = {}
    for one in _every_fault(harness, stats):
        kinds.setdefault(one.kind, []).append(one)
    chosen = []
    for faults in kinds.values():
        real = [one for one in faults if _changes_something(one.fault, harness)]
        places = Random(harness.seed).sample(range(len(real)), min(len(real), MOST_PER_KIND))
        chosen += [real[place] for place in sorted(places)]
    return chosen


def _changes_something(fault: Fault, harness: Harness) -> bool:
    """Returns whether a fault changes a value. A suite is not to blame for missing any other."""
    if not fault.values:
        return True
    copy = harness.sample
    name, new = next(iter(fault.values.items()))
    differs = f"TRY_CAST({new} AS {copy.types[name]}) IS DISTINCT FROM {harness.columns[name].sql}"
    [changed] = harness.fetch_one("count(*)", f"WHERE {copy.chosen(fault.share)} AND {differs}")
    return bool(changed)


def _every_fault(harness: Harness, stats: dict[str, ColumnStats]) -> Iterator[RealisticFault]:
    filled = [column for name, column in harness.columns.items() if stats[name].present]
    numbers = [column for column in filled if column.type in NUMERIC]
    texts = [column for column in filled if column.type_name == "text"]
    dates = [column for column in filled if column.type in TEMPORAL]

    def in_some(kind: str, column: Column, what: str, sql: str) -> RealisticFault:
        fault = Fault(f"{column.name} {what} in 10% of the rows", {column.name: sql}, _SOME)
        return RealisticFault(kind, (column,), fault)

    for column in filled:
        yield in_some("nulls", column, "missing", "NULL")
    yield RealisticFault("duplicates", (), Fault("10% of the rows twice", share=_SOME, repeats=1))
    for column in numbers:
        fault = Fault(f"{column.name} times 100", {column.name: f"{column.sql}::DOUBLE * 100"})
        yield RealisticFault("unit change", (column,), fault)
    for one, other in (pair for alike in (numbers, texts, dates) for pair in pairwise(alike)):
        values = {one.name: other.sql, other.name: one.sql}
        fault = Fault(f"{one.name} and {other.name} swapped", values)
        yield RealisticFault("swapped columns", (one, other), fault)
    for column in texts:
        sql = column.sql
        flipped = f"CASE WHEN {sql} = upper({sql}) THEN lower({sql}) ELSE upper({sql}) END"
        yield in_some("changed case", column, "in another case", flipped)
        yield in_some("padding", column, "with a trailing space", f"{sql} || ' '")
        yield in_some("garbled text", column, "garbled", f"'\ufffd' || {sql}[2:]")
    if harness.whole.rows > 1:
        yield RealisticFault("lost rows", (), Fault("half of the rows lost", lost=0.5))
    yield from _lost_segments(harness, texts, stats)
    for column in dates:
        yield RealisticFault("stale date", (column,), shifted_dates(column, -364))
        future = literal(shifted(harness.today, 364))
        yield in_some("future date", column, "a year ahead", future)
    for column in filled:
        if stats[column.name].distinct > 1 and column.type != "other" and not column.nested_type:
            [value] = harness.fetch_one(f"CAST(max({column.sql}) AS VARCHAR)")
            fault = Fault(f"one {column.name} in every row", {column.name: literal(value)})
            yield RealisticFault("constant column", (column,), fault)
    if len(harness.whole.types) > 1:
        for column in harness.columns.values():
            fault = Fault(f"{column.name} dropped", dropped=(column.name,))
            yield RealisticFault("dropped column", (column,), fault)


def _lost_segments(
    harness: Harness, texts: list[Column], stats: dict[str, ColumnStats]
) -> Iterator[RealisticFault]:
    """Yields faults that lose one category or, where there are many values, the last quarter."""
    split = [column for column in texts if stats[column.name].distinct > 1]
    few = [column for column in split if stats[column.name].distinct <= MOST_CATEGORIES]
    for column in few or split[:1]:
        [values] = harness.fetch_one(
            f"list_sort(list(DISTINCT {column.sql}) FILTER ({column.sql} NOTNULL))"
        )
        value = Random(harness.seed).choice(values) if few else values[len(values) * 3 // 4]
        sign = "=" if few else ">="
        shown = HIDDEN if column.sensitive else quoted(clipped(value, 24))
        fault = Fault(f"the rows with {column.name} {sign} {shown} lost")
        kept = f"({column.sql} {sign} {literal(value)}) IS NOT TRUE"
        yield RealisticFault("lost segment", (column,), replace(fault, kept=kept))
