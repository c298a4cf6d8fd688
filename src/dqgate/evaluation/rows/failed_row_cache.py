"""Copies the bad rows of a batch aside at once, so that samples and causes need no scans."""

import logging
from collections.abc import Iterable

from dqgate import expr
from dqgate.blocks import ROWS_NOTED
from dqgate.checks.measures import Rows
from dqgate.columns import Column
from dqgate.engines.base import QueryError
from dqgate.engines.execution.executor import Executor
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.measuring import Measurer
from dqgate.expr import Expr
from dqgate.plan.scans import every_view, rows_that_break
from dqgate.plan.steps import Request

log = logging.getLogger(__name__)
# In a batch of more rows, scans that stop at their first few bad rows beat one whole scan.
LARGE_BATCH = 2_000_000
_MOST_BAD_ROWS = ROWS_NOTED  # The single pass knows the numbers of no more than these.
_MOST_BAD_ROWS_IF_LARGE = 10
_MOST_RULES = 100
_Rules = list[tuple[Rows, BoundCheck]]


class FailedRowCache:
    """Holds the first rows that break each rule, or all of them where a rule has few.

    `also_read` is what will be asked of any bad row, beside the columns of its own check.
    """

    def __init__(
        self, measurer: Measurer, checks: Iterable[BoundCheck], also_read: Iterable[Expr]
    ) -> None:
        self._measurer = measurer
        self._also_read = list(also_read)
        self._cached: dict[Request, Executor] = {}
        broken = [
            (rule, check)
            for check in checks
            for rule in check.measures.values()
            if isinstance(rule, Rows) and _count_bad_rows(rule, check, measurer)
        ]
        try:
            self._cache_first_rows(broken[:_MOST_RULES])
            others = [(rule, one) for rule, one in broken if (rule, one.scope) not in self._cached]
            rare = [pair for pair in others if _count_bad_rows(*pair, measurer) <= _MOST_BAD_ROWS]
            self._cache_all_rows(rare[:_MOST_RULES])
        except QueryError:
            log.debug("the bad rows could not be cached, so each sample scans the batch")

    def executor_for(self, request: Request) -> Executor:
        """Returns an executor on the smallest table that has the rule's `rows_to_read`."""
        return self._cached.get(request, self._measurer.executor)

    def _cache_first_rows(self, rules: _Rules) -> None:
        """Copies the first bad rows by their numbers, which the single pass has noted."""
        # With `by`, samples are from the failing groups, whose rows need not be the first.
        rules = [(rule, check) for rule, check in rules if not check.scope.by]
        if not (self._measurer.single_pass and rules):
            return
        requests: list[Request] = [(rule, check.scope) for rule, check in rules]
        results = self._measurer.results
        most_rows = {request: rows_to_read(results[request][()].evaluated) for request in requests}
        read = [_is_bad(rules), *self._read_of(rules)]
        self._cached |= self._measurer.single_pass.on_first_bad_rows(most_rows, read)

    def _cache_all_rows(self, rules: _Rules) -> None:
        requests: set[Request] = {(rule, check.scope) for rule, check in rules}
        if len(requests) > 1 and self._measurer.results.rows() <= LARGE_BATCH:
            executor = self._measurer.executor.cached(_is_bad(rules), self._read_of(rules))
            self._cached |= dict.fromkeys(requests, executor)

    def _read_of(self, rules: _Rules) -> list[Expr]:
        shown = every_view(column for _, check in rules for column in _columns_shown(check))
        return [*self._also_read, *shown]


def rows_to_read(evaluated: int) -> int:
    """Returns the most bad rows that samples and causes read of a rule that judged so many rows."""
    return _MOST_BAD_ROWS_IF_LARGE if evaluated > LARGE_BATCH else _MOST_BAD_ROWS


def _is_bad(rules: _Rules) -> Expr:
    return expr.any_of(rows_that_break(rule, check.scope.where)[0].where for rule, check in rules)


def _count_bad_rows(rule: Rows, check: BoundCheck, measurer: Measurer) -> int:
    """Returns a rule's violations, or 0 if its rows cannot be cached."""
    # A rule with helper columns needs the good rows too, and groups on disk are slow to sum.
    if rule.helpers or not isinstance(measurer.results.found.get((rule, check.scope)), dict):
        return 0
    return measurer.results.violations((rule, check.scope))


def _columns_shown(check: BoundCheck) -> list[Column]:
    # `valid_values` names no column. Each of its measures has the name of one.
    own = (column for column in check.context.batch.layout if column.name in check.measures)
    return [*check.columns, *check.scope.by, *own]
