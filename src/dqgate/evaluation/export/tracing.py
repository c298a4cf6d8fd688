"""Finds the rows of the batch behind each check's violations, and verifies that none is missed."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dqgate.checks.base import HistoryCheck
from dqgate.checks.measures import Offences, Query, Repeats, Rows
from dqgate.columns import all_readable
from dqgate.engines.base import QueryError
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.planning import Plan
from dqgate.evaluation.scanning import Scope
from dqgate.sql import INTERNAL, all_of, only_if, quote, same

# These fail for the batch's size, age or columns, so no row is at fault.
_OF_THE_WHOLE_BATCH = ("not_empty", "row_count", "freshness", "no_gaps", "schema_required_columns")


@dataclass
class Trace:
    """Where one check's violations are."""

    check: str
    rows: list[str] = field(default_factory=list)  # each is what follows SELECT for some of them
    complete: bool = True  # whether no violation can be left among the other rows


def traces(evaluation: Evaluation, numbered: Measurer, verify: bool = False) -> Iterator[Trace]:
    """Yields a trace for each check that failed or tolerated a row.

    `numbered` is the batch as the rows are to be selected from it. `verify` takes further queries
    to hold each trace against the check's counts.
    """
    measurer = evaluation.measurer
    assert measurer
    results = {check.name: check for check in evaluation.report.checks}
    for plan in evaluation.plans:
        result = results.get(plan.spec.name)  # a guard that passed is not in the report
        if result is None or result.outcome not in ("passed", "failed"):
            continue
        broken = list(_broken_measures(plan, measurer))
        # A plugin may count its violations with an aggregate, which points at no row.
        uncounted = result.details.get("violations", 0) > sum(count for _, count in broken)
        trace = Trace(plan.spec.name)
        if plan.spec.name in evaluation.rowless or uncounted:
            is_history = isinstance(plan.spec.params, HistoryCheck)
            trace.complete = is_history or plan.spec.type in _OF_THE_WHOLE_BATCH
        for measure, violations in broken:
            if isinstance(measure, Query) and not measure.of_batch:
                continue
            rows = _offending_rows(measure, plan.scope, measurer, numbered)
            if rows:
                trace.rows.append(rows)
            if not rows or (verify and not _adds_up(measure, plan.scope, measurer, violations)):
                trace.complete = False
        if trace.rows or not result.passed or not trace.complete:
            yield trace


def _broken_measures(plan: Plan, measurer: Measurer) -> Iterator[tuple[Offences, int]]:
    """Yields the measures that found violations, with how many."""
    if plan.obstacle:
        return
    for measure in plan.measures.values():
        if isinstance(measure, Offences):
            violations = sum(counts.violations for counts in measurer[measure, plan.scope].values())
            if violations:
                yield measure, violations


def _offending_rows(
    measure: Offences, scope: Scope, measurer: Measurer, source: Measurer
) -> str | None:
    """Returns what follows SELECT for the rows of `source` that break a measure, if it can tell."""
    if isinstance(measure, Repeats):
        return f"{_keyed_rows(measure, scope, source)} > 1"
    if isinstance(measure, Query):
        returned = _ReturnedRows(measure, scope, measurer)
        return source.rows(all_of([scope.where, returned.match])) if returned.can_match() else None
    if measure.helpers:
        return f"{source.rows(scope.where, measure)} WHERE NOT ({measure.holds})"
    return source.rows(only_if(scope.where, f"NOT ({measure.holds})"))


def _keyed_rows(repeats: Repeats, scope: Scope, source: Measurer, window: str = "count(*)") -> str:
    """Returns FROM, WHERE and the start of a QUALIFY on a window over the rows of each key."""
    key = ", ".join([*scope.keys, *(column.sql for column in repeats.key)])
    rows = source.rows(all_of([scope.where, all_readable(repeats.key)]))
    return f"{rows} QUALIFY {window} OVER (PARTITION BY {key})"


def _adds_up(measure: Offences, scope: Scope, measurer: Measurer, violations: int) -> bool:
    """Returns whether the rows that are selected stand for all of a measure's violations."""
    if isinstance(measure, Query):
        return _ReturnedRows(measure, scope, measurer).are_all_traced()
    if isinstance(measure, Rows):
        rows = _offending_rows(measure, scope, measurer, measurer)
    else:  # the first row of a repeated key is exported, but is no violation
        rows = f"{_keyed_rows(measure, scope, measurer, 'row_number()')} > 1"
    return _count(measurer, f"SELECT 1 AS one {rows}") == violations


def _count(measurer: Measurer, select: str) -> int:
    return int(measurer.engine.fetch(f"SELECT count(*) FROM ({select}) AS counted").rows[0][0])


class _ReturnedRows:
    """A query's rows. They stand for those of the batch that agree in the columns of both."""

    def __init__(self, query: Query, scope: Scope, measurer: Measurer) -> None:
        self._query, self._scope, self._measurer = query, scope, measurer
        self._select = measurer.scoped_query(query, scope)
        self._names = names = measurer.engine.fetch(f"{self._select} LIMIT 0").columns
        returned = {quote(name).lower() for name in names}
        self.shared = [c for c in measurer.table.layout if c.sql.lower() in returned]
        self._agree = all_of(same(f"returned.{c.sql}", f"data.{c.sql}") for c in self.shared)

    @property
    def match(self) -> str:
        """SQL that is true of a row of `data` for which the query returns a row."""
        return f"EXISTS (SELECT 1 FROM ({self._select}) AS returned WHERE {self._agree})"

    def can_match(self) -> bool:
        """Returns whether the query shares a column with the batch, and of a type that compares."""
        if not self.shared:
            return False
        rows = self._measurer.rows(all_of([self._scope.where, self.match]))
        try:
            _count(self._measurer, f"SELECT 1 AS one {rows}")
        except QueryError:
            return False
        return True

    def are_all_traced(self) -> bool:
        """Returns whether each returned row has a row of the batch, and it is the right one."""
        measurer = self._measurer
        partner = f"SELECT 1 {measurer.rows(all_of([self._scope.where, self._agree]))}"
        unmatched = f"SELECT 1 FROM ({self._select}) AS returned WHERE NOT EXISTS ({partner})"
        if _count(measurer, unmatched):
            return False
        # A computed value can equal another row's by chance, and the bad row would then stay.
        if self._computes_a_shared_column():
            return False
        left = f"{INTERNAL}left"
        unmarked = all_of([self._scope.where, f"NOT {self.match}"])
        measurer.engine.define(left, f"SELECT {measurer.table.public} {measurer.rows(unmarked)}")
        again = f"WITH data AS (FROM {left}) SELECT * FROM ({self._query.sql}) AS bad"
        # Taking rows out can make new violations, as between neighbours. Only the old ones count.
        measurer.engine.define(first := f"{INTERNAL}first", self._select)
        old = f"EXISTS (SELECT 1 FROM {first} AS returned WHERE {self._agree})"
        return not _count(measurer, f"SELECT 1 FROM ({again}) AS data WHERE {old}")

    def _computes_a_shared_column(self) -> bool:
        """Returns whether the query gives the name of a shared column to a value of its own."""
        from dqgate.suite_sql.lineage import computed_outputs

        own = self._measurer.table.visible
        computed = computed_outputs(self._query.sql, own, self._names)
        return any(column.sql.lower() in map(quote, computed) for column in self.shared)
