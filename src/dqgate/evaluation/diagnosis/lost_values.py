"""What the values that `coverage_drop` misses have in common, if anything."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from math import comb
from typing import Any

from dqgate.checks.builtin.completeness import CoverageDrop
from dqgate.evaluation.diagnosis.root_cause import described, traits
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import Engines
from dqgate.evaluation.loading.tables import load
from dqgate.reports.phrases import value_text
from dqgate.statistics.concentration import CHANCE, LEAST_BAD, Segment, likeliest

Traits = Mapping[str, Mapping[str, Any]]  # by the trait's name, what each value has


def traits_in(check: CoverageDrop, job: Job, most: int) -> Traits:
    """The text that goes with each value of the column, where one text does."""
    job = replace(job, baseline=None)
    with Engines(job) as engines:
        tables = load(job, engines)
        column = tables.batch.columns[check.column]
        texts = [c for c in tables.batch.layout if c.type == "text" and c is not column]
        found = traits(texts, job)
        ends = [f"{end}({sql})" for sql in found.values() for end in ("min", "max")]
        rows = tables.engine.fetch(
            f"SELECT {', '.join([f'CAST({column.sql} AS VARCHAR)', *ends])}"
            f" FROM {tables.batch.name} GROUP BY 1 LIMIT {most}"
        ).rows
    return {
        name: {row[0]: row[2 * i + 1] for row in rows if row[2 * i + 1] == row[2 * i + 2]}
        for i, name in enumerate(found)
    }


def of_lost_values(
    column: str, before: Sequence[str], now: Collection[str], known: Traits, job: Job
) -> Any:
    gone = set(before) - set(now)
    endings = {name: f".{name.rpartition('.')[2]}" for name in before if "." in name}
    known = {**known, f"the ending of {column}": endings}

    def segments() -> Iterator[Segment]:
        for name, values in known.items():
            for value, count in Counter(values[v] for v in gone if v in values).most_common(1):
                size = sum(v in values and values[v] == value for v in before)
                yield Segment(name, value, count, size, len(gone), len(before))

    if best := likeliest(segments(), len(known)):
        return described(best, job, "that went ", "the baseline's")
    return _stretch(column, sorted(before), gone)


def _stretch(column: str, before: list[str], gone: set[str]) -> Any:
    """A load that was cut short, or missed a page, loses neighbours."""
    places = [index for index, name in enumerate(before) if name in gone]
    if len(places) < LEAST_BAD or places[-1] - places[0] >= len(places):
        return None
    ways = comb(len(before), min(len(gone), len(before) - len(gone), 50))  # at least so many
    if (len(before) - len(gone) + 1) / ways > CHANCE:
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
