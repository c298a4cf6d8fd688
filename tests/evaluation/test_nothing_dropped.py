"""Whatever a call gives either takes effect or is reported."""

import json
import sqlite3
from importlib.metadata import version
from pathlib import Path

import pytest

import dqgate
from support import csv, rule, suite, write

POSITIVE = rule("range", column="v", min=0)


@pytest.fixture
def files():
    csv("k,v / 1,1 / 2,2")
    write("s.yaml", json.dumps(suite(POSITIVE)))


@pytest.mark.parametrize(
    "command",
    ["check data.csv --suite s.yaml", "drift data.csv data.csv", "profile data.csv"],
)
def test_every_report_is_written(cli, files, command):
    assert cli(*command.split(), "--report", "a.json", "--report", "b.html").code == 0
    assert json.loads(Path("a.json").read_text())
    assert "<html" in Path("b.html").read_text()


def test_check_takes_a_list_of_reports(files):
    dqgate.check("data.csv", "s.yaml", report=["a.json", Path("b.xml")])
    assert Path("a.json").exists() and Path("b.xml").exists()


@pytest.mark.parametrize(
    "flags",
    [
        "--suite eod_prices --suite s.yaml",
        "--suite s.yaml --where v<0 --where=k=1",
        "--suite s.yaml --as-of 2026-02-11 --as-of 2026-02-12",
    ],
)
def test_two_values_for_what_is_checked_are_refused(cli, files, flags):
    done = cli("check", "data.csv", *flags.split())
    assert done.code == 2
    assert "is given more than once" in done.err


def test_two_values_for_another_flag_give_a_warning(cli, files):
    done = cli("check", "data.csv", "--suite", "s.yaml", "--threads", "1", "--threads", "2")
    assert done.code == 0
    assert "--threads is given more than once" in done.err


def test_the_same_value_twice_drops_nothing(cli, files):
    done = cli("check", "data.csv", "--suite", "s.yaml", "--suite", "s.yaml", "--json", "--json")
    assert (done.code, done.err) == (0, "")


def test_a_time_in_as_of_is_reported(files):
    assert dqgate.check("data.csv", "s.yaml", as_of="2026-02-12").notes == []
    [note] = dqgate.check("data.csv", "s.yaml", as_of="2026-02-12T09:00").notes
    assert "09:00" in note


@pytest.mark.parametrize("where", ["$as_of > DATE '2020-01-01'", "k > 9"])
def test_a_skipped_critical_check_is_named_in_the_first_line(cli, files, where):
    mild = rule("not_null", options={"where": where, "severity": "WARNING"}, column="v")
    write("s.yaml", json.dumps(suite(POSITIVE | {"where": where}, mild)))
    done = cli("check", "data.csv", "--suite", "s.yaml", "--report", "r.md", "--report", "r.html")
    assert done.code == 0
    for text in (done.out, Path("r.md").read_text()):
        assert text.splitlines()[0].endswith("skipped CRITICAL: range")
    assert "skipped CRITICAL: range" in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("own", "settings", "status"),
    [
        ({}, {}, "PASS"),
        ({"if_skipped": "fail"}, {}, "FAIL"),
        ({"if_skipped": "fail", "severity": "WARNING"}, {}, "WARN"),
        ({}, {"if_skipped": "fail"}, "FAIL"),
        ({"if_skipped": "pass"}, {"if_skipped": "fail"}, "PASS"),
        ({"severity": "WARNING"}, {"if_skipped": "fail"}, "PASS"),
    ],
)
def test_if_skipped(files, own, settings, status):
    checks = suite(POSITIVE | {"where": "k > 9"} | own, **settings)
    assert dqgate.check("data.csv", checks).status == status


def test_an_empty_batch_on_a_closed_day_is_still_skipped():
    checks = suite(POSITIVE, calendar="weekdays", if_skipped="fail")
    assert dqgate.check(csv("k,v"), checks, as_of="2026-02-14").status == "PASS"


@pytest.mark.parametrize(
    ("kind", "before", "after", "outcome"),
    [
        ("volume_change", {"where": "v >= 0"}, {"where": "v>=0"}, "failed"),
        ("volume_change", {"where": "v >= 0 AND k > 0"}, {"where": '("V" >= 0) and k>0'}, "failed"),
        ("volume_change", {"by": "k"}, {"by": "K"}, "failed"),
        ("coverage_drop", {"params": {"column": "v"}}, {"params": {"column": "V"}}, "failed"),
        ("volume_change", {"where": "v >= 0"}, {"where": "v > 0"}, "skipped"),
        ("volume_change", {"where": "(v + 1) * 2 > 0"}, {"where": "v + 1 * 2 > 0"}, "skipped"),
    ],
)
def test_history_outlasts_a_change_of_spelling(kind, before, after, outcome):
    gate, rows = dqgate.Gate(), [{"k": 1, "v": v} for v in range(1, 11)]
    gate.run(rows, suite(rule(kind, options=before)), dataset="d", as_of="2026-02-11")
    run = gate.run(rows[:1], suite(rule(kind, options=after)), dataset="d", as_of="2026-02-12")
    assert run.report[kind].outcome == outcome


def test_explain_shows_every_query_on_the_table():
    connection, sent, shown = sqlite3.connect(":memory:"), [], []
    connection.executescript(
        "CREATE TABLE t (day TEXT, v INTEGER); INSERT INTO t VALUES ('2026-02-12', -1)"
    )
    connection.set_trace_callback(sent.append)
    checks = suite(POSITIVE, rule("not_in_future", column="day"))
    dqgate.check(dqgate.Table(connection, "t"), checks, where="v < 5", explain=shown.append)
    described = max(index for index, sql in enumerate(sent) if "typeof(" in sql)
    queries = [sql for sql in sent[described + 1 :] if sql.startswith(("SELECT", "WITH"))]
    assert len(queries) > 2
    assert shown == queries


def test_a_run_records_the_version_of_duckdb(files):
    run = dqgate.Gate().run("data.csv", "s.yaml", dataset="d", as_of="2026-02-12")
    assert dqgate.Gate().show(run.gate_id).report.duckdb_version == version("duckdb")


def test_inputs_that_no_check_uses_are_noted(files):
    given = {"ref": {"known": "data.csv"}, "baseline": "data.csv", "constant": {"vv": 1}}
    notes = "\n".join(dqgate.check("data.csv", "s.yaml", **given).notes)
    assert "no check reads the ref known" in notes
    assert "no check compares with the baseline" in notes
    assert "--constant vv is no column of the suite" in notes


def test_refs_that_differ_only_in_case_are_refused(files):
    with pytest.raises(dqgate.UsageError, match="letter case"):
        dqgate.check("data.csv", "s.yaml", ref={"r": "data.csv", "R": "data.csv"})
