"""What the table `previous` is in a run, and what later commands make of such a run."""

import sqlite3
from contextlib import closing
from csv import DictReader
from datetime import date
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import duckdb
import pytest

import dqgate
from databases import on
from gating import files_in, project
from hourly import hourly
from support import counts, csv, rule, suite, write

CRITICAL = {"severity": "CRITICAL"}
JUMP = rule(
    "change_from_previous", "jump", CRITICAL, key="symbol", column="close", max_change="50%"
)
JUMPS = suite(JUMP, calendar="weekdays")


def deliver(gate, day, close, checks=JUMPS, **keywords):
    """Runs a day of February 2026, or a time. Each delivery overwrites the one before."""
    as_of = f"2026-02-{day:02}" if isinstance(day, int) else day
    data = csv(f"symbol,close / A,{close}", "in.csv")
    return gate.run(data, checks, dataset="eod", as_of=as_of, **keywords)


def compared_with(run):
    return run.report["jump"].details["compared_with"]


def test_a_rerun_is_never_compared_with_itself(gate):
    assert deliver(gate, 9, 10).report["jump"].outcome == "skipped"
    deliver(gate, 10, 14)
    deliver(gate, 11, 20)
    rerun = deliver(gate, 10, 20)
    assert (rerun.state, compared_with(rerun)) == ("quarantined", ["2026-02-09"])


def test_an_older_day_is_named_until_the_day_between_is_approved():
    gate = dqgate.Gate()
    deliver(gate, 9, 10)
    jump = deliver(gate, 10, 100)
    passed = deliver(gate, 11, 11)
    remark = "judged against 2026-02-09, as 2026-02-10 awaits a decision"
    assert (passed.state, passed.report["jump"].message) == ("released", remark)
    assert remark in " ".join(str(passed).split())
    gate.approve(jump.gate_id, "true")
    again = deliver(gate, 11, 11)
    assert (again.state, compared_with(again)) == ("quarantined", ["2026-02-10"])
    assert deliver(gate, 12, 1).report["jump"].message.endswith("2026-02-11 awaits a decision")


def test_closed_days_and_other_parts_are_passed_over():
    gate = dqgate.Gate()
    deliver(gate, 13, 10, part="us")
    deliver(gate, 13, 99, part="eu")
    gate.run(csv("symbol,close"), JUMPS, dataset="eod", as_of="2026-02-14", part="us")
    monday = deliver(gate, 16, 11, part="us")
    assert (monday.state, compared_with(monday)) == ("released", ["2026-02-13"])
    assert monday.report["jump"].message == ""


def test_an_hour_is_compared_with_the_hour_before_and_never_with_a_whole_day():
    deliver(dqgate.Gate(), 11, 99)
    gate = hourly()
    assert deliver(gate, "2026-02-12T08:00", 10).report["jump"].outcome == "skipped"
    deliver(gate, "2026-02-12T10:00", 14)
    assert compared_with(deliver(gate, "2026-02-12T09:00", 11)) == ["2026-02-12T08:00Z"]


def test_data_that_is_gone_or_changed_fails_even_a_warning():
    gate = dqgate.Gate()
    warning = suite(JUMP | {"severity": "WARNING"})
    # This run keeps no copy, and the next delivery overwrites its file.
    deliver(gate, 9, 10, suite(rule("close_positive")))
    overwritten = deliver(gate, 10, 11, warning)
    assert (overwritten.report.status, overwritten.report["jump"].outcome) == ("FAIL", "error")
    assert "eod 2026-02-09 is gone or has changed" in overwritten.report["jump"].message
    assert "--baseline" in overwritten.report["jump"].message
    by_hand = csv("symbol,close / A,10", "before.csv")
    assert deliver(gate, 10, 11, warning, baseline=by_hand).state == "released"
    assert deliver(gate, 11, 11, warning).state == "released"
    [kept] = Path(".dqgate/snapshots/eod/2026-02-11").rglob("in.csv")
    kept.write_text("symbol,close\nA,12\n")
    assert deliver(gate, 12, 11, warning).report["jump"].outcome == "error"


def test_check_sees_a_frame_that_a_run_kept_but_needs_a_date():
    dqgate.Gate().run([{"symbol": "A", "close": 1}], JUMPS, dataset="eod", as_of="2026-02-09")
    rows = [{"symbol": "A", "close": 2}]
    assert counts(dqgate.check(rows, JUMPS, dataset="eod", as_of="2026-02-10")["jump"]) == (1, 1)
    assert "give --as-of" in dqgate.check(rows, JUMPS, dataset="eod")["jump"].message


@pytest.mark.parametrize("where", ["day = $as_of", "day = '{}'"])
def test_the_previous_partition_keeps_its_own_filter_and_names(where):
    gate = dqgate.Gate()
    rows = "2026-02-09,A,1 / 2026-02-10,A,5"
    for day, header in (("2026-02-09", "close"), ("2026-02-10", "px")):
        column = {"close": header} if header != "close" else {}
        data = csv(f"day,symbol,{header} / {rows}")
        run = gate.run(
            data, JUMPS, dataset="eod", as_of=day, where=where.format(day), column=column
        )
    assert run.report["jump"].details["samples"][0]["previous.close"] == 1


def test_unchanged_looks_back_without_copying_and_rows_outlive_a_restatement(cli):
    gate = dqgate.Gate()
    stale = suite(rule("unchanged", "stale", CRITICAL, key="symbol", columns="close"))
    runs = [deliver(gate, day, close, stale) for day, close in ((9, 1), (10, 2), (11, 2), (12, 2))]
    outcomes = [run.report["stale"].outcome for run in runs]
    assert outcomes == ["skipped", "skipped", "passed", "failed"]
    assert len(files_in(".dqgate/quarantine")) == 1

    deliver(gate, 11, 3, stale)
    assert gate.prune("0s") == []
    assert cli("rows", runs[3].gate_id).out.splitlines()[1:] == ["A,2,stale"]
    deliver(gate, 12, 4, stale)
    assert set(gate.prune("0s")) == {runs[2].gate_id, runs[3].gate_id}
    assert deliver(gate, 13, 4, stale).report["stale"].outcome == "passed"


@pytest.mark.parametrize("is_baseline", [False, True])
def test_rows_has_an_earlier_file_that_the_store_had_no_copy_of(cli, is_baseline):
    gate = dqgate.Gate()
    before = csv("symbol,close / A,10", "before.csv")
    if not is_baseline:
        gate.run(before, suite(rule("close_positive")), dataset="eod", as_of="2026-02-09")
    run = deliver(gate, 10, 99, baseline=before if is_baseline else None)
    before.unlink()
    assert cli("rows", run.gate_id).out.splitlines()[1:] == ["A,99,jump,10"]


def test_an_approval_is_inherited_only_against_the_same_previous_data():
    gate = dqgate.Gate()
    deliver(gate, 9, 10)
    gate.approve(deliver(gate, 10, 100).gate_id, "true")
    deliver(gate, 9, 10)
    assert deliver(gate, 10, 100).state == "approved"
    deliver(gate, 9, 1)
    assert deliver(gate, 10, 100).state == "quarantined"


def test_revoked_data_stays_revoked_when_previous_changes():
    gate = dqgate.Gate()
    deliver(gate, 9, 10)
    jump = deliver(gate, 10, 100)
    gate.approve(jump.gate_id, "looks true")
    gate.revoke(jump.gate_id, "it was not")
    assert "2026-02-10 was rejected or revoked" in deliver(gate, 11, 10).report["jump"].message
    deliver(gate, 9, 99)
    rerun = deliver(gate, 10, 100)
    assert (rerun.report.status, rerun.state) == ("PASS", "revoked")


def test_outdated_runs_a_released_day_again_once_its_previous_partition_differs():
    gate = project(datasets={"eod": {"data": "in/{as_of}.csv"}})
    for day, close in ((9, 10), (10, 100), (11, 12), (12, 13)):
        csv(f"symbol,close / A,{close}", f"in/2026-02-{day:02}.csv")
    first = gate.backfill(suite=JUMPS, dataset="eod", start="2026-02-09", end="2026-02-12")
    gate.approve(first[date(2026, 2, 10)].gate_id, "true")
    again = gate.backfill(suite=JUMPS, dataset="eod", outdated=True)
    assert [(one.as_of_date, one.state, *compared_with(one)) for one in again] == [
        ("2026-02-11", "quarantined", "2026-02-10"),
        ("2026-02-12", "quarantined", "2026-02-10"),
    ]


def test_outdated_does_not_undo_an_approval_when_the_day_before_is_restated():
    gate = project(datasets={"eod": {"data": "in/{as_of}.csv"}})
    deliver(gate, 9, 10)
    gate.approve(deliver(gate, 10, 100).gate_id, "true")
    deliver(gate, 9, 10.01)
    assert list(gate.backfill(suite=JUMPS, dataset="eod", outdated=True)) == []


def test_a_table_without_a_target_is_refused_unless_a_baseline_stands_in():
    with closing(sqlite3.connect("shop.sqlite")) as connection:
        connection.executescript(
            "CREATE TABLE today AS SELECT 'A' AS symbol, 9 AS close;"
            "CREATE TABLE before AS SELECT 'A' AS symbol, 1 AS close;"
        )
    call = {"dataset": "eod", "as_of": "2026-02-10", "table": "today"}
    with pytest.raises(dqgate.UsageError, match="publish_to"):
        dqgate.Gate().run("shop.sqlite", JUMPS, **call)
    run = dqgate.Gate().run("shop.sqlite", JUMPS, baseline="table:before", **call)
    assert counts(run.report["jump"]) == (1, 1)


def test_revoked_rows_of_a_table_are_not_published_as_a_copy():
    def execute(sql):
        with closing(sqlite3.connect("shop.sqlite")) as connection:
            connection.executescript(sql)

    execute("CREATE TABLE today AS SELECT 'A' AS symbol, 9 AS close")
    gate = dqgate.Gate()
    call = {"dataset": "eod", "as_of": "2026-02-10", "table": "today"}
    gate.revoke(gate.run("shop.sqlite", JUMPS, baseline="table:today", **call).gate_id, "wrong")
    with pytest.raises(dqgate.Blocked, match="these rows are revoked"):
        gate.run("shop.sqlite", JUMPS, publish_to="lake", **call)
    execute("UPDATE today SET close = 10")
    assert gate.run("shop.sqlite", JUMPS, publish_to="lake", **call).may_flow


@on("duckdb", "sqlite", "postgres")
def test_a_table_with_a_target_is_compared_with_the_rows_that_were_published(place, cli):
    gate = project(datasets={"eod": {"where": "day = $as_of", "publish_to": "lake"}})
    days = [date(2026, 2, 9), date(2026, 2, 10)]

    def table(name, closes):
        rows = place.put({"day": days, "symbol": ["A", "A"], "close": closes}, name)
        if place.engine != "duckdb":
            return rows
        with duckdb.connect("shop.duckdb") as connection:
            connection.from_arrow(rows).create(name)
        return dqgate.Table("shop.duckdb", name)

    gate.run(table("monday", [1.5, 7.0]), JUMPS, dataset="eod", as_of=days[0])
    assert duckdb.sql("SELECT close FROM 'lake/*/*.parquet'").fetchall() == [(1.5,)]
    edited = table("tuesday", [7.0, 7.0])
    checked = dqgate.check(edited, JUMPS, dataset="eod", as_of=days[1])
    run = gate.run(edited, JUMPS, dataset="eod", as_of=days[1])
    assert counts(checked["jump"]) == counts(run.report["jump"]) == (1, 1)
    assert cli("rows", run.gate_id).out.splitlines()[1].endswith("A,7.0,jump,1.5")
    gate.approve(run.gate_id, "true")
    assert gate.run(edited, JUMPS, dataset="eod", as_of=days[1]).state == "approved"


@pytest.mark.long
def test_a_true_jump_is_approved_and_one_backfill_judges_each_later_day_against_the_day_before(
    real,
):
    header, *lines = (real / "eod/microcaps_2025.csv").read_text().splitlines()
    closes = {}
    for row in DictReader([header, *lines]):
        if row["Date"] >= "2025-10-02" and row["Close"]:
            closes.setdefault(row["Date"], {})[row["Ticker"]] = Fraction(row["Close"])
    days = sorted(closes)
    for day in days:
        write(f"in/{day}.csv", "\n".join([header, *(one for one in lines if one.startswith(day))]))

    def jumps(before, day):
        shared = closes[before].keys() & closes[day].keys()
        return {
            t for t in shared if abs(closes[day][t] - closes[before][t]) > 10 * closes[before][t]
        }

    expected, last_released = {}, days[0]
    for day in days[1:]:
        expected[day] = ("quarantined" if jumps(last_released, day) else "released", last_released)
        if not jumps(last_released, day):
            last_released = day
    assert jumps("2025-10-03", "2025-10-06") == {"SPRB"}
    assert [day for before, day in pairwise(days) if jumps(before, day)] == ["2025-10-06"]

    jump = rule("change_from_previous", "jump", CRITICAL, key="Ticker", column="Close")
    jump["params"]["max_change"] = "1000%"
    checks = suite(jump, calendar="XNYS")
    gate = project(datasets={"eod": {"data": "in/{as_of}.csv"}})

    def outdated():
        return [one.as_of_date for one in gate.backfill(suite=checks, dataset="eod", outdated=True)]

    runs = gate.backfill(suite=checks, dataset="eod", start=days[0], end=days[-1])
    first = {str(day): run for day, run in runs.items() if str(day) != days[0]}
    assert {day: (run.state, *compared_with(run)) for day, run in first.items()} == expected
    assert first["2025-10-06"].report["jump"].details["samples"][0]["previous.Close"] == 8.82
    gate.approve(first["2025-10-06"].gate_id, "a true move")
    assert outdated() == days[3:]
    for before, day in pairwise(days[2:]):
        run = gate.verify(dataset="eod", as_of=day)
        assert (run.state, compared_with(run)) == ("released", [before])
    assert outdated() == []
