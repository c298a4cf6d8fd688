"""Each planner rule and executor strategy gives the report that the plain way gives."""

from contextlib import ExitStack
from dataclasses import replace
from datetime import date, timedelta
from unittest.mock import patch

import pyarrow as pa
import pytest

import dqgate
from databases import on
from dqgate.engines.duckdb import executor as duckdb_executor
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.execution.sql_executor import SqlExecutor
from dqgate.evaluation.judging.judge import Judge
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.rows import failed_row_cache
from dqgate.plan.planner import ALL_RULES, PlannerRule
from support import counts, rule, suite

ROWS = range(60)
SYMBOLS = ["AA", "BB", "cc", None, " "]
CHECKS = suite(
    rule("unique_key", key=["symbol", "day"]),
    rule("not_null", column="close"),
    rule("range", column="close", min=0, max=50),
    rule("range", "in_scope", {"where": "venue = 'X'"}, column="close", min=0),
    rule("range", "by_venue", {"by": "venue"}, column="close", max=55),
    rule("pattern", column="symbol", regex="[A-Z]+"),
    rule("allowed_values", column="venue", values=["X"]),
    rule("condition", sql="close < 58"),
    rule("partition_matches", column="day", rows="newest"),
    rule("coverage_drop", column="symbol"),
    causes=False,
)


def table(odd_close=5.0, odd_day="2026-01-03"):
    """Returns 60 rows. Each symbol has each of 6 days twice, but for the two odd values."""
    days = [str(date(2026, 1, 1) + timedelta(n // 10)) for n in ROWS]
    closes = [None if n % 20 == 1 else n - 3.0 for n in ROWS]
    days[25], closes[8] = odd_day, odd_close
    return {
        "symbol": [SYMBOLS[n % 5] for n in ROWS],
        "day": days,
        "venue": ["XY"[n % 3 == 0] for n in ROWS],
        "close": closes,
    }


def plain_way():
    """Returns patches that switch each optimisation off, by name."""
    executor = duckdb_executor.DuckDbExecutor
    return {
        "assume finite": patch.object(Measurer, "_try_assuming_finite", lambda *_: None),
        "column pruning": patch.object(executor, "_pruned", lambda _, select, *__, **___: select),
        "hash pre-filter": patch.object(executor, "_prefiltered", lambda *_: None),
        "row cache": patch.object(failed_row_cache, "LARGE_BATCH", 0),
    }


def run(data, rules=frozenset(), strategies=(), **keywords):
    """Returns the results and the queries of a check with only these optimisations."""
    queries = []

    def text_columns(_, asked):
        return frozenset(one for one in asked if one.type == "text")

    with ExitStack() as stack:
        stack.enter_context(patch.object(Measurer, "rules", rules))
        stack.enter_context(patch.object(SqlExecutor, "few_valued", text_columns))
        stack.enter_context(patch.object(duckdb_executor, "PREFILTER_FROM_ROWS", 0))
        for name, switch_off in plain_way().items():
            if name not in strategies:
                stack.enter_context(switch_off)
        keywords |= {"baseline": pa.table(table() | {"symbol": list(map(str, ROWS))})}
        report = dqgate.check(data, CHECKS, as_of="2026-01-06", explain=queries.append, **keywords)
    return report, queries


def without_samples(report):
    """A database may give its rows in another order when a query changes."""
    return [
        replace(check, details={**check.details, "samples": len(check.details.get("samples", ()))})
        for check in report.checks
    ]


@pytest.fixture
def frame():
    return pa.table(table())


def test_the_plain_way_gives_the_counts_that_the_table_was_built_for(frame):
    report, _ = run(frame)
    assert counts(report["unique_key"]) == (60 - 4 * 6, 60)  # A blank symbol is a missing one.
    assert counts(report["not_null"]) == (3, 60)
    assert counts(report["range"]) == (2 + 6, 57)
    assert counts(report["pattern"]) == (12, 36)
    assert counts(report["allowed_values"]) == (20, 60)
    assert report["coverage_drop"].details["value"] == 3


@pytest.mark.parametrize("one", list(PlannerRule), ids=lambda one: one.name)
def test_a_planner_rule_changes_the_queries_and_not_the_report(frame, one, monkeypatch):
    capabilities = replace(
        DuckEngine.capabilities, shares_scan_with_key=one is PlannerRule.SHARE_KEY_SCAN
    )
    monkeypatch.setattr(DuckEngine, "capabilities", capabilities)
    plain, _ = run(frame)
    with_it, queries = run(frame, ALL_RULES)
    without_it, other_queries = run(frame, ALL_RULES - {one})
    assert with_it.checks == without_it.checks == plain.checks
    assert queries != other_queries


@pytest.mark.parametrize("strategy", plain_way())
def test_an_executor_strategy_changes_the_queries_and_not_the_report(frame, strategy):
    # The assumption of finite values is part of the table's definition, which pruning prints.
    needed = {"column pruning"} - {strategy}
    plain, plain_queries = run(frame, strategies=needed)
    report, queries = run(frame, strategies={strategy, *needed})
    assert report.checks == plain.checks
    assert queries != plain_queries


@pytest.mark.parametrize(
    ("odd", "where"),
    [
        ({}, None),
        ({"odd_close": float("inf"), "odd_day": "2026-02-30"}, "venue = 'X'"),
        ({}, "false"),
    ],
    ids=["readable", "unreadable", "empty"],
)
def test_all_of_them_together_on_each_engine(place, odd, where):
    data = place.put(table(**odd))
    plain, _ = run(data, frozenset([PlannerRule.SHARE_SCANS]), where=where)
    report, _ = run(data, ALL_RULES, plain_way(), where=where)
    assert without_samples(report) == without_samples(plain)


@pytest.mark.parametrize(
    "sql",
    [
        "user.length() >= 3",  # Without its column, `user` would be DuckDB's own function.
        "NOTE.upper() = 'OK'",
        "addr.geo.lat > 0",
        "data.to_json() NOT LIKE '%bad%'",
        "CAST(row(data.*) AS VARCHAR) NOT LIKE '%bad%'",
    ],
)
def test_pruning_keeps_each_column_that_sql_can_read(sql):
    places = [{"geo": {"lat": 1}}, {"geo": {"lat": -1}}]
    data = pa.table({"user": ["alice", "x"], "note": ["ok", "bad"], "addr": places})
    checks = suite(rule("condition", sql=sql))
    with plain_way()["column pruning"]:
        plain = dqgate.check(data, checks)
    assert dqgate.check(data, checks).checks == plain.checks
    assert not plain.passed


def test_judging_runs_no_query(frame, monkeypatch):
    """The `range` can evaluate no row, so it is judged again after more measures."""
    judgement, judged = Judge.judgement, []

    def without_an_engine(judge, check):
        judged.append(check.name)
        with patch.object(DuckEngine, "execute", side_effect=dqgate.RunError("a query was run")):
            return judgement(judge, check)

    monkeypatch.setattr(Judge, "judgement", without_an_engine)
    checks = suite(
        rule("not_null", column="close"),
        rule("range", options={"where": "close IS NULL"}, column="close", min=0),
        rule("volume_change"),
    )
    report = dqgate.check(frame, checks, baseline=frame)
    assert report["range"].message == "no row to evaluate; see not_null"
    assert (judged.count("range"), report["volume_change"].outcome) == (2, "passed")


@on("postgres", "spark")
@pytest.mark.parametrize("where", [None, "close > 1"])
def test_a_passing_table_with_native_types_is_scanned_at_most_twice(place, where):
    days = [date(2026, 1, 6)] * 3
    prices = {name: [1.0, 2.0, 3.0] for name in ("open", "high", "low", "close")}
    data = place.put({"symbol": ["A", "B", "C"], "date": days, "volume": [1, 2, 3], **prices})
    queries = []
    report = dqgate.check(data, "eod_prices", as_of=days[0], where=where, explain=queries.append)
    assert report.status == "PASS"
    assert 0 < len([query for query in queries if "LIMIT 0" not in query]) <= 2
