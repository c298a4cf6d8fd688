"""`backtest` and `prove` on suites that read the partitions before the batch."""

import json

import pytest

import dqgate
from gating import project
from support import csv, rule, suite, write

CRITICAL = {"severity": "CRITICAL"}
JUMP = rule("change_from_previous", "jump", CRITICAL, key="symbol", column="close", max_change=5)
STALE = rule("unchanged", "stale", key="symbol", columns="close")


def backtest(cli, closes, checks, *flags):
    for day, close in enumerate(closes, 10):
        csv(f"symbol,close / A,{close}", f"in/2026-02-{day}.csv")
    write("own.yaml", json.dumps(checks))
    finished = cli("backtest", "in/{as_of}.csv", "--suite", "own.yaml", "--json", *flags)
    return [day["failed_checks"] for day in json.loads(finished.out)["days"]]


def test_a_replay_compares_with_the_days_that_it_would_have_released(cli):
    failed = backtest(cli, [1, 1, 50, 1, 2], suite(JUMP, STALE))
    assert failed == [[], [], ["jump"], ["stale"], []]


def test_refs_of_the_replayed_dataset_come_from_the_replay_and_not_from_the_store(cli):
    dqgate.Gate().run(
        [{"close": 99}], suite(rule("close_positive")), dataset="eod", as_of="2026-02-09"
    )
    warning = {"severity": "WARNING"}
    checks = suite(
        rule("condition", "last", warning, sql="close > (SELECT max(close) FROM one)"),
        rule("condition", "two", warning, sql="close > (SELECT max(close) FROM two)"),
    )
    flags = ["--dataset", "eod", "--ref", "one=dataset:eod", "--ref", "two=previous:eod:2"]
    assert backtest(cli, [5, 1, 2, 3], checks, *flags) == [[], ["last", "two"], ["two"], []]


def proofs(cli, *flags):
    lost = rule("query", "lost", sql="SELECT symbol FROM previous EXCEPT SELECT symbol FROM data")
    write("own.yaml", json.dumps(suite(JUMP, STALE, lost)))
    data = csv("symbol,close / A,1 / B,2")
    return json.loads(cli("prove", data, "--suite", "own.yaml", "--json", *flags).out)


@pytest.mark.long
def test_prove_makes_each_fail_with_and_without_an_earlier_partition(cli):
    dqgate.Gate().run(
        csv("symbol;close / A;2,5 / B;3,5", "before.csv"),
        suite(rule("close_positive")),
        dataset="eod",
        as_of="2026-02-09",
    )
    for flags in ([], ["--dataset", "eod", "--as-of", "2026-02-10"]):
        proof = proofs(cli, *flags)
        assert [check["result"] for check in proof["checks"]] == ["proven"] * 3
        of_values = [fault for fault in proof["faults"] if fault["kind"] != "dropped column"]
        caught_by = {name for fault in of_values for name in fault["caught_by"]}
        assert "jump" in caught_by
        assert "stale" not in caught_by


def test_prove_takes_a_datasets_own_data_and_part(cli):
    settings = {"data": "in/{part}.csv", "suite": "own", "parts": ["us"]}
    project(datasets={"eod": settings})
    csv("symbol,close / A,1 / B,2", "in/us.csv")
    assert cli("prove", "--dataset", "eod", "--part", "us").out.startswith("PROVEN")
