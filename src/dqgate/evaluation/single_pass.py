"""Chooses the measures that the single-pass executor takes, and finds their first bad rows."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from dqgate import expr
from dqgate.checks.measures import Aggregate, Counts, Query, Repeats, Rows, TopValues
from dqgate.engines.base import QueryError
from dqgate.engines.execution.executor import Executor
from dqgate.engines.single_pass.executor import PlanAgain, SinglePassExecutor
from dqgate.expr import Expr
from dqgate.expr.inspect import columns_read
from dqgate.plan.planner import Facts, PlannerRule, key_scan, plan_scans
from dqgate.plan.scans import AggregateScan, rows_that_break
from dqgate.plan.scope import Scope
from dqgate.plan.steps import Request, RuleAnswer, Step

log = logging.getLogger(__name__)
# A wide table is read in several passes, each on its own columns, so that a block stays small.
_MOST_MEASURES = 40


class SinglePass:
    """Plans scans for the single-pass executor, and keeps the step behind each measure."""

    def __init__(self, executor: SinglePassExecutor, facts: Facts) -> None:
        self.executor = executor
        capabilities = replace(
            facts.capabilities,
            shares_scan_with_key=True,
            shares_distinct_aggregates=True,
            max_measures_per_scan=_MOST_MEASURES,
        )
        self.facts = Facts(facts.columns, capabilities)
        self._steps: dict[Request, Step] = {}

    def __contains__(self, request: Request) -> bool:
        return request in self._steps

    @property
    def has_measured(self) -> bool:
        return bool(self._steps)

    def measure(
        self,
        requests: Sequence[Request],
        rules: frozenset[PlannerRule],
        run: Callable[[Step], None],
    ) -> None:
        """Calls `run` with the steps for the requests that it takes, and leaves the others."""
        while True:
            try:
                for step in self._plan([one for one in requests if one not in self], rules):
                    run(step)
                    self._steps |= dict.fromkeys(step.answers, step)
            except PlanAgain:
                continue
            except QueryError:
                # The error is not logged, as it may quote data. The plain scans will report it.
                log.debug("DuckDB failed on a key that the single pass left to it")
            break
        self.executor.release_memory()

    def _plan(self, requests: Sequence[Request], rules: frozenset[PlannerRule]) -> list[Step]:
        taken = dict.fromkeys(filter(self._understands, requests))
        others = [request for request in requests if request not in taken]
        has_key = any(isinstance(measure, Repeats) for measure, _ in taken)
        if not has_key and self._positions_read(taken) <= self._positions_read(others):
            return []  # DuckDB decodes those columns anyway.
        return plan_scans(taken, self.facts, rules)

    def on_first_bad_rows(
        self, most_rows: Mapping[Request, int], values: Iterable[Expr]
    ) -> dict[Request, Executor]:
        """Returns an executor on a few rows, for each rule that has its first bad rows among them.

        `most_rows` says how many are wanted of each rule, and `values` what will be read of them.
        """
        located = {}
        for request, most in most_rows.items():
            rule, scope = request
            assert isinstance(rule, Rows)
            is_bad = rows_that_break(rule, scope.where)[0].where
            if rows := self._noted_rows(request) or self.executor.find_first_rows(is_bad, most):
                located[request] = rows[:most]
        few = self.executor.on_rows((row for rows in located.values() for row in rows), values)
        return dict.fromkeys(located, few) if few else {}

    def counts_in_file(self, request: Request, file: str) -> Counts | None:
        """Returns a rule's counts within one file of the batch, if the pass has noted them."""
        if not (found := self._scan_of_rule(request)):
            return None
        scan, answer = found
        counts = self.executor.counts_in_file(scan, file)
        return answer.read(counts) if counts else None

    def _noted_rows(self, request: Request) -> list[int] | None:
        if not (found := self._scan_of_rule(request)):
            return None
        scan, answer = found
        if answer.violations.minus or len(answer.violations.plus) != 1:
            return None  # No output counts just the violations.
        return self.executor.first_rows(scan, answer.violations.plus[0])

    def _scan_of_rule(self, request: Request) -> tuple[AggregateScan, RuleAnswer] | None:
        if not (step := self._steps.get(request)):
            return None
        scan, answer = step.scan, step.answers[request]
        if isinstance(scan, AggregateScan) and isinstance(answer, RuleAnswer):
            return scan, answer
        return None

    def _understands(self, request: Request) -> bool:
        measure, scope = request
        if isinstance(measure, Repeats):
            return self.executor.understands_key(key_scan(request, self.facts))
        if isinstance(measure, Aggregate) and scope == Scope():
            return self.executor.understands_aggregate(expr.as_expr(measure.sql))
        if isinstance(measure, TopValues) and scope == Scope():
            value = expr.as_expr(measure.sql)
            return self.executor.understands_top_values(value, measure.patterns)
        if not isinstance(measure, Rows) or measure.helpers or scope.by:
            return False
        return all(map(self.executor.understands, [expr.as_expr(measure.holds), scope.where]))

    def _positions_read(self, requests: Iterable[Request]) -> set[int]:
        """Returns the stored columns that these measures are known to read."""
        names: set[str] = set()
        for measure, scope in requests:
            read = [scope.where, *scope.keys]
            if isinstance(measure, Repeats):
                read += map(expr.value, measure.key)
            elif not isinstance(measure, Query):
                sql = measure.holds if isinstance(measure, Rows) else measure.sql
                read.append(expr.as_expr(sql))
            names |= columns_read(read) or set()
        return self.executor.positions_of(names)
