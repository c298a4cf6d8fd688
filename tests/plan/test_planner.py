"""The scans that the planner makes. No test here has an engine."""

from dataclasses import replace

from dqgate import expr
from dqgate.capabilities import Capabilities, PerValue
from dqgate.checks import Aggregate, Column, Counts, Repeats, Rows
from dqgate.checks.measures import EVERY_ROW
from dqgate.plan.planner import Facts, columns_worth_a_look, plan_scans
from dqgate.plan.scans import AggregateScan, KeyScan
from dqgate.plan.scope import Scope


def column(name, kind, unreadable="FALSE"):
    return Column(name, kind, name, name, name, unreadable, f"{name}_written")


SYMBOL, VENUE = column("symbol", "text"), column("venue", "text")
CLOSE = column("close", "number", unreadable="close_unreadable")
FACTS = Facts([SYMBOL, VENUE, CLOSE], Capabilities())
SERVER = replace(FACTS, capabilities=Capabilities(shares_scan_with_key=True))

POSITIVE = Rows(expr.compare(expr.value(CLOSE), ">", 0))
PRESENT = Rows(expr.any_of([expr.is_not_null(expr.value(CLOSE)), expr.is_unreadable(CLOSE)]))
READABLE = Rows(expr.all_readable([CLOSE]))
CAPITALS = Rows(expr.matches(expr.text(VENUE), "[A-Z]+"))
KEY = Repeats((SYMBOL,))


def on_the_batch(*measures):
    return [(measure, Scope()) for measure in measures]


def test_three_rules_on_a_finite_column_take_three_counts():
    requests = on_the_batch(EVERY_ROW, READABLE, PRESENT, POSITIVE)
    [step] = plan_scans(requests, replace(FACTS, finite=(CLOSE,)))
    assert len(step.scan.outputs) == 3
    rows, missing, not_positive = 10, 2, 3
    found = [step.answers[request].read((rows, missing, not_positive)) for request in requests]
    assert found == [Counts(0, 10), Counts(0, 10), Counts(2, 10), Counts(3, 8)]


def test_a_scan_reads_only_the_columns_of_its_measures():
    [step] = plan_scans(on_the_batch(PRESENT), FACTS)
    assert step.scan.columns == {"close", "close_unreadable"}
    [step] = plan_scans(on_the_batch(Rows("close > 0")), FACTS)
    assert step.scan.columns is None


def test_rules_with_a_where_share_a_scan_and_rules_with_a_by_do_not():
    in_scope = Scope(expr.same(expr.value(VENUE), "X"))
    requests = [(POSITIVE, Scope()), (POSITIVE, in_scope), (POSITIVE, Scope(by=(VENUE,)))]
    steps = plan_scans(requests, FACTS)
    assert [list(step.answers) for step in steps] == [requests[:2], requests[2:]]


def test_a_wide_suite_is_split_into_scans_of_neighbouring_columns():
    narrow = replace(FACTS, capabilities=Capabilities(max_measures_per_scan=2))
    on_venue = Rows(expr.is_not_null(expr.value(VENUE)))
    steps = plan_scans(on_the_batch(POSITIVE, CAPITALS, READABLE, on_venue), narrow)
    assert [step.scan.columns - {"_dq_rule0"} for step in steps] == [
        {"venue"},
        {"close", "close_unreadable"},
    ]


def test_distinct_aggregates_get_their_own_scans_where_the_engine_asks():
    distinct = (
        expr.aggregate("count", expr.value(c), type="integer", distinct=True)
        for c in (SYMBOL, VENUE)
    )
    requests = on_the_batch(*map(Aggregate, distinct))
    apart = replace(FACTS, capabilities=Capabilities(shares_distinct_aggregates=False))
    assert (len(plan_scans(requests, FACTS)), len(plan_scans(requests, apart))) == (1, 2)


def test_a_pattern_on_a_column_with_few_values_is_judged_per_value():
    capabilities = Capabilities(per_value=PerValue.OWN_SCAN)
    requests = on_the_batch(POSITIVE, CAPITALS)
    assert columns_worth_a_look(requests, capabilities) == [expr.text(VENUE)]
    facts = Facts(FACTS.columns, capabilities, few_valued=frozenset([expr.text(VENUE)]))
    assert [step.scan.per_value for step in plan_scans(requests, facts)] == [
        (),
        (expr.text(VENUE),),
    ]


def test_a_plugin_names_the_one_column_that_its_rule_reads():
    facts = replace(FACTS, few_valued=frozenset([expr.text(VENUE)]))
    [step] = plan_scans(on_the_batch(Rows("venue = upper(venue)", only="venue")), facts)
    assert (step.scan.per_value, step.scan.columns) == ((expr.text(VENUE),), {"venue"})


def test_rules_join_the_scan_of_a_key_unless_an_aggregate_does_not_add_up():
    def kinds(*measures, facts=SERVER):
        return [type(step.scan) for step in plan_scans(on_the_batch(KEY, *measures), facts)]

    newest = Aggregate(expr.aggregate("max", expr.value(CLOSE), type="number"))
    assert kinds(POSITIVE, newest) == [AggregateScan]
    assert kinds(POSITIVE, Aggregate("median(close)")) == [AggregateScan, KeyScan]
    assert kinds(POSITIVE, facts=FACTS) == [AggregateScan, KeyScan]
