"""Finds what the values that `coverage_drop` misses have in common, if anything."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import comb
from typing import Any

from dqgate.evaluation.diagnosis.segments import candidate_columns, describe_segment
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import Engines
from dqgate.evaluation.loading.tables import load
from dqgate.reports.phrases import value_text
from dqgate.statistics.concentration import CHANCE, LEAST_BAD, Segment, likeliest

# By the name of an attribute, such as the exchange, what each value of the column has for it.
Attributes = Mapping[str, Mapping[str, Any]]


def read_attributes(column_name: str, job: Job, most: int) -> Attributes:
    """Reads the job's data, and returns the text that always goes with each value of a column."""
    job = replace(job, baseline=None)
    with Engines(job) as engines:
        tables = load(job, engines)
        column = tables.batch.columns[column_name]
        texts = [c for c in tables.batch.layout if c.type == "text" and c is not column]
        candidates = candidate_columns(texts, job)
        chosen = [f"CAST({column.sql} AS VARCHAR)"]
        for candidate in candidates.values():
            chosen += [f"min({candidate})", f"max({candidate})"]
        select = f"SELECT {', '.join(chosen)} FROM {tables.batch.name} GROUP BY 1 LIMIT {most}"
        rows = tables.engine.fetch(select).rows
    attributes: dict[str, dict[str, Any]] = {name: {} for name in candidates}
    for value, *ends in rows:
        for name, lowest, highest in zip(candidates, ends[0::2], ends[1::2], strict=True):
            if lowest == highest:
                attributes[name][value] = lowest
    return attributes


def what_they_share(
    column: str, before: Sequence[str], now: Collection[str], attributes: Attributes, job: Job
) -> dict[str, Any] | None:
    """Describes what the values share that are in `before` and not in `now`."""
    gone = set(before) - set(now)
    endings = {name: f".{name.rpartition('.')[2]}" for name in before if "." in name}
    attributes = {**attributes, f"the ending of {column}": endings}
    segments = []
    for name, known in attributes.items():
        among_gone = Counter(known[value] for value in gone if value in known)
        for commonest, count in among_gone.most_common(1):
            size = sum(value in known and known[value] == commonest for value in before)
            segments.append(Segment(name, commonest, count, size, len(gone), len(before)))
    if best := likeliest(segments, len(attributes)):
        return describe_segment(best, job, "that went ", "the baseline's")
    return _as_neighbours(column, sorted(before), gone)


def _as_neighbours(column: str, before: list[str], gone: set[str]) -> dict[str, Any] | None:
    """Describes the lost values if they are neighbours, as when a load is cut short."""
    places = [index for index, name in enumerate(before) if name in gone]
    if len(places) < LEAST_BAD or places[-1] - places[0] >= len(places):
        return None
    # There are at least this many ways to lose as many values at random.
    ways = comb(len(before), min(len(gone), len(before) - len(gone), 50))
    ways_as_neighbours = len(before) - len(gone) + 1
    if ways_as_neighbours / ways > CHANCE:
        return None
    ends = [before[places[0]], before[places[-1]]]
    stretch = " to ".join(map(value_text, ends))
    return {
        "column": column,
        "value": ends,
        "violations": len(gone),
        "evaluated": len(gone),
        "message": f"all {len(gone):,} that went are neighbours in order, from {stretch}",
    }
