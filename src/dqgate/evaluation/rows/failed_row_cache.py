"""Copies the bad rows of a batch aside in one scan, so that samples and causes need no more."""

import logging
from collections.abc import Iterable

from dqgate import expr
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
_MOST_ROWS_PER_RULE = 2_000
_MOST_RULES = 100


class FailedRowCache:
    """Holds the rows that break the rules with few violations.

    `also_read` is what will be asked of any bad row, beside the columns of its own check.
    """

    def __init__(
        self, measurer: Measurer, checks: Iterable[BoundCheck], also_read: Iterable[Expr]
    ) -> None:
        self._whole = measurer.executor
        self._cached = measurer.executor
        self._requests: set[Request] = set()
        rare = [
            (rule, check)
            for check in checks
            for rule in check.measures.values()
            if isinstance(rule, Rows) and _is_rare(rule, check, measurer)
        ][:_MOST_RULES]
        requests: set[Request] = {(rule, check.scope) for rule, check in rare}
        if len(requests) < 2 or measurer.results.rows() > LARGE_BATCH:
            return
        sources = (rows_that_break(rule, check.scope.where)[0] for rule, check in rare)
        is_bad = expr.any_of(source.where for source in sources)
        shown = every_view(column for _, check in rare for column in _columns_shown(check))
        try:
            self._cached = self._whole.cached(is_bad, [*also_read, *shown])
            self._requests = requests
        except QueryError:
            log.debug("the bad rows could not be cached, so each sample scans the batch")

    def executor_for(self, request: Request) -> Executor:
        """Returns an executor on the smallest table that has every row that breaks the rule."""
        return self._cached if request in self._requests else self._whole


def _is_rare(rule: Rows, check: BoundCheck, measurer: Measurer) -> bool:
    # A rule with helper columns needs the good rows too, and groups on disk are slow to sum.
    if rule.helpers or not isinstance(measurer.results.found.get((rule, check.scope)), dict):
        return False
    return 0 < measurer.results.violations((rule, check.scope)) <= _MOST_ROWS_PER_RULE


def _columns_shown(check: BoundCheck) -> list[Column]:
    # `valid_values` names no column. Each of its measures has the name of one.
    own = (column for column in check.context.batch.layout if column.name in check.measures)
    return [*check.columns, *check.scope.by, *own]
