"""Traces each check's violations to rows of the batch, and verifies that none is missed."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dqgate import expr
from dqgate.checks.base import HistoryCheck
from dqgate.checks.measures import Query, Repeats, Rows, ViolationMeasure
from dqgate.engines.execution.printing import from_clause, listed
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.query_rows import QueryRows, count_rows
from dqgate.evaluation.judging.results import Judgement
from dqgate.expr import FALSE, TRUE, Expr
from dqgate.plan.scans import QueryScan, RowSource, rows_that_break
from dqgate.plan.scope import Scope


@dataclass
class Trace:
    """Where one check's violations are."""

    check: str
    rows: list[str] = field(default_factory=list)  # Each is what follows SELECT for some of them.
    measures: list[str] = field(default_factory=list)  # the name of the measure behind each of them
    complete: bool = True  # whether no violation can be left among the other rows
    # The rules that show what a row was compared with, by their entry in `rows`.
    comparing: dict[str, Rows] = field(default_factory=dict)


class Tracer:
    """Writes the SQL that selects a check's bad rows from `table`, a view of the batch.

    For the kinds of measure in `verify`, further queries hold the trace against the check's counts.
    """

    def __init__(self, evaluation: Evaluation, table: str, verify: tuple[type, ...]) -> None:
        assert evaluation.measurer
        self._evaluation = evaluation
        self._measurer = evaluation.measurer
        self._table = table
        self._verify = verify
        self._repeated: dict[tuple[Repeats, Scope], Expr] = {}

    def traces(self) -> list[Trace]:
        """Returns a trace for each check that failed or tolerated a row."""
        reported = {result.name for result in self._evaluation.report.checks}
        traces = []
        for check, judgement in self._evaluation.judgements.items():
            # A guard that passed is not in the report.
            if check.name in reported and judgement.result.outcome in ("passed", "failed"):
                trace = self.trace(check, judgement)
                if trace.rows or not judgement.result.passed or not trace.complete:
                    traces.append(trace)
        return traces

    def trace(self, check: BoundCheck, judgement: Judgement, waived: Expr = FALSE) -> Trace:
        """Returns a check's trace, without the violations that lie only in `waived` rows."""
        trace = Trace(check.name)
        broken = list(self._broken_measures(check))
        # A plugin may count its violations with an aggregate, which points at no row.
        reported = judgement.result.details.get("violations", 0)
        if judgement.fails_without_rows or reported > sum(count for _, _, count in broken):
            params = check.spec.params
            trace.complete = (
                isinstance(params, HistoryCheck) or params.type_traits.judges_whole_batch
            )
        for name, measure, violations in broken:
            if isinstance(measure, Query) and not measure.of_batch:
                continue
            rows = self._bad_rows(measure, check.scope, self._table, waived)
            if rows is None:
                trace.complete = False
                continue
            trace.rows.append(rows)
            trace.measures.append(name)
            if isinstance(measure, Rows) and measure.counterparts:
                trace.comparing[rows] = measure
            is_verified = isinstance(measure, self._verify)
            if is_verified and not self._adds_up(measure, check.scope, violations):
                trace.complete = False
        return trace

    def _broken_measures(self, check: BoundCheck) -> Iterator[tuple[str, ViolationMeasure, int]]:
        """Yields the measures that found violations, each with its name and how many."""
        for name, measure in check.measures.items():
            if isinstance(measure, ViolationMeasure):
                violations = self._measurer.results.violations((measure, check.scope))
                if violations:
                    yield name, measure, violations

    def _bad_rows(
        self, measure: ViolationMeasure, scope: Scope, table: str, waived: Expr = FALSE
    ) -> str | None:
        """Returns what follows SELECT for the rows that break a measure, if it can tell."""
        is_outside = TRUE if waived == FALSE else expr.not_(expr.is_true(waived))
        if isinstance(measure, Rows):
            return from_clause(table, *rows_that_break(measure, scope.where, only=is_outside))
        if isinstance(measure, Repeats):
            rows = self._rows_by_key(measure, scope, table, "count(*)")
            keyword, shared = "AND", _key_of(measure, scope)
        else:
            returned = self._query_rows(measure, scope)
            if not returned.can_match():
                return None
            rows = returned.matching_rows(table)
            keyword, shared = "QUALIFY", listed(returned.shared_values)
        if is_outside == TRUE:
            return rows
        # These rows are at fault together, so they are waived only if all of them are.
        return f"{rows} {keyword} bool_or({is_outside}) OVER (PARTITION BY {shared})"

    def _adds_up(self, measure: ViolationMeasure, scope: Scope, violations: int) -> bool:
        """Returns whether the rows that are selected stand for all of a measure's violations."""
        batch = self._measurer.table.name
        if isinstance(measure, Query):
            return self._query_rows(measure, scope).are_all_traced()
        if isinstance(measure, Rows):
            rows = self._bad_rows(measure, scope, batch)
        else:  # The first row of a repeated key is exported, but is no violation.
            rows = self._rows_by_key(measure, scope, batch, "row_number()")
        return count_rows(self._measurer.engine, f"SELECT 1 AS one {rows}") == violations

    def _query_rows(self, query: Query, scope: Scope) -> QueryRows:
        scan = QueryScan(query.sql, scope.where)
        return QueryRows(scan, self._measurer.engine, self._measurer.table)

    def _rows_by_key(self, repeats: Repeats, scope: Scope, table: str, window_function: str) -> str:
        """Returns what follows SELECT for the rows where a function over their key is above 1."""
        where = expr.all_of([scope.where, expr.all_readable(repeats.key)])
        if (repeats, scope) not in self._repeated:
            self._repeated[repeats, scope] = self._may_repeat(repeats, scope, where)
        rows = from_clause(table, RowSource(expr.all_of([where, self._repeated[repeats, scope]])))
        return f"{rows} QUALIFY {window_function} OVER (PARTITION BY {_key_of(repeats, scope)}) > 1"

    def _may_repeat(self, repeats: Repeats, scope: Scope, where: Expr) -> Expr:
        """Returns a condition that is true of each row whose key repeats, and of few others.

        A window over all rows would hold them all in memory.
        """
        engine = self._measurer.engine
        if not engine.capabilities.has_scratch_tables:
            return TRUE
        buckets = engine.buckets(repeats.key)
        parts = listed([*scope.keys, *buckets.group_by])
        rows = from_clause(self._measurer.table.name, RowSource(where))
        with_repeats = engine.scratch_table(
            f"SELECT hash({parts}) {rows} GROUP BY {parts} HAVING count(*) > {buckets.distinct}"
        )
        return expr.as_expr(f"hash({parts}) IN (FROM {with_repeats})")


def _key_of(repeats: Repeats, scope: Scope) -> str:
    return listed([*scope.keys, *map(expr.value, repeats.key)])
