"""Finds the segment of the batch in which a rule's bad rows gather, if there is one.

The first bad rows propose segments: the values that most of them share. Each proposed segment is
then counted exactly, and statistics tell whether it stands out.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dqgate import expr
from dqgate.checks.measures import Counts, Repeats, Rows
from dqgate.columns import Relation
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.diagnosis.segments import (
    FILE_OF_ROW,
    MOST_CANDIDATES,
    candidate_columns,
    describe_segment,
)
from dqgate.evaluation.job import Job
from dqgate.evaluation.measurements import Measurements
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.rows.failed_row_cache import LARGE_BATCH, FailedRowCache, rows_to_read
from dqgate.expr import Expr, Name, Window
from dqgate.plan.scans import RowScan, RowSource, rows_that_break
from dqgate.plan.scope import Scope
from dqgate.plan.steps import Request
from dqgate.sources.inference.value_formats import MISSING_TOKENS
from dqgate.sql import INTERNAL
from dqgate.statistics.concentration import LEAST_SHARE, Segment, could_stand_out, likeliest

_ROWS_READ = 2_000  # ordinary rows that show what is usual
_STEP = 127  # between the ordinary rows that are read, since neighbours are alike
_LEAST_SURPRISE = 7
Candidates = dict[str, Expr]
SegmentKey = tuple[str, Any]  # the name of a candidate column, and one of its values


def every_candidate(checks: Sequence[BoundCheck], batch: Relation, job: Job) -> list[Expr]:
    """Returns the candidate columns of any of these checks, each of which leaves out its own."""
    most_own = max((len(check.columns) for check in checks), default=0)
    return list(candidate_columns(batch.layout, job, MOST_CANDIDATES + most_own + 1).values())


@dataclass(frozen=True)
class Proposal:
    """Segments that may hold a rule's bad rows, each with the request that counts it."""

    requests: dict[SegmentKey, Request]
    counts: Counts  # of the whole batch
    candidates: int  # how many columns were looked at

    def likeliest(self, results: Measurements, job: Job) -> dict[str, Any] | None:
        """Describes the segment that stands out most, once the requests are measured."""
        segments = []
        for (name, value), request in self.requests.items():
            bad, size = results[request][()]
            if size:
                segments.append(Segment(name, value, bad, size, *self.counts))
        best = likeliest(segments, self.candidates)
        return describe_segment(best, job) if best else None


@dataclass
class SegmentSearch:
    """Proposes segments for the failed checks of one run."""

    measurer: Measurer
    cache: FailedRowCache
    job: Job
    _usual_values: dict[Expr, Counter[Any]] = field(default_factory=dict)

    def propose(self, check: BoundCheck) -> Proposal | None:
        """Returns the segments that the check's first bad rows suggest."""
        if check.scope.by:  # Its groups already say where the bad rows are.
            return None
        found = self._rule_and_candidates(check)
        if not found:
            return None
        rule, candidates = found
        self.measurer.measure([(rule, check.scope)])
        counts = self.measurer[rule, check.scope][()]
        if not candidates or not could_stand_out(*counts):
            return None
        requests: dict[SegmentKey, Request] = {}
        for name, value in self._shared_values(rule, check.scope, candidates, counts.evaluated):
            # That other values are missing from the same rows does not say where those rows are.
            if check.spec.params.type_traits.reports_missing_values and self._is_blank(value):
                continue
            in_segment = expr.only_if(expr.same(candidates[name], value), expr.as_expr(rule.holds))
            request = replace(rule, holds=in_segment, only=None), check.scope
            requests[name, value] = request
            if candidates[name] == FILE_OF_ROW:
                self.measurer.reuse_counts_of_file(value, (rule, check.scope), request)
        return Proposal(requests, counts, len(candidates))

    def _rule_and_candidates(self, check: BoundCheck) -> tuple[Rows, Candidates] | None:
        """Returns one row rule that stands for the check, and the columns to look at."""
        layout = self.measurer.table.layout
        results = self.measurer.results
        if check.spec.params.type_traits.reports_unreadable_values:
            broken = [
                column
                for column in layout
                if column.name in check.measures
                and results.violations((check.measures[column.name], check.scope))
            ]
            if len(broken) > 1:  # It counts values, and a row may have several bad ones.
                return None
            others = [column for column in layout if column not in broken]
            return Rows(expr.all_readable([broken[0]])), candidate_columns(others, self.job)
        main = check.row_measure
        if isinstance(main, Repeats) and results.rows(check.scope.where) <= LARGE_BATCH:
            # Copies of a key may differ in other columns, and nothing says which is the extra one.
            parts = main.key if len(main.key) > 1 else ()
            return _is_first_copy(main), candidate_columns(parts, self.job)
        if isinstance(main, Rows):
            # That a bad value is in the checked column is no news.
            own = check.columns
            others = [column for column in layout if column not in own]
            return main, candidate_columns(others, self.job)
        return None

    def _shared_values(
        self, rule: Rows, scope: Scope, candidates: Candidates, rows: int
    ) -> list[SegmentKey]:
        """Returns each candidate's commonest value in the first bad rows, if enough have it."""
        is_large = rows > LARGE_BATCH
        source, keep = rows_that_break(rule, scope.where)
        scan = RowScan(tuple(candidates.values()), source, rows_to_read(rows), keep)
        bad_rows = self.cache.executor_for((rule, scope)).fetch_rows(scan)
        shared = []
        for name, values in zip(candidates, zip(*bad_rows, strict=True), strict=False):
            [(value, count)] = Counter(values).most_common(1)
            if count < LEAST_SHARE * len(values):
                continue
            # In a large batch, this saves a whole scan for a value that good rows have too.
            if not (is_large and self._is_usual(candidates[name], value, count, len(values))):
                shared.append((name, value))
        return shared

    def _is_usual(self, column: Expr, value: Any, bad_with_value: int, bad_rows: int) -> bool:
        """Returns whether the batch's first rows have the value about as often as its bad rows."""
        if column not in self._usual_values:
            scan = RowScan((column,), RowSource(), _ROWS_READ * _STEP, step=_STEP)
            rows = self.measurer.executor.fetch_rows(scan)
            self._usual_values[column] = Counter(one for (one,) in rows)
        with_value = self._usual_values[column][value]
        # If all the first rows have it, the batch may just be sorted by that column.
        if not 0 < with_value < _ROWS_READ:
            return False
        segment = Segment("", value, bad_with_value, with_value, bad_rows, _ROWS_READ)
        return segment.surprise < _LEAST_SURPRISE

    def _is_blank(self, value: Any) -> bool:
        """Returns whether a value is missing. A column that no check reads keeps words for that."""
        text = "" if value is None else str(value).strip()
        return text.lower() in ("", *MISSING_TOKENS) or text in self.job.reading.read.missing


def _is_first_copy(repeats: Repeats) -> Rows:
    """Returns a row rule that each copy of a key but the first breaks."""
    number = Name(f"{INTERNAL}copy", "integer")
    key = tuple(map(expr.value, repeats.key))
    numbering = Window(expr.call("row_number", type="integer"), key, (FILE_OF_ROW,))
    is_first = expr.only_if(expr.all_readable(repeats.key), expr.compare(number, "=", 1))
    return Rows(is_first, helpers=((number.sql, numbering),))
