"""Finds the rows without which a batch's CRITICAL checks would pass, and where they lie."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass

from dqgate.checks.measures import Query
from dqgate.checks.params import exceeds
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.row_set import NUMBERED, ROW, number_rows
from dqgate.evaluation.export.tracing import Trace, Tracer
from dqgate.expr import Expr
from dqgate.sources.base import Source
from dqgate.sources.inference.definition import FILE
from dqgate.sources.remainder.model import FileRows, NotSeparable
from dqgate.sql import INTERNAL
from dqgate.storage.location import Location
from dqgate.wording import counted, some

HELD = f"{INTERNAL}held"  # the table of the held rows' numbers


@dataclass(frozen=True)
class HeldRows:
    numbers: list[int]  # in the batch, from 1 and in order
    by_file: dict[Location, FileRows]


def find_held_rows(
    evaluation: Evaluation, data: Source, checks: Mapping[str, Expr], limit: int | str
) -> HeldRows:
    """Returns the bad rows of these checks. Raises `NotSeparable` with why they cannot be held.

    With each check's name comes the condition that is true of the rows that waivers cover.
    """
    assert evaluation.measurer
    local = evaluation.local
    number_rows(evaluation)
    traces = _traces(evaluation, checks)
    selects = [f"(SELECT {ROW} {rows})" for trace in traces for rows in trace.rows]
    local.execute(f"CREATE TABLE {HELD} AS SELECT DISTINCT * FROM ({' UNION ALL '.join(selects)})")
    [(count,)] = local.fetch(f"SELECT count(*) FROM {HELD}").rows
    total = evaluation.measurer.results.rows()
    if count == total:
        raise NotSeparable("every row is bad")
    if exceeds(count, total, limit):
        bad = f"{counted(count, 'row')} of {total:,} {'is' if count == 1 else 'are'} bad"
        raise NotSeparable(f"{bad}, and hold_rows allows {limit}")
    numbers = [number for (number,) in local.fetch(f"FROM {HELD} ORDER BY 1").rows]
    return HeldRows(numbers, _by_file(evaluation, data, numbers))


def _traces(evaluation: Evaluation, checks: Mapping[str, Expr]) -> list[Trace]:
    # The other rows are checked again as a whole, which is all the proof that a row rule needs.
    tracer = Tracer(evaluation, NUMBERED, verify=(Query,))
    traces = []
    without_rows = []
    for check, judgement in evaluation.judgements.items():
        if check.name not in checks:
            continue
        trace = tracer.trace(check, judgement, waived=checks[check.name])
        traces.append(trace)
        if judgement.fails_without_rows or not (trace.rows and trace.complete):
            without_rows.append(check.name)
    if without_rows:
        raise NotSeparable(f"the failure of {some(without_rows)} cannot be traced to rows")
    return traces


def _by_file(evaluation: Evaluation, data: Source, numbers: list[int]) -> dict[Location, FileRows]:
    """Returns the rows of each file that has any. A file's rows are numbered one after another."""
    assert evaluation.measurer
    if len(data.files) == 1:
        total = evaluation.measurer.results.rows()
        spans = [(str(data.files[0]), 1, total, total)]
    else:
        spans = evaluation.local.fetch(
            f"SELECT {FILE}, min({ROW}), max({ROW}), count(*) FROM {NUMBERED} GROUP BY 1"
        ).rows
    files = {str(file): file for file in data.files}
    found = {}
    for name, first, last, count in spans:
        if name not in files or last - first + 1 != count:
            raise NotSeparable("the rows cannot be traced to their files")
        own = numbers[bisect_left(numbers, first) : bisect_left(numbers, last + 1)]
        found[files[name]] = FileRows(count, frozenset(number - first for number in own))
    return found
