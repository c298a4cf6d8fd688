"""Collects the outputs of one aggregate scan, with as few counts as will answer its rules."""

from collections.abc import Mapping

from dqgate import expr
from dqgate.expr import FALSE, TRUE, Expr, Name
from dqgate.expr.inspect import cannot_fail, conditions_for_a_value
from dqgate.expr.nodes import AggregateCall
from dqgate.expr.simplify import simplified
from dqgate.plan.scans import Count, KeyScan, Output
from dqgate.plan.steps import RuleAnswer, Total, ValueAnswer
from dqgate.sql import INTERNAL


class Outputs:
    """The outputs of a scan that is being planned. An output that is asked for twice is shared.

    `known` gives the value of columns that are the same in every row.
    """

    def __init__(self, known: Mapping[Expr, Expr], derive_counts: bool) -> None:
        self._known = known
        self._derive_counts = derive_counts
        self._positions: dict[Output, int] = {Count(TRUE): 0}
        self._computed: dict[Expr, Name] = {}

    @property
    def outputs(self) -> tuple[Output, ...]:
        return tuple(self._positions)

    @property
    def computed(self) -> tuple[tuple[str, Expr], ...]:
        return tuple((name.sql, value) for value, name in self._computed.items())

    def add_aggregate(self, aggregate: Expr) -> ValueAnswer:
        match aggregate:
            case AggregateCall("count_if", (condition,)):
                return ValueAnswer(self._position(Count(condition)))
        return ValueAnswer(self._position(aggregate))

    def add_rule(self, rule: Expr, where: Expr) -> RuleAnswer:
        """Adds what it takes to count a rule's violations and evaluated rows within `where`."""
        if not self._derive_counts:
            return self._add_plainly(rule, where)
        rule = simplified(rule, self._known)
        conditions = conditions_for_a_value(rule)
        if conditions is None:
            return self._add_plainly(rule, where)
        # The rule need not be evaluated to tell where it is NULL, and rules on the same columns
        # share that count. Rare events are counted, as an engine does less work for other rows.
        passed_over = expr.any_of(expr.not_(one) for one in sorted(conditions, key=str))
        if not cannot_fail(where):
            where = self._computed_once(where)
        evaluated = self._count(TRUE, where) - self._count(passed_over, where)
        return RuleAnswer(self._count(expr.not_(rule), where), evaluated)

    def add_rule_per_value(self, rule: Expr) -> RuleAnswer:
        """Adds counts that read nothing but the rule's own column."""
        evaluated = self._count(TRUE) - self._count(expr.is_null(rule))
        return RuleAnswer(self._count(expr.not_(rule)), evaluated)

    def add_key(self, key: KeyScan) -> RuleAnswer:
        """Adds the rows that repeat a key, and the rows whose key is counted."""
        extra_rows = Total(plus=(self._position(key),))
        return RuleAnswer(extra_rows, self._count(TRUE, key.scope.where))

    def _add_plainly(self, rule: Expr, where: Expr) -> RuleAnswer:
        """Evaluates the rule once for each row, and counts where it has a value and is true."""
        outcome = self._computed_once(expr.only_if(where, rule))
        evaluated = self._count(TRUE) - self._count(expr.is_null(outcome))
        return RuleAnswer(evaluated - self._count(outcome), evaluated)

    def _count(self, condition: Expr, where: Expr = TRUE) -> Total:
        condition = simplified(condition, {})
        if condition == FALSE:
            return Total()
        return Total(plus=(self._position(Count(expr.only_if(where, condition))),))

    def _computed_once(self, value: Expr) -> Expr:
        name = Name(f"{INTERNAL}rule{len(self._computed)}", "other")
        return self._computed.setdefault(value, name)

    def _position(self, output: Output) -> int:
        return self._positions.setdefault(output, len(self._positions))
