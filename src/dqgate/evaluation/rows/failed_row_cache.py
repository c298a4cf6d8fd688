"""The bad rows of a batch's row rules, set aside in one scan for samples and causes."""

from collections.abc import Iterable
from contextlib import suppress

from dqgate.checks.measures import Rows
from dqgate.columns import Column
from dqgate.engines.base import QueryError
from dqgate.evaluation.measuring import Measurer, Request
from dqgate.evaluation.planning import Plan
from dqgate.evaluation.scanning import Scanner, Scope, views_of
from dqgate.sql import any_of, only_if

LARGE = 2_000_000  # rows, beyond which a look must end long before the scan does
_MOST_OF_A_RULE, _MOST_RULES = 2_000, 100


class Suspects:
    """`read` is the SQL that will be asked of any bad row, beside the columns of its check."""

    def __init__(
        self, measurer: Measurer, plans: Iterable[Plan], rows: int, read: Iterable[str]
    ) -> None:
        self._all = measurer
        self._few: Scanner | None = None
        rare = {
            (measure, plan.scope): plan
            for plan in plans
            for measure in plan.measures.values()
            if isinstance(measure, Rows) and self._is_rare((measure, plan.scope))
        }
        self._rules = dict(list(rare.items())[:_MOST_RULES])
        if len(rare) < 2 or rows > LARGE or not measurer.engine.capabilities.has_scratch_tables:
            return
        broken = (only_if(scope.where, f"NOT ({rule.holds})") for rule, scope in self._rules)
        shown = views_of(c for plan in self._rules.values() for c in _columns(plan))
        with suppress(QueryError):
            self._few = measurer.kept(any_of(broken), [*read, *shown])

    def _is_rare(self, request: tuple[Rows, Scope]) -> bool:
        found = self._all.found.get(request)
        if request[0].helpers or not isinstance(found, dict):
            return False
        return 0 < sum(counts.violations for counts in found.values()) <= _MOST_OF_A_RULE

    def holding(self, request: Request) -> Scanner:
        """The smallest table that has every row that breaks the rule."""
        return self._few if self._few and request in self._rules else self._all


def _columns(plan: Plan) -> list[Column]:
    """`valid_values` names no column: each of its measures is under the name of one."""
    own = (column for column in plan.context.batch.layout if column.name in plan.measures)
    return [*plan.columns, *plan.scope.by, *own]
