"""The conformance kit: every engine passes it, and a wrong dialect does not."""

import subprocess
import sys
from unittest.mock import patch

import pytest

from databases import ENGINES, everywhere, on
from dqgate.checks.builtin.guards import FIXED_GUARDS
from dqgate.checks.registry import BUILT_IN
from dqgate.conformance import TOPICS, Agreement, run_kit
from dqgate.engines.portable.dialect import Clause
from dqgate.engines.single_pass.executor import SinglePassExecutor
from dqgate.engines.sqlite.dialect import CLAUSES
from dqgate.engines.sqlite.functions import FUNCTIONS
from executors import in_one_pass
from support import THOROUGH

LONG_TOPIC = "tables of text"  # Each of its cases is a run of its own.
JSON_TOPIC = "JSON"  # `test_json_and_lists.py` runs it, and knows which engines may refuse it.


def results_of(place, topic):
    return list(run_kit(place.load, ENGINES[place.engine].cannot_store, [topic]))


def faults(place, topic):
    """Returns the results that are wrong or refused. DuckDB, the reference, may refuse nothing."""
    results = results_of(place, topic)
    assert results
    others = [result for result in results if result.agreement is not Agreement.SAME]
    return [result for result in others if place.engine == "duckdb" or not result.may_be_refused]


def cases_with(agreement, results):
    """Returns the cases with this agreement, except for the refusals that are allowed."""
    return {one.case for one in results if one.agreement is agreement and not one.may_be_refused}


@everywhere
@pytest.mark.parametrize(
    "topic", [topic for topic in TOPICS if topic not in (LONG_TOPIC, JSON_TOPIC)]
)
def test_each_engine_gives_the_known_answers(place, topic):
    assert faults(place, topic) == []


@on("duckdb", "sqlite", "postgres", "mysql", "mariadb", "clickhouse")
@pytest.mark.long
def test_the_cases_for_files_hold_in_columns_of_text(place):
    assert faults(place, LONG_TOPIC) == []


@on("trino")
def test_the_cases_for_files_hold_on_an_engine_with_slow_queries(place, monkeypatch):
    monkeypatch.setitem(TOPICS, LONG_TOPIC, TOPICS[LONG_TOPIC][:: 1 if THOROUGH else 13])
    assert faults(place, LONG_TOPIC) == []


@on("duckdb")
@pytest.mark.parametrize("topic", ["check types", "traps"])
def test_the_single_pass_gives_the_known_answers(place, topic):
    run = SinglePassExecutor.run
    with (
        in_one_pass(),
        patch.object(SinglePassExecutor, "run", autospec=True, side_effect=run) as spy,
    ):
        assert faults(place, topic) == []
    assert spy.called


@on("duckdb")
@pytest.mark.long
def test_the_single_pass_gives_the_known_answers_on_columns_of_text(place):
    with in_one_pass():
        assert faults(place, LONG_TOPIC) == []


def test_the_cases_cover_every_type():
    covered = {case.check["type"] for group in TOPICS["check types"] for case in group.cases}
    in_test_every_engine = {"not_empty", "anomaly", "distribution_drift", "monitor"}
    guards = {guard.type for guard in FIXED_GUARDS}
    assert covered | in_test_every_engine | guards == set(BUILT_IN)


@on("sqlite")
def test_a_wrong_dialect_fails_the_kit(place, monkeypatch):
    monkeypatch.setitem(FUNCTIONS, "strpos(text,text)", "instr({1}, {0})")
    monkeypatch.setitem(CLAUSES, Clause.EXCEPT, "{0} UNION {1}")
    monkeypatch.delitem(CLAUSES, Clause.INTERSECT)
    results = results_of(place, "portable SQL")
    assert cases_with(Agreement.DIFFERENT, results) == {
        "strpos(s, 'c')",
        "contains(s, '${x}')",
        "starts_with(s, 'ab')",
        "SELECT n FROM data EXCEPT SELECT m FROM data",
        # Type inference uses strpos too, and so misses the offsets in the column z.
        "t = z",
        "z + INTERVAL 1 DAY",
        "z - INTERVAL 90 MINUTE",
    }
    assert cases_with(Agreement.REFUSED, results) == {
        "SELECT m FROM data INTERSECT SELECT n FROM data"
    }
    [position] = [result for result in results if result.case == "strpos(s, 'c')"]
    assert position.found == [0, 0, 0, 0, 0, None]


@on("sqlite")
def test_an_engine_that_fills_an_unmatched_join_with_zeros_fails_the_kit(place, monkeypatch):
    monkeypatch.setitem(CLAUSES, Clause.LEFT_JOIN_MATCHED, "(coalesce({0}, 0) IS NOT NULL)")
    wrong = cases_with(Agreement.DIFFERENT, results_of(place, "check types"))
    assert 'reference {"column": "symbol", "to": "truth"}' in wrong


@on("sqlite")
def test_an_engine_that_misreads_text_fails_the_kit(place, monkeypatch):
    monkeypatch.setitem(FUNCTIONS, "_read_float(text)", "round(CAST({0} AS REAL), 10)")
    wrong = cases_with(Agreement.DIFFERENT, results_of(place, "reading text"))
    assert "'0.30000000000000004' as number" in wrong


@on("sqlite")
@pytest.mark.parametrize("topic", ["portable SQL", "reading text", "arithmetic"])
def test_an_engine_that_can_run_nothing_gives_no_right_answer(place, monkeypatch, topic):
    monkeypatch.delitem(CLAUSES, Clause.WITH)
    assert {result.agreement for result in results_of(place, topic)} == {Agreement.REFUSED}


def test_the_kit_needs_no_package_of_the_tests():
    script = "import sys, dqgate.conformance; assert not {'pytest', 'pyarrow'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
