"""Divides measures among as few scans as the engine allows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from dqgate import expr
from dqgate.capabilities import Capabilities, PerValue
from dqgate.checks.measures import Aggregate, Query, Ranges, Repeats, Rows, TopValues, Values
from dqgate.columns import Column
from dqgate.expr import FALSE, TRUE, Expr, Name, RawSql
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
    merging_function,
)
from dqgate.plan.scope import Scope
from dqgate.plan.steps import Answer, Request, RuleAnswer, Step, Total, ValueAnswer


class PlannerRule(Enum):
    """The planner's optimisations. Each can be left out, and none changes a result."""

    SHARE_SCANS = auto()  # Measures on the same rows and groups are taken in one scan.
    DERIVE_COUNTS = auto()  # Constants are folded, and counts that follow from others dropped.
    JUDGE_PER_VALUE = auto()  # A costly rule on a column with few values is judged once per value.
    SHARE_KEY_SCAN = auto()  # The measures on the whole batch are taken in the scan of a key.
    COUNT_LISTED_VALUES = auto()  # Distinct values that are listed anyway are not counted apart.


ALL_RULES = frozenset(PlannerRule)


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

    @property
    def known_values(self) -> dict[Expr, Expr]:
        """The columns that have the same value in every row, each with that value."""
        return {expr.is_unreadable(column): FALSE for column in self.finite}


def plan_scans(
    requests: Iterable[Request], facts: Facts, rules: frozenset[PlannerRule] = ALL_RULES
) -> list[Step]:
    """Returns steps that answer each request. Scans of keys come last, as they take the longest."""
    planner = _Planner(facts, rules)
    shared: dict[Hashable, list[Request]] = defaultdict(list)
    requests = list(requests)
    counts = _counts_of_listed_values(requests) if PlannerRule.COUNT_LISTED_VALUES in rules else {}
    alone = []
    for request in requests:
        if request in counts.values():
            continue
        if isinstance(request[0], Rows | Aggregate):
            shared[planner.sharing_key(request)].append(request)
        else:
            alone.append(request)

    on_whole_batch = shared.get((RowSource(), ()), [])
    key = _key_to_share(alone, facts.capabilities)
    can_share = PlannerRule.SHARE_KEY_SCAN in rules
    if key and can_share and (joining := planner.joining(key, on_whole_batch)):
        alone.remove(key)
        if len(joining) == len(on_whole_batch):
            on_whole_batch.append(key)
        else:
            on_whole_batch[:] = [request for request in on_whole_batch if request not in joining]
            shared[key] = [*joining, key]

    steps: list[Step] = []
    for together in shared.values():
        steps += map(planner.aggregate_step, planner.split_by_width(together))
    for request in sorted(alone, key=lambda request: isinstance(request[0], Repeats)):
        answers: dict[Request, Answer] = {request: ValueAnswer(0)}
        if isinstance(request[0], Query):  # Each row of a query is a violation.
            answers[request] = RuleAnswer(violations=Total(plus=(0,)), evaluated=Total())
        if request in counts:
            answers[counts[request]] = ValueAnswer(1)
        steps.append(Step(planner.scan_of_its_own(request), answers))
    return steps


def key_scan(request: Request, facts: Facts) -> KeyScan:
    """Returns the scan that counts the repeats of a key."""
    repeats, scope = request
    assert isinstance(repeats, Repeats)
    readable = simplified(expr.all_readable(repeats.key), facts.known_values)
    where = expr.all_of([scope.where, readable])
    # Two more columns let a reader tell the copies of a key apart.
    others = [column for column in facts.columns if column not in repeats.key][:2]
    return KeyScan(Scope(where, scope.by), repeats.key, (*repeats.key, *scope.by, *others))


def columns_worth_a_look(requests: Sequence[Request], capabilities: Capabilities) -> list[Expr]:
    """Returns the columns for which the planner needs to know whether they have few values."""
    # A scan that is grouped by a key cannot be grouped by other columns too.
    if capabilities.per_value is PerValue.NEVER or _key_to_share(requests, capabilities):
        return []
    return [column for column in map(_per_value_column, requests) if column is not None]


def _counts_of_listed_values(requests: Sequence[Request]) -> dict[Request, Request]:
    """Returns each request for distinct values whose number is asked for too, with that request."""
    pairs: dict[Request, Request] = {}
    for request in requests:
        measure, scope = request
        if isinstance(measure, Values):
            value = expr.as_expr(measure.sql)
            count = Aggregate(expr.aggregate("count", value, type="integer", distinct=True))
            if (count, scope) in requests:
                pairs[request] = (count, scope)
    return pairs


def _key_to_share(requests: Iterable[Request], capabilities: Capabilities) -> Request | None:
    """Returns the first request for a key in whose scan other measures could be taken."""
    if not capabilities.shares_scan_with_key:
        return None
    keys = (one for one in requests if isinstance(one[0], Repeats) and one[1] == Scope())
    return next(keys, None)


def _per_value_column(request: Request) -> Expr | None:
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
    def __init__(self, facts: Facts, rules: frozenset[PlannerRule]) -> None:
        self._facts = facts
        self._capabilities = facts.capabilities
        self._rules = rules
        self._known = facts.known_values

    def sharing_key(self, request: Request) -> Hashable:
        """Returns what the row rules and aggregates of one scan have in common."""
        measure, scope = request
        if PlannerRule.SHARE_SCANS not in self._rules:
            return request
        if isinstance(measure, Aggregate):
            can_share = self._capabilities.shares_distinct_aggregates
            if has_distinct(expr.as_expr(measure.sql)) and not can_share:
                return request
        column = self._few_valued_column(request)
        if column is not None and self._capabilities.per_value is PerValue.OWN_SCAN:
            return column
        return _source_of(request), scope.by

    def joining(self, key: Request, requests: list[Request]) -> list[Request]:
        """Returns those of the measures that are to be taken in the scan of the key."""
        if self._capabilities.stores_columns_apart:
            assert isinstance(key[0], Repeats)
            columns = [expr.value(column) for column in key[0].key]
            requests = [request for request in requests if _per_value_column(request) in columns]
        fits = len(requests) < self._capabilities.max_measures_per_scan
        return list(requests) if fits and all(map(self._adds_up_over_parts, requests)) else []

    def split_by_width(self, requests: list[Request]) -> list[list[Request]]:
        """Splits more measures than one scan can take into scans of neighbouring columns."""
        most = self._capabilities.max_measures_per_scan
        if len(requests) <= most:
            return [requests]
        places = {
            name.lower(): place
            for place, column in enumerate(self._facts.columns)
            for name in (column.sql, column.text, column.day, column.written, column.unreadable)
        }

        def first_column(request: Request) -> int:
            names = [name.lower() for name in columns_read([_expression_of(request)]) or ()]
            return min((places[name] for name in names if name in places), default=0)

        ordered = sorted(requests, key=first_column)
        return [ordered[start : start + most] for start in range(0, len(ordered), most)]

    def aggregate_step(self, requests: list[Request]) -> Step:
        """Returns one scan for measures that have the same `sharing_key`, and perhaps a key."""
        source = _source_of(requests[0])
        _, first_scope = requests[0]
        outputs = Outputs(self._known, PlannerRule.DERIVE_COUNTS in self._rules)
        keys = [measure for measure, _ in requests if isinstance(measure, Repeats)]
        key_columns = [expr.value(column) for repeats in keys for column in repeats.key]
        adds_up = not keys and all(map(self._adds_up_over_parts, requests))
        per_value: dict[Expr, None] = {}
        answers: dict[Request, Answer] = {}
        for request in requests:
            measure, scope = request
            if isinstance(measure, Repeats):
                answers[request] = outputs.add_key(key_scan(request, self._facts))
                continue
            expression = _expression_of(request)
            column = self._few_valued_column(request) if adds_up else None
            if isinstance(measure, Aggregate):
                answers[request] = outputs.add_aggregate(expression)
            elif _per_value_column(request) in key_columns:
                answers[request] = outputs.add_rule_per_value(expression)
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
            case Repeats():
                return key_scan(request, self._facts)
            case Values(sql=value, most=most):
                return DistinctScan(scope, expr.as_expr(value), most)
            case Ranges(sql=value):
                return RangesScan(scope, expr.as_expr(value))
            case TopValues(sql=value, patterns=patterns):
                return TopValuesScan(scope, expr.as_expr(value), patterns)
            case Query(sql=select):
                return QueryScan(select, scope.where)
        raise TypeError(f"{type(measure).__name__} is not a kind of measure")

    def _few_valued_column(self, request: Request) -> Expr | None:
        if PlannerRule.JUDGE_PER_VALUE not in self._rules or not self._facts.few_valued:
            return None
        column = _per_value_column(request)
        return column if column in self._facts.few_valued else None

    def _adds_up_over_parts(self, request: Request) -> bool:
        """Returns whether the measure can be taken on parts of the table, and then combined."""
        if isinstance(request[0], Rows) or request in self._facts.proofs:
            return True
        return merging_function(_expression_of(request)) is not None


def _source_of(request: Request) -> RowSource:
    """Returns the rows that a scan must read for a row rule or an aggregate."""
    measure, scope = request
    if not isinstance(measure, Rows):
        return RowSource(scope.where)
    return RowSource.of_rule(measure, scope.where) if measure.helpers else RowSource()


def _expression_of(request: Request) -> Expr:
    measure, _ = request
    if isinstance(measure, Aggregate):
        return expr.as_expr(measure.sql)
    assert isinstance(measure, Rows)
    rule = expr.as_expr(measure.holds)
    if isinstance(rule, RawSql) and _per_value_column(request) is not None:
        return replace(rule, reads=frozenset([str(measure.only)]))
    return rule
