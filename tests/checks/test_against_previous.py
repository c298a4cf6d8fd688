"""`change_from_previous`, `unchanged` and the table `previous`, with `--baseline` as the past."""

import random
from decimal import Decimal

import pyarrow as pa
import pytest

import dqgate
from support import SEED, counts, csv, judge, rule, suite, write

JUMP = rule("change_from_previous", key="symbol", column="close", max_change="10%")
STALE = rule("unchanged", key="symbol", columns=["close", "volume"], partitions=2)
LOST = rule("query", sql="SELECT symbol FROM previous EXCEPT SELECT symbol FROM data")


def against(before, rows, check=JUMP, settings=None, **keywords):
    return judge(rows, check, settings, baseline=csv(before, "before.csv"), **keywords)


def test_a_jump_shows_both_values_and_every_row_is_accounted_for():
    result = against(
        "symbol,close / A,100 / B,100 / NO_CLOSE_THEN, / NO_CLOSE_NOW,5 / BAD_THEN,abc / LOST,1",
        "symbol,close / A,110 / B,111 / NO_CLOSE_THEN,9 / NO_CLOSE_NOW, / BAD_THEN,9 / NEW,1 / ,1",
    )
    assert (result.outcome, result.severity, counts(result)) == ("failed", "WARNING", (1, 2))
    assert (result.details["passed_over"], result.details["new_keys"]) == (5, 1)
    assert result.details["samples"] == [{"symbol": "B", "close": 111, "previous.close": 100}]


@pytest.mark.parametrize(
    ("before", "now", "limit", "outcome"),
    [
        ("1.0", "1.1", "10%", "passed"),
        ("1.0", "1.1000001", "10%", "failed"),
        ("1.0", "1.1", "0.1", "passed"),
        ("-10", "-11", "10%", "passed"),
        ("0", "0", "10%", "passed"),
        ("0", "0.001", "1000%", "failed"),
        ("9007199254740992", "9007199254740994", "1", "failed"),
        ("100 / A,120", "109", "10%", "passed"),
        ("100 / A,120", "105", "10%", "failed"),
    ],
)
def test_the_limit_is_exact(before, now, limit, outcome):
    check = rule("change_from_previous", key="symbol", column="close", max_change=limit)
    result = against(f"symbol,close / A,{before}", f"symbol,close / A,{now}", check)
    assert result.outcome == outcome


def test_counts_agree_with_exact_arithmetic():
    choose = random.Random(SEED)
    before = {key: Decimal(choose.randrange(-30, 30)) / 10 for key in range(150)}
    steps = [Decimal(step) for step in ("0.89", "0.9", "1", "1.1", "1.11")]
    now = {key: before.get(key, 1) * choose.choice(steps) for key in range(20, 170)}
    shared = before.keys() & now.keys()
    jumps = sum(abs(now[key] - before[key]) * 10 > abs(before[key]) for key in shared)

    def rows(values):
        return " / ".join(["symbol,close", *(f"{key},{value}" for key, value in values.items())])

    result = against(rows(before), rows(now))
    assert (*counts(result), result.details["new_keys"]) == (jumps, len(shared), 20)


def test_unchanged_fails_only_where_every_column_and_every_earlier_row_is_equal():
    result = against(
        "symbol,close,volume / A,1,5 / B,1,5 / C,1,5 / C,2,5 / D,1, / E,1,",
        "symbol,close,volume / A,1.0,5 / B,1,6 / C,1,5 / D,1,5 / E,1, / NEW,1,5",
        STALE,
    )
    assert (counts(result), result.details["new_keys"]) == ((1, 4), 1)
    assert result.message.startswith("1 row has the same close, volume in 2 partitions in a row")


def test_checks_are_skipped_where_there_is_nothing_to_compare_with():
    rows = csv("symbol,close,volume / A,1,1")
    report = dqgate.check(rows, suite(JUMP, STALE, LOST))
    why = "no previous partition; give --dataset or --baseline"
    assert {(one.outcome, one.message) for one in report.checks} == {("skipped", why)}
    three = rule("unchanged", key="symbol", columns="close")
    assert judge(rows, three, baseline=rows).message.startswith("only 1 earlier partition")
    all_new = against("symbol,close / B,1", rows)
    assert (all_new.outcome, "1 row has a new key" in all_new.message) == ("skipped", True)


def test_a_column_that_the_previous_partition_lacks_is_an_error_unless_if_present():
    rows = "symbol,close / A,1"
    assert against("symbol,price / A,1", rows).outcome == "error"
    assert against("symbol,price / A,1", rows, JUMP | {"if_present": True}).outcome == "skipped"


def test_where_and_by_apply_and_a_new_group_does_not_fail():
    before = "symbol,venue,close / A,x,1 / B,x,1 / C,y,1"
    now = "symbol,venue,close / A,x,2 / B,x,1 / C,y,2 / NEW,z,1"
    result = against(before, now, JUMP | {"by": ["venue"], "where": "venue <> 'y'"})
    assert (counts(result), result.details["groups_failed"]) == ((1, 2), 1)


def test_the_baseline_is_read_as_the_batch_is():
    before = "Px;region / 1,5;eu / 9,5;us"
    options = {"column": {"close": "Px"}, "constant": {"symbol": "A"}, "where": "region = 'eu'"}
    result = against(before, "Px;region / 3,5;eu / 1,5;us", **options)
    assert result.details["samples"][0]["previous.close"] == 1.5


def test_a_filter_on_the_date_never_takes_the_batchs_own_rows_from_the_baseline():
    rows = "day,symbol,close / 2026-02-11,A,1 / 2026-02-12,A,2"
    options = {"where": "day = $as_of", "as_of": "2026-02-12"}
    undated = against(rows, rows, **options)
    assert (undated.outcome, "not known for the baseline" in undated.message) == ("error", True)
    dated = csv(rows, "as_of_date=2026-02-11/rows.csv")
    assert counts(judge(rows, JUMP, baseline=dated, **options)) == (1, 1)


def test_a_stream_is_both_the_previous_partition_and_the_baseline():
    stream = pa.table({"symbol": ["A"], "close": [1]}).to_reader()
    checks = suite(JUMP, rule("volume_change"))
    report = dqgate.check([{"symbol": "A", "close": 2}], checks, baseline=stream)
    assert [one.outcome for one in report.checks] == ["failed", "passed"]


def test_sensitive_values_of_the_previous_partition_are_masked():
    peek = rule("query", sql="SELECT close AS price FROM previous")
    checks = suite(JUMP, peek, columns={"close": {"type": "number", "sensitive": True}})
    before = csv("symbol,close / A,7777", "before.csv")
    report = dqgate.check(csv("symbol,close / A,1"), checks, baseline=before)
    assert len(report.failures) == 2
    assert "7777" not in str([one.details for one in report.checks])


def test_a_cte_or_a_ref_named_previous_wins():
    rows = csv("symbol,close / A,1")
    cte = rule("query", sql="WITH previous AS (SELECT 'Z' AS symbol) SELECT * FROM previous")
    assert judge(rows, cte).details["samples"] == [{"symbol": "Z"}]
    own = {"previous": csv("symbol,close / A,5 / REF,1", "ref.csv")}
    report = dqgate.check(rows, suite(LOST, JUMP), ref=own, baseline=rows)
    assert report["query"].details["samples"] == [{"symbol": "REF"}]
    assert counts(report["change_from_previous"]) == (1, 1)
    with pytest.raises(dqgate.UsageError, match="give --ref previous=DATA"):
        dqgate.check(rows, suite(LOST, refs={"previous": {}}))


def test_a_plugins_type_of_the_same_name_wins(monkeypatch):
    write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    write("site/mine-1.dist-info/entry_points.txt", "[dqgate.checks]\nunchanged = mine:Mine\n")
    write(
        "site/mine.py",
        "from dqgate.checks import RowCheck\n"
        "class Mine(RowCheck):\n"
        "    type = 'unchanged'\n"
        "    def holds(self, context): return 'FALSE'\n",
    )
    monkeypatch.syspath_prepend("site")
    assert counts(judge("symbol / A", rule("unchanged"))) == (1, 1)
