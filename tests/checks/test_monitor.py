"""`monitor`: what it reports of a batch, after four weeks of sound ones."""

import json
import random
from contextlib import nullcontext
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.calendars import Calendar
from dqgate.checks.base import EarlierSummary
from dqgate.checks.monitoring.judging import judge
from executors import by_duckdb, in_one_pass, passes_in
from hourly import hourly
from learning import summary_of
from support import rule, suite

TODAY = date(2026, 4, 1)  # The history lies in one month and one quarter, and today in the next.
MONITOR = suite(rule("monitor"))


def orders(day, rows=400):
    rng = random.Random(day.toordinal())
    rows += rng.randrange(20)
    first_id = (day - date(2026, 1, 1)).days * 1000
    return [
        {
            "seq_at_source": first_id + n,
            "month": day.month,
            "week": day.isocalendar().week,
            "opened": date(2019, 5, 1),
            "billed": day.replace(day=1),
            "period": f"{day:%Y-%m}",
            "at": datetime(day.year, day.month, day.day) + timedelta(minutes=rng.randrange(1440)),
            "country": rng.choice(["DE", "FR", "US", "US"]),
            "sku": f"K{rng.randrange(10**6):06}",
            "amount": round(rng.lognormvariate(3, 0.5), 2),
            "coupon": None if rng.random() < 0.1 else rng.randrange(1, 9),
            "paid": rng.random() < 0.9,
        }
        for n in range(rows)
    ]


@cache
def history():
    days = [TODAY - timedelta(age) for age in range(28, 0, -1)]
    return [EarlierSummary(summary_of(pa.Table.from_pylist(orders(d))), "", d) for d in days]


def verdict(rows, earlier=None, ignored=(), day=TODAY):
    batch = EarlierSummary(summary_of(pa.Table.from_pylist(rows)), "", day)
    return judge([*(earlier or history()), batch], Calendar(), 0.01, ignored)


def changed(column, change, every=1, day=TODAY):
    return [
        row | {column: change(row[column])} if n % every == 0 else row
        for n, row in enumerate(orders(day))
    ]


def without(column):
    return [{name: row[name] for name in row if name != column} for row in orders(TODAY)]


def test_a_sound_batch_passes_though_ids_weeks_and_months_move_on():
    found = verdict(orders(TODAY))
    assert found.passed
    assert found.message == "too little history to promise 1% false alarms: 28 of 99 partitions"


FAULTS = {
    "160 rows, expected 4": orders(TODAY)[:160],
    "amount: 5": changed("amount", lambda _: None, every=20),
    "coupon: 100% missing, expected ": changed("coupon", lambda _: None),
    "amount: m": changed("amount", lambda amount: amount * 100),
    "negative, expected 0%": changed("amount", lambda amount: -amount, every=20),
    "zero, expected 0%": changed("amount", lambda _: 0.0, every=20),
    "amount: 0% with a fraction": changed("amount", round),
    "amount has the same value in every row": changed("amount", lambda _: 22.5),
    "amount: 100% unreadable": changed("amount", lambda _: float("inf")),
    "amount now holds text": changed("amount", lambda amount: f"EUR {amount}"),
    "with a new value ('XX'), expected 0%": changed("country", lambda _: "XX", every=20),
    "country: 0% that are 'FR'": changed("country", lambda code: code.replace("FR", "DE")),
    "with a capital letter, expected 100%": changed("sku", str.lower, every=20),
    "sku: longest length 8": changed("sku", lambda sku: f"{sku}0", every=20),
    "with a space at either end": changed("sku", lambda sku: f"{sku} ", every=20),
    "repeating a value": changed("sku", lambda _: "K000001", every=10),
    "paid: 0% true": changed("paid", lambda _: False),
    "at: latest 2026-03-29 23:": changed("at", lambda at: at - timedelta(3)),
    "at: latest 2026-04-01 17:": [row for row in orders(TODAY, 530) if row["at"].hour < 18],
    "opened: earliest 1970-01-01, expected 2019-05-01 and not before": changed(
        "opened", lambda _: date(1970, 1, 1), every=500
    ),
    "month is not the partition's month": changed("month", lambda _: 2),
    "seq_at_source: m": changed("seq_at_source", lambda number: number * 100),
    "coupon is absent": without("coupon"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_named(words):
    found = verdict(FAULTS[words])
    assert not found.passed
    assert any(words in one["message"] for one in found.details["departures"]), found.message


def test_the_largest_departure_comes_first_with_its_band():
    rows = [row | {"amount": None} for row in changed("country", str.lower, every=40)]
    found = verdict(rows)
    assert found.message.startswith("amount: 100% missing, expected 0% and at most 0.")
    assert "; country: " in found.message
    first, *others = found.details["departures"]
    assert (first["column"], first["value"], first["expected"]) == ("amount", 1, 0)
    assert first["score"] > others[0]["score"] > found.details["limit"]
    assert found.details["trend_of"] == "amount: share of rows missing"
    assert [point["value"] for point in found.details["trend"]] == [0] * 27 + [1]


def test_an_ignored_column_raises_no_alarm_and_a_new_one_is_named():
    rows = [row | {"amount": None, "tax": 1} for row in orders(TODAY)]
    found = verdict(rows, ignored={"amount"})
    assert found.passed
    assert found.message.endswith("too new to judge: tax")


@pytest.mark.parametrize(
    ("accepted", "passes"), [(None, False), ("once", False), ("new normal", True)]
)
def test_a_new_category_is_learned_only_as_the_new_normal(accepted, passes):
    def with_spain(day):
        return changed("country", lambda _: "ES", every=10, day=day)

    summary = summary_of(pa.Table.from_pylist(with_spain(TODAY)))
    alarm = EarlierSummary(summary, "", TODAY, failed=True, accepted=accepted)
    tomorrow = TODAY + timedelta(1)
    assert verdict(with_spain(tomorrow), [*history(), alarm], day=tomorrow).passed is passes


def alarms_on(column, value, steps):
    """Returns which of the days from today on alarm, with the value in every so many rows."""
    batches = list(history())
    for n, every in enumerate(steps):
        day = TODAY + timedelta(n)
        rows = changed(column, lambda _: value, every, day)
        batch = EarlierSummary(summary_of(pa.Table.from_pylist(rows)), "", day)
        found = judge([*batches, batch], Calendar(), 0.01, ())
        batches.append(replace(batch, failed=not found.passed))
    return [batch.failed for batch in batches[-len(steps) :]]


def test_a_new_category_raises_two_alarms_and_no_more():
    assert alarms_on("country", "ES", [20] * 9) == [True] * 2 + [False] * 7


@pytest.mark.parametrize(("every", "fourth_passes"), [(500, True), (2, False)])
def test_a_gap_that_comes_and_goes_is_learned_only_if_it_is_small(every, fourth_passes):
    def with_gap(day):
        return changed("amount", lambda _: None, every, day)

    batches = list(history())
    for at in (15, 19, 23):
        summary = summary_of(pa.Table.from_pylist(with_gap(batches[at].as_of)))
        batches[at] = replace(batches[at], memory=summary, failed=True)
    assert verdict(with_gap(TODAY), batches).passed is fourth_passes


def test_a_week_of_unlike_alarms_on_one_side_widens_the_band():
    alarms = alarms_on("amount", None, [3, 40, 4, 30, 2, 50, 3, 25, 4, 1000])
    assert alarms == [True] * 7 + [False] * 3


def test_the_parts_of_yesterdays_date_pass_the_turn_of_the_year():
    def summary(day):
        of = day - timedelta(1)
        row = {"year": of.year, "month": of.month, "nth": int(f"{of:%j}"), "mon": f"{of:%b}"}
        return EarlierSummary(summary_of(pa.Table.from_pylist([row] * 20)), "", day)

    batches = [summary(date(2026, 12, 22) + timedelta(n)) for n in range(13)]
    for end in range(10, 14):
        assert judge(batches[:end], Calendar(), 0.01, ()).passed


def test_a_first_frost_and_two_equal_prices_are_no_alarm():
    rng = random.Random(1)

    def summary(age, level, prices):
        temperatures = [level + rng.uniform(-3, 3) for _ in prices]
        table = pa.table({"temperature": temperatures, "price": prices})
        return EarlierSummary(summary_of(table), "", TODAY - timedelta(age))

    prices = [100.5 + n for n in range(30)]
    earlier = [summary(age, 4 + age % 5 * 3, prices) for age in range(14, 0, -1)]
    assert judge([*earlier, summary(0, 1, [101.5, *prices[1:]])], Calendar(), 0.01, ()).passed
    assert not judge([*earlier, summary(0, 8, [-100.5, *prices[1:]])], Calendar(), 0.01, ()).passed


def test_partitions_without_dates_are_a_history_too():
    undated = [replace(past, as_of=None) for past in history()]
    assert verdict(orders(TODAY), undated).passed
    assert not verdict(orders(TODAY)[:160], undated).passed


def test_the_summary_is_small_and_spells_out_only_categories():
    rows = [
        {"email": f"user{n % 5}@example.org", "note": f"remark {n}", "kind": f"kind {n % 5}"}
        for n in range(900)
    ]
    stored = json.dumps(summary_of(pa.Table.from_pylist(rows)))
    assert "kind 4" in stored
    assert "example" not in stored
    assert "remark" not in stored
    widest = pa.table({"text": [f"é{n % 250:060}" for n in range(250_000)]})
    assert len(json.dumps(summary_of(widest))) < 5000


def test_the_single_pass_gives_the_summary_that_duckdb_does():
    rows = orders(TODAY, 60)
    rows[3] |= {"amount": float("nan"), "sku": "é ", "country": " "}
    rows[4] |= {"amount": -0.0, "coupon": -(2**40)}
    rows[5] |= {"amount": 0.0}
    table = pa.Table.from_pylist(rows).append_column("none", pa.nulls(len(rows), pa.float64()))
    with by_duckdb():
        expected = summary_of(table)
    queries = []
    with in_one_pass():
        assert summary_of(table, explain=queries.append) == expected
    assert "stddev_pop" in "".join(passes_in(queries))
    assert not any("stddev_pop" in query for query in set(queries) - set(passes_in(queries)))


def test_distinct_numbers_are_counted_up_to_a_limit():
    table = pa.table({"few": [n % 9_999 for n in range(250_000)], "many": range(250_000)})
    for executor in (by_duckdb, nullcontext):  # At this size, the single pass is the default.
        with executor():
            columns = summary_of(table)["columns"]
        assert (columns["few"]["distinct"], columns["many"]["distinct"]) == (9_999, 10_000)


def deliver(gate, day, rows, checks=MONITOR, **keywords):
    return gate.run(rows, checks, dataset="eod", as_of=day, **keywords)


def test_through_the_gate_it_is_skipped_for_a_week_and_keeps_secrets():
    gate = dqgate.Gate()
    checks = suite(rule("monitor", ignore=["typo"]), columns={"pin": {"sensitive": True}})
    sound = [{"pin": f"secret{n % 3}", "n": n} for n in range(60)]
    for day in range(10, 17):
        result = deliver(gate, f"2026-03-{day}", sound, checks).report["monitor"]
    assert (result.outcome, result.message) == ("skipped", "not enough history: 6 of 7 partitions")
    run = deliver(gate, "2026-03-17", [*sound[:30], *[{"pin": None, "n": 3}] * 30], checks)
    assert run.report.status == "WARN"
    assert "pin: 50% missing" in run.report["monitor"].message
    assert run.report["monitor"].message.endswith("no column to ignore: typo")
    stored = b"".join(path.read_bytes() for path in Path(".dqgate").rglob("*") if path.is_file())
    assert b"secret1" not in stored


def test_it_calls_no_row_bad(cli):
    gate = dqgate.Gate()
    sound = [{"n": n if n % 2 else None, "flag": n % 3 == 0} for n in range(60)]
    for day in range(10, 17):
        deliver(gate, f"2026-03-{day}", sound)
    pq.write_table(pa.Table.from_pylist(sound[:20]), "short.parquet")
    run = deliver(gate, "2026-03-17", "short.parquet")
    assert run.report.status == "WARN"
    assert "samples" not in run.report["monitor"].details
    cli("rows", run.gate_id, "--good", "good.parquet", "--output", "bad.csv")
    assert pq.read_metadata("good.parquet").num_rows == 20


def test_a_group_that_is_gone_raises_an_alarm():
    gate = dqgate.Gate()
    checks = suite(rule("monitor", options={"by": ["shop"]}))
    sound = [{"shop": "ab"[n % 2], "n": n, "kind": "x"} for n in range(60)]
    for day in range(10, 17):
        deliver(gate, f"2026-03-{day}", sound, checks)
    result = deliver(gate, "2026-03-17", sound[::2], checks).report["monitor"]
    assert "shop=b: 0 rows, expected 30" in result.message


def test_a_period_is_compared_with_its_own_time_of_day():
    gate = hourly()
    rows = {"03": [{"n": 1}] * 10, "15": [{"n": 1}] * 200}
    for day in range(10, 17):
        for hour, own in rows.items():
            deliver(gate, f"2026-03-{day}T{hour}:00", own)
    assert deliver(gate, "2026-03-17T03:00", rows["03"]).report["monitor"].outcome == "passed"
    message = deliver(gate, "2026-03-17T15:00", rows["03"]).report["monitor"].message
    assert message.startswith("10 rows, expected 200")
