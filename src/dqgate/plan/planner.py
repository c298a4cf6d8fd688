"""Divides measures among as few scans as the engine allows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from dqgate import expr
from dqgate.capabilities import Capabilities, PerValue
from dqgate.checks.measures import Aggregate, Query, Ranges, Repeats, Rows, TopValues, Values
from dqgate.columns import Column
from dqgate.expr import FALSE, TRUE, Expr, Name
from dqgate.expr.inspect import columns_read, has_distinct, walk
from dqgate.expr.nodes import Call, In
from dqgate.expr.simplify import simplified
from dqgate.plan.counting import Outputs
from dqgate.plan.scans import (
    AggregateScan,
    DistinctScan,
    KeyScan,
    QueryScan,
    RangesScan,
    RowSource,
    Scan,
    TopValuesScan,
)
from dqgate.plan.scope import Scope
from dqgate.plan.steps import Answer, Request, Step, ValueAnswer


class Rule(Enum):
    """The planner's optimisations. Each can be left out, and none changes a result."""

    SHARE_SCANS = auto()  # Measures on the same rows and groups are taken in one scan.
    DERIVE_COUNTS = auto()  # Constants are folded, and counts that follow from others dropped.
    JUDGE_PER_VALUE = auto()  # A costly rule on a column with few values is judged once per value.


ALL_RULES = frozenset(Rule)


@dataclass(frozen=True)
class Facts:
    """What the planner knows of the table."""

    columns: Sequence[Column]  # in the source's order
    capabilities: Capabilities
    few_valued: frozenset[Expr] = frozenset()  # columns whose values repeat much
    # Columns that are taken to have no NaN and no infinity, and so no unreadable value.
    finite: tuple[Column, ...] = ()
    # Aggregates that are true of a table if they are true of each of its parts.
    proofs: frozenset[Request] = frozenset()


def plan_scans(
    requests: Iterable[Request], facts: Facts, rules: frozenset[Rule] = ALL_RULES
) -> list[Step]:
    """Returns steps that answer each request. Scans of keys come last, as they take the longest."""
    planner = _Planner(facts, rules)
    shared: dict[Hashable, list[Request]] = defaultdict(list)
    steps = []
    for request in requests:
        if isinstance(request[0], Rows | Aggregate):
            shared[planner.sharing_key(request)].append(request)
        else:
            steps.append(Step(planner.scan_of_its_own(request), {request: ValueAnswer()}))
    aggregating = [
        planner.aggregate_step(part)
        for together in shared.values()
        for part in planner.split_by_width(together)
    ]
    return aggregating + sorted(steps, key=lambda step: isinstance(step.scan, KeyScan))


def per_value_column(request: Request) -> Expr | None:
    """Returns the column by whose values alone a costly rule can be judged, if there is one."""
    rule, scope = request
    if not isinstance(rule, Rows) or rule.helpers or scope != Scope():
        return None
    if rule.only is not None:  # A plugin's SQL is not looked into, so the plugin names the column.
        return Name(rule.only, "other")
    condition = expr.as_expr(rule.holds)
    if len(columns_read([condition]) or ()) != 1:
        return None
    nodes = list(walk(condition))
    if not any(isinstance(node, Call | In) for node in nodes):
        return None
    return next((node for node in nodes if isinstance(node, Name) and node.type == "text"), None)


class _Planner:
    def __init__(self, facts: Facts, rules: frozenset[Rule]) -> None:
        self._facts = facts
        self._capabilities = facts.capabilities
        self._rules = rules
        self._known = {expr.is_unreadable(column): FALSE for column in facts.finite}

    def sharing_key(self, request: Request) -> Hashable:
        """Returns what the row rules and aggregates of one scan have in common."""
        measure, scope = request
        if Rule.SHARE_SCANS not in self._rules:
            return request
        if isinstance(measure, Aggregate):
            can_share = self._capabilities.shares_distinct_aggregates
            if has_distinct(expr.as_expr(measure.sql)) and not can_share:
                return request
        column = self._few_valued_column(request)
        if column is not None and self._capabilities.per_value is PerValue.OWN_SCAN:
            return column
        return _source_of(request), scope.by

    def split_by_width(self, requests: list[Request]) -> list[list[Request]]:
        """Splits more measures than one scan can take into scans of neighbouring columns."""
        most = self._capabilities.max_measures_per_scan
        if len(requests) <= most:
            return [requests]
        places = {
            name: place
            for place, column in enumerate(self._facts.columns)
            for name in (column.sql, column.text, column.day, column.written, column.unreadable)
        }

        def first_column(request: Request) -> int:
            names = columns_read([_expression_of(request)]) or ()
            return min((places.get(name, 0) for name in names), default=0)

        ordered = sorted(requests, key=first_column)
        return [ordered[start : start + most] for start in range(0, len(ordered), most)]

    def aggregate_step(self, requests: list[Request]) -> Step:
        """Returns one scan for row rules and aggregates that have the same `sharing_key`."""
        source = _source_of(requests[0])
        _, first_scope = requests[0]
        outputs = Outputs(self._known, Rule.DERIVE_COUNTS in self._rules)
        adds_up = all(map(self._adds_up_over_parts, requests))
        per_value: dict[Expr, None] = {}
        answers: dict[Request, Answer] = {}
        for request in requests:
            measure, scope = request
            expression = _expression_of(request)
            column = self._few_valued_column(request) if adds_up else None
            if isinstance(measure, Aggregate):
                answers[request] = outputs.add_aggregate(expression)
            elif column is not None:
                per_value[column] = None
                answers[request] = outputs.add_rule_per_value(expression)
            else:
                # Where the scan reads every row, the rule applies its own `where`.
                where = scope.where if source.where == TRUE else TRUE
                answers[request] = outputs.add_rule(expression, where)
        scan = AggregateScan(
            source, first_scope.by, outputs.outputs, outputs.computed, tuple(per_value)
        )
        return Step(scan, answers)

    def scan_of_its_own(self, request: Request) -> Scan:
        measure, scope = request
        match measure:
            case Repeats(key=key):
                readable = simplified(expr.all_readable(key), self._known)
                where = expr.all_of([scope.where, readable])
                # Two more columns let a reader tell the copies of a key apart.
                others = [column for column in self._facts.columns if column not in key][:2]
                return KeyScan(Scope(where, scope.by), key, (*key, *scope.by, *others))
            case Values(sql=value, most=most):
                return DistinctScan(scope, expr.as_expr(value), most)
            case Ranges(sql=value):
                return RangesScan(scope, expr.as_expr(value))
            case TopValues(sql=value):
                return TopValuesScan(scope, expr.as_expr(value))
            case Query(sql=select):
                return QueryScan(select, scope.where)
        raise TypeError(f"{type(measure).__name__} is not a kind of measure")

    def _few_valued_column(self, request: Request) -> Expr | None:
        if Rule.JUDGE_PER_VALUE not in self._rules or not self._facts.few_valued:
            return None
        column = per_value_column(request)
        return column if column in self._facts.few_valued else None

    def _adds_up_over_parts(self, request: Request) -> bool:
        """Returns whether the measure can be taken on parts of the table, and then combined."""
        return isinstance(request[0], Rows) or request in self._facts.proofs


def _source_of(request: Request) -> RowSource:
    """Returns the rows that a scan must read for a row rule or an aggregate."""
    measure, scope = request
    if not isinstance(measure, Rows):
        return RowSource(scope.where)
    return RowSource.of_rule(measure, scope.where) if measure.helpers else RowSource()


def _expression_of(request: Request) -> Expr:
    measure, _ = request
    assert isinstance(measure, Rows | Aggregate)
    return expr.as_expr(measure.holds if isinstance(measure, Rows) else measure.sql)
