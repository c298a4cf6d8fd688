"""Which partitions the refs `previous:ID:N` and `dataset:ID` stand for."""

import json
from pathlib import Path

import pytest

import dqgate
from gating import files_in, project
from support import csv, rule, suite, write

POSITIVE = suite(rule("close_positive"))


def release(gate, dataset, as_of, close, **keywords):
    data = csv(f"close / {close}", f"in/{dataset}-{close}.csv")
    return gate.run(data, POSITIVE, dataset=dataset, as_of=as_of, **keywords)


def listing(columns="close"):
    sql = f"SELECT {columns} FROM other ORDER BY close"
    return suite(rule("query", options={"severity": "WARNING"}, sql=sql))


def seen(ref, as_of, columns="close", **keywords):
    """The report on a check that lists the rows of a ref."""
    rows = [{"close": 1}]
    return dqgate.check(rows, listing(columns), ref={"other": ref}, as_of=as_of, **keywords)


def closes(report):
    return [row["close"] for row in report["query"].details["samples"]]


def test_previous_takes_the_released_partitions_before_the_date_and_tells_them_apart(gate):
    for day, close in ((9, 9), (10, 10), (11, -11), (12, 12), (13, 13)):
        release(gate, "eod", f"2026-02-{day:02}", close)
    report = seen("previous:eod:2", "2026-02-13", "as_of_date, close")
    assert report["query"].details["samples"] == [
        {"as_of_date": "2026-02-10", "close": 10},
        {"as_of_date": "2026-02-12", "close": 12},
    ]
    assert report["query"].message.endswith("as 2026-02-11 awaits a decision")
    assert "the ref other is previous:eod:2 2026-02-10 to 2026-02-12" in report.notes
    assert closes(seen("previous:eod", "2026-02-13")) == [12]
    assert closes(seen("previous:eod:5", "2026-02-10")) == [9]
    assert seen("previous:eod:5", "2026-02-09")["query"].outcome == "skipped"
    csv("close / 99", "in/eod-12.csv")
    assert seen("previous:eod", "2026-02-13").status == "FAIL"


def test_a_datasets_own_ref_keeps_one_copy_of_each_partition(cli):
    gate = project(datasets={"eod": {"ref": {"other": "previous:eod:3"}}})
    highest = suite(rule("condition", sql="close >= (SELECT max(close) FROM other)"))
    for day, close in ((10, 5), (11, 7), (12, 6)):
        run = gate.run(csv(f"close / {close}"), highest, dataset="eod", as_of=f"2026-02-{day}")
    assert (len(files_in(".dqgate/snapshots")), len(files_in(".dqgate/quarantine"))) == (2, 1)
    assert cli("rows", run.gate_id).out.splitlines()[1:] == ["6,condition"]


@pytest.mark.parametrize(
    ("ref", "as_of", "message"),
    [
        ("previous:eod:0", "2026-02-12", "from 1 to 1,000"),
        ("previous:eod:five", "2026-02-12", "previous:ID:N"),
        ("previous:eod", None, "give --as-of"),
        ("previous:mistyped", "2026-02-12", "has a dataset mistyped"),
    ],
)
def test_a_wrong_ref_is_refused(ref, as_of, message):
    with pytest.raises(dqgate.UsageError, match=message):
        seen(ref, as_of)


def test_a_dataset_ref_shows_its_date_and_warns_where_that_is_the_runs_own():
    gate = dqgate.Gate()
    release(gate, "eod", "2026-02-11", 11)
    call = {"dataset": "eod", "as_of": "2026-02-12", "ref": {"other": "dataset:eod"}}
    first, rerun = (gate.run(csv("close / 12"), listing(), **call) for _ in range(2))
    assert "the ref other is dataset:eod 2026-02-11" in str(first)
    assert not any("own partition" in warning for warning in first.report.warnings)
    assert "dataset:eod 2026-02-12, which is this run's own partition" in rerun.report.warnings[0]


def test_with_periods_a_ref_is_neither_half_a_date_nor_later_than_the_batch():
    gate = project(datasets={"ticks": {"cadence": "every 12h"}, "use": {"cadence": "every 12h"}})
    for close, time in enumerate(["11T00:00", "11T12:00", "12T00:00"], 1):
        release(gate, "ticks", f"2026-02-{time}", close)
    assert closes(seen("dataset:ticks", "2026-02-12")) == [1, 2]
    assert closes(seen("dataset:ticks", "2026-02-11T03:00", dataset="use")) == [1]
    assert closes(seen("previous:ticks:5", "2026-02-11T12:00", dataset="use")) == [1]
    assert closes(seen("previous:ticks", "2026-02-12")) == [2]


def test_a_date_that_lacks_an_expected_part_is_passed_over():
    gate = project(datasets={"eod": {"parts": ["us", "eu"]}})
    for close, (day, part) in enumerate([(10, "us"), (10, "eu"), (11, "us")], 1):
        release(gate, "eod", f"2026-02-{day}", close, part=part)
    assert closes(seen("dataset:eod", "2026-02-12")) == [1, 2]
    assert closes(seen("previous:eod", "2026-02-12")) == [1, 2]


@pytest.mark.parametrize("ref", ["dataset:staff", "previous:staff"])
def test_a_ref_keeps_the_sensitive_marks_of_its_dataset(cli, ref):
    gate = dqgate.Gate()
    marked = suite(rule("not_empty"), columns={"salary": {"sensitive": True}})
    gate.run(csv("id,salary / a,771001", "staff.csv"), marked, dataset="staff", as_of="2026-02-11")
    checks = suite(
        rule("reconcile", to="hr", key="id", columns="salary"),
        rule("query", sql="SELECT * FROM hr"),
    )
    pay = csv("id,salary / a,1", "pay.csv")
    run = gate.run(pay, checks, dataset="pay", as_of="2026-02-12", ref={"hr": ref})
    assert run.report["query"].details["samples"][0]["salary"] == "***"
    exported = cli("rows", run.gate_id).out
    assert "***" in exported and "771001" not in exported + run.report.to_json()


def test_damaged_data_is_reported_without_a_sensitive_folder():
    gate = dqgate.Gate()
    marked = suite(rule("not_null", column="ssn"), columns={"ssn": {"sensitive": True}})
    data = csv("id / 1", "in/ssn=SECRET77/a.csv")
    gate.run(data, marked, dataset="a", as_of="2026-02-11", publish_to="lake")
    next(Path(".dqgate/snapshots").rglob("a.csv")).unlink()
    with pytest.raises(dqgate.Blocked, match="is damaged") as raised:
        gate.verify(dataset="a", as_of="2026-02-11")
    assert "SECRET77" not in str(raised.value)


@pytest.mark.slow  # the floors have no web extra
def test_a_column_that_is_marked_later_is_masked_where_another_dataset_reads_it():
    from dqgate.gate.service import GateService
    from dqgate.web.masking import masked_run

    gate = project(datasets={"staff": {"suite": "s.yaml"}, "pay": {"ref": {"hr": "dataset:staff"}}})
    write("s.yaml", json.dumps(suite(rule("not_empty"))))
    gate.run(csv("id,salary / a,771001", "staff.csv"), dataset="staff", as_of="2026-02-11")
    checks = suite(rule("query", sql="SELECT * FROM hr"))
    pay = csv("id / a", "pay.csv")
    before = gate.run(pay, checks, dataset="pay", as_of="2026-02-11")
    assert "771001" in before.report.to_json()
    write("s.yaml", json.dumps(suite(rule("not_empty"), columns={"salary": {"sensitive": True}})))
    after = gate.run(pay, checks, dataset="pay", as_of="2026-02-12")
    on_the_site = masked_run(GateService().context, before)
    assert "771001" not in after.report.to_json() + on_the_site.report.to_json()
