"""Tells whether another check already reports the rows that a check could not evaluate.

A check that can evaluate none of a group's rows fails, unless `not_null` or `valid_values` reports
each of those rows. That is rare, so the rules that decide it are measured only once it is needed.
"""

from collections.abc import Iterator, Sequence

from dqgate import expr
from dqgate.checks.measures import Rows
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.measurements import Measurements
from dqgate.expr import Expr
from dqgate.plan.scope import Group
from dqgate.plan.steps import Request


class Coverage:
    """Answers from the measurements. What it lacks for an answer, it lists in `unmeasured`."""

    def __init__(self, checks: Sequence[BoundCheck], results: Measurements) -> None:
        self._checks = checks
        self._results = results
        self._rules: dict[BoundCheck, tuple[Request, dict[Request, str]]] = {}
        # These checks must be judged again, once their requests are measured.
        self.unmeasured: dict[BoundCheck, list[Request]] = {}

    def covering_check(self, check: BoundCheck, group: Group) -> str | None:
        """Returns the name of a check that reports the group's rows, if all are reported."""
        if check not in self._rules:
            self._rules[check] = self._rules_for(check)
        is_reported, reporters = self._rules[check]
        requests = [is_reported, *reporters]
        if not all(request in self._results for request in requests):
            self.unmeasured[check] = requests
            return None
        if self._results[is_reported][group].violations:
            return None
        return next(
            name for request, name in reporters.items() if self._results[request][group].violations
        )

    def _rules_for(self, check: BoundCheck) -> tuple[Request, dict[Request, str]]:
        """Returns the rules to measure for a check.

        The first is broken by each row that no check reports. Each of the others comes with the
        name of a check, and is broken by the rows that this check reports.
        """
        conditions = []
        reporters: dict[Request, str] = {}
        for name, reports in self._reporting(check):
            conditions.append(reports)
            reporters[Rows(expr.not_(expr.is_true(reports))), check.scope] = name
        return (Rows(expr.is_true(expr.any_of(conditions))), check.scope), reporters

    def _reporting(self, check: BoundCheck) -> Iterator[tuple[str, Expr]]:
        """Yields each check that reports missing or unreadable values in a column of this one.

        With its name comes a condition that is true of the rows that it reports.
        """
        read = {column.name for column in check.columns}
        for other in self._checks:
            traits = other.spec.params.type_traits
            for name, rule in other.measures.items():
                if traits.reports_missing_values:
                    is_about_ours = any(column.name in read for column in other.columns)
                else:  # A check of unreadable values has one measure for each column.
                    is_about_ours = traits.reports_unreadable_values and name in read
                if is_about_ours and isinstance(rule, Rows):
                    broken = expr.not_(expr.as_expr(rule.holds))
                    yield other.name, expr.all_of([other.scope.where, broken])
