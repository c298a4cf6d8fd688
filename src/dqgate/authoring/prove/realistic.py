"""Faults that pipelines really have. They are chosen from the data, whatever the suite checks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

from dqgate.authoring.prove.copies import Fault
from dqgate.authoring.prove.harness import Bench
from dqgate.authoring.prove.solving import shifted
from dqgate.authoring.prove.targeted import moved
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.reports.phrases import HIDDEN
from dqgate.sql import literal
from dqgate.wording import clipped

MOST_PER_KIND = 10
MOST_CATEGORIES = 20
SOME = 0.1


class Realistic(NamedTuple):
    kind: str
    columns: tuple[Column, ...]
    fault: Fault


@dataclass(frozen=True)
class Traits:
    """Of a column in the sample."""

    present: int
    distinct: int
    low: Any
    high: Any


def traits_of(bench: Bench) -> dict[str, Traits]:
    found = {}
    for name, column in bench.columns.items():
        sql = column.sql
        ends = f"min({sql}), max({sql})" if column.type in NUMERIC else "NULL, NULL"
        found[name] = Traits(*bench.one(f"count({sql}), count(DISTINCT {sql}), {ends}"))
    return found


def realistic_faults(bench: Bench, traits: dict[str, Traits]) -> list[Realistic]:
    kinds: dict[str, list[Realistic]] = {}
    for one in _all(bench, traits):
        kinds.setdefault(one.kind, []).append(one)
    chosen = []
    for faults in kinds.values():
        real = [one for one in faults if _changes_something(one.fault, bench)]
        places = Random(bench.seed).sample(range(len(real)), min(len(real), MOST_PER_KIND))
        chosen += [real[place] for place in sorted(places)]
    return chosen


def _changes_something(fault: Fault, bench: Bench) -> bool:
    """A suite cannot be blamed for missing a fault that left the data as it was."""
    if not fault.values:
        return True
    copy, (name, new) = bench.sample, next(iter(fault.values.items()))
    differs = f"TRY_CAST({new} AS {copy.types[name]}) IS DISTINCT FROM {bench.columns[name].sql}"
    return bool(bench.one("count(*)", rest=f"WHERE {copy.chosen(fault.share)} AND {differs}")[0])


def _all(bench: Bench, traits: dict[str, Traits]) -> Iterator[Realistic]:
    filled = [column for name, column in bench.columns.items() if traits[name].present]
    numbers = [column for column in filled if column.type in NUMERIC]
    texts = [column for column in filled if column.type == "text"]
    dates = [column for column in filled if column.type in TEMPORAL]

    def in_some(kind: str, column: Column, what: str, sql: str) -> Realistic:
        fault = Fault(f"{column.name} {what} in 10% of the rows", {column.name: sql}, SOME)
        return Realistic(kind, (column,), fault)

    for column in filled:
        yield in_some("nulls", column, "missing", "NULL")
    yield Realistic("duplicates", (), Fault("10% of the rows twice", share=SOME, repeats=1))
    for column in numbers:
        fault = Fault(f"{column.name} times 100", {column.name: f"{column.sql}::DOUBLE * 100"})
        yield Realistic("unit change", (column,), fault)
    for one, other in (pair for alike in (numbers, texts, dates) for pair in pairwise(alike)):
        values = {one.name: other.sql, other.name: one.sql}
        fault = Fault(f"{one.name} and {other.name} swapped", values)
        yield Realistic("swapped columns", (one, other), fault)
    for column in texts:
        sql = column.sql
        flipped = f"CASE WHEN {sql} = upper({sql}) THEN lower({sql}) ELSE upper({sql}) END"
        yield in_some("changed case", column, "in another case", flipped)
        yield in_some("padding", column, "with a trailing space", f"{sql} || ' '")
        yield in_some("garbled text", column, "garbled", f"'\ufffd' || {sql}[2:]")
    if bench.whole.rows > 1:
        yield Realistic("lost rows", (), Fault("half of the rows lost", lost=0.5))
    yield from _lost_segments(bench, texts, traits)
    for column in dates:
        yield Realistic("stale date", (column,), moved(column, -364))
        future = literal(shifted(bench.today, 364))
        yield in_some("future date", column, "a year ahead", future)
    for column in filled:
        if traits[column.name].distinct > 1 and column.type != "other":
            [value] = bench.one(f"CAST(max({column.sql}) AS VARCHAR)")
            fault = Fault(f"one {column.name} in every row", {column.name: literal(value)})
            yield Realistic("constant column", (column,), fault)
    for column in bench.columns.values() if len(bench.whole.types) > 1 else ():
        fault = Fault(f"{column.name} dropped", dropped=(column.name,))
        yield Realistic("dropped column", (column,), fault)


def _lost_segments(
    bench: Bench, texts: list[Column], traits: dict[str, Traits]
) -> Iterator[Realistic]:
    """One category goes or, where there are many values, the last quarter of them."""
    split = [column for column in texts if traits[column.name].distinct > 1]
    few = [column for column in split if traits[column.name].distinct <= MOST_CATEGORIES]
    for column in few or split[:1]:
        [values] = bench.one(
            f"list_sort(list(DISTINCT {column.sql}) FILTER ({column.sql} NOTNULL))"
        )
        value = Random(bench.seed).choice(values) if few else values[len(values) * 3 // 4]
        sign = "=" if few else ">="
        shown = HIDDEN if column.sensitive else repr(clipped(value, 24))
        fault = Fault(f"the rows with {column.name} {sign} {shown} lost")
        kept = f"({column.sql} {sign} {literal(value)}) IS NOT TRUE"
        yield Realistic("lost segment", (column,), replace(fault, kept=kept))
